"""Which region of a frame is which of the frames before."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.optimize import linear_sum_assignment
from skimage.filters import window
from skimage.registration import phase_cross_correlation

_SIDE = 256
"""Of the pictures from which the camera's shift is taken."""
_PATIENCE = 5
"""The answered frames for which a region may be missing and keep its id."""
_REACH = 0.1
"""Of the frame's diagonal: with its own, how far a region may move between two answered frames."""
_DOUBT = 0.3
"""In reaches: the cost of another part, and of a region that has not moved with the scene."""
_LEAD = 0.7
"""Of the best score: down to this, the region that was first stays first."""


def camera_shift(before: Image.Image, after: Image.Image) -> tuple[float, float]:
    """(dx, dy) in pixels: how far the scene as a whole has moved."""
    greys = [np.asarray(one.convert("L").resize((_SIDE, _SIDE)), float) for one in (before, after)]
    if not all(grey.std() for grey in greys):
        return 0.0, 0.0
    old, new = ((grey - grey.mean()) * window("hann", grey.shape) for grey in greys)
    dy, dx = phase_cross_correlation(new, old, upsample_factor=4)[0].tolist()
    return round(dx * after.width / _SIDE, 1), round(dy * after.height / _SIDE, 1)


@dataclass
class _Track:
    box: NDArray[np.float64]
    """(4,), carried along with the scene while the region is missing."""
    part: str
    missed: int = 0


@dataclass
class Tracker:
    """Its state follows from the lines alone, so a resumed run gives the same ids.

    Parts are small and frames far apart, so regions are matched by distance and not by overlap.
    """

    _tracks: dict[int, _Track] = field(default_factory=dict)
    _count: int = 0
    _first: int | None = None

    def identified(
        self, regions: list[dict[str, Any]], shift: tuple[float, float], size: tuple[int, int]
    ) -> list[dict[str, Any]]:
        """A summary's regions, each with an `id`. Call `follow` with the line that holds them."""
        costs = [[_cost(t, r, shift, size) for t in self._tracks.values()] for r in regions]
        table, known = np.reshape(costs, (len(regions), len(self._tracks))), list(self._tracks)
        couples = zip(*linear_sum_assignment(table.clip(max=1)), strict=True)
        ids = {row: known[column] for row, column in couples if table[row, column] < 1}
        new = iter(range(self._count + 1, self._count + 1 + len(regions)))
        named = [{"id": ids.get(n) or next(new), **region} for n, region in enumerate(regions)]
        least = _LEAD * max((region["score"] for region in regions), default=0)
        return sorted(named, key=lambda one: one["id"] != self._first or one["score"] < least)

    def follow(self, line: dict[str, Any]) -> None:
        tracks = {
            id: _Track(track.box + np.tile(line["shift"], 2), track.part, track.missed + 1)
            for id, track in self._tracks.items()
            if track.missed < _PATIENCE
        }
        seen = {r["id"]: _Track(np.array(r["box"], float), r["part"]) for r in line["regions"]}
        self._tracks, self._count = tracks | seen, max([self._count, *seen])
        self._first = next(iter(seen), self._first)


def _cost(
    track: _Track, region: dict[str, Any], shift: tuple[float, float], size: tuple[int, int]
) -> float:
    """From 1 on, they are not the same."""
    old, new = track.box.reshape(2, 2), np.reshape(region["box"], (2, 2))
    reach = min(np.hypot(*(box[1] - box[0])) for box in (old, new)) + _REACH * np.hypot(*size)
    carried, still = (np.hypot(*(new - old - by).T).mean() / reach for by in (np.array(shift), 0))
    doubts = (track.part != region["part"]) + track.missed / _PATIENCE
    return float(min(carried, still + _DOUBT) + _DOUBT * doubts)
