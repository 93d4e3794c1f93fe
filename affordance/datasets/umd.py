"""The UMD part affordance data set (Myers et al., ICRA 2015).

tools/TOOL_NN/TOOL_NN_FRAME_rgb.jpg
tools/TOOL_NN/TOOL_NN_FRAME_label.mat     gt_label (H, W) of class numbers, and gt_type
"""

import random
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affordance.datasets.dataset import Pair
from affordance.errors import InputError
from affordance.inputs import read_phrase

CLASSES = ("background", "grasp", "cut", "scoop", "contain", "pound", "support", "wrap_grasp")
FRAMES_A_TOOL = 20


def read_nat(root: Path, verbs: Mapping[str, str]) -> list[Pair]:
    """Split by verb (A1): one frame of each tool for train, up to 20 others for val and test."""
    tools = sorted({photo.parent for photo in root.glob("tools/*/*_rgb.jpg")})
    if not tools:
        raise InputError(f"“{root}” has no tools/*/*_rgb.jpg; give UMD's top folder.")
    subsets = {verb: subset for subset, names in verbs.items() for verb in names.split()}
    pairs = []
    for tool in tools:
        for order, (photo, mask, classes) in enumerate(islice(_frames(tool), 1 + FRAMES_A_TOOL)):
            pairs += [
                Pair(
                    photo=photo,
                    affordance=read_phrase(verb),
                    where=mask.relative_to(root).as_posix(),
                    subset=subsets[verb],
                    mask=mask,
                    object=tool.name.rpartition("_")[0],
                    reader=partial(_class_mask, number),
                )
                for number, verb in enumerate(CLASSES)
                if number and (subsets[verb] == "train") == (order == 0) and number in classes
            ]
    return pairs


def _frames(tool: Path) -> Iterator[tuple[Path, Path, NDArray[Any]]]:
    """A tool's frames that its authors labelled by hand, in an order that is the same each time."""
    photos = sorted(tool.glob("[!.]*_rgb.jpg"))
    draw = random.Random(tool.name).random  # unlike `shuffle`, the same in every Python release
    for photo in sorted(photos, key=lambda _: draw()):
        mask = photo.with_name(photo.name.replace("_rgb.jpg", "_label.mat"))
        classes, manual = _read(mask)
        if manual:
            yield photo, mask, classes


def _class_mask(number: int, mask: Path) -> NDArray[np.bool_]:
    return _read(mask)[0] == number


def _read(mask: Path) -> tuple[NDArray[Any], bool]:
    from scipy.io import loadmat  # slow to import, and `--help` passes through this module

    try:
        data = loadmat(mask)
        classes = data["gt_label"]
    except Exception:  # SciPy's errors for a damaged file are of many types
        raise InputError(f"“{mask.name}” is missing or damaged; download it again.") from None
    if mask.name.startswith("ladle"):  # UMD says "contain", but the paper's 760 pairs lack ladles
        classes[classes == CLASSES.index("contain")] = CLASSES.index("scoop")
    return classes, "automatic" not in str(data.get("gt_type"))
