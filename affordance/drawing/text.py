"""Plain text on pictures. Nothing in it is read as markup."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product

from PIL import Image, ImageDraw, ImageFont

from affordance.drawing.colours import INK
from affordance.files import package_folder
from affordance.geometry import Mask

_FONT = "mpl-data/fonts/ttf/DejaVuSans.ttf"


@lru_cache(maxsize=64)
def font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans: the same on every machine, and it has arrows and Greek."""
    return ImageFont.truetype(package_folder("matplotlib") / _FONT, size)


def shorten(text: str, face: ImageFont.FreeTypeFont, width: float) -> str:
    """One line of at most `width` pixels, ending in an ellipsis if it was cut."""
    text = " ".join(text.split())
    while len(text) > 1 and (length := face.getlength(text)) > width:
        text = text[: max(0, min(len(text) - 2, int(len(text) * width / length)))] + "…"
    return text


def percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.095 else f"{share:.0%}"


def add_tags(
    picture: Image.Image, tags: Iterable[tuple[str, float, float, str]], size: int = 0
) -> None:
    """Centre each (text, x, y, colour) on its point, or just below or above, if there is room."""
    size, height = _tag_size(picture, size)
    face, draw = font(size), ImageDraw.Draw(picture)
    taken: list[tuple[int, int, int, int]] = []
    for text, x, y, colour in tags:
        text = shorten(text, face, picture.width - size)
        width = round(face.getlength(text) + size * 0.7)
        left = round(max(0, min(x - width / 2, picture.width - width)))
        rows = [(y0, y1) for x0, y0, x1, y1 in taken if left < x1 and x0 < left + width]
        for shift in (-0.5, 0.5, -1.5, 1.5):
            top = round(max(0, min(y + shift * height, picture.height - height)))
            if not any(top < y1 and y0 < top + height for y0, y1 in rows):
                taken.append((left, top, left + width, top + height))
                draw.rounded_rectangle(taken[-1], size // 4, colour, INK)
                draw.text((left + width / 2, top + height / 2), text, INK, face, "mm")
                break


def add_key(
    picture: Image.Image, entries: Sequence[tuple[str, str]], avoid: Mask, size: int = 0
) -> None:
    """List each (text, colour) in the corner where the mask `avoid` has the fewest pixels."""
    pitch = _tag_size(picture, size)[1] + 2
    entries = entries[: max(1, picture.height // 2 // pitch)]
    width, height = picture.width // 3, pitch * len(entries)
    corners = product((0, picture.width - width), (0, picture.height - height))
    x, y = min(corners, key=lambda c: avoid[c[1] : c[1] + height, c[0] : c[0] + width].sum())
    edge = picture.width if x else 0
    tags = [(t, edge, y + (n + 0.5) * pitch, c) for n, (t, c) in enumerate(entries)]
    add_tags(picture, tags, size)


def _tag_size(picture: Image.Image, size: int) -> tuple[int, int]:
    """Of the text, by default in proportion to the picture, and the tag's height."""
    size = size or max(11, round(max(picture.size) / 34))
    return size, round(size * 1.4)
