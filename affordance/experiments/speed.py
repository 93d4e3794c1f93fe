"""Times a grounder by stage, and the paper's recipe done plainly beside it."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import median
from time import perf_counter

import torch
from PIL import Image

from affordance.backbones.loading import load
from affordance.backbones.runtime import Runtime
from affordance.grounder import Grounder
from affordance.output.pictures import overlay_png
from affordance.presets import DETR, DINO, SAM, SIGLIP

NEW_PHOTO, NEW_VERB = "new photo and verb", "new verb, same photo"
SLOWEST_VERB, NEW_CLUTTERED = "  the slowest of these verbs", "new photo and verb, cluttered"
PROVISIONAL = "provisional heatmap, drawn"
RATED = NEW_PHOTO, NEW_CLUTTERED, NEW_VERB, SLOWEST_VERB, PROVISIONAL
"""The rows that are compared with the baseline."""
VERB = "hold"
PHRASES = (
    "drink from",
    "stir",
    "cut",
    "sit on",
    "pour the coffee into the cup",
    "What can I put a biscuit on?",
    "open the door",
)
"""Asked of a scene after `VERB`. The cup on its saucer affords only some of them."""
_PAPER_CROPS = 19


class Clock:
    """Backbones return CPU tensors, so a GPU's work is done when a call returns."""

    def __init__(self) -> None:
        self.laps: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.add(name, perf_counter() - start)

    def add(self, name: str, seconds: float) -> None:
        self.laps[name].append(seconds)

    def medians(self) -> dict[str, float]:
        """Seconds by name, without each one's first lap, which warms up."""
        return {name: median(laps[1:]) for name, laps in self.laps.items()}


def timing_row(name: str, seconds: float, ratio: str = "") -> str:
    return f"{name:44}{seconds:7.3f} s  {ratio}".rstrip()


def time_queries(
    clock: Clock, grounder: Grounder, photo: Image.Image, cluttered: Image.Image
) -> None:
    """One lap of each of our figures."""
    with clock(NEW_PHOTO):
        with clock("  glance: the whole photo's features"):
            glance = grounder.glance(photo)
        with clock("  look: boxes and SAM's embedding"):
            scene = glance.complete()
        with clock("  verb: reading, close-ups, parts, fusion"):
            _ = scene.ground(VERB).heatmap
    with clock("a changed setting, drawn"):
        overlay_png(scene.ground(VERB, settings=replace(grounder.settings, grid=4)))
    further = Clock()
    for phrase in PHRASES:
        with further(NEW_VERB):
            _ = scene.ground(phrase).heatmap
    clock.add(NEW_VERB, median(further.laps[NEW_VERB]))
    clock.add(SLOWEST_VERB, max(further.laps[NEW_VERB]))
    with clock(NEW_CLUTTERED):
        _ = grounder.ground(cluttered, VERB).heatmap
    with clock(PROVISIONAL):
        overlay_png(grounder.glance(photo).ground(VERB))
    width, height = photo.size
    boxes = [(n * width / 20, height / 4, (n + 10) * width / 20, height * 3 / 4) for n in range(10)]
    for name, count in ("one object", 1), ("ten objects", 10):
        with clock(f"new photo, {name} in boxes"):
            _ = grounder.ground(photo, VERB, boxes[:count]).heatmap


def baseline(device: torch.device) -> Callable[[Image.Image], object]:
    """The paper's passes for one object, in float32, on our backbones."""
    plain = Runtime(device, torch.float32)
    detr, sam, dino, siglip = (load(model, plain) for model in (DETR, SAM, DINO, SIGLIP))
    return lambda photo: (
        detr.boxes(photo.resize((512, 512)), 512),
        sam.embed(photo, 1024),
        dino.features(photo, 224),
        siglip.images([photo] * _PAPER_CROPS),
    )


def peak_memory(device: torch.device) -> str:
    """Of this process so far."""
    if sys.platform == "win32":
        return "not measured on Windows"
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    text = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.1f} GB"
    if device.type == "cuda":
        text += f", and {torch.cuda.max_memory_allocated(device) / 1e9:.1f} GB on the GPU"
    return text


def untuned(grounder: Grounder) -> Grounder:
    """The same method and head in float32, with SAM at its own 1,024 px."""
    runtime = Runtime(grounder.backbones.runtime.device, torch.float32)
    return Grounder(replace(grounder.preset, segmenter_side=1024), grounder.head, runtime)
