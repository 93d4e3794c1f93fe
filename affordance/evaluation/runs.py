"""An evaluation as it is saved: `run.json`, and a small picture of each pair."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from affordance.datasets.labels import ClassId, read_label
from affordance.datasets.loading import dataset_folder
from affordance.datasets.tables import as_text, format_rows
from affordance.evaluation.causes import CAUSES, is_miss
from affordance.evaluation.metrics import Scores
from affordance.files import DRAFT, StrPath, atomic_file, atomic_folder, claim, versioned_json
from affordance.geometry import Map
from affordance.language.objects_file import objects_label

FORMAT_VERSION = 2
RUNS_FOLDER = Path("runs")
RUN_FILE, GALLERY_FILE = "run.json", "gallery.html"
MAPS = {
    "fused": "fused",
    "local": "local alone",
    "global_": "global alone",
    "centre": "centre Gaussian",
}
"""The fields of `Record` that hold scores, and what tables call them."""
PREDICTIONS = "predictions"
"""Stands for the preset in a run that scored heatmaps from files."""

_PICTURE_NAME = re.compile(r"[0-9a-f]{24}\.(jpg|png)")


@dataclass(frozen=True)
class Answer:
    image: str
    """Relative to the data set's folder, where it lies within it."""
    affordance: str
    found: bool | None
    confidence: float | None


@dataclass(frozen=True)
class Record(Answer):
    """How one pair went. A heatmap from a file has None for all that only a `Result` tells."""

    mask: str
    object: str
    part: str
    fused: Scores
    local: Scores | None
    global_: Scores | None
    centre: Scores
    alpha: float | None
    objects: int | None
    """How many were detected."""
    coverage: float | None
    """The greatest share of the label that one object's mask covers."""
    reading: str
    cause: str | None
    """A key of `CAUSES`; None if the pair is no miss."""
    picture: str
    seen: bool | None = None
    """Whether the head was trained on this photo; None where that is unknown."""
    peak_hit: bool | None = None
    """The hit at the photo's full size. Runs of format version 1 lack it."""
    kind: str = ""
    class_id: ClassId = None
    exif_orientation: int = 1
    """These two say how `mask` was read, as a `Pair`'s do."""
    label: str = ""
    """A small copy among the run's pictures, where `mask` is no image of the label."""

    @property
    def missed(self) -> bool:
        return is_miss(self.fused) if self.local is None else bool(self.cause)

    @property
    def key(self) -> tuple[str, str, str, int | None]:
        """The same for one pair in every run."""
        class_id = self.class_id if isinstance(self.class_id, int) else None
        return self.image, self.affordance, self.mask, class_id


@dataclass(frozen=True)
class Run:
    folder: Path
    model: str
    """As given to `Grounder.load`, or the folder of heatmaps."""
    preset: str
    checkpoint: str | None
    """The hash of the head's weights, or of the heatmaps."""
    settings: dict[str, Any]
    dataset: Path
    split: str | None
    subset: str
    records: tuple[Record, ...]
    absent: tuple[Answer, ...]
    contrasts: tuple[bool, ...]
    """For two verbs with different parts of one unseen photo: was each hotter on its own?"""
    objects_sha256: str | None = None
    """Of the file of the user's own objects."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model_name(self) -> str:
        return PureWindowsPath(self.model).name + self.objects_label  # after either slash

    @property
    def objects_label(self) -> str:
        """What follows its model's name."""
        return f", {objects_label(self.objects_sha256)}" if self.objects_sha256 else ""

    @property
    def from_files(self) -> bool:
        """Whether it scored someone's heatmaps, and so knows no stages and no causes."""
        return self.preset == PREDICTIONS

    def label(self, record: Record) -> Map:
        """float32 in [0, 1], covering the upright photo at any resolution."""
        if record.label:
            return read_label(self.folder / "pictures" / record.label, "soft")
        return read_label(self.dataset / record.mask, record.class_id, record.exif_orientation)

    def photo(self, record: Answer) -> Path:
        return self.dataset / record.image

    def picture(self, record: Record) -> Path:
        """A small JPEG: the heatmap over the photo, with the label's outline."""
        return self.folder / "pictures" / record.picture

    def only(self, *, seen: bool) -> "Run":
        """The pairs on the head's training photos, or else the others, unknown ones included."""
        records = tuple(record for record in self.records if bool(record.seen) == seen)
        return replace(self, records=records, contrasts=() if seen else self.contrasts)

    def worst_first(self) -> list[Record]:
        return sorted(self.records, key=lambda record: (record.fused.iou, -record.fused.kld))

    def cause_counts(self) -> dict[str, int]:
        counts = Counter(record.cause for record in self.records)
        return {cause: counts[cause] for cause in CAUSES}


