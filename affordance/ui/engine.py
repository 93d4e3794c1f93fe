"""The page's way to the models: each photo is encoded once, wherever the models run."""

import hashlib
import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from huggingface_hub import constants
from PIL import Image

from affordance.errors import InputError, ModelError
from affordance.geometry import Box, fit
from affordance.inputs import read_photo
from affordance.language.objects_file import ObjectsFile
from affordance.presets import PRESETS
from affordance.result import Result
from affordance.ui.labels import Label
from affordance.ui.messages import public_name, unique_name
from affordance.ui.storage import ExpiringCache

if TYPE_CHECKING:
    from affordance.grounder import Grounder, Scene

MAX_SCENES = 16
_JOB_SLOTS = 2  # at once: each may hold a full-size photo and the backbones' activations

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class OpenedPhoto:
    """A file that is known to be a photo. Its full-size pixels are read again when needed."""

    path: Path
    size: tuple[int, int]
    preview: Image.Image
    key: str
    """The same for as long as the file is."""
    digest: str
    """Of the pixels, so the same when the photo is added again."""
    label: Label | None = None


@dataclass(frozen=True)
class GroundingRequest:
    model: str
    phrase: str
    boxes: tuple[Box, ...] = ()
    reading: str | None = None
    overrides: tuple[tuple[str, Any], ...] = ()
    """The fields of `Settings` that differ from the model's own."""


@dataclass
class _CachedScene:
    """How far one model has got with one photo. Whoever needs a step first takes it."""

    scene: "Scene | None" = None
    complete: bool = False
    encoding: threading.Lock = field(default_factory=threading.Lock)
    detecting: threading.Lock = field(default_factory=threading.Lock)
    features: bytes | None = None
    """With a GPU worker, the pickled `scene.features` is kept in place of `scene`."""


