"""A result as files: its summary, maps of the photo's size, and the zip that holds both."""

import json
import tempfile
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools.mask import encode

from affordance.errors import InputError
from affordance.files import StrPath, atomic_file, versioned_json
from affordance.geometry import Box, Frame, Mask, Segment
from affordance.regions import Region
from affordance.result import DetectedObject, Result
from affordance.settings import Settings
from affordance.version import VERSION

FORMAT_VERSION = 1
_MAX_SUMMARY_BYTES = 50_000_000


@dataclass(frozen=True)
class SavedQuery:
    """Everything, besides the photo, that decides a result."""

    phrase: str
    preset: str
    checkpoint: str | None
    settings: Settings
    boxes: tuple[Box, ...] = ()
    reading: str | None = None
    objects_sha256: str | None = None


def summary(result: Result) -> dict[str, Any]:
    """Plain JSON data; docs/command-line.md describes each field."""
    fields = {
        "format_version": FORMAT_VERSION,
        "version": VERSION,
        "phrase": result.phrase,
        "found": result.found,
        "confidence": result.confidence,
        "peak": result.peak,
        "reading": asdict(result.reading) if result.reading else None,
        "regions": [_describe_region(region) for region in result.regions],
        "alpha": result.alpha,
        "size": result.frame.size,
        "provisional": result.provisional,
        "preset": result.preset,
        "checkpoint": result.checkpoint,
        "objects_sha256": result.objects_sha256,
        "settings": asdict(result.settings),
        "given_boxes": result.frame.limits,
        "given_reading": result.overruled,
        "intrinsics": result.depth.intrinsics if result.depth else None,
        "objects": [_describe_object(item) for item in result.objects],
    }
    # Tuples become lists, and NumPy's numbers Python's.
    return json.loads(json.dumps(fields, default=lambda number: number.item()))


def query_summary(query: SavedQuery, size: tuple[int, int]) -> dict[str, Any]:
    """The fields of a summary that say what was asked: all that a clip's has."""
    fields = asdict(query)
    given = {f"given_{name}": fields.pop(name) for name in ("boxes", "reading")}
    return {"format_version": FORMAT_VERSION, "version": VERSION, "size": size, **fields, **given}


def read_summary(path: StrPath) -> tuple[dict[str, Any], SavedQuery]:
    """A saved summary, and the query that gives its result again."""
    with versioned_json(path, FORMAT_VERSION, "is missing or not a result's summary.json") as saved:
        model, settings = (saved["preset"], saved["checkpoint"]), Settings(**saved["settings"])
        given = tuple(map(tuple, saved["given_boxes"])), saved["given_reading"]
        objects = saved.get("objects_sha256")
        return saved, SavedQuery(saved["phrase"], *model, settings, *given, objects)


def read_query(path: Path) -> SavedQuery:
    """From a summary, or the zip or the folder that holds one."""
    if not zipfile.is_zipfile(path) and path.suffix.lower() != ".zip":
        return read_summary(path / "summary.json" if path.is_dir() else path)[1]
    with tempfile.TemporaryDirectory() as folder:
        unpacked = Path(folder, "summary.json")
        try:
            with zipfile.ZipFile(path) as archive, archive.open("summary.json") as file:
                unpacked.write_bytes(file.read(_MAX_SUMMARY_BYTES))
        except (OSError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"“{path}” is missing, damaged, or not a result's zip.") from None
        try:
            return read_summary(unpacked)[1]
        except InputError as error:
            raise InputError(str(error).replace(str(unpacked), f"{path}/summary.json")) from None


def heatmap_image(result: Result, depth: type[np.uint8 | np.uint16] = np.uint8) -> Image.Image:
    """Greyscale, of the photo's size. Black is 0 and white is 1: it is not stretched."""
    levels = np.rint(result.coarse_heatmap * np.iinfo(depth).max).astype(depth)
    return Image.fromarray(result.frame.expand(levels))


def mask_image(result: Result) -> Image.Image:
    """Greyscale, of the photo's size: 0 or 255."""
    return Image.fromarray(result.frame.expand(result.coarse_mask * np.uint8(255)))


def write_zip(result: Result, path: StrPath) -> None:
    """The heatmap as 16-bit PNG and `.npy`, the mask, and the summary with the objects' masks."""
    described = summary(result)
    for entry, item in zip(described["objects"], result.objects, strict=True):
        entry["segmentation"] = coco_rle(_by_columns(item.segment))
    with atomic_file(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("summary.json", json.dumps(described, indent=2))
        with archive.open("heatmap.png", "w") as file:
            heatmap_image(result, np.uint16).save(file, "PNG")
        with archive.open("mask.png", "w") as file:
            mask_image(result).save(file, "PNG")
        with archive.open("heatmap.npy", "w") as file:
            # `result.heatmap` would stay cached for as long as the page keeps the result.
            np.save(file, result.frame.expand(result.coarse_heatmap))


def coco_rle(mask: Mask) -> dict[str, Any]:
    """A mask, bool (H, W), as COCO's compressed run-length encoding."""
    encoded = encode(np.asfortranarray(mask).view(np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def _by_columns(segment: Segment) -> Mask:
    """`segment.full()`, made in COCO's order, since reordering a large mask is slow."""
    (width, height), limits = segment.frame.size, segment.frame.limits
    mirrored = Frame((height, width), tuple((y0, x0, y1, x1) for x0, y0, x1, y1 in limits))
    return mirrored.expand(segment.coarse().T).T


def _describe_region(region: Region) -> dict[str, Any]:
    return {
        "box": region.box,
        "point": region.point,
        "score": region.score,
        "object": region.object,
        "part": region.part,
        "axis": region.axis,
        "xyz": region.xyz,
        "normal": region.normal,
        "segmentation": coco_rle(_by_columns(region.segment)),
    }


def _describe_object(item: DetectedObject) -> dict[str, Any]:
    return {
        "id": item.id,
        "name": item.name,
        "box": item.box,
        "score": item.score,
        "scale": item.scale,
        "reading": asdict(item.reading) if item.reading else None,
        "patches": [
            {"kind": patch.kind, "name": patch.name, "score": patch.score, "weight": patch.weight}
            for patch in item.patches
        ],
    }
