"""What is timed: photos, a folder, a clip and a data set, made from scikit-image's photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from affordance.batch.overlay_clip import write_overlay
from affordance.datasets.cases import save_case
from affordance.inputs import read_photo
from affordance.inputs.clips import ClipFrame
from affordance.timing import CLUTTERED, PLAIN, SHIPPED

COUNT = 4
"""Of the folder's photos, the clip's frames and the data set's pairs."""
LARGE = 8000, 6000


@dataclass(frozen=True)
class Material:
    thumbnail: Path
    large: Path
    folder: Path
    clip: Path
    dataset: Path


def write_material(root: Path, verb: str) -> Material:
    """The data set's labels are rectangles, good for timing alone."""
    made = Material(*(root / n for n in ("small.jpg", "large.jpg", "photos", "clip.mp4", "set")))
    plain, cluttered = read_photo(PLAIN), read_photo(CLUTTERED)
    plain.resize((150, 100)).save(made.thumbnail)
    _grainy(plain.resize(LARGE, Image.Resampling.BILINEAR)).save(made.large, quality=90)
    made.folder.mkdir()
    for name, path in list(SHIPPED.items())[:COUNT]:
        (photo := read_photo(path)).save(made.folder / f"{name}.jpg")
        label = np.zeros(photo.size[::-1], bool)
        label[100:200, 100:300] = True
        save_case(made.dataset, photo, verb, label)
    pan = [cluttered.crop((8 * n, 0, 8 * n + 640, 480)) for n in range(COUNT)]
    write_overlay(
        made.clip, [({"regions": []}, ClipFrame(n, n / 10, x)) for n, x in enumerate(pan)]
    )
    return made


def _grainy(photo: Image.Image) -> Image.Image:
    """With a sensor's noise: a smooth enlargement would be too quick to decode and to compress."""
    tile = np.random.default_rng(0).integers(0, 12, (photo.height // 10, photo.width), np.uint8)
    return ImageChops.add(photo, Image.fromarray(np.tile(tile, (10, 1))).convert("RGB"))