def save_picture(folder: Path, data: bytes, suffix: str = ".jpg") -> str:
    """Return its name. That comes from its content, so an earlier run's pictures stay whole."""
    name = f"{hashlib.sha256(data).hexdigest()[:24]}{suffix}"
    with atomic_file(folder / "pictures" / name) as draft:
        draft.write_bytes(data)
    return name


def save_run(run: Run, gallery: str | None = None) -> None:
    """Replace the folder's run in one step, and only then remove the pictures that it lacks."""
    data = {"format_version": FORMAT_VERSION, **vars(run), "dataset": str(run.dataset)}
    del data["folder"]
    data["side"], data["couples"] = data.pop("subset"), data.pop("contrasts")  # the format's keys
    data["records"] = [_as_json(record) for record in run.records]
    data["absent"] = [asdict(answer) for answer in run.absent]
    texts = {RUN_FILE: json.dumps(data, allow_nan=False), "scores.csv": _as_csv(run)}
    needed = {name for record in run.records for name in (record.picture, record.label)}
    with claim(run.folder):
        with atomic_folder(run.folder) as draft:
            for name, text in (texts | ({GALLERY_FILE: gallery} if gallery else {})).items():
                (draft / name).write_bytes(text.encode())
        for path in (run.folder / "pictures").glob("*.[jp][pn]g"):
            ours = _PICTURE_NAME.fullmatch(path.name) or path.name.startswith(DRAFT)
            if ours and path.name not in needed:
                path.unlink(missing_ok=True)


def load_run(folder: StrPath) -> Run:
    """Read a run from its folder, or from the `run.json` in it."""
    path = Path(folder).absolute()
    path = path if path.is_file() else path / RUN_FILE
    fault = "is missing or damaged; run `affordance evaluate`"
    with versioned_json(path, FORMAT_VERSION, fault) as data:
        if data.pop("format_version") == 1 and not data["checkpoint"]:  # no head, so nothing seen
            data["records"] = [{**record, "seen": False} for record in data["records"]]
        data["records"] = tuple(map(_from_json, data["records"]))
        data["absent"] = tuple(Answer(**answer) for answer in data["absent"])
        data |= {"dataset": Path(data["dataset"]), "contrasts": tuple(data.pop("couples"))}
        return Run(folder=path.parent, subset=data.pop("side"), **data)


def find_runs(dataset: StrPath, within: Path = RUNS_FOLDER) -> list[Path]:
    """The folders of a data set's runs, newest first."""
    wanted = dataset_folder(Path(dataset).absolute()).resolve()
    found = []
    for path in sorted(within.glob(f"*/{RUN_FILE}"), key=lambda path: -path.stat().st_mtime_ns):
        try:
            if Path(json.loads(path.read_bytes())["dataset"]).resolve() == wanted:
                found.append(path.parent)
        except (ValueError, KeyError, TypeError):
            continue  # other tools keep their runs in a folder of this name too
    return found


def _as_json(record: Record) -> dict[str, Any]:
    scores = {name: each._asdict() for name in MAPS if (each := getattr(record, name))}
    return {name.rstrip("_"): value for name, value in (vars(record) | scores).items()}


def _from_json(data: dict[str, Any]) -> Record:
    for name in MAPS:
        saved = data.pop(name.rstrip("_"))
        data[name] = None if saved is None and name in ("local", "global_") else Scores(**saved)
    record = Record(**data)
    for name in record.picture, record.label or record.picture:
        if not _PICTURE_NAME.fullmatch(name):  # a colleague's run must not name our files
            raise ValueError(name)
    return record


def _as_csv(run: Run) -> str:
    """One row a pair, for a spreadsheet or a data frame."""
    rows = []
    for record in run.records:
        row: dict[str, object] = {}
        for name, value in _as_json(record).items():
            if isinstance(value, dict):
                row |= {f"{name}_{metric}": number for metric, number in value.items()}
            elif name not in ("local", "global", "picture", "label"):
                row[name] = as_text(value) if isinstance(value, str) else value
        rows.append(row)
    return format_rows([rows[0], *(row.values() for row in rows)])