class Engine:
    """`gpu` is ZeroGPU's decorator: the models then run in a worker that forgets everything."""

    def __init__(
        self,
        models: Sequence[str],
        gpu: Callable[[Any], Any] | None = None,
        objects: ObjectsFile | None = None,
    ) -> None:
        self._objects = objects
        self._sources: dict[str, str] = {}
        for model in dict.fromkeys(models):
            self._sources[unique_name(public_name(model), self._sources)] = model
        self.names = tuple(self._sources)
        """What visitors know the models by."""
        self.grounders: dict[str, Grounder] = {}
        self.loaded = threading.Event()
        """Set once `load` is done."""
        self.worker = gpu(self._work) if gpu else None
        self.job_slots = threading.Semaphore(_JOB_SLOTS)
        self._device: str | None = None
        self._loading: dict[str, Future[None]] = {}
        self._lock = threading.Lock()
        self._scenes = ExpiringCache[_CachedScene](MAX_SCENES)
        self._decoded = ExpiringCache[Image.Image](1)
        self._bytes_before = _hub_cache_bytes()

    def load(self, device: str | None, first_only: bool = False) -> None:
        """With `first_only`, each other model is loaded when it is first waited for."""
        self._device = device
        for model in self.names[:1] if first_only else self.names:
            self._load(model)
        self.loaded.set()

    def wait_for(self, model: str, seconds: float | None = None) -> None:
        """Until the model is among the `grounders`. A failure is raised, and then forgotten."""
        if not self.loaded.wait(seconds) or model in self.grounders:
            return
        with self._lock:
            if not (loading := self._loading.get(model)):
                loading = self._loading[model] = Future()
                self._bytes_before = _hub_cache_bytes()
                # An executor's thread would hold up Ctrl-C until its download is done.
                threading.Thread(target=self._settle, args=(model, loading), daemon=True).start()
        if wait([loading], seconds).done:
            self._loading.pop(model, None)
            loading.result()

    def reads(self, model: str) -> bool:
        """Whether it names objects and parts, which the paper's method does not."""
        return model not in self.grounders or self.grounders[model].preset.method != "paper"

    def progress(self) -> str:
        """Of the loading that is going on."""
        if (megabytes := (_hub_cache_bytes() - self._bytes_before) // 10**6) > 0:
            return f"Downloading the models, once: {megabytes:,} MB so far…"
        return "Loading the models…"

    def open(self, path: Path) -> OpenedPhoto:
        with self.job_slots:
            pixels = read_photo(path)
            preview = pixels.resize(fit(pixels.size, 1024), reducing_gap=2)
        key = hashlib.sha256(repr((path, path.stat().st_mtime_ns)).encode()).hexdigest()
        self._decoded.get(key, lambda: pixels)
        digest = hashlib.sha256(preview.tobytes()).hexdigest()
        return OpenedPhoto(path, pixels.size, preview, key, digest)

    def pixels(self, photo: OpenedPhoto) -> Image.Image:
        if pixels := self._decoded.pop(photo.key):
            return pixels
        if not photo.path.exists():
            raise InputError("This photo has been deleted from the server; add it again.")
        return read_photo(photo.path)

    def is_prepared(self, photo: OpenedPhoto, model: str) -> bool:
        cached = self._scenes.find((photo.key, model))
        return bool(cached and cached.complete)

    def is_glanced(self, photo: OpenedPhoto, model: str) -> bool:
        cached = self._scenes.find((photo.key, model))
        return bool(cached and (cached.complete or cached.scene))

    def look_further(self, photo: OpenedPhoto, model: str) -> None:
        """One step of the work that needs no verb: the glance, or else the rest. Not on ZeroGPU."""
        step = self._detected if self.is_glanced(photo, model) else self._encoded
        step(photo, model)

    def guess(self, photo: OpenedPhoto, request: GroundingRequest) -> Result | None:
        """From the glance, if there is one. Boxes need the rest of the work."""
        cached = self._scenes.find((photo.key, request.model))
        if not cached or not cached.scene or request.boxes:
            return None
        return _ground([request], self.grounders[request.model], cached.scene)[0]

    def answer(
        self, photo: OpenedPhoto, requests: Sequence[GroundingRequest]
    ) -> dict[GroundingRequest, Result]:
        answers: dict[GroundingRequest, Result] = {}
        for model in dict.fromkeys(request.model for request in requests):
            own = [request for request in requests if request.model == model]
            answers.update(zip(own, self._run(photo, model, partial(_ground, own)), strict=True))
        return answers

    def box_at(self, photo: OpenedPhoto, model: str, x: float, y: float) -> Box:
        return self._run(photo, model, partial(_box_at, x, y))

    def expire(self) -> None:
        self._scenes.expire()
        self._decoded.expire()

    def _load(self, model: str) -> None:
        from affordance.grounder import Grounder  # the page need not wait for torch

        source = self._sources[model]
        # The paper's presets have no parts table, and stand beside ours as they are.
        objects = None if source in PRESETS and PRESETS[source].method == "paper" else self._objects
        self.grounders[model] = Grounder.load(source, device=self._device, objects=objects)

    def _settle(self, model: str, loading: Future[None]) -> None:
        try:
            self._load(model)
            loading.set_result(None)
        except Exception as error:
            loading.set_exception(error)

    def _cached(self, photo: OpenedPhoto, model: str) -> _CachedScene:
        return self._scenes.get((photo.key, model), _CachedScene)

    def _encoded(self, photo: OpenedPhoto, model: str) -> "Scene":
        cached = self._cached(photo, model)
        with cached.encoding:
            if cached.scene is None:
                with self.job_slots:
                    cached.scene = self.grounders[model].glance(self.pixels(photo))
            return cached.scene

    def _detected(self, photo: OpenedPhoto, model: str) -> "Scene":
        cached = self._cached(photo, model)
        with cached.detecting:
            scene = self._encoded(photo, model)
            if not cached.complete:
                with self.job_slots:
                    cached.scene = scene = scene.complete()
                cached.complete = True
            return scene

    def _run(self, photo: OpenedPhoto, model: str, job: Callable[["Grounder", "Scene"], T]) -> T:
        if not self.worker:
            return job(self.grounders[model], self._detected(photo, model))
        cached = self._cached(photo, model)
        with cached.detecting:
            features, pickled = self.worker(model, cached.features or self.pixels(photo), job)
            cached.features = cached.features or features
            cached.complete = cached.features is not None
        if isinstance(outcome := pickle.loads(pickled), Exception):
            raise outcome
        return outcome

    def _work(
        self, model: str, source: Image.Image | bytes, job: Callable[["Grounder", "Scene"], Any]
    ) -> tuple[bytes | None, bytes]:
        """Run in the worker: from a photo or its features, to (any new features, the outcome).

        Both are pickled here: multiprocessing's own pickler would move each tensor to /dev/shm,
        where it holds memory and a file descriptor for as long as it is cached.
        """
        from affordance.grounder import Scene

        grounder, features = self.grounders[model], None
        try:
            if isinstance(source, bytes):
                scene = Scene(grounder, pickle.loads(source))
            else:
                scene = grounder.look(source)
                features = pickle.dumps(scene.features)
            outcome = job(grounder, scene)
        except (InputError, ModelError) as error:  # raised here, it would lose its message
            outcome = error
        return features, pickle.dumps(outcome)


def _ground(
    requests: Sequence[GroundingRequest], grounder: "Grounder", scene: "Scene"
) -> list[Result]:
    return [
        scene.ground(
            request.phrase,
            request.boxes or None,
            reading=request.reading,
            settings=replace(grounder.settings, **dict(request.overrides)),
        )
        for request in requests
    ]


def _box_at(x: float, y: float, grounder: "Grounder", scene: "Scene") -> Box:
    return scene.box_at(x, y)


def _hub_cache_bytes() -> int:
    total = 0
    for blob in Path(constants.HF_HUB_CACHE).glob("models--*/blobs/*"):
        with suppress(FileNotFoundError):  # a finished download is renamed
            total += blob.stat().st_size
    return total
