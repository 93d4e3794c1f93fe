"""Results on disk for a photo or a folder of photos, in a way that can be resumed.

OUT/results.jsonl
OUT/kitchen/knife_jpg/cut/{overlay.png, heatmap.png, mask.png, summary.json}
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from affordance.errors import InputError
from affordance.files import atomic_folder, claim, locked, write_json
from affordance.hashes import digest, file_digest
from affordance.inputs import PHOTO_SUFFIXES, read_boxes, read_photo
from affordance.inputs.depth import DEPTH_SUFFIXES, read_depth
from affordance.inputs.intrinsics import Intrinsics
from affordance.inputs.photos import size_and_orientation
from affordance.output import export, pictures
from affordance.output.export import SavedQuery
from affordance.result import Result
from affordance.version import VERSION

if TYPE_CHECKING:
    from affordance.grounder import Grounder

SUMMARY, INDEX = "summary.json", "results.jsonl"
EXPORT_RECORD = ".affordance-export"
"""Without .json, since readers of labelme folders open every such file."""
_PICTURES = ("overlay.png", "heatmap.png", "mask.png")
_FIGURES = ("stages.png", "stages.pdf", "stages.svg")
_INDEXED = ("photo", "phrase", "found", "confidence", "peak", "reading", "alpha", "preset")
_LINE_START = '{"photo":'
_FIRST_SHIPPED = "955dfb17f14ec3e11ebcdb6d4d5043cb3a3d1352b5d234654e79ba791ce7ac3e"
"""The shipped head of the release whose summaries do not say `shipped`."""


def find_photos(folder: Path) -> list[Path]:
    """Photos at any depth, in order, without hidden files and what earlier runs wrote."""
    photos = []
    for parent, subfolders, names in os.walk(folder, onerror=_raise, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)}  # a link to one would loop
        subfolders[:] = [n for n in subfolders if n[0] != "." and (here / n).resolve() not in above]
        subfolders[:] = [n for n in subfolders if not os.path.exists(here / n / EXPORT_RECORD)]
        ours = _PICTURES + _FIGURES if SUMMARY in names else ()
        photos += [here / name for name in names if name[0] != "." and name not in ours]
    return sorted(path for path in photos if path.suffix.lower() in PHOTO_SUFFIXES)


def find_depth(source: Path, name: Path) -> Path:
    """`source` itself, or the file in that folder that has the photo's name with another suffix."""
    if not source.is_dir():
        return source
    paths = [source / name.with_suffix(suffix) for suffix in DEPTH_SUFFIXES]
    found = [path for path in paths if path.is_file()]
    if len(found) > 1:
        raise InputError(f"“{found[0]}” and “{found[1]}” may both be its depth map; keep one.")
    if not found:
        raise InputError(f"Its depth map is missing: there is no “{paths[0]}”, .png or .tif.")
    return found[0]


def result_folder(name: Path, phrase: str) -> Path:
    """Where a result goes, relative to the output folder. No two phrases share one."""
    words = "-".join(re.findall("[a-z0-9]+", phrase))[:60]
    if words.replace("-", " ") != phrase:
        words += "_" + hashlib.sha256(phrase.encode()).hexdigest()[:12]
    # Not the photo's own name: the output folder may be the one that holds the photo.
    return name.with_name(f"{name.stem}_{name.suffix[1:]}") / words


class Index:
    """`results.jsonl`: one line for each result in the output folder, other runs' included."""

    def __init__(self, out: Path) -> None:
        self.out, self._path = out, out / INDEX
        self.compact()

    def add(self, entry: dict[str, Any], fresh: bool) -> None:
        line = json.dumps(entry)
        if fresh or self._lines.get(entry["folder"]) != line:
            with locked(self.out):
                if self._is_torn():
                    self.compact()
                with self._path.open("a", encoding="utf-8", newline="") as file:
                    file.write(line + "\n")

    def compact(self) -> None:
        """Drop the lines that later ones replace, and one that an interruption cut short."""
        with atomic_folder(self.out) as draft:
            self._lines = self._read()
            (draft / INDEX).write_bytes("".join(f"{x}\n" for x in self._lines.values()).encode())

    def _read(self) -> dict[str, str]:
        with suppress(ValueError, KeyError, TypeError):
            text = self._path.read_text("utf-8") if self._path.exists() else ""
            *lines, torn = text.split("\n")
            if _LINE_START.startswith(torn[: len(_LINE_START)]):
                return {json.loads(line)["folder"]: line for line in lines}
        raise InputError(
            f"“{self._path}” is not a list of results; move it, or choose another --out."
        )

    def _is_torn(self) -> bool:
        with self._path.open("ab+") as file:
            file.seek(max(0, file.tell() - 1))
            return file.read() not in (b"", b"\n")


