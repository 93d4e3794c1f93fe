"""The answer to one query, with every stage that produced it. Plain data: it pickles."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from affordance.geometry import Box, Frame, Map, Mask, Segment
from affordance.inputs.depth import DepthMap
from affordance.regions import Region, inner_point, is_sliver, pieces
from affordance.settings import Settings
from affordance.surfaces import surface_at

if TYPE_CHECKING:
    from supervision import Detections


@dataclass(frozen=True)
class Reading:
    """How an action was understood on one object: "cut → knife: blade"."""

    action: str
    """The table's action that is nearest to the phrase; the phrase's own if none is near."""
    object: str
    part: str
    match: float
    """In [0, 1]: how near the phrase is to `action`."""
    conditions: tuple[str, ...] = ()
    """What singles the object out, such as "blue" or "next to laptop"."""
    ignored: tuple[str, ...] = ()
    """Words of the phrase that had no effect."""
    unmet: str = ""
    """Why nothing was found, if a condition is the reason."""

    def __str__(self) -> str:
        where = ": ".join(filter(None, (self.object, self.part)))
        text = " → ".join(filter(None, (self.action, where)))
        return f"{text} ({', '.join(self.conditions)})" if self.conditions else text


@dataclass(frozen=True, eq=False)
class Patch:
    """A piece of an object's mask. Empty cells are left out."""

    kind: str
    """One of `settings.PATCH_KINDS`."""
    name: str
    """Such as "row 1, column 3" or "blade"."""
    score: float
    """What the softmax saw, before the temperature."""
    weight: float
    """In [0, 1]; an object's weights sum to 1."""
    segment: Segment

    @property
    def mask(self) -> Mask:
        """bool (H, W), computed on access."""
        return self.segment.full()


@dataclass(frozen=True, eq=False)
class DetectedObject:
    """An object, whose term in Eq. 6 is `scale` × Σ weight × mask over its patches."""

    id: int
    """The same for one scene, phrase and boxes whatever the settings: see `without_objects`."""
    name: str
    """What it was recognised as; empty where the method names nothing."""
    score: float
    """In [0, 1]: the detector's confidence that this object affords the action."""
    scale: float
    segment: Segment
    patches: tuple[Patch, ...]
    reading: Reading | None = None

    @property
    def box(self) -> Box:
        return self.segment.box

    @property
    def mask(self) -> Mask:
        """bool (H, W), computed on access."""
        return self.segment.full()

    def coarse_map(self) -> Map:
        """float32 (h, w) in [0, 1]: this object's term on the canvas (Eq. 7)."""
        total = np.zeros(self.segment.frame.shape, np.float32)
        for patch in self.patches:
            total[patch.segment.window] += patch.segment.pixels * np.float32(patch.weight)
        return np.minimum(total * np.float32(self.scale), 1)


