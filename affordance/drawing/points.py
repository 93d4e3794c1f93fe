"""Marks for the points at which to act."""

from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw

from affordance.drawing.colours import INK
from affordance.drawing.text import font, shorten
from affordance.geometry import Box

_AROUND = ((1, -1), (-1, -1), (1, 1), (-1, 1), (0, -1), (0, 1), (1, 0), (-1, 0))
"""Where a tag may stand beside its point, in order of preference."""


def add_points(
    picture: Image.Image,
    points: Sequence[tuple[int, int]],
    photo_size: tuple[int, int],
    named: Sequence[tuple[str, Box]] = (),
) -> None:
    """Ring each (x, y) of the photo, which the picture shows whole, at any size.

    Several are numbered from 1. `named` gives each a name, and a box of the photo that its tag
    keeps off. Where there is no room the name is left out, and then the number.
    """
    size = max(9, round(max(picture.size) / (40 if len(points) < 10 else 52)))
    radius, draw = max(3, round(0.33 * size)), ImageDraw.Draw(picture)
    across, down = picture.width / photo_size[0], picture.height / photo_size[1]
    centres = [(int((x + 0.5) * across), int((y + 0.5) * down)) for x, y in points]
    line = max(1, round(radius / 3))
    for centre in reversed(centres):  # hollow, so that a small part still shows
        draw.circle(centre, radius + line // 2 + 1, outline=INK, width=2 * (line // 2 + 1) + line)
        draw.circle(centre, radius, outline="white", width=line)
    taken: list[Box] = [(x - radius, y - radius, x + radius, y + radius) for x, y in centres]
    for index, (x, y) in enumerate(centres):
        number = str(index + 1) if len(centres) > 1 else ""
        options: list[tuple[str, Box]] = []
        if named and named[index][0]:
            name, (_, top, _, bottom) = named[index]
            text = shorten(f"{number} {name}", font(size), picture.width / 2)
            w, h = _half_size(text, size)
            cx = max(w, min(x, picture.width - w - 1))
            for cy in top * down - h - radius, bottom * down + h + radius:
                options.append((text, (cx - w, cy - h, cx + w, cy + h)))
            options += [(text, box) for box in _beside(x, y, radius, w, h)]
        if number:
            options += [(number, box) for box in _beside(x, y, radius, *_half_size(number, size))]
        for text, box in options:
            if _is_free(box, taken[:index] + taken[index + 1 :], picture.size):
                taken.append(box)
                draw.rounded_rectangle(box, size // 4, "white", INK)
                middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
                draw.text(middle, text, INK, font(size), "mm")
                break


def _half_size(text: str, size: int) -> tuple[float, float]:
    return font(size).getlength(text) / 2 + 0.3 * size, 0.65 * size


def _beside(x: float, y: float, radius: float, w: float, h: float) -> Iterator[Box]:
    for dx, dy in _AROUND:
        gap = radius * (0.8 if dx and dy else 1.4)
        cx, cy = x + dx * (gap + w), y + dy * (gap + h)
        yield cx - w, cy - h, cx + w, cy + h


def _is_free(box: Box, taken: Sequence[Box], size: tuple[int, int]) -> bool:
    left, top, right, bottom = box
    inside = min(left, top) >= 0 and right < size[0] and bottom < size[1]
    return inside and not any(
        left < x1 and x0 < right and top < y1 and y0 < bottom for x0, y0, x1, y1 in taken
    )
