"""The paper's metrics (section A4), the hit rate, and the baseline that they are shown beside."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from affordance.geometry import Map

SIDE = 224
EPSILON = 1e-12
IOU_THRESHOLD = 0.4
LABEL_THRESHOLD = 0.1
"""For NSS and the hit rate."""


class Scores(NamedTuple):
    """`iou` and `hit` are shares in [0, 1]; tables show them as percentages."""

    kld: float
    sim: float
    nss: float
    iou: float
    hit: float


def resize(array: NDArray[Any], shape: tuple[int, ...] = (SIDE, SIDE)) -> Map:
    """float32 of `shape` from any (h, w), by Pillow's bilinear filter on floats."""
    image = Image.fromarray(np.asarray(array, np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def prepare(prediction: NDArray[Any]) -> Map:
    """float32 (224, 224) scaled to [0, 1] by its least and greatest; ones where it is flat."""
    small = resize(prediction)
    low, high = small.min(), small.max()
    if not np.isfinite(high - low):
        raise ValueError("The prediction holds values that are not finite.")
    return (small - low) / (high - low) if high > low else np.ones_like(small)


def score(prediction: NDArray[Any], label: NDArray[Any]) -> Scores:
    """Score a prediction (h, w) of any range against a label (H, W) in [0, 1].

    A label too small to pass a threshold at 224 × 224 is thresholded relative to its own peak.
    """
    heat, truth = prepare(prediction).astype(np.float64), resize(label).astype(np.float64)
    if not truth.max() > 0:
        raise ValueError("The label is empty.")
    p, q = heat / heat.sum(), truth / truth.sum()
    near, inside = above(truth, LABEL_THRESHOLD), above(truth, IOU_THRESHOLD)
    hot = heat > IOU_THRESHOLD
    return Scores(
        # Eq. A14, whose epsilon takes a perfect map just below 0.
        kld=max(0.0, float(np.sum(q * np.log(q / (p + EPSILON) + EPSILON)))),
        sim=float(np.minimum(p, q).sum()),  # Eq. A15
        nss=float((heat[near].mean() - heat.mean()) / (heat.std() + EPSILON)),  # Eq. A17
        iou=overlap(hot, inside),  # Eq. A19
        hit=float(near[heat == heat.max()].mean()),
    )


def above(label: NDArray[Any], threshold: float = IOU_THRESHOLD) -> NDArray[np.bool_]:
    """The label as a bool mask, which is never empty unless the label is."""
    peak = label.max()
    return label > (threshold if peak > threshold else threshold * peak)


def overlap(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float:
    """Intersection over union; 0 where both are empty."""
    return int(np.count_nonzero(a & b)) / max(1, int(np.count_nonzero(a | b)))


def mean(scores: Iterable[Scores]) -> Scores:
    """Each metric's mean over pairs."""
    return Scores(*np.mean(list(scores), axis=0).tolist())


def centre_gaussian() -> Map:
    """float32 (224, 224): σ = 0.35 on [−1, 1]²."""
    axis = np.linspace(-1, 1, SIDE)
    return np.exp(-(axis[:, None] ** 2 + axis**2) / (2 * 0.35**2)).astype(np.float32)


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """The mean's 95% percentile interval, from 2,000 seeded resamples of the pairs."""
    if min(values) == max(values):  # SciPy refuses a single pair
        return float(values[0]), float(values[0])
    from scipy.stats import bootstrap  # takes a second

    drawn = bootstrap([values], np.mean, n_resamples=2000, batch=100, method="percentile", rng=0)
    return float(drawn.confidence_interval.low), float(drawn.confidence_interval.high)