@dataclass(frozen=True, eq=False)
class Result:
    """(H, W) is the upright photo's size and (h, w) the canvas's: see `geometry`."""

    phrase: str
    """As normalised."""
    preset: str
    checkpoint: str | None
    """The SHA-256 of the head's weights; None without a head."""
    settings: Settings
    frame: Frame
    """Its `limits` are the boxes that the user gave."""
    preview: Image.Image
    """The upright photo in RGB, at most 1,024 px a side, without metadata."""
    objects: tuple[DetectedObject, ...]
    """Best first. Empty means that the detector found none, which `found` does not say."""
    coarse_global: Map
    """float32 (h, w) in [0, 1]."""
    coarse_local: Map
    """float32 (h, w) in [0, 1]: the maximum of the objects' terms (Eq. 6)."""
    alpha: float
    confidence: float
    """In [0, 1]: that something in the photo affords the action."""
    found: bool
    """False: nothing here seems to afford this, and the heatmap is the best guess."""
    reading: Reading | None = None
    """The best object's."""
    overruled: str | None = None
    """The `reading=` that the user gave."""
    provisional: bool = False
    """True for a glance, made before objects are looked for."""
    depth: DepthMap | None = None
    """It places the regions in space, and has no say in finding them."""
    objects_sha256: str | None = None
    """Of the file of the user's own objects."""

    @cached_property
    def coarse_heatmap(self) -> Map:
        """float32 (h, w) in [0, 1]: Eq. 5."""
        fused = self.alpha * self.coarse_global + (1 - self.alpha) * self.coarse_local
        return np.clip(fused, 0, 1).astype(np.float32)

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        """One for each place that affords the action, best first; none if nothing was found."""
        if not self.found:
            return ()
        heat, regions = self.coarse_heatmap, []
        hot = heat > heat.min() + self.settings.mask_threshold * np.ptp(heat)
        owners, top = np.full(heat.shape, -1), np.full(heat.shape, 0.01, np.float32)
        for n, one in enumerate(self.objects):
            term = one.coarse_map()
            owners[term > top], top = n, np.maximum(top, term)
        if (owners[hot] >= 0).any() and (owners[hot] < 0).any():  # the global map spills over
            nearest = distance_transform_edt(
                owners < 0, return_distances=False, return_indices=True
            )
            owners = owners[tuple(nearest)]
        for n in np.unique(owners[hot]).tolist():
            reading = self.objects[n].reading if n >= 0 else self.reading
            names = self.objects[n].name if n >= 0 else "", reading.part if reading else ""
            for piece in pieces(hot & (owners == n), heat):
                segment = Segment.of(self.frame, piece)
                score = self.confidence * float(heat[piece].max() / heat.max())
                point = inner_point(segment, heat)
                surface = surface_at(segment, point, self.depth) if self.depth else (None, None)
                regions.append(Region(segment, point, score, *names, *surface))
        regions.sort(key=lambda region: -region.score)
        # A sliver of one object, showing beside the region of another, is no place of its own.
        return tuple(r for n, r in enumerate(regions) if not is_sliver(r, regions[:n]))

    @cached_property
    def coarse_mask(self) -> Mask:
        """bool (h, w): the regions together."""
        masks = [region.segment.coarse() for region in self.regions]
        return np.logical_or.reduce([np.zeros(self.frame.shape, bool), *masks])

    @cached_property
    def heatmap(self) -> Map:
        """float32 (H, W) in [0, 1]."""
        return self.frame.expand(self.coarse_heatmap)

    @property
    def global_map(self) -> Map:
        """float32 (H, W) in [0, 1], computed on access."""
        return self.frame.expand(self.coarse_global)

    @property
    def local_map(self) -> Map:
        """float32 (H, W) in [0, 1], computed on access."""
        return self.frame.expand(self.coarse_local)

    @property
    def mask(self) -> Mask:
        """bool (H, W), computed on access."""
        return self.frame.expand(self.coarse_mask)

    @property
    def peak(self) -> tuple[int, int]:
        """(x, y) of a hottest pixel; among ties, the one nearest their centre."""
        tied = np.argwhere(self.coarse_heatmap == self.coarse_heatmap.max())
        return self.frame.pixel(*tied[np.square(tied - tied.mean(0)).sum(1).argmin()])

    def to_supervision(self, class_id: int = 0) -> "Detections":
        """A detection for each region, of the class that the phrase names."""
        from supervision import Detections  # slow to import

        regions = self.regions
        masks = np.empty((len(regions), *self.frame.size[::-1]), bool)
        for n, region in enumerate(regions):
            masks[n] = region.mask
        return Detections(
            xyxy=np.array([region.box for region in regions], np.float32).reshape(-1, 4),
            mask=masks,
            confidence=np.array([region.score for region in regions], np.float32),
            class_id=np.full(len(regions), class_id),
            data={
                "class_name": np.array([self.phrase] * len(regions), str),
                "object": np.array([region.object for region in regions], str),
                "part": np.array([region.part for region in regions], str),
                "point": np.array([region.point for region in regions], int).reshape(-1, 2),
            },
        )

    def _repr_png_(self) -> bytes:
        """A notebook shows the overlay."""
        from affordance.drawing.figure import heatmap_png  # matplotlib is slow to import

        heat, points = self.coarse_heatmap, [region.point for region in self.regions]
        return heatmap_png(
            self.preview, heat, self.phrase, self.found, self.provisional, points, self.frame.size
        )
