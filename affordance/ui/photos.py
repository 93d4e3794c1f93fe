"""The photos that are open on the page, each under a key."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from affordance.errors import InputError
from affordance.ui.engine import Engine, OpenedPhoto
from affordance.ui.examples import find_examples
from affordance.ui.storage import ExpiringCache, Storage

MAX_PHOTOS = 64


class PhotoGoneError(Exception):
    """It has expired, or the server was restarted. The browser then sends it again."""


class Photos:
    def __init__(self, engine: Engine, storage: Storage, examples: Path | None) -> None:
        self._engine, self._storage = engine, storage
        self._open = ExpiringCache[OpenedPhoto](MAX_PHOTOS)
        found = find_examples(examples)
        opened = {path: engine.open(path) for path in dict(found)}
        self.examples = [(opened[path], phrase) for path, phrase in found]
        self._shared = {photo.digest: photo for photo in opened.values()}

    def __getitem__(self, key: str) -> OpenedPhoto:
        photo = self._shared.get(key) or self._open.find(key)
        if not photo or not photo.path.exists():
            raise PhotoGoneError
        self._storage.keep(photo.path)
        return photo

    def add(self, photo: OpenedPhoto) -> dict[str, Any]:
        """What the browser knows it by. The key cannot be guessed."""
        self._open.get(key := secrets.token_hex(16), lambda: photo)
        return {"key": key, "digest": photo.digest}

    def add_upload(self, path: str) -> dict[str, Any]:
        if not self._storage.holds("uploads", path):
            raise InputError("The photo did not arrive; add it again.")
        photo = self._engine.open(Path(path))
        return self.add(replace(photo, path=self._storage.claim(photo.path)))

    def expire(self) -> None:
        self._open.expire()
