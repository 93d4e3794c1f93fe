"""Time each stage on this machine."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from affordance.commands import add_model_arguments
from affordance.errors import InputError

if TYPE_CHECKING:
    from affordance.grounder import Grounder

_REPEATS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--photo", type=Path, help="default: a cup on a saucer, with a spoon")
    parser.add_argument("--repeats", type=int, help=f"default: {_REPEATS}")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--all",
        action="store_true",
        help="time each feature once: in the library, the command line, the API and the page",
    )
    instead.add_argument(
        "--accuracy",
        type=Path,
        metavar="DATASET",
        help="instead of timing, score this set's val subset with and without the tuning",
    )


def run(args: argparse.Namespace) -> int:
    if args.repeats is not None and args.repeats < 1:
        raise InputError("--repeats must be at least 1.")
    if args.all and (args.photo or args.repeats):
        raise InputError("--all takes one lap on its own photos; drop --photo and --repeats.")
    (_accuracy if args.accuracy else _time_all if args.all else _time)(args)
    return 0


def _announced(args: argparse.Namespace) -> "Grounder":
    import torch

    from affordance.grounder import Grounder

    grounder = Grounder.load(args.model, device=args.device)
    runtime, threads = grounder.backbones.runtime, torch.get_num_threads()
    print(f"{grounder.name} on {runtime.device}, {runtime.precision}, {threads} threads")
    return grounder


def _time(args: argparse.Namespace) -> None:
    from affordance.backbones.runtime import memory_guard
    from affordance.experiments import speed
    from affordance.inputs import read_photo
    from affordance.timing import CLUTTERED, PLAIN

    photo, cluttered = read_photo(args.photo or PLAIN), read_photo(CLUTTERED)
    grounder, clock, baseline = _announced(args), speed.Clock(), None
    device = grounder.backbones.runtime.device
    for _ in range((args.repeats or _REPEATS) + 1):  # in turn, so that a busy spell slows both
        speed.time_queries(clock, grounder, photo, cluttered)
        if not baseline:  # its models must not count
            print(f"Peak memory: {speed.peak_memory(device)}\n")
            baseline = speed.baseline(device)
        with memory_guard(), clock("baseline"):
            baseline(photo)
    medians = clock.medians()
    for name, seconds in medians.items():
        ratio = f"{medians['baseline'] / seconds:5.1f}× faster" if name in speed.RATED else ""
        print(speed.timing_row(name, seconds, ratio))


def _time_all(args: argparse.Namespace) -> None:
    from affordance.timing.interfaces import time_all

    time_all(args.model, _announced(args), _run_command)


def _run_command(words: list[str]) -> None:
    command, parser = import_module(f"affordance.commands.{words[0]}"), argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args(words[1:]))


def _accuracy(args: argparse.Namespace) -> None:
    from affordance.datasets import load_dataset
    from affordance.evaluation.method_table import markdown_table
    from affordance.evaluation.scoring import score_heatmaps
    from affordance.experiments.speed import untuned
    from affordance.grounder import Grounder

    pairs = load_dataset(args.accuracy).pairs("val")
    tuned, scores = Grounder.load(args.model, device=args.device), {}
    for name, grounder in ("tuned", tuned), ("float32, SAM at 1,024 px", untuned(tuned)):
        scores[name] = score_heatmaps(grounder.caching().look, pairs, name)
    print(markdown_table(scores))
