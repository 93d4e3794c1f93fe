"""A trained head: the fusion module's weights, and a config that says what they fit."""

from inspect import signature
from typing import Any

import torch
from huggingface_hub import PyTorchModelHubMixin
from PIL import Image
from torch import nn

from affordance.hashes import is_among
from affordance.methods.paper.head import PaperFusion
from affordance.methods.parts.head import PartsFusion
from affordance.presets import PRESETS, Preset

FORMAT_VERSION = 2
FUSIONS: dict[str, Any] = {"paper": PaperFusion, "parts": PartsFusion}
_RETIRED = ("least_close_ups",)
"""Constants that a stored head may hold, and that nothing reads."""


class Head(nn.Module, PyTorchModelHubMixin, library_name="affordance"):
    """`config` holds format_version, preset, architecture, found_threshold and training."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config = config = migrated(config)
        self.preset = Preset.from_dict(config["preset"])
        self.fusion = FUSIONS[self.preset.method](**config["architecture"])

    @classmethod
    def new(cls, preset: Preset, widths: dict[str, int], seed: int) -> "Head":
        """An untrained head for a preset whose backbones have these `widths`."""
        wanted = signature(FUSIONS[preset.method]).parameters
        given = widths | {"product": preset.form.product}
        config = {
            "format_version": FORMAT_VERSION,
            "preset": preset.to_dict(),
            "architecture": {name: given.get(name, p.default) for name, p in wanted.items()},
            "found_threshold": preset.found_threshold,
            "training": {},
            "training_photos": [],
            "training_photos_complete": True,
        }
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return cls(config)

    def has_seen(self, photo: Image.Image) -> bool | None:
        """None where the photo is not on record, and the record is incomplete."""
        if is_among(photo, self.config.get("training_photos", ())):
            return True
        return False if self.config.get("training_photos_complete") else None

    def fits(self, preset: Preset, widths: dict[str, int]) -> bool:
        """Whether these are the backbones that it was trained on. Any detector will do."""
        own, sizes = self.preset, self.config["architecture"]
        roles = ("method", "encoder", "dense", "close_up", "segmenter", "sentences")
        return all(getattr(own, role) == getattr(preset, role) for role in roles) and all(
            sizes.get(name, width) == width for name, width in widths.items()
        )


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """A config of any earlier format as today's. Weights need no change."""
    preset = config["preset"]
    if config["format_version"] > 1:
        kept = {name: v for name, v in preset["constants"].items() if name not in _RETIRED}
        return config | {"preset": preset | {"constants": kept}}
    paper, by_phrase = preset["method"] == "paper", preset["detector"]["kind"] == "grounding-dino"
    today = PRESETS["paper" if by_phrase else "paper-siglip" if paper else "default"].to_dict()
    # Format 1 found and scored objects in another way, which its thresholds were for.
    renewed = {
        key: today[key] for key in ("open_detector", "constants", "found_threshold", "sentences")
    }
    limits = {key: today["settings"][key] for key in ("detection_threshold", "max_objects")}
    return config | {
        "format_version": 2,
        "preset": preset | renewed | {"close_up": None, "settings": preset["settings"] | limits},
        "found_threshold": config["found_threshold"] if by_phrase else today["found_threshold"],
    }
