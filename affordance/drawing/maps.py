"""Maps over the photo. The scale runs from 0 to `top`, by default `scale_top` of the map."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from affordance.drawing.colours import COVER, LABEL, SCALE, scale_top
from affordance.drawing.text import add_tags
from affordance.geometry import Map

OPACITY = 0.8


def heat_over(
    photo: Image.Image,
    heat: Map,
    opacity: float = OPACITY,
    *,
    top: float | None = None,
    label: NDArray[Any] | None = None,
    best_guess: bool = False,
) -> Image.Image:
    """Lay a map over an RGB photo, which stays as it is where the map is cold. Outline a label.

    `heat` and `label` (bool, or float in [0, 1]) each cover the whole photo, at any resolution.
    """
    levels = to_levels(heat, top).resize(photo.size, Image.Resampling.BILINEAR)
    cover = levels.point(np.rint(255 * opacity * COVER).astype(int).tolist())
    picture = Image.composite(to_colours(levels), photo, cover)
    if label is not None:
        # Above 0.1 is what counts as a hit.
        inside = Image.fromarray((label > 0.1) * np.uint8(255))
        inside = inside.resize(photo.size, Image.Resampling.BILINEAR)
        add_outlines(picture, (np.asarray(inside) > 127).view(np.uint8), LABEL)
    if best_guess:  # in the pixels, so that the warning stays when the picture is copied
        add_tags(picture, [("Not found: best guess", 0, 0, "white")])
    return picture


def add_outlines(picture: Image.Image, labels: NDArray[np.uint8], colour: str = "white") -> None:
    """Draw a line wherever two labels, (height, width), meet."""
    step = max(1, round(max(picture.size) / 700))
    edges = np.zeros(labels.shape, bool)
    for marks, values in ((edges, labels), (edges.T, labels.T)):
        change = values[step:] != values[:-step]
        marks[step:] |= change
        marks[:-step] |= change
    line = Image.fromarray(edges * np.uint8(255))
    picture.paste(colour, mask=line.filter(ImageFilter.BoxBlur(0.3)))  # softens the steps
    picture.paste(colour, mask=line)


def to_grey(photo: Image.Image, brightest: int = 255) -> Image.Image:
    """RGB, with the shadows lifted so that dark things still show under paint."""
    return photo.convert("L").point(lambda level: brightest * (level / 255) ** 0.6).convert("RGB")


def to_levels(heat: Map, top: float | None) -> Image.Image:
    """Mode L: each value's place on the scale."""
    shares = np.clip(heat / (top or scale_top(heat)), 0, 1)
    return Image.fromarray(np.rint(shares * 255).astype(np.uint8))


def to_colours(levels: Image.Image, palette: NDArray[np.uint8] = SCALE) -> Image.Image:
    indexed = levels.convert("P")
    indexed.putpalette(palette.tobytes())
    return indexed.convert("RGB")


def encoded(picture: Image.Image, format: str, **options: Any) -> bytes:
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()
