"""What the server keeps for visitors, in memory and on disk. All of it is bounded and expires."""

import hashlib
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Generic, Literal, TypeVar

from cachetools import TTLCache

from affordance.errors import InputError

LIFETIME_SECONDS = 3600
"""Since the last use."""
MAX_DISK_BYTES = 2_000_000_000
MAX_FILES = 128
MAX_CASES_BYTES = 500_000_000
"""Of one visitor."""
_MIN_FILE_BYTES = 100_000  # what a case's file counts as, which bounds their number too

Kind = Literal["uploads", "photos", "results"]
"""Each has limits of its own. The page's photos leave the uploads, which the API also fills."""
T = TypeVar("T")


class ExpiringCache(Generic[T]):
    """A `TTLCache` that threads can share, and whose lifetimes count from the last use."""

    def __init__(self, capacity: int) -> None:
        self._values: TTLCache[Hashable, T] = TTLCache(capacity, LIFETIME_SECONDS)
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value under `key`, which `make` supplies, quickly, if there is none."""
        with self._lock:
            value = self._values[key] = self._values.get(key) or make()
            return value

    def find(self, key: Hashable) -> T | None:
        with self._lock:
            if value := self._values.get(key):
                self._values[key] = value
            return value

    def pop(self, key: Hashable) -> T | None:
        with self._lock:
            return self._values.pop(key, None)

    def expire(self) -> None:
        with self._lock:
            self._values.expire()


class Storage:
    """Each file lies in a folder of its own, whose name cannot be guessed."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent.resolve()
        self._root = self._parent / f"affordance-{secrets.token_hex(8)}"
        self._lock = threading.Lock()

    def add(self, kind: Kind, name: str, write: Callable[[Path], object]) -> Path:
        """Have `write` make a file of this name, then drop the oldest files past the limits."""
        self._root.mkdir(0o700, parents=True, exist_ok=True)
        path = self._root / kind / secrets.token_hex(16) / name
        path.parent.mkdir(parents=True)
        write(path)
        with self._lock:
            self._trim(kind)
        return path

    def holds(self, kind: Kind, path: str) -> bool:
        """Judged by the text alone, so that a visitor's path is never even looked up."""
        return ".." not in Path(path).parts and Path(path).parent.parent == self._root / kind

    def claim(self, upload: Path) -> Path:
        """Move an upload among the page's photos."""
        path = self.add("photos", upload.name, upload.rename)
        upload.parent.rmdir()
        return path

    def keep(self, path: Path) -> None:
        """Count a photo as just used."""
        if self.holds("photos", str(path)):
            self._touch(path.parent)

    def cases(self, token: str) -> Path:
        """The folder for the cases of the browser that holds this secret. It may not exist yet."""
        self._root.mkdir(0o700, parents=True, exist_ok=True)
        self._touch(folder := self._root / "cases" / hashlib.sha256(token.encode()).hexdigest())
        return folder

    def check_room(self, cases: Path) -> None:
        """Cases are someone's work, so new ones are refused where other files would evict."""
        if _size(cases) >= MAX_CASES_BYTES:
            raise InputError(
                f"Not saved: your cases fill their {MAX_CASES_BYTES // 10**6} MB;"
                " download them, and start another set in a private window."
            )
        if _size(cases.parent) >= MAX_DISK_BYTES:
            raise InputError("Not saved: the server has no room for more cases; try again later.")

    def expire(self, before: float) -> None:
        """Delete old files, and those left behind by a server that was killed."""
        with self._lock:
            for folder in list(self._parent.glob("affordance-*/*/*")):
                with suppress(FileNotFoundError):  # another server was quicker
                    if folder.stat().st_mtime < before:
                        shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    def _touch(self, folder: Path) -> None:
        with self._lock, suppress(FileNotFoundError):
            os.utime(folder)

    def _trim(self, kind: Kind) -> None:
        files = []
        for path in self._root.glob(f"{kind}/*/*"):
            with suppress(FileNotFoundError):  # a draft that has just been renamed
                files.append((path.parent.stat().st_mtime, path.stat().st_size, path.parent))
        total = 0
        for place, (_, size, folder) in enumerate(sorted(files, reverse=True)):
            total += size
            if place and (place >= MAX_FILES or total > MAX_DISK_BYTES):
                shutil.rmtree(folder, ignore_errors=True)


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a draft that has just been renamed
            total += max(path.stat().st_size, _MIN_FILE_BYTES)
    return total
