"""Which part of the photo a picture shows, and masks and maps drawn on that part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from affordance.drawing.maps import add_outlines, to_colours, to_grey, to_levels
from affordance.drawing.outlines import add_lines, contours
from affordance.geometry import Box, Map, Segment

DIMMED, _FADED = 150, 70


@dataclass(frozen=True)
class View:
    """Each image that it is given covers the whole photo, at whatever resolution."""

    photo_size: tuple[int, int]
    box: Box
    """What is shown, in photo pixels."""
    side: int
    """The picture's longer side. Its proportions are the photo's."""

    @classmethod
    def whole(cls, photo_size: tuple[int, int], side: int) -> "View":
        return cls(photo_size, (0, 0, *photo_size), side)

    @classmethod
    def around(cls, segment: Segment, side: int) -> "View":
        """A close-up with a margin, enlarged 8 times at most."""
        (width, height), (x0, y0, x1, y1) = segment.frame.size, segment.box
        share = min(1.0, max(1.15 * (x1 - x0) / width, 1.15 * (y1 - y0) / height, 1 / 8))
        w, h = share * width, share * height
        left = max(0, min((x0 + x1 - w) / 2, width - w))
        top = max(0, min((y0 + y1 - h) / 2, height - h))
        return cls(segment.frame.size, (left, top, left + w, top + h), side)

    @property
    def size(self) -> tuple[int, int]:
        (width, height), factor = self.photo_size, self.side / max(self.photo_size)
        return max(1, round(width * factor)), max(1, round(height * factor))

    def to_photo(self, across: float, down: float) -> tuple[float, float]:
        """From shares of the picture's width and height."""
        x0, y0, x1, y1 = self.box
        return x0 + across * (x1 - x0), y0 + down * (y1 - y0)

    def to_picture(self, x: float, y: float) -> tuple[float, float]:
        x0, y0, x1, y1 = self.box
        return (x - x0) * self.size[0] / (x1 - x0), (y - y0) * self.size[1] / (y1 - y0)

    def show(self, image: Image.Image) -> Image.Image:
        (width, height), (x0, y0, x1, y1) = self.photo_size, self.box
        w, h = image.size
        box = x0 * w / width, y0 * h / height, min(x1 * w / width, w), min(y1 * h / height, h)
        return image.resize(self.size, Image.Resampling.BILINEAR, box)

    def labels(self, segments: Sequence[Segment]) -> NDArray[np.uint8]:
        """(height, width): 1 + the index of the smallest segment on each pixel, or 0."""
        labels = np.zeros(self.size[::-1], np.uint8)
        for index in sorted(range(len(segments)), key=lambda index: -segments[index].area):
            mask = self.show(Image.fromarray(segments[index].coarse() * np.uint8(255)))
            labels[np.asarray(mask) > 120] = index + 1
        return labels

    def tinted(
        self,
        photo: Image.Image,
        segments: Sequence[Segment],
        colours: Sequence[str],
        share: float = 0.5,
    ) -> Image.Image:
        """Each segment in its colour."""
        shown, labels = self.show(photo), self.labels(segments)
        palette = np.array([ImageColor.getrgb(name) for name in ("black", *colours)], np.uint8)
        tints = Image.blend(to_grey(shown), to_colours(Image.fromarray(labels), palette), share)
        return _inset(tints, to_grey(shown, DIMMED), labels)

    def painted(
        self, photo: Image.Image, segment: Segment, heat: Map, top: float | None
    ) -> Image.Image:
        """A map on the segment alone, on a scale from 0 to `top`."""
        grey = to_grey(self.show(photo), DIMMED)
        paint = Image.blend(grey, to_colours(self.show(to_levels(heat, top))), 0.85)
        return _inset(paint, grey, self.labels([segment]))

    def spotlit(
        self, photo: Image.Image, segment: Segment, outlined: Sequence[Segment]
    ) -> Image.Image:
        """The photo in its own colours, dimmed outside the segment."""
        shown = self.show(photo)
        inside = self.show(Image.fromarray(segment.coarse() * np.uint8(255)))
        picture = Image.composite(shown, shown.point(lambda level: 0.4 * level), inside)
        corner, end = np.divide(np.reshape(self.box, (2, 2)), self.photo_size)
        lines = (line for each in outlined for line in contours(each))
        add_lines(picture, ((line - corner) / (end - corner) for line in lines))
        return picture

    def cut_out(self, photo: Image.Image, segment: Segment) -> Image.Image:
        """The segment's own pixels, with the rest of the photo faded."""
        shown = self.show(photo)
        return _inset(shown, to_grey(shown, _FADED), self.labels([segment]))


def _inset(inside: Image.Image, outside: Image.Image, labels: NDArray[np.uint8]) -> Image.Image:
    picture = Image.composite(inside, outside, Image.fromarray(labels > 0))
    add_outlines(picture, labels)
    return picture
