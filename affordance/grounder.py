"""The library's entry: loaded models, and a photo that they have encoded."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Literal

from PIL import Image

from affordance.backbones.loading import Backbones, OwnModels
from affordance.backbones.protocols import Detector, Encoder, Segmenter
from affordance.backbones.runtime import Runtime, memory_guard
from affordance.checkpoint import fingerprint, load_head
from affordance.errors import InputError
from affordance.files import StrPath
from affordance.geometry import Box
from affordance.hashes import ANSWERS, digest, source_digest
from affordance.inputs import Photo, read_action, read_phrase
from affordance.inputs.depth import read_depth
from affordance.inputs.detections import read_given
from affordance.inputs.photos import photo_and_orientation
from affordance.language.objects_file import ObjectsFile, objects_label, read_objects
from affordance.methods.base import Query
from affordance.methods.head import Head
from affordance.methods.parts.method import PartsMethod
from affordance.methods.wiring import method_for
from affordance.objects import close_ups, encoding
from affordance.objects.features import Features
from affordance.presets import GROUNDING_DINO, PRESETS, SHIPPED_HEADS, Preset
from affordance.result import Result
from affordance.settings import Settings

_CACHED_STAGES = 256


class Grounder:
    """Holds no photo and changes no state once made, so threads can share one."""

    def __init__(
        self,
        preset: Preset,
        head: Head | None = None,
        device: str | Runtime | None = None,
        own: OwnModels | None = None,
        cached: bool = False,
        objects: ObjectsFile | None = None,
    ) -> None:
        """With `cached`, the image models' outputs are kept on disk."""
        own = own or OwnModels()
        if objects and preset.method == "paper":
            raise InputError(f"“{preset.name}” has no parts table to add your objects to.")
        self.preset, self.head, self.settings = preset, head, preset.settings
        self.objects = objects
        added = [objects_label(objects.sha256)] if objects else []
        self.name = ", ".join([preset.name, *own.names(), *added])
        self.checkpoint = fingerprint(head) if head else None
        self.found_threshold = head.config["found_threshold"] if head else preset.found_threshold
        runtime = device if isinstance(device, Runtime) else Runtime.choose(device)
        self.backbones, self.device = (
            Backbones.of(preset, runtime, own, cached),
            str(runtime.device),
        )
        if head and (own.encoder is not None or not head.fits(preset, self.backbones.widths)):
            raise InputError(
                f"This head was trained on other backbones than those of “{self.name}”: "
                "train one for them, or use the preset “training-free”."
            )
        self.method = method_for(self.backbones, head, objects)
        if isinstance(self.method, PartsMethod):
            self.backbones = self.method.search.backbones

    @classmethod
    def load(
        cls,
        source: StrPath = "default",
        *,
        device: str | None = None,
        detector: Detector | Literal["grounding-dino"] | None = None,
        segmenter: Segmenter | None = None,
        encoder: Encoder | None = None,
        objects: StrPath | ObjectsFile | None = None,
    ) -> "Grounder":
        """From a preset's name, a head's folder or a Hub id. Downloads what is missing.

        `device` is "cuda", "cuda:1", "mps" or "cpu"; by default the first of these that is here.
        `objects` is a file of the user's own, which join the parts table.
        """
        named, detector = (detector, None) if isinstance(detector, str) else (None, detector)
        if named not in (None, GROUNDING_DINO.kind):
            raise InputError(
                f"There is no detector “{named}”: give “grounding-dino” or a function."
            )
        for role, function in ("detector", detector), ("segmenter", segmenter):
            if function is not None and not callable(function):
                raise InputError(f"The {role} must be a function, not {type(function).__name__}.")
        if objects is not None and not isinstance(objects, ObjectsFile):
            objects = read_objects(objects)
        runtime, own = Runtime.choose(device), OwnModels(detector, segmenter, encoder)
        name = source if isinstance(source, str) else ""
        if name in PRESETS and name not in SHIPPED_HEADS:
            preset = PRESETS[name].untrained()
            return cls(_by_phrase(preset) if named else preset, None, runtime, own, False, objects)
        head = load_head(SHIPPED_HEADS.get(name, source))
        preset = _by_phrase(head.preset) if named else head.preset
        try:
            return cls(preset, head, runtime, own, False, objects)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def caching(self) -> "Grounder":
        """The same, keeping the image models' outputs on disk: for training and evaluation."""
        runtime, own = self.backbones.runtime, self.backbones.own
        return Grounder(self.preset, self.head, runtime, own, True, self.objects)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that shapes an answer: head, preset, table, code and precision."""
        model = self.name, self.checkpoint, self.found_threshold, self.preset
        examples = [one.sha256 for one in self.objects.examples] if self.objects else []
        return digest(model, self.backbones.runtime.precision, source_digest(*ANSWERS), *examples)

    def has_seen(self, photo: Image.Image) -> bool | None:
        """Whether the head was trained on this photo; None if it kept no record of its photos."""
        return self.head.has_seen(photo) if self.head else False

    def glance(self, photo: Photo) -> "Scene":
        """The first part of `look`: enough for a provisional heatmap, without objects."""
        with memory_guard():
            upright, tag = photo_and_orientation(photo)
            return Scene(self, encoding.glance(self.backbones, upright), tag)

    def look(self, photo: Photo) -> "Scene":
        """Do the work that needs no verb. `photo` is a path, a PIL image or uint8 (H, W, 3)."""
        return self.glance(photo).complete()

    def ground(self, photo: Photo, verb: str, boxes: Any = None, **options: Any) -> Result:
        """`look`, then `Scene.ground`."""
        phrase = read_action(verb)  # refused before the costly part
        depth, intrinsics = options.pop("depth", None), options.pop("intrinsics", None)
        if depth is not None or intrinsics is not None:
            photo, tag = photo_and_orientation(photo)
            options["depth"] = read_depth(depth, intrinsics, photo.size, tag)
        return self.look(photo).ground(phrase, boxes, **options)


class Scene:
    """Remembers its last stages, so a changed setting redoes only those after it."""

    def __init__(self, grounder: Grounder, features: Features, exif_orientation: int = 1) -> None:
        self.grounder, self.features, self.exif_orientation = grounder, features, exif_orientation
        self.size, self.preview = features.size, features.preview
        # It holds no reference to the Scene, so dropping that frees its memory at once.
        self.cached: Any = lru_cache(_CACHED_STAGES)(_run)

    def complete(self) -> "Scene":
        """The whole of `Grounder.look`, after a glance."""
        if self.features.segmenter:
            return self
        with memory_guard():
            features = encoding.complete(self.grounder.backbones, self.features)
        return Scene(self.grounder, features, self.exif_orientation)

    def ground(
        self,
        verb: str,
        boxes: Any = None,
        *,
        reading: str | None = None,
        settings: Settings | None = None,
        depth: Any = None,
        intrinsics: Any = None,
    ) -> Result:
        """Where `verb` happens.

        `boxes`, in pixels or as `supervision.Detections`, replace detection and confine the
        answer. `reading`, as "knife: blade" or "blade", overrules the table. `depth`, in metres or
        16-bit millimetres, and `intrinsics` give each region its `xyz` and `normal`.
        """
        grounder, phrase, given = self.grounder, read_action(verb), read_given(boxes, self.size)
        depth = read_depth(depth, intrinsics, self.size, self.exif_orientation)
        if given and not self.features.segmenter:
            whole = self.complete()
            return whole.ground(phrase, boxes, reading=reading, settings=settings, depth=depth)
        reading = _read_reading(reading) if reading and reading.strip() else None
        query = Query(self.features, phrase, given, reading)
        settings = (settings or Settings()).over(grounder.settings)
        with memory_guard():
            prediction = grounder.method.ground(query, settings, self.cached)
        return Result(
            phrase=phrase,
            preset=grounder.name,
            checkpoint=grounder.checkpoint,
            settings=settings,
            frame=query.frame,
            preview=self.preview,
            objects=prediction.objects,
            coarse_global=prediction.global_map,
            coarse_local=prediction.local_map,
            alpha=prediction.alpha,
            confidence=prediction.confidence,
            found=prediction.confidence >= grounder.found_threshold,
            reading=prediction.reading,
            overruled=reading,
            provisional=not self.features.segmenter,
            depth=depth,
            objects_sha256=grounder.objects.sha256 if grounder.objects else None,
        )

    def box_at(self, x: float, y: float) -> Box:
        """The box of the object under a pixel, to pass in `boxes`."""
        if not (0 <= x <= self.size[0] and 0 <= y <= self.size[1]):
            raise InputError(f"The point ({x:g}, {y:g}) lies outside the photo.")
        with memory_guard():
            return close_ups.box_at(self.grounder.backbones, self.complete().features, x, y)


def _by_phrase(preset: Preset) -> Preset:
    """With GroundingDINO in place of its detectors."""
    if preset.method != "paper":
        raise InputError(
            f"“{preset.name}” finds objects before it reads the phrase, which GroundingDINO cannot;"
            " use it with one of the paper's presets, such as “affordanything”."
        )
    if preset.detector == GROUNDING_DINO:
        return preset
    name = f"{preset.name}, detector={GROUNDING_DINO.kind}"
    return replace(preset, name=name, detector=GROUNDING_DINO, open_detector=None)


def _run(stage: Callable[..., Any], *args: Any) -> Any:
    return stage(*args)


def _read_reading(text: str) -> str:
    """Also takes a reading as it is shown, with the action and its arrow in front."""
    pieces = read_phrase(text).rpartition("→")[2].partition("(")[0].split(":")
    if len(pieces) == 1 and ("→" in text or text.rstrip().endswith(":")):  # an object alone
        pieces.append("")
    return ": ".join(piece.strip() for piece in pieces)
