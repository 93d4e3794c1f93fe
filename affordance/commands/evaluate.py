"""`affordance evaluate`: score a model or someone's heatmaps, and save each pair's result."""

import argparse
import os
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from affordance.commands import add_model_arguments
from affordance.commands.dataset_arguments import add_dataset_arguments, dataset_from
from affordance.commands.objects_argument import add_objects_argument, objects_from
from affordance.datasets import Dataset, Pair
from affordance.errors import InputError
from affordance.evaluation import load_run, summary
from affordance.evaluation.comparison import compare_runs
from affordance.evaluation.runs import (
    GALLERY_FILE,
    PREDICTIONS,
    RUN_FILE,
    RUNS_FOLDER,
    Run,
    save_run,
)
from affordance.evaluation.score_table import PairScore, check_table, update_table
from affordance.files import claim

if TYPE_CHECKING:
    from affordance.evaluation.scoring import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser, subset=True)
    add_model_arguments(parser)
    add_objects_argument(parser)
    parser.add_argument(
        "--predictions",
        type=Path,
        metavar="DIR",
        help="score the heatmaps in DIR/PHOTO/ACTION.png or .npy instead of a model",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help=f"where the run and its gallery.html go (default: a folder in {RUNS_FOLDER}/)",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a run of another model or data set"
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="RUN",
        help="an earlier run's folder: list the pairs that got better and worse",
    )
    parser.add_argument(
        "--table", type=Path, metavar="FILE", help="a CSV in which to add or replace the scores"
    )


def run(args: argparse.Namespace) -> int:
    if args.predictions and (args.model != "default" or args.objects):
        option = "--objects" if args.objects else "--model"
        raise InputError(f"Give {option} or --predictions, not both.")
    dataset = dataset_from(args)
    print(dataset.describe(), flush=True)
    earlier = load_run(args.against) if args.against else None
    if args.table:
        check_table(args.table)
    scored = _score(dataset, args)
    breakdowns = summary.breakdowns(summary.headline(scored)).values()
    for part in filter(None, (*breakdowns, summary.note(scored), *summary.overview(scored))):
        print(f"\n{part}")
    print(f"\nSaved in {scored.folder}. Open {GALLERY_FILE} there to see the worst pairs.")
    if args.table:
        model = Path(scored.model).absolute().name + scored.objects_label
        rows = (
            PairScore(model, scored.checkpoint, r.kind, r.seen, r.fused, bool(r.peak_hit))
            for r in scored.records
        )
        update_table(args.table, dataset, args.subset, rows)
    if earlier:
        print(f"\n{summary.changes(compare_runs(earlier, scored), earlier.name)}")
    return 0


class _Scorer(NamedTuple):
    """A model, or a folder of heatmaps. The first four fields are a `Run`'s."""

    model: str
    preset: str
    checkpoint: str | None
    settings: dict[str, Any]
    fingerprint: str
    score: Callable[[Path], "Outcome"]
    """Given the run's folder."""
    objects_sha256: str | None = None


def _score(dataset: Dataset, args: argparse.Namespace) -> Run:
    pairs = dataset.pairs(args.subset)  # checked before torch is imported
    scorer = (_files if args.predictions else _model)(dataset, pairs, args)

    from affordance.evaluation.gallery import report_html

    folder = args.out or _default_folder(dataset, args.subset, scorer)
    with claim(folder):  # to the end, or each of two runs would remove the other's pictures
        if not args.overwrite and (other := _other_run(folder, scorer, pairs)):
            raise InputError(f"“{folder}” holds {other}; choose another --out, or --overwrite.")
        scored = Run(
            folder=folder,
            model=scorer.model,
            preset=scorer.preset,
            checkpoint=scorer.checkpoint,
            settings=scorer.settings,
            dataset=dataset.folder,
            split=dataset.split,
            subset=args.subset,
            objects_sha256=scorer.objects_sha256,
            **scorer.score(folder)._asdict(),
        )
        save_run(scored, report_html(scored))
    return scored


def _model(dataset: Dataset, pairs: list[Pair], args: argparse.Namespace) -> _Scorer:
    queries, objects = [*pairs, *dataset.absent(args.subset)], objects_from(args)

    from affordance.evaluation.scoring import score_queries
    from affordance.grounder import Grounder

    own = Grounder.load(args.model, device=args.device, objects=objects)
    score = partial(score_queries, own.caching().look, own.has_seen, queries, dataset.folder)
    model = args.model, own.name, own.checkpoint, asdict(own.settings), own.fingerprint
    return _Scorer(*model, score, objects.sha256 if objects else None)


def _files(dataset: Dataset, pairs: list[Pair], args: argparse.Namespace) -> _Scorer:
    from affordance.evaluation.predictions import find_predictions
    from affordance.evaluation.scoring import score_predictions
    from affordance.hashes import digest, file_digest

    files = find_predictions(args.predictions, pairs, dataset.folder)
    content = digest(*map(file_digest, files.values()))
    score = partial(score_predictions, files, dataset.folder)
    return _Scorer(os.path.abspath(args.predictions), PREDICTIONS, content, {}, content, score)


def _other_run(folder: Path, scorer: _Scorer, pairs: list[Pair]) -> str:
    """What would be lost. Nothing is, if this run scores all of that one's pairs by its model."""
    if not (folder / RUN_FILE).exists():
        return ""
    try:
        there = load_run(folder)
    except InputError:
        return f"a {RUN_FILE} that this release cannot read"
    if (there.preset, there.checkpoint) != (scorer.preset, scorer.checkpoint):
        return "a run of other heatmaps" if there.from_files else "a run of another model"
    ours = {(pair.photo, pair.affordance, pair.mask) for pair in pairs}
    theirs = {(there.photo(r), r.affordance, there.dataset / r.mask) for r in there.records}
    return "" if theirs <= ours else "a run on other pairs"


def _default_folder(dataset: Dataset, subset: str, scorer: _Scorer) -> Path:
    """Only a run of the same model on the same pairs has the same name, and so is replaced."""
    from affordance.hashes import digest

    subsets = (dataset.split, subset) if dataset.split else ()
    words = "-".join([dataset.folder.name, *subsets, Path(scorer.model).name])
    name = re.sub(r"[^-_0-9A-Za-z]+", "_", words)[:80]
    return RUNS_FOLDER / f"{name}-{digest(dataset.rows, subsets, scorer.fingerprint)[:8]}"
