"""A picture of each stage of a `Result`, `side` pixels long. Those of one object are close-ups.

They are drawn on `Result.preview` from the coarse maps, so a large photo costs no more.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt

from affordance.drawing.colours import colour_at, nth_colour, scale_top
from affordance.drawing.maps import encoded, heat_over, to_grey
from affordance.drawing.outlines import add_lines, contours
from affordance.drawing.points import add_points
from affordance.drawing.text import add_key, add_tags, percent
from affordance.drawing.view import DIMMED, View
from affordance.geometry import Segment
from affordance.output.wording import object_names, region_name
from affordance.result import DetectedObject, Patch, Result

MAX_NAMED = 8
"""More objects' boxes and tags would hide the photo."""
_FAINT = 0.1
"""Of the best object's score."""
PATCH_TITLES = {
    "even": "Evenly-focused patches",
    "border": "Border-focused patches",
    "part": "Part patches",
}


def photo(result: Result, side: int) -> Image.Image:
    return View.whole(result.frame.size, side).show(result.preview)


def backdrop(result: Result, side: int) -> Image.Image:
    """The photo in grey, for a stage's map."""
    return to_grey(photo(result, side), DIMMED)


def overlay(result: Result, over: Image.Image) -> Image.Image:
    """The heatmap over the photo, which may be at any size. A best guess says so."""
    return marked(result, heat_over(over, result.coarse_heatmap, best_guess=not result.found))


def marked(result: Result, picture: Image.Image) -> Image.Image:
    """Outline, name and ring each region on a picture of the whole photo.

    A glance's are left out, since they would move again.
    """
    regions = () if result.provisional else result.regions
    add_lines(picture, (line for region in regions for line in contours(region.segment)))
    named = [(region_name(region), region.box) for region in regions if len(regions) <= MAX_NAMED]
    add_points(picture, [region.point for region in regions], result.frame.size, named)
    return picture


def branch_top(result: Result) -> float:
    """Where the scale of the local and global maps ends. Either may exceed the heatmap's."""
    return scale_top(result.coarse_local, result.coarse_global)


def standing(result: Result) -> list[DetectedObject]:
    """The objects without the faint ones, which are mostly stray boxes. Best first."""
    best = max((item.score for item in result.objects), default=0)
    least = 0 if result.frame.limits else _FAINT * best
    return [item for item in result.objects if item.score >= least or item.scale >= 0.5]


def regions(result: Result, side: int) -> Image.Image:
    """Each region's mask in a colour of its own, with its point."""
    segments = [region.segment for region in result.regions]
    colours = [nth_colour(index) for index in range(len(segments))]
    picture = View.whole(result.frame.size, side).tinted(result.preview, segments, colours)
    add_points(picture, [region.point for region in result.regions], result.frame.size)
    return picture


def overlay_png(result: Result) -> bytes:
    return encoded(overlay(result, result.preview), "PNG")


def detections(
    result: Result, side: int, text_size: int = 0, chosen: DetectedObject | None = None
) -> Image.Image:
    """The `chosen` and the `standing` objects in `nth_colour(id)`, the first boxed and named."""
    view, names = View.whole(result.frame.size, side), object_names(result.objects)
    shown = list(dict.fromkeys(filter(None, (chosen, *standing(result)))))
    colours = [nth_colour(item.id) for item in shown]
    picture = view.tinted(result.preview, [item.segment for item in shown], colours)
    draw, tags = ImageDraw.Draw(picture), []
    for item in shown[:MAX_NAMED]:
        colour, width = nth_colour(item.id), max(1, side // 320) * (3 if item is chosen else 1)
        (x0, y0), (x1, y1) = view.to_picture(*item.box[:2]), view.to_picture(*item.box[2:])
        draw.rectangle((x0, y0, x1, y1), outline=colour, width=width)
        tags.append((f"{names[item.id]} {item.score:.2f}", (x0 + x1) / 2, y0, colour))
    add_tags(picture, tags, text_size)
    return picture


def shows_fit(item: DetectedObject) -> bool:
    """Beside a part's own patches the grids' weights are all near 0, but their fits differ."""
    return any(patch.kind == "part" for patch in item.patches)


def patch_sets(
    result: Result, item: DetectedObject, side: int, text_size: int = 0
) -> dict[str, Image.Image]:
    """For each kind of patch that it has, the object cut into those.

    A grid's cells are tagged with their weights, or see `shows_fit`, and coloured by the same.
    """
    view, pictures, fit = View.around(item.segment, side), {}, shows_fit(item)
    cells = {p: p.score if fit else p.weight for p in item.patches if p.kind in ("even", "border")}
    top = max(cells.values(), default=0) or 1
    for kind in PATCH_TITLES:
        if not (chosen := [patch for patch in item.patches if patch.kind == kind]):
            continue
        segments = [patch.segment for patch in chosen]
        if kind == "part":  # parts lie inside one another, and their names would hide them
            colours = [nth_colour(index) for index in range(len(chosen))]
            pictures[kind] = view.tinted(result.preview, segments, colours)
            ranked = sorted(zip(chosen, colours, strict=True), key=lambda pair: -pair[0].weight)
            entries = [(f"{p.name}: {percent(p.weight)}", colour) for p, colour in ranked]
            add_key(pictures[kind], entries, view.labels(segments) > 0, text_size)
        else:
            colours = [colour_at(cells[patch] / top) for patch in chosen]
            pictures[kind] = view.tinted(result.preview, segments, colours, 0.65)
            text = "{:.2f}".format if fit else percent
            tags = [
                (text(cells[p]), *view.to_picture(*_middle(p.segment)), "white")
                for p in sorted(chosen, key=lambda patch: -cells[patch])
            ]
            add_tags(pictures[kind], tags, text_size)
    return pictures


def portrait(
    result: Result, item: DetectedObject, side: int, parts: Sequence[Segment] = ()
) -> Image.Image:
    """The object from close by, with `parts` outlined."""
    return View.around(item.segment, side).spotlit(result.preview, item.segment, parts)


def patch_at(item: DetectedObject, kind: str, across: float, down: float) -> Patch | None:
    """The patch that `patch_sets` shows at these shares of its picture's width and height."""
    cell = item.segment.frame.cell(*View.around(item.segment, 1).to_photo(across, down))
    under = [patch for patch in item.patches if patch.kind == kind and patch.segment.coarse()[cell]]
    return min(reversed(under), key=lambda patch: patch.segment.area, default=None)


def patch_weights(
    result: Result, item: DetectedObject, side: int, top: float | None = None
) -> Image.Image:
    view = View.around(item.segment, side)
    return view.painted(result.preview, item.segment, item.coarse_map(), top)


def patch_pixels(result: Result, patch: Patch, side: int) -> Image.Image:
    return View.around(patch.segment, side).cut_out(result.preview, patch.segment)


def patch_name(patch: Patch) -> str:
    return patch.name if patch.kind == "object" else f"{patch.kind}: {patch.name}"


def _middle(segment: Segment) -> tuple[float, float]:
    """(x, y) in photo pixels, deep inside the segment: a ring's centroid would lie outside it."""
    pixels = segment.pixels
    depth = distance_transform_edt(np.pad(pixels, 1))[1:-1, 1:-1]
    deep = np.argwhere(depth >= 0.8 * depth.max())
    row, column = deep[np.square(deep - deep.mean(0)).sum(1).argmin()] + 0.5
    x0, y0, x1, y1 = segment.box
    return x0 + column * (x1 - x0) / pixels.shape[1], y0 + row * (y1 - y0) / pixels.shape[0]
