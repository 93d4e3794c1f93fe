"""Semantic fusion (Eq. 5 to 7): everything that the settings can change. It runs no model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import softmax

from affordance.geometry import Frame, Map, Mask, Segment
from affordance.methods.base import Prediction
from affordance.result import DetectedObject, Patch, Reading
from affordance.settings import Settings

_MARGIN = 6
"""Canvas pixels around an object that the global map's blur reaches."""
_FAINT = 0.15
"""Of the best score. A fainter outline on a switched-off object may be a piece of it."""
_ON, _SMALL = 0.8, 0.5
"""An object lies on others with this share of its area, and is small below this share of theirs."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """What a method makes of a query before it looks for patches. Objects come best first."""

    frame: Frame
    scores: Sequence[float]
    confidences: Sequence[float]
    """In [0, 1], for each object: that it affords the action."""
    segments: Sequence[Segment]
    global_map: Map
    """float32 (h, w) in [0, 1]."""
    alpha: float
    confidence: float
    """In [0, 1]: that anything in the photo does."""
    reading: Reading | None = None
    """For when no object is kept."""


def select(ranking: Ranking, settings: Settings) -> list[int]:
    """The objects in use. One that the user boxed is dropped only by switching it off."""
    kept = [n for n in range(len(ranking.scores)) if n not in settings.without_objects]
    if (off := _switched_off(ranking, settings)).any():  # a second outline goes with its object
        kept = [n for n in kept if off[ranking.segments[n].coarse()].mean() <= 0.5]
    if ranking.frame.limits:
        return kept
    kept = [n for n in kept if ranking.scores[n] >= settings.detection_threshold]
    return kept[: settings.max_objects]


def fuse(
    ranking: Ranking, objects: Sequence[DetectedObject], settings: Settings, rescale: bool
) -> Prediction:
    """Weigh the patches of the `select`ed objects. With `rescale`, each peaks at its `scale`."""
    frame, off = ranking.frame, _switched_off(ranking, settings)
    weighed = [replace(one, patches=patch_weights(one.patches, settings, off)) for one in objects]
    weighed = [
        replace(one, scale=one.scale / float(replace(one, scale=1).coarse_map().max()))
        if rescale
        else one
        for one in weighed
        if one.patches
    ]
    on = [c for n, c in enumerate(ranking.confidences) if n not in settings.without_objects]
    alpha = ranking.alpha if settings.alpha is None else settings.alpha
    local = local_map(frame, weighed)
    if off.any():
        off = maximum_filter(off, 2 * _MARGIN + 1) & (local == 0)
    return Prediction(
        tuple(weighed),
        ranking.global_map * (frame.allowed(frame.limits) & ~off),
        local,
        float(alpha) if weighed else 1.0,
        # Once an object is switched off, only the others can vouch for an answer.
        ranking.confidence if len(on) == len(ranking.confidences) else max(on, default=0.0),
        weighed[0].reading if weighed else ranking.reading,
    )


def patch_weights(patches: Sequence[Patch], settings: Settings, off: Mask) -> tuple[Patch, ...]:
    """Eq. 7's softmax over the patches in use, less the pixels that are switched `off`."""
    used = [patch for patch in patches if patch.kind in settings.kinds]
    if off.any():
        used = [replace(patch, segment=patch.segment.without(off)) for patch in used]
        used = [patch for patch in used if patch.segment.area]
    if not used:
        return ()
    weights = softmax(np.array([patch.score for patch in used]) / settings.temperature)
    return tuple(replace(p, weight=float(w)) for p, w in zip(used, weights, strict=True))


def local_map(frame: Frame, objects: Sequence[DetectedObject]) -> Map:
    """float32 (h, w) in [0, 1]: Eq. 6."""
    return np.maximum.reduce(
        [np.zeros(frame.shape, np.float32), *(one.coarse_map() for one in objects)]
    )


def _switched_off(ranking: Ranking, settings: Settings) -> Mask:
    """bool (h, w): the objects that are switched off, less the smaller ones that lie on them."""
    off = np.zeros(ranking.frame.shape, bool)
    if settings.without_objects:
        least = max(settings.detection_threshold, _FAINT * max(ranking.scores, default=0))
        for n, segment in sorted(enumerate(ranking.segments), key=lambda pair: -pair[1].area):
            mask, area = segment.coarse(), segment.area
            if n in settings.without_objects:
                off |= mask
            elif (
                ranking.scores[n] >= least and area < _SMALL * off.sum() and off[mask].mean() > _ON
            ):
                off &= ~mask
    return off
