"""Where and in which precision the backbones run, and how they are loaded."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers.utils import logging

from affordance.errors import InputError, ModelError

Colour = tuple[float, float, float]
IMAGENET: tuple[Colour, Colour] = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_loading = RLock()
"""transformers patches shared state while it loads."""


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    int8: bool = False
    """Whether the image encoders multiply in 8 bits."""

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.") + (" with int8" if self.int8 else "")

    @classmethod
    def choose(cls, device: str | None = None) -> "Runtime":
        """CUDA, then MPS, then CPU; in the lowest precision that the hardware gains by."""
        name = _usable(device)
        kind = name.partition(":")[0]
        if kind == "cuda":
            dtype = torch.float16
        elif kind == "cpu" and torch.cpu._is_avx512_bf16_supported():
            dtype = torch.bfloat16  # without these instructions it is slower than float32
        else:
            dtype = torch.float32
        x86 = kind == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        return cls(torch.device(name), dtype, x86 and dtype == torch.float32)

    def pixels(
        self,
        images: Sequence[Image.Image],
        side: int | tuple[int, int],
        colour: tuple[Colour, Colour] = IMAGENET,
    ) -> torch.Tensor:
        """(n, 3, h, w): RGB images stretched to a square or (w, h), normalised by (mean, std)."""
        size = (side, side) if isinstance(side, int) else side
        squares = np.array([im.resize(size, Image.Resampling.BILINEAR) for im in images])
        mean, std = torch.tensor(colour, device=self.device)
        batch = (torch.from_numpy(squares).to(self.device) / 255 - mean) / std
        return batch.permute(0, 3, 1, 2).to(self.dtype)

    def pretrained(self, architecture: Any, folder: Path, **options: Any) -> Any:
        """Load a transformers model from safetensors, frozen."""
        # Loading in another dtype would make that the default of all threads meanwhile.
        model = architecture.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, **options
        )
        for weights in model.requires_grad_(False).parameters():
            weights.data = weights.data.to(self.dtype)
        return model.eval().to(self.device)


CPU = Runtime(torch.device("cpu"), torch.float32)
"""For reading phrases, which is quick there and then does not depend on the hardware."""


def _usable(device: str | None) -> str:
    """`device` if it works; without one, the first that does."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    kinds = [kind for kind, count in counts.items() if count]
    numbered = [f"{kind}:{index}" for kind in kinds for index in range(counts[kind])]
    if device and device not in kinds + numbered:
        choices = [n if counts[n.split(":")[0]] > 1 else n.removesuffix(":0") for n in numbered]
        raise InputError(f"There is no device {device!r} here: use {' or '.join(choices)}.")
    name = device or kinds[0]
    try:
        # A GPU counts as available even if this build of torch has no kernels for it.
        torch.ones(1, device=name).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        problem = f"torch {torch.__version__} cannot run on {name} ({cause})"
        if device:
            raise ModelError(f"{problem}: use cpu, or a build for that GPU.") from error
        warnings.warn(f"{problem}, so the CPU is used.", stacklevel=1)
        return "cpu"
    return name


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Load a model quietly. A failure gives its `name`."""
    with _loading, _quiet():
        try:
            with memory_guard():
                yield
        except OSError as error:
            raise ModelError(f"The model {name} could not be loaded: {error}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # these checkpoints draw harmless notices about unused entries
    hook = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


@contextmanager
def memory_guard() -> Iterator[None]:
    """Running out of GPU memory fails one query, and leaves the device fit for the next."""
    try:
        yield
    except RuntimeError as error:
        # MPS raises a plain RuntimeError, and so does CUDA outside torch's allocator.
        if not (isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)):
            raise
        (torch.mps if torch.backends.mps.is_available() else torch.cuda).empty_cache()
        raise ModelError("The GPU ran out of memory: try again, or use the device cpu.") from None
