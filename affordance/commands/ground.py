"""`affordance ground`: heatmaps for a photo or a folder."""

import argparse
import json
import os
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from affordance.commands import add_model_arguments
from affordance.commands.objects_argument import add_objects_argument, objects_from
from affordance.errors import InputError, ModelError
from affordance.inputs import PHOTO_SUFFIXES, limits, read_boxes, read_phrases
from affordance.inputs.depth import read_depth
from affordance.inputs.intrinsics import Intrinsics, read_intrinsics
from affordance.inputs.photos import size_and_orientation
from affordance.output.export import SavedQuery, read_query
from affordance.output.label_formats import LABEL_FORMATS
from affordance.output.wording import places
from affordance.presets import SHIPPED_HEADS
from affordance.result import Reading
from affordance.settings import PATCH_KINDS, RANGES, WHOLE_NUMBERS, Settings

if TYPE_CHECKING:
    from affordance.batch.exports import Export
    from affordance.batch.folders import Batch
    from affordance.grounder import Grounder

_SETTINGS = {
    "alpha": "the global branch's share",
    "temperature": "divides the patch scores before their softmax",
    "grid": "evenly-focused cells along each side",
    "border_ratio": "the width of the border-focused cells",
    "detection_threshold": "objects that score lower are dropped",
    "mask_threshold": "where the mask cuts the heatmap, between its least and its peak",
    "max_objects": "the most objects to keep",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, metavar="PHOTO_OR_FOLDER")
    parser.add_argument(
        "verbs", nargs="*", metavar="VERB", help='such as cut, "sit on" or "fill the blue bowl"'
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace results of another photo, model or query"
    )
    add_model_arguments(parser)
    add_objects_argument(parser)
    parser.add_argument(
        "--box",
        type=float,
        nargs=4,
        action="append",
        metavar=("X0", "Y0", "X1", "Y1"),
        help="an object's box in pixels, in place of detection; may be repeated",
    )
    parser.add_argument(
        "--reading", help='any "object: part", or a part alone, in place of what the phrase says'
    )
    parser.add_argument("--figure", action="store_true", help="also draw all stages, in stages.png")
    parser.add_argument(
        "--figure-format",
        choices=("png", "pdf", "svg"),
        action="append",
        help="draw that figure in this format; may be repeated",
    )
    parser.add_argument(
        "--like",
        type=Path,
        metavar="RESULT",
        help="repeat the query of a summary.json or the app's zip",
    )
    parser.add_argument(
        "--export",
        choices=LABEL_FORMATS,
        action="append",
        help="also write the regions as a data set, in DIR/export-FORMAT; may be repeated",
    )
    parser.add_argument(
        "--depth",
        type=Path,
        metavar="FILE_OR_FOLDER",
        help="a .npy in metres or a 16-bit PNG in millimetres, or a folder with one for each photo",
    )
    parser.add_argument(
        "--intrinsics",
        nargs="+",
        metavar="K",
        help="for --depth: FX FY CX CY in pixels, or a file with these or the camera matrix",
    )
    group = parser.add_argument_group("settings (default: the model's own)")
    for name, purpose in _SETTINGS.items():
        group.add_argument(
            "--" + name.replace("_", "-"),
            type=int if name in WHOLE_NUMBERS else float,
            metavar="N",
            help="{} ({} to {})".format(purpose, *RANGES[name]),
        )
    group.add_argument("--kinds", nargs="+", choices=PATCH_KINDS, help="the kinds of patch to use")
    group.add_argument(
        "--without-objects", type=int, nargs="+", metavar="ID", help="objects to switch off"
    )


def run(args: argparse.Namespace) -> int:
    from affordance.batch.exports import Export
    from affordance.batch.folders import Batch, Index

    # Whatever can be refused is refused before the models load.
    if bool(args.verbs) == bool(args.like):
        raise InputError("Give either one or more actions, such as “cut”, or --like.")
    like = read_query(args.like) if args.like else None
    phrases = [like.phrase] if like else _phrases(args.verbs)
    Settings(**_changes(args))
    objects, intrinsics = objects_from(args), _intrinsics(args)
    if like and like.objects_sha256 != (objects.sha256 if objects else None):
        needed = f"the objects file {like.objects_sha256[:12]}" if like.objects_sha256 else ""
        advice = f"{needed}; give it with --objects" if needed else "no --objects"
        raise InputError(f"“{args.like}” was made with {advice}.")
    photos = _photos(args, intrinsics)
    formats = dict.fromkeys(args.export or ())
    exports = [Export(args.out, format, phrases, args.overwrite) for format in formats]
    for export in exports:
        export.check(photos)
    index = Index(args.out)

    from affordance.grounder import Grounder

    grounder = Grounder.load(args.model, device=args.device, objects=objects)
    queries = [_query(args, grounder, phrase, like) for phrase in phrases]
    figures = [f"stages.{format}" for format in args.figure_format or ["png"] * args.figure]
    shipped = args.model in SHIPPED_HEADS
    batch = Batch(
        grounder, queries, index, shipped, figures, args.overwrite, args.depth, intrinsics
    )
    try:
        return _ground_all(args, batch, photos, exports)
    finally:
        index.compact()


