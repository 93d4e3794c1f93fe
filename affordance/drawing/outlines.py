"""A mask's outline as smooth lines, which stay sharp at any size."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from skimage.measure import find_contours

from affordance.drawing.colours import INK
from affordance.geometry import Box, Segment

_MARGIN, _SUPERSAMPLING = 3, 2

Line = NDArray[np.float64]
"""(n, 2): the (x, y) of a closed line, as shares of the photo's width and height."""


def contours(segment: Segment) -> list[Line]:
    """Around each piece and each hole, without the canvas's steps."""
    pixels = np.pad(segment.pixels, _MARGIN)
    # Held to the mask's own side of the level, so that a thin piece is not smoothed away.
    smooth = gaussian_filter(pixels.astype(float), 1.0)
    smooth = np.where(pixels, np.maximum(smooth, 0.52), np.minimum(smooth, 0.48))
    corner = np.array([segment.top, segment.left]) - _MARGIN + 0.5
    return [((line + corner) / segment.frame.shape)[:, ::-1] for line in find_contours(smooth, 0.5)]


def box_line(box: Box, photo_size: tuple[int, int]) -> Line:
    x0, y0, x1, y1 = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)]) / photo_size


def add_lines(picture: Image.Image, lines: Iterable[Line], colour: str = "white") -> None:
    """With a dark edge, so that they show on any photo."""
    width = max(1.5, max(picture.size) / 420)
    for line in lines:
        points = line * picture.size
        corner = np.floor(points.min(0) - 2 * width).astype(int)
        size = np.ceil(points.max(0) + 2 * width).astype(int) - corner
        for ink, cover, thickness in (INK, 150, 2 * width), (colour, 255, width):
            layer = Image.new("L", tuple((size * _SUPERSAMPLING).tolist()))
            path = ((points - corner) * _SUPERSAMPLING).ravel().tolist()
            ImageDraw.Draw(layer).line(path, cover, round(thickness * _SUPERSAMPLING), "curve")
            picture.paste(ink, tuple(corner.tolist()), layer.reduce(_SUPERSAMPLING))
