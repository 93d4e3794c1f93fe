"""Results on disk for a photo or a folder of photos, in a way that can be resumed.

OUT/results.jsonl
OUT/kitchen/knife_jpg/cut/{overlay.png, heatmap.png, mask.png, summary.json}
"""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image

from affordance.batch.ahead import ahead
from affordance.errors import InputError, ModelError
from affordance.files import atomic_folder, claim, locked, write_json
from affordance.hashes import digest, file_digest
from affordance.inputs import PHOTO_SUFFIXES, read_boxes, read_photo
from affordance.inputs.depth import DEPTH_SUFFIXES, DepthMap, read_depth
from affordance.inputs.intrinsics import Intrinsics
from affordance.inputs.photos import size_and_orientation
from affordance.output import export, pictures
from affordance.output.export import SavedQuery
from affordance.result import Result
from affordance.version import VERSION

if TYPE_CHECKING:
    from affordance.grounder import Grounder, Scene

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


class Opened(NamedTuple):
    """A photo, with all that is read of it before the models run."""

    name: Path
    path: Path
    source: dict[str, Any]
    size: tuple[int, int]
    exif_orientation: int
    depth: Path | None
    photo: Image.Image | None
    """None if it seems to have been answered."""


Report = Callable[[dict[str, Any], bool], object]
"""Takes each result's line and whether it is fresh, as `Index.add` does."""
Failure = InputError | ModelError
"""Of one photo. The others go on."""


@dataclass(frozen=True)
class Batch:
    """One run of `ground`. Others may write to the same folder meanwhile."""

    grounder: "Grounder"
    queries: Sequence[SavedQuery]
    out: Path
    shipped: bool
    """The head is a shipped one, of which each release has its own version."""
    figures: Sequence[str]
    """Those of `_FIGURES` that are asked for."""
    overwrite: bool
    depth: Path | None = None
    """A depth map, or a folder with one for each photo."""
    intrinsics: Intrinsics | None = None

    def ground_all(
        self, photos: Mapping[Path, Path], report: Report
    ) -> Generator[Failure | None, None, None]:
        """`photos` lead from each name to its path. Yields how each went."""
        for opened in ahead(self.open(path, name) for name, path in photos.items()):
            yield self.ground(opened, report)

    def open(self, path: Path, name: Path) -> Opened | InputError:
        """For `ground`."""
        try:
            size, tag = size_and_orientation(path)
            source = self.source(path, name)
            if depth := find_depth(self.depth, name) if self.depth else None:
                source["depth"] = digest(file_digest(depth), *self.intrinsics or ())
            folders = (self.out / result_folder(name, query.phrase) for query in self.queries)
            photo = None if all((f / SUMMARY).exists() for f in folders) else read_photo(path)
        except InputError as error:
            return error
        return Opened(name, path, source, size, tag, depth, photo)

    def ground(self, opened: Opened | InputError, report: Report) -> Failure | None:
        """Write each result that is missing, encoding the photo once at most."""
        if isinstance(opened, InputError):
            return opened
        try:
            self._ground(opened, report)
        except (InputError, ModelError) as error:
            return error
        return None

    def source(self, path: Path, name: Path) -> dict[str, Any]:
        """What a saved summary must agree in to be kept."""
        hashes = {"photo_sha256": file_digest(path), "fingerprint": self.grounder.fingerprint}
        return {"photo": name.as_posix(), **hashes}

    def origin(
        self, source: dict[str, Any], query: SavedQuery, size: tuple[int, int]
    ) -> dict[str, Any]:
        """What a summary gains for the sake of resuming."""
        return {**source, "shipped": self.shipped, "asked": self._asked(query, size)}

    def answer(self, scene: "Scene", query: SavedQuery, depth: DepthMap | None = None) -> Result:
        boxes, reading, settings = query.boxes or None, query.reading, query.settings
        return scene.ground(query.phrase, boxes, reading=reading, settings=settings, depth=depth)

    def kept(
        self, folder: Path, query: SavedQuery, source: dict[str, Any]
    ) -> dict[str, Any] | None:
        """The saved summary, if it is up to date. Refuses a folder that holds other work."""
        try:
            saved = json.loads((folder / SUMMARY).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        if other := self._difference(folder, query, source):
            if self.overwrite:
                return None
            raise InputError(f"“{folder}” holds {other}; choose another --out, or --overwrite.")
        return saved if saved.items() >= {**source, "version": VERSION}.items() else None

    def _ground(self, opened: Opened, report: Report) -> None:
        name, path, source, size, tag, depth_path, photo = opened
        scene = depth = None
        for query in self.queries:
            relative = result_folder(name, query.phrase)
            with claim(self.out / relative) as folder:
                saved = self.kept(folder, query, source) or {}
                if fresh := not is_whole(folder, saved, (*_PICTURES, *self.figures)):
                    depth = depth or read_depth(depth_path, self.intrinsics, size, tag)
                    photo = photo or read_photo(path)
                    scene = scene or self.grounder.look(photo)
                    result, origin = (
                        self.answer(scene, query, depth),
                        self.origin(source, query, size),
                    )
                    saved = _write(result, photo, folder, origin, self.figures)
                report(index_line(saved, relative), fresh)

    def _difference(self, folder: Path, query: SavedQuery, source: dict[str, Any]) -> str | None:
        """None if the saved result is of this photo and query, by some version of this model."""
        try:
            saved, earlier = export.read_summary(folder / SUMMARY)
        except InputError:
            return f"a {SUMMARY} that this release cannot read"
        if saved.get("photo_sha256") != source["photo_sha256"]:
            return f"the result of another {'clip' if 'every' in source else 'photo'}"
        if saved.get("every") != source.get("every"):
            return f"a result with --every {saved.get('every')}"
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


def is_whole(folder: Path, saved: dict[str, Any], names: Sequence[str]) -> bool:
    """Whether these files are as their summary says."""
    with suppress(OSError, KeyError):
        return all(saved["files"][name] == file_digest(folder / name) for name in names)
    return False


def index_line(saved: dict[str, Any], folder: Path) -> dict[str, Any]:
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
    with atomic_folder(folder) as draft, ThreadPoolExecutor(1) as pool:
        # Even at this level, compressing a large overlay takes longer than all the rest.
        saving = pool.submit(
            pictures.overlay(result, photo).save, draft / overlay, compress_level=1
        )
        export.heatmap_image(result).save(draft / heatmap, compress_type=zlib.Z_RLE)
        export.mask_image(result).save(draft / mask, compress_type=zlib.Z_RLE)
        summary = export.summary(result)
        for name in figures:
            from affordance.output.figure import stages_figure  # matplotlib is slow to import

            (draft / name).write_bytes(stages_figure(result, name.partition(".")[2]))
        saving.result()
        files = {path.name: file_digest(path) for path in sorted(draft.iterdir())}
        saved = {**origin, **summary, "files": files}
        write_json(draft / SUMMARY, saved)
    return saved


def _raise(error: OSError) -> None:
    raise error
