"""Moving maps between square grids. Each grid spans the photo, or a window of it, edge to edge."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate


def resize(maps: Tensor, size: int | Sequence[int]) -> Tensor:
    """Bilinear, from (..., a, b) to float32 (..., *size)."""
    shape = (size, size) if isinstance(size, int) else tuple(size)
    flat = maps.float().reshape(1, -1, *maps.shape[-2:])
    shrinks = shape[0] < maps.shape[-2] or shape[1] < maps.shape[-1]
    resized = interpolate(flat, shape, mode="bilinear", antialias=shrinks)
    return resized.reshape(*maps.shape[:-2], *shape)


def centres(count: int) -> Tensor:
    """(count,) in (0, 1): the middles of equal cells."""
    return (torch.arange(count) + 0.5) / count


def cell_boxes(rows: int, columns: int) -> Tensor:
    """Corners (rows × columns, 4) in [0, 1] of a grid's cells, row by row."""
    middles = torch.cartesian_prod(centres(rows), centres(columns)).flip(1)
    half = 0.5 / torch.tensor([columns, rows])
    return torch.cat([middles - half, middles + half], 1)


def off_centre(side: int) -> Tensor:
    """(side, side) in [0, 0.5): each cell's squared distance from the grid's middle."""
    offsets = (centres(side) - 0.5) ** 2
    return offsets[:, None] + offsets


def _sample(maps: Tensor, xs: Tensor, ys: Tensor) -> Tensor:
    places = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1)[None] * 2 - 1
    return grid_sample(maps[None].float(), places, padding_mode="border", align_corners=False)[0]


def crop(maps: Tensor, window: Tensor, side: int) -> Tensor:
    """From (c, a, b) over the photo to (c, side, side) over `window`, corners (4,) in [0, 1]."""
    x0, y0, x1, y1 = window.tolist()
    return _sample(maps, x0 + centres(side) * (x1 - x0), y0 + centres(side) * (y1 - y0))


def paste(maps: Tensor, window: Tensor, shape: tuple[int, int]) -> Tensor:
    """From (c, a, b) over `window` to (c, *shape) over the photo, zero outside the window."""
    x0, y0, x1, y1 = window.tolist()
    xs, ys = (centres(shape[1]) - x0) / (x1 - x0), (centres(shape[0]) - y0) / (y1 - y0)
    columns, rows = (((steps >= 0) & (steps <= 1)).nonzero()[:, 0] for steps in (xs, ys))
    pasted = torch.zeros(len(maps), *shape)
    if len(columns) and len(rows):
        pasted[:, rows[:, None], columns] = _sample(maps, xs[columns], ys[rows])
    return pasted


def bounds(mask: Tensor) -> Tensor:
    """Corners (4,) in [0, 1] of a bool (a, b) mask that is not empty."""
    rows, columns = mask.any(1).nonzero()[:, 0], mask.any(0).nonzero()[:, 0]
    corners = torch.stack([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])
    return corners / torch.tensor(mask.shape[::-1] * 2)


def islands(mask: Tensor, most: int) -> list[Tensor]:
    """The `most` largest connected pieces of a bool (a, b) mask, down to a tenth of the largest."""
    labels, _ = ndimage.label(mask.numpy(), np.ones((3, 3)))
    areas = np.bincount(labels.ravel())[1:]
    largest = [n for n in np.argsort(-areas)[:most] if areas[n] >= 0.1 * areas.max()]
    return [torch.from_numpy(labels == n + 1) for n in largest]


def peaked(heat: Tensor, inside: Tensor) -> Tensor:
    """Zero outside the bool mask `inside`, and scaled to peak at 1."""
    heat = (heat + 1e-9) * inside
    return heat / heat.max()