@dataclass(frozen=True)
class Batch:
    """One run of `ground`. Others may write to the same folder meanwhile."""

    grounder: "Grounder"
    queries: Sequence[SavedQuery]
    index: Index
    shipped: bool
    """The head is a shipped one, of which each release has its own version."""
    figures: Sequence[str]
    """Those of `_FIGURES` that are asked for."""
    overwrite: bool
    depth: Path | None = None
    """A depth map, or a folder with one for each photo."""
    intrinsics: Intrinsics | None = None

    def ground(self, path: Path, name: Path) -> Iterator[dict[str, Any]]:
        """Write each result that is missing, encoding the photo once at most. Yields its line."""
        size, tag = size_and_orientation(path)  # explains a file that cannot be opened
        source = {
            "photo": name.as_posix(),
            "photo_sha256": file_digest(path),
            "fingerprint": self.grounder.fingerprint,
        }
        depth_path = find_depth(self.depth, name) if self.depth else None
        if depth_path:
            source["depth"] = digest(file_digest(depth_path), *self.intrinsics or ())
        photo = scene = depth = None
        for query in self.queries:
            relative = result_folder(name, query.phrase)
            with claim(self.index.out / relative) as folder:
                saved = finished = self._finished(folder, query, source)
                if saved is None:
                    depth = depth or read_depth(depth_path, self.intrinsics, size, tag)
                    photo = photo or read_photo(path)
                    scene = scene or self.grounder.look(photo)
                    boxes, reading, settings = query.boxes or None, query.reading, query.settings
                    result = scene.ground(
                        query.phrase, boxes, reading=reading, settings=settings, depth=depth
                    )
                    origin = {**source, "shipped": self.shipped, "asked": self._asked(query, size)}
                    saved = _write(result, photo, folder, origin, self.figures)
                entry = _entry(saved, relative)
                self.index.add(entry, fresh=not finished)
            yield entry

    def _finished(
        self, folder: Path, query: SavedQuery, source: dict[str, str]
    ) -> dict[str, Any] | None:
        """The saved summary, if it can be kept. Refuses a folder that holds other work."""
        try:
            saved = json.loads((folder / SUMMARY).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        if other := self._difference(folder, query, source):
            if self.overwrite:
                return None
            raise InputError(f"“{folder}” holds {other}; choose another --out, or --overwrite.")
        with suppress(OSError, KeyError):
            if saved.items() >= {**source, "version": VERSION}.items() and all(
                saved["files"][name] == file_digest(folder / name)
                for name in (*_PICTURES, *self.figures)
            ):
                return saved
        return None

    def _difference(self, folder: Path, query: SavedQuery, source: dict[str, str]) -> str | None:
        """None if the saved result is of this photo and query, by some version of this model."""
        try:
            saved, earlier = export.read_summary(folder / SUMMARY)
        except InputError:
            return f"a {SUMMARY} that this release cannot read"
        if saved.get("photo_sha256") != source["photo_sha256"]:
            return "the result of another photo"
        if saved.get("depth") not in (None, source.get("depth")):
            return "a result with a depth map or intrinsics that this run lacks"
        shipped = self.shipped and saved.get("shipped", earlier.checkpoint == _FIRST_SHIPPED)
        if earlier.objects_sha256 != query.objects_sha256:
            return f"a result with {'another' if earlier.objects_sha256 else 'no'} objects file"
        if earlier.preset != query.preset or not (
            shipped or earlier.checkpoint == query.checkpoint
        ):
            return "the result of another model"
        size = tuple(saved["size"])
        if self._asked(query, size) not in (saved.get("asked"), self._asked(earlier, size)):
            return "a result with other settings, boxes or reading"
        return None

    def _asked(self, query: SavedQuery, size: tuple[int, int]) -> dict[str, Any]:
        """As JSON: what the user chose, which stays the same when the model's defaults change."""
        own, used = vars(self.grounder.settings), vars(query.settings.over(self.grounder.settings))
        changed = {name: value for name, value in used.items() if value != own[name]}
        given = {"boxes": read_boxes(query.boxes, size), "reading": query.reading}
        return json.loads(json.dumps(changed | given))


def _entry(saved: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A summary's line in the index. Masks stay out: the whole index is held in memory."""
    regions = [{k: v for k, v in one.items() if k != "segmentation"} for one in saved["regions"]]
    return {
        **{key: saved[key] for key in _INDEXED},
        "regions": regions,
        "folder": folder.as_posix(),
    }


def _write(
    result: Result, photo: Image.Image, folder: Path, origin: dict[str, Any], asked: Sequence[str]
) -> dict[str, Any]:
    (overlay, heatmap, mask), figures = _PICTURES, set(asked)
    # An earlier result's figures are drawn anew. A PDF or an SVG may be the user's own.
    figures |= {name for name in _FIGURES[:1] if (folder / name).exists()}
    with suppress(OSError, ValueError, KeyError, TypeError):
        figures |= set(json.loads((folder / SUMMARY).read_bytes())["files"]) & set(_FIGURES)
    with atomic_folder(folder) as draft:
        # At the default level, compressing a large overlay takes longer than finding the answer.
        pictures.overlay(result, photo).save(draft / overlay, compress_level=1)
        export.heatmap_image(result).save(draft / heatmap)
        export.mask_image(result).save(draft / mask)
        for name in figures:
            from affordance.output.figure import stages_figure  # matplotlib is slow to import

            (draft / name).write_bytes(stages_figure(result, name.partition(".")[2]))
        files = {path.name: file_digest(path) for path in sorted(draft.iterdir())}
        saved = {**origin, **export.summary(result), "files": files}
        write_json(draft / SUMMARY, saved)
    return saved


def _raise(error: OSError) -> None:
    raise error
