"""A grounder without models: "hold" is a photo's red pixels, and any other action its blue ones."""

import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from made_results import made_result
from PIL import Image

from affordance.cli import main
from affordance.inputs import read_photo
from affordance.inputs.depth import read_depth
from affordance.presets import PRESETS
from affordance.result import Reading


def painted(red, blue=None):
    blue = np.zeros_like(red) if blue is None else blue
    return Image.fromarray(np.dstack([red, np.zeros_like(red), blue]) * np.uint8(255))


def result_on(mask, **changes):
    """Whose heatmap is a bool (H, W) mask."""
    result = made_result(mask.shape[::-1])
    heat = Image.fromarray(mask).resize(result.frame.shape[::-1], Image.Resampling.NEAREST)
    maps = {"coarse_global": np.asarray(heat, np.float32), "alpha": 1.0, "objects": ()}
    found = {"found": bool(mask.any()), "reading": Reading("hold", "mug", "handle", 1.0)}
    return made_result(mask.shape[::-1], **maps | found | changes)


class Painter:
    name, checkpoint, fingerprint, settings = "default", None, "1", PRESETS["default"].settings

    objects = None

    def __init__(self, monkeypatch):
        self.looks = 0
        monkeypatch.setitem(sys.modules, "affordance.grounder", SimpleNamespace(Grounder=self))

    def load(self, *_, **__):
        return self

    def look(self, photo):
        self.looks += 1
        return SimpleNamespace(ground=lambda *words, **more: self.ground(photo, *words, **more))

    def ground(self, photo, phrase, boxes=None, depth=None, intrinsics=None, settings=None, **_):
        photo = read_photo(photo)
        return result_on(
            np.asarray(photo)[..., 0 if phrase == "hold" else 2] > 127,
            phrase=phrase,
            settings=settings or self.settings,
            depth=read_depth(depth, intrinsics, photo.size),
        )


def run_how_to(page):
    """Run a page's commands and code in order, and return the code's names."""
    text, names = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8"), {}
    for language, code in re.findall(r"(?s)```(sh|python)\n(.*?)```", text):
        if language == "python":
            exec(code, names)
        else:
            assert {main(shlex.split(line)[1:]) for line in code.splitlines()} == {0}
    return names
