"""The image models' outputs, kept on disk for training and evaluation: about 6 MB a photo."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load, save

from affordance.files import atomic_file
from affordance.hashes import digest, source_digest

_ENTRIES = "[0-9a-f]" * 64 + ".safetensors"
_ON_IMAGES = ("boxes", "images", "embed", "features")


def cache_folder() -> Path:
    return Path(os.environ.get("AFFORDANCE_CACHE") or Path.home() / ".cache" / "affordance")


@dataclass(eq=False)
class CachedBackbone:
    """A backbone whose passes over images are keyed by all that goes in.

    That is the pixels, the weights, the precision, and the code of the wrappers and libraries.
    """

    backbone: Any
    weights: object
    """What identifies them."""
    _unchecked: float = float("inf")
    """Bytes written since the folder's size was checked."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.backbone, name)
        return partial(self._call, found) if name in _ON_IMAGES else found

    def _call(self, method: Callable[..., Any], *args: Any) -> Any:
        code = source_digest("backbones"), self.backbone.runtime.precision, method.__name__
        path = cache_folder() / f"{digest(code, self.weights, *map(_key, args))}.safetensors"
        with suppress(FileNotFoundError, SafetensorError):
            stored = load(path.read_bytes())
            os.utime(path)
            return _output(stored)
        output = method(*args)
        rows = enumerate(output) if isinstance(output, tuple) else [("only", output)]
        # Laid out as when read back, or later sums would round differently with a cold cache.
        stored = {str(name): tensor.contiguous() for name, tensor in rows}
        with atomic_file(path) as draft:
            self._unchecked += draft.write_bytes(save(stored))
        if self._unchecked > (most := float(os.environ.get("AFFORDANCE_CACHE_GB", 5)) * 1e9) / 200:
            self._unchecked = 0
            _trim(path.parent, most)
        return _output(stored)


def _output(stored: dict[str, Any]) -> Any:
    return stored["only"] if "only" in stored else tuple(stored[n] for n in sorted(stored))


def _key(argument: Any) -> object:
    if isinstance(argument, Image.Image):
        return argument.size, hashlib.sha256(argument.tobytes()).hexdigest()
    return [_key(item) for item in argument] if isinstance(argument, list) else argument


def _trim(folder: Path, most: float) -> None:
    """Delete the entries that were used longest ago, down to `most` bytes."""
    with suppress(FileNotFoundError):  # another process is at it
        entries, total = [(path.stat(), path) for path in folder.glob(_ENTRIES)], 0
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            if (total := total + stat.st_size) > most:
                path.unlink()