def in_words(entry: dict[str, Any]) -> str:
    """A line of `results.jsonl`, for a person."""
    reading = Reading(**entry["reading"]) if entry["reading"] else Reading("", "", "", 0.0)
    lines = [f"{entry['photo']}: “{entry['phrase']}”"]
    if str(reading):
        lines.append(f"read as: {reading}")
    if reading.ignored:
        lines.append(f"ignored: {', '.join(reading.ignored)}")
    if entry["found"]:
        points = ", ".join("({}, {})".format(*region["point"]) for region in entry["regions"])
        lines.append(": ".join(filter(None, (places(len(entry["regions"])), points))))
        if any(region["xyz"] for region in entry["regions"]):
            lines.append("in metres: " + ", ".join(_in_metres(r["xyz"]) for r in entry["regions"]))
    else:
        lines.append(f"not found: {reading.unmet or 'nothing here seems to afford this'}")
    return "\n  ".join(lines)


def _in_metres(xyz: list[float] | None) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*xyz) if xyz else "no depth"


def _phrases(verbs: list[str]) -> list[str]:
    for verb in verbs:  # the shell makes these of *.jpg
        if verb.lower().endswith(PHOTO_SUFFIXES) and os.path.isfile(verb):
            raise InputError(f"“{verb}” is a photo, not an action; give one photo or a folder.")
    phrases = list(dict.fromkeys(phrase for verb in verbs for phrase in read_phrases(verb)))
    if len(phrases) > limits.MAX_VERBS:
        raise InputError(f"There are {len(phrases)} actions; give at most {limits.MAX_VERBS}.")
    return phrases


def _changes(args: argparse.Namespace) -> dict[str, Any]:
    given = {field.name: getattr(args, field.name) for field in fields(Settings)}
    return {name: value for name, value in given.items() if value is not None}


def _intrinsics(args: argparse.Namespace) -> Intrinsics | None:
    if bool(args.depth) != bool(words := args.intrinsics):
        raise InputError("Give --depth and --intrinsics together.")
    if not words:
        return None
    return read_intrinsics(words[0] if len(words) == 1 else words)


def _photos(args: argparse.Namespace, intrinsics: Intrinsics | None) -> dict[Path, Path]:
    """From each photo's name in the results to its path."""
    from affordance.batch.folders import find_depth, find_photos

    if not args.photos.is_dir():
        name, (size, tag) = Path(args.photos.name), size_and_orientation(args.photos)
        read_boxes(args.box, size)
        read_depth(args.depth and find_depth(args.depth, name), intrinsics, size, tag)
        return {name: args.photos}
    photos = find_photos(args.photos)
    if args.depth:
        if not args.depth.is_dir() or args.depth.samefile(args.photos):
            raise InputError(
                f"“{args.depth}” is not a folder of depth maps alone; a folder of photos needs one,"
                " in which each has its photo's name."
            )
        if (maps := args.depth.resolve()).is_relative_to(args.photos.resolve()):
            photos = [path for path in photos if not path.parent.resolve().is_relative_to(maps)]
    if photos:
        return {path.relative_to(args.photos): path for path in photos}
    raise InputError(f"“{args.photos}” holds no photos; give a photo, or a folder of them.")


def _query(
    args: argparse.Namespace, grounder: "Grounder", phrase: str, like: SavedQuery | None
) -> SavedQuery:
    objects = grounder.objects.sha256 if grounder.objects else None
    model = grounder.name, grounder.checkpoint, grounder.settings
    query = like or SavedQuery(phrase, *model, objects_sha256=objects)
    if (query.preset, query.checkpoint) != (grounder.name, grounder.checkpoint):
        head = f"the head {query.checkpoint[:12]}" if query.checkpoint else "no head"
        raise InputError(
            f"“{args.like}” was made with the preset “{query.preset}” and {head}; name that"
            " model with --model."
        )
    return replace(
        query,
        settings=replace(query.settings, **_changes(args)),
        boxes=tuple(map(tuple, args.box)) if args.box else query.boxes,
        reading=args.reading or query.reading,
    )


def _ground_all(
    args: argparse.Namespace, batch: "Batch", photos: dict[Path, Path], exports: list["Export"]
) -> int:
    alone, done = not args.photos.is_dir(), {}
    for name, path in tqdm(photos.items(), unit="photo", disable=alone):
        try:
            for entry in batch.ground(path, name):
                tqdm.write(json.dumps(entry))
                tqdm.write(in_words(entry), sys.stderr)  # standard output is for programs
            done[name] = path
        except (InputError, ModelError) as error:
            if alone:
                raise
            tqdm.write(f"affordance: {name}: {error}", sys.stderr)
    # A photo that failed is left out: without labels, it would say that nothing is there.
    for export in exports if done else ():
        export.write(done)
        print(
            f"Exported {len(done)} of {len(photos)} photos to “{export.folder}”.", file=sys.stderr
        )
    if failed := len(photos) - len(done):
        raise InputError(f"{failed} of {len(photos)} photos failed; the rest are in “{args.out}”.")
    return 0
