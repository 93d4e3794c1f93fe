"""`--objects`, for the commands that take the user's own objects."""

import argparse
from pathlib import Path

from affordance.language.objects_file import ObjectsFile, read_objects


def add_objects_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--objects",
        type=Path,
        metavar="FILE",
        help="a text file of your own objects, their parts and what each is for",
    )


def objects_from(args: argparse.Namespace) -> ObjectsFile | None:
    """For `Grounder.load`. Read first, so that a mistake is named before the models load."""
    return read_objects(args.objects) if args.objects else None
