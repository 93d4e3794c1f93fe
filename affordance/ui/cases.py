"""Painted cases: saved in the owner's folder, or in a visitor's own and then downloaded."""

import hashlib
import shutil
import threading
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from cachetools import LRUCache
from PIL import Image, ImageDraw

from affordance.datasets import save_case
from affordance.errors import InputError
from affordance.geometry import Mask
from affordance.ui.engine import Engine, OpenedPhoto
from affordance.ui.storage import Storage

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MAX_POINTS = 20_000


class Cases:
    """Its methods return a line for the visitor, and any zip for their browser to fetch."""

    def __init__(self, engine: Engine, storage: Storage, own_folder: Path | None) -> None:
        """`own_folder` is the owner's: None on a shared server."""
        self._engine, self._storage, self._own_folder = engine, storage, own_folder
        self._saved: LRUCache[bytes, Path] = LRUCache(4096)  # from a painting to its mask's file
        self._saving = threading.Lock()

    def save(
        self, photo: OpenedPhoto, painting: dict[str, Any], token: str, request: gr.Request
    ) -> tuple[str, Path | None]:
        """`painting` names the photo and the phrase that its strokes were made for."""
        folder, phrase = self._folder(token, request), painting["phrase"]
        key = hashlib.sha256(repr((folder, painting)).encode()).digest()
        if painting["photo"] != photo.digest:
            raise InputError("Not saved: another photo is open now; add the painted one again.")
        with self._saving:
            if key in self._saved and self._saved[key].exists():
                return f"This case of “{phrase}” is already saved.", None
            if folder != self._own_folder:
                self._storage.check_room(folder)
            pixels = self._engine.pixels(photo)
            try:
                pair = save_case(folder, pixels, phrase, painted(painting["strokes"], pixels.size))
            except OSError as error:
                raise InputError(f"Not saved: {error.strerror or error}.") from error
            self._saved[key] = pair.mask
        if folder == self._own_folder:
            return f"Saved “{phrase}” in {folder} ({pair.where}).", None
        return f"Added “{phrase}” to your cases ({pair.where}).", self._zipped(folder)

    def saved(self, token: str, request: gr.Request) -> tuple[str, Path | None]:
        if (folder := self._folder(token, request)) == self._own_folder:
            return f"Cases are saved in {folder}.", None
        if not folder.exists():
            raise InputError("The server holds no cases of yours; it keeps them for an hour.")
        return "", self._zipped(folder)

    def _folder(self, token: str, request: gr.Request) -> Path:
        if self._own_folder and _from_owner(request):
            return self._own_folder
        return self._storage.cases(token)

    def _zipped(self, folder: Path) -> Path:
        def write(path: Path) -> None:
            shutil.make_archive(str(path.with_suffix("")), "zip", folder)

        return self._storage.add("results", "cases.zip", write)


def painted(strokes: list[dict[str, Any]], size: tuple[int, int]) -> Mask:
    """bool (H, W). Points are shares of the photo's sides, and widths of its longer one."""
    if sum(len(stroke["points"]) for stroke in strokes) > _MAX_POINTS:
        raise InputError("There are too many strokes; clear them, and use a wider brush.")
    mask = Image.new("1", size)
    draw = ImageDraw.Draw(mask)
    for stroke in strokes:
        radius = min(stroke["width"], 1) * max(size) / 2
        points = [tuple(point) for point in (np.clip(stroke["points"], 0, 1) * size).tolist()]
        draw.line(points, 1, round(2 * radius))
        for point in points:
            draw.circle(point, radius, 1)
    return np.asarray(mask)


def _from_owner(request: gr.Request) -> bool:
    """A server on localhost is shared all the same when a proxy or a tunnel leads to it."""
    forwarded = {"forwarded", "x-forwarded-for", "x-real-ip"} & set(request.headers.keys())
    return request.url.hostname in LOOPBACK and not forwarded
