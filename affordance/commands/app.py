"""Open the page: upload a photo, type an action, and see where it happens and why."""

import argparse
from pathlib import Path

from affordance.commands.objects_argument import add_objects_argument, objects_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, help="default: the first that is free from 7860 on")
    add(
        "--model",
        action="append",
        default=[],
        help="a preset's name, a head's folder or a Hub id; repeat it to offer several"
        " (default: $AFFORDANCE_MODEL or default, training-free, affordanything and"
        " affordanything+)",
    )
    add("--device", help="cpu, cuda, cuda:1 or mps (default: the fastest here)")
    add_objects_argument(parser)
    add("--examples", type=Path, metavar="DIR", help="example photos, or a pairs.csv folder")
    add("--dataset", type=Path, metavar="DIR", help="browse the runs that evaluate saved for it")
    add(
        "--run",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="browse a run that was saved outside ./runs; can be repeated",
    )
    add("--cases", type=Path, metavar="DIR", help="where painted cases go (default: ./cases)")


def run(args: argparse.Namespace) -> int:
    from affordance.ui import launch

    launch(
        args.model,
        device=args.device,
        port=args.port,
        examples=args.examples,
        dataset=args.dataset,
        runs=args.run,
        cases=args.cases,
        objects=objects_from(args),
    )
    return 0
