"""A preset's backbones. Each is loaded once a process and shared between presets."""

from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

from PIL import Image
from torch import Tensor

from affordance.backbones.clip import Clip
from affordance.backbones.detr import Detr
from affordance.backbones.dino import Dino
from affordance.backbones.grounding_dino import GroundingDino
from affordance.backbones.owl import Owl
from affordance.backbones.protocols import Detector, Encoder, Segmenter
from affordance.backbones.runtime import CPU, Runtime, reading
from affordance.backbones.sam import Sam
from affordance.backbones.sentences import Sentences
from affordance.backbones.siglip import Siglip
from affordance.downloads import locate_backbone
from affordance.feature_cache import CachedBackbone
from affordance.presets import Model, Preset

WRAPPERS = {
    "siglip": Siglip,
    "clip": Clip,
    "detr": Detr,
    "owl": Owl,
    "grounding-dino": GroundingDino,
    "sam": Sam,
    "dino": Dino,
    "sentences": Sentences,
}
_loading = Lock()


@cache
def load(model: Model, runtime: Runtime) -> Any:
    folder = locate_backbone(model)
    with reading(model.id):
        return WRAPPERS[model.kind](folder, runtime)


@dataclass(frozen=True)
class Dense:
    """DINOv2 at the input size that a head's decoder was trained on."""

    dino: Dino
    side: int

    @property
    def width(self) -> int:
        return self.dino.width

    def features(self, image: Image.Image) -> Tensor:
        return self.dino.features(image, self.side)


@dataclass(frozen=True)
class OwnModels:
    """The user's, each in place of the preset's."""

    detector: Detector | None = None
    segmenter: Segmenter | None = None
    encoder: Encoder | None = None

    def names(self) -> list[str]:
        """Such as "detector=my_function"."""
        given = {role: model for role, model in vars(self).items() if model is not None}
        return [f"{role}={getattr(m, '__name__', type(m).__name__)}" for role, m in given.items()]


@dataclass(frozen=True, eq=False)
class Backbones:
    preset: Preset
    runtime: Runtime
    own: OwnModels
    detector: Detr | None
    open_detector: Owl | None
    phrase_detector: GroundingDino | None
    """Runs once a phrase, in place of the other two."""
    encoder: Encoder
    segmenter: Sam
    dense: Dense | None
    close_up: Dino | None

    @property
    def widths(self) -> dict[str, int]:
        """The sizes of the features that a head reads."""
        sentences = self.preset.sentences and load(self.preset.sentences, CPU)
        wrappers: dict[str, Any] = {
            "text": self.encoder,
            "dense": self.dense,
            "close_up": self.close_up,
            "sentence": sentences,
            "mask": self.segmenter,
        }
        return {f"{name}_width": model.width for name, model in wrappers.items() if model}

    @classmethod
    def of(cls, preset: Preset, runtime: Runtime, own: OwnModels, cached: bool) -> "Backbones":
        """With `cached`, what they make of each image is kept on disk."""

        def loaded(model: Model | None, needed: bool = True) -> Any:
            if not model or not needed:
                return None
            return CachedBackbone(load(model, runtime), model) if cached else load(model, runtime)

        by_phrase, ours = preset.detector.kind == "grounding-dino", own.detector is None
        with _loading:
            return cls(
                preset,
                runtime,
                own,
                loaded(preset.detector, ours and not by_phrase),
                loaded(preset.open_detector, ours),
                loaded(preset.detector, ours and by_phrase),
                own.encoder or loaded(preset.encoder),
                loaded(preset.segmenter),
                Dense(loaded(preset.dense), preset.form.dense_side) if preset.dense else None,
                loaded(preset.close_up),
            )
