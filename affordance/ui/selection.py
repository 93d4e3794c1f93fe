"""What made one point of a heatmap, and so which object and patch the page is about."""

from dataclasses import dataclass

from affordance.output.pictures import patch_at, patch_name, standing
from affordance.regions import Region
from affordance.result import DetectedObject, Patch, Result
from affordance.ui.visit import Look


@dataclass(frozen=True)
class Explanation:
    """Eq. 5 to 7 at a point, term by term."""

    point: tuple[float, float]
    global_value: float
    local_value: float
    heat: float
    item: DetectedObject | None
    """The object whose term is the local map's value here, if any lies here."""
    patches: list[Patch]
    """Those of `item` that cover the point, heaviest first."""
    region: Region | None


@dataclass(frozen=True)
class Selection:
    result: Result
    found: Explanation
    """Of the point that was clicked, or else of the best region's."""
    region: Region | None
    """The one that was clicked, or else the best."""
    owner: DetectedObject | None
    """The object that `region` is a place on; without a region, the best guess."""
    item: DetectedObject | None
    """The object whose stages are shown: the one that was picked, or else `owner`."""
    patch: Patch | None


def explain(result: Result, x: float, y: float) -> Explanation:
    """For a point in photo pixels."""
    cell = result.frame.cell(x, y)
    here = [item for item in result.objects if item.segment.coarse()[cell]]
    item = max(here, key=lambda item: item.coarse_map()[cell], default=None)
    covering = [patch for patch in item.patches if patch.segment.coarse()[cell]] if item else []
    return Explanation(
        (x, y),
        float(result.coarse_global[cell]),
        float(result.coarse_local[cell]),
        float(result.coarse_heatmap[cell]),
        item,
        sorted(covering, key=lambda patch: -patch.weight),
        next((region for region in result.regions if region.segment.coarse()[cell]), None),
    )


def select(result: Result, look: Look) -> Selection:
    """A click beside the regions explains its point, and leaves the stages with the answer."""
    best, (width, height) = next(iter(result.regions), None), result.frame.size
    clicked = look.point and (look.point[0] * width, look.point[1] * height)
    found = explain(result, *(clicked or (best.point if best else result.peak)))
    region = found.region or best
    owner = owner_of(result, region) if region else next(iter(result.objects), None)
    item = next((item for item in result.objects if item.id == look.object), owner)
    patch = None
    if item:
        named = (patch for patch in item.patches if patch_name(patch) == look.patch)
        patch = next(named, None) or (patch_at(item, *look.cell) if look.cell else None)
        likely = found.patches if item is found.item and found.patches else item.patches
        patch = patch or max(likely, key=lambda patch: patch.weight, default=None)
    return Selection(result, found, region, owner, item, patch)


def owner_of(result: Result, region: Region) -> DetectedObject | None:
    """The object that gives a region the most heat; None if it is the global branch's alone."""
    window, pixels = region.segment.window, region.segment.pixels
    touching = [item for item in result.objects if item.segment.coarse()[window][pixels].any()]
    heat = {item: float(item.coarse_map()[window][pixels].mean()) for item in touching}
    owner = max(heat, key=heat.__getitem__, default=None)
    faint = 0.1 * float(result.coarse_local.max())
    return owner if owner and heat[owner] >= faint else None


def runner_up(result: Result) -> DetectedObject | None:
    """The best object that is no part of the answer, and no second outline of one that is."""
    owners = set(filter(None, (owner_of(result, region) for region in result.regions)))
    masks = [(owner.segment.coarse(), owner.segment.area) for owner in owners]
    for item in standing(result):
        own = item.segment
        shares = (mask[own.window][own.pixels].sum() / min(area, own.area) for mask, area in masks)
        if max(shares, default=0) < 0.6:
            return item
    return None
