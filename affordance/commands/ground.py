"""`affordance ground`: heatmaps for a photo, a folder or a clip."""

import argparse
import json
import math
import os
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from affordance.batch.cluster import LOCAL, check_ray, ground_on_ray
from affordance.batch.exports import Export
from affordance.batch.folders import Index, find_depth, find_photos
from affordance.batch.jobs import Job
from affordance.commands import add_model_arguments
from affordance.commands.objects_argument import add_objects_argument, objects_from
from affordance.errors import InputError
from affordance.files import locked
from affordance.inputs import PHOTO_SUFFIXES, limits, read_boxes, read_phrases
from affordance.inputs.clips import CLIP_SUFFIXES, frame_count, is_clip, read_frames
from affordance.inputs.depth import read_depth
from affordance.inputs.intrinsics import Intrinsics, read_intrinsics
from affordance.inputs.photos import size_and_orientation
from affordance.output.export import read_query
from affordance.output.label_formats import LABEL_FORMATS
from affordance.output.wording import places
from affordance.result import Reading
from affordance.settings import PATCH_KINDS, RANGES, WHOLE_NUMBERS, Settings

_NOT_FOR_CLIPS = ("export", "depth", "figure", "figure_format", "without_objects", "ray")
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
    parser.add_argument("photos", type=Path, metavar="PHOTO_FOLDER_OR_CLIP")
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
    parser.add_argument(
        "--every", type=int, metavar="N", help="for a clip: answer every Nth frame (default: 1)"
    )
    parser.add_argument(
        "--ray",
        nargs="?",
        const=LOCAL,
        metavar="ADDRESS",
        help="share a folder among the workers of a Ray cluster (default: a new one, here)",
    )
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="for --ray (default: one for each GPU, or else for each 4 cores)",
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
    # Whatever can be refused is refused before the models load.
    _check_options(args)
    like = read_query(args.like) if args.like else None
    Settings(**_changes(args))
    job = Job(
        model=args.model,
        device=args.device,
        objects=objects_from(args),
        phrases=[like.phrase] if like else _phrases(args.verbs),
        like=like,
        changes=_changes(args),
        boxes=tuple(map(tuple, args.box or ())),
        reading=args.reading,
        out=args.out,
        figures=[f"stages.{format}" for format in args.figure_format or ["png"] * args.figure],
        overwrite=args.overwrite,
        depth=args.depth,
        intrinsics=_intrinsics(args),
    )
    (_ground_clip if is_clip(args.photos) else _ground_photos)(args, job)
    return 0


def in_words(entry: dict[str, Any]) -> str:
    """A line of `results.jsonl`, for a person."""
    reading = Reading(**entry["reading"]) if entry["reading"] else Reading("", "", "", 0.0)
    frame = f", frame {entry['frame']}" if "frame" in entry else ""
    lines = [f"{entry['photo']}{frame}: “{entry['phrase']}”"]
    if str(reading):
        lines.append(f"read as: {reading}")
    if reading.ignored:
        lines.append(f"ignored: {', '.join(reading.ignored)}")
    if entry["found"]:
        points = ", ".join(map(_point, entry["regions"]))
        lines.append(": ".join(filter(None, (places(len(entry["regions"])), points))))
        if any(region["xyz"] for region in entry["regions"]):
            lines.append("in metres: " + ", ".join(_in_metres(r["xyz"]) for r in entry["regions"]))
    else:
        lines.append(f"not found: {reading.unmet or 'nothing here seems to afford this'}")
    return "\n  ".join(lines)


def _point(region: dict[str, Any]) -> str:
    return (f"#{region['id']} " if "id" in region else "") + "({}, {})".format(*region["point"])


def _in_metres(xyz: list[float] | None) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*xyz) if xyz else "no depth"


def _check_options(args: argparse.Namespace) -> None:
    if bool(args.verbs) == bool(args.like):
        raise InputError("Give either one or more actions, such as “cut”, or --like.")
    if is_clip(args.photos):
        for name in filter(vars(args).get, _NOT_FOR_CLIPS):
            raise InputError(f"--{name.replace('_', '-')} is for photos, and this is a clip.")
    elif args.every is not None:
        raise InputError("--every is for a clip, such as an .mp4 file.")
    if any(number is not None and number < 1 for number in (args.every, args.workers)):
        raise InputError("--every and --workers must be 1 or more.")
    if args.ray:
        check_ray()
    elif args.workers:
        raise InputError("--workers is for --ray.")


def _phrases(verbs: list[str]) -> list[str]:
    for verb in verbs:  # the shell makes these of *.jpg
        if verb.lower().endswith(PHOTO_SUFFIXES + CLIP_SUFFIXES) and os.path.isfile(verb):
            kind = "clip" if is_clip(Path(verb)) else "photo"
            raise InputError(
                f"“{verb}” is a {kind}, not an action; give one, or a folder of photos."
            )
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
    raise InputError(
        f"“{args.photos}” holds no photos; give a photo, a clip or a folder of photos."
    )


def _ground_clip(args: argparse.Namespace, job: Job) -> None:
    read_boxes(args.box, next(read_frames(args.photos)).image.size)
    every, frames = args.every or 1, frame_count(args.photos)
    total = frames and math.ceil(frames / every) * len(job.phrases)
    with locked(args.out):  # tries it out
        pass

    from affordance.batch.clips import ground_clip  # slow to import

    for entry in tqdm(ground_clip(job.load(), args.photos, every), total=total, unit="answer"):
        _print(entry, sys.stdout)


def _ground_photos(args: argparse.Namespace, job: Job) -> None:
    photos, alone, done = _photos(args, job.intrinsics), not args.photos.is_dir(), {}
    formats = dict.fromkeys(args.export or ())
    exports = [Export(args.out, format, job.phrases, args.overwrite) for format in formats]
    for export in exports:
        export.check(photos)
    index, stdout = Index(args.out), sys.stdout

    def report(entry: dict[str, Any], fresh: bool) -> None:
        index.add(entry, fresh)
        _print(entry, stdout)

    if args.ray:
        errors = ground_on_ray(job, photos, report, args.ray, args.workers)
    else:
        errors = job.load().ground_all(photos, report)
    try:
        shown = tqdm(errors, total=len(photos), unit="photo", disable=alone)
        for name, error in zip(photos, shown, strict=True):
            if not error:
                done[name] = photos[name]
            elif alone:
                raise error
            else:
                tqdm.write(f"affordance: {name}: {error}", sys.stderr)
    finally:
        errors.close()
        index.compact()
    # A photo that failed is left out: without labels, it would say that nothing is there.
    for export in exports if done else ():
        export.write(done)
        print(
            f"Exported {len(done)} of {len(photos)} photos to “{export.folder}”.", file=sys.stderr
        )
    if failed := len(photos) - len(done):
        raise InputError(f"{failed} of {len(photos)} photos failed; the rest are in “{args.out}”.")


def _print(entry: dict[str, Any], stdout: TextIO) -> None:
    tqdm.write(json.dumps(entry), stdout)
    tqdm.write(in_words(entry), sys.stderr)  # standard output is for programs
