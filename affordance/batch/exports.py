"""A run's results as a data set, built from the summaries on disk so that a resumed run is whole.

OUT/export-yolo/{data.yaml, images/, labels/, .affordance-export}
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from affordance.batch.folders import EXPORT_RECORD, SUMMARY, result_folder
from affordance.errors import InputError
from affordance.files import atomic_folder, claim, versioned_json, write_json
from affordance.hashes import digest, file_digest
from affordance.inputs import read_photo
from affordance.output.export import read_summary
from affordance.output.label_formats import LABEL_FORMATS, ExportedPhoto

_FORMAT_VERSION = 1
_LOSSLESS = (".png", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm")
_STEM_BYTES = 200


@dataclass
class _ExportRecord:
    """What was written, by which a later run knows its own work from another's and from edits."""

    classes: list[str] = field(default_factory=list)
    images: dict[str, str] = field(default_factory=dict)
    """For each photo's name, that of its copy."""
    results: dict[str, str] = field(default_factory=dict)
    """For each result's folder, a hash of its photo, model and query."""
    labels: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each label file."""


class Export:
    def __init__(self, out: Path, format: str, phrases: Sequence[str], overwrite: bool) -> None:
        self.out, self.phrases, self.overwrite = out, phrases, overwrite
        self.folder, self._format = out / f"export-{format}", LABEL_FORMATS[format]

    def check(self, names: Collection[Path]) -> None:
        """Refuse, before the long work, to replace the export of other photos or actions."""
        with claim(self.folder):
            self._kept({self._key(name, p): None for name in names for p in self.phrases})

    def write(self, photos: Mapping[Path, Path]) -> None:
        """From each name to its photo's path. Every phrase must have been answered on each."""
        with atomic_folder(self.folder) as draft:
            results = {
                self._key(name, phrase): _identity(self._summary(name, phrase))
                for name in photos
                for phrase in self.phrases
            }
            kept = self._kept(results)
            classes = list(dict.fromkeys([*kept.classes, *self.phrases]))
            record = _ExportRecord(classes, _image_names(photos, kept.images), results)
            exported = self._photos(photos, record, kept, draft)
            for name, text in self._format.files(classes, exported):
                record.labels[name] = hashlib.sha256(text.encode()).hexdigest()
                if self._is_due(name, record.labels[name], kept.labels.get(name)):
                    (draft / name).parent.mkdir(exist_ok=True)
                    (draft / name).write_bytes(text.encode())
            write_json(draft / EXPORT_RECORD, {"format_version": _FORMAT_VERSION, **asdict(record)})
            if self.overwrite:
                stale = self._files(self._earlier() or kept) - self._files(record)
                for path in stale.intersection(self.folder.rglob("*")):
                    path.unlink()

    def _photos(
        self, photos: Mapping[Path, Path], record: _ExportRecord, kept: _ExportRecord, draft: Path
    ) -> Iterator[ExportedPhoto]:
        """Also writes the images that are missing."""
        (draft / self._format.images).mkdir(exist_ok=True)
        for name, path in photos.items():
            summaries = [self._summary(name, phrase) for phrase in record.classes]
            image = Path(self._format.images, record.images[name.as_posix()])
            there = (self.folder / image).exists()
            if not there or name.as_posix() not in kept.images:
                if there and not self.overwrite:
                    self._refuse(f"a file of your own, “{image}”")
                if {saved["photo_sha256"] for saved in summaries} != {file_digest(path)}:
                    raise InputError(f"“{path}” changed during the run; add --overwrite.")
                # Not the file itself: readers differ on EXIF's turn, and few of them open HEIC.
                read_photo(path).save(draft / image, quality=95, subsampling=0, compress_level=3)
            regions = [(n, one) for n, saved in enumerate(summaries) for one in saved["regions"]]
            yield ExportedPhoto(image.name, name.as_posix(), tuple(summaries[0]["size"]), regions)

    def _is_due(self, name: str, new: str, written: str | None) -> bool:
        """Whether to write a label file. An edited one stays, as long as its answers do."""
        if self.overwrite or not (self.folder / name).exists():
            return True
        if new != written and file_digest(self.folder / name) not in (new, written):
            self._refuse(f"an edited “{name}”, and this run has other labels for it")
        return new != written

    def _kept(self, results: Mapping[str, str | None]) -> _ExportRecord:
        """The earlier export, if these results carry it on. None stands for any hash."""
        if self.overwrite:
            return _ExportRecord()
        if not (earlier := self._earlier()):
            if any(path.name[0] != "." for path in self.folder.iterdir()):
                self._refuse("files that are not known to be an export")
            return _ExportRecord()
        for key, identity in earlier.results.items():
            if key not in results:
                self._refuse(f"an export with “{key}”, which this run lacks")
            if results[key] not in (identity, None):
                self._refuse(f"an export with “{key}” of another photo, model or query")
        return earlier

    def _earlier(self) -> _ExportRecord | None:
        try:
            with versioned_json(self.folder / EXPORT_RECORD, _FORMAT_VERSION, "") as saved:
                images, results, labels = (dict(saved[k]) for k in ("images", "results", "labels"))
                return _ExportRecord(list(saved["classes"]), images, results, labels)
        except InputError:
            return None

    def _files(self, record: _ExportRecord) -> set[Path]:
        images = {self.folder / self._format.images / name for name in record.images.values()}
        return images | {self.folder / name for name in record.labels}

    def _key(self, name: Path, phrase: str) -> str:
        return result_folder(name, phrase).as_posix()

    def _summary(self, name: Path, phrase: str) -> dict[str, Any]:
        return read_summary(self.out / result_folder(name, phrase) / SUMMARY)[0]

    def _refuse(self, held: str) -> NoReturn:
        raise InputError(
            f"“{self.folder}” holds {held}; move that folder, or replace it and any edits in it"
            " with --overwrite."
        )


def _identity(saved: dict[str, Any]) -> str:
    """As for a result itself, another version of the same model is not other work."""
    model: object = saved["preset"], saved["checkpoint"]
    if saved["shipped"]:  # stored exports know the default model by True
        model = saved["preset"] == "default" or saved["preset"]
    return digest(saved["photo_sha256"], model, saved["asked"])


def _image_names(photos: Collection[Path], earlier: dict[str, str]) -> dict[str, str]:
    """Flat, since readers skip subfolders, and with stems that differ in more than case."""
    names, taken = dict(earlier), {Path(name).stem.casefold() for name in earlier.values()}
    for photo in photos:
        if (name := photo.as_posix()) not in names:
            stem = re.sub(r"[^\w.-]", "_", name.removesuffix(photo.suffix))
            stem = stem.encode()[-_STEM_BYTES:].decode(errors="ignore").lstrip(".")
            if not stem or stem.casefold() in taken:
                stem += "_" + digest(name)[:12]
            taken.add(stem.casefold())
            names[name] = stem + (".png" if photo.suffix.lower() in _LOSSLESS else ".jpg")
    return names
