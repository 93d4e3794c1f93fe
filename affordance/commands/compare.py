"""Score baselines and ablations side by side."""

import argparse
from pathlib import Path

from affordance.commands import add_model_arguments
from affordance.commands.dataset_arguments import add_dataset_arguments, dataset_from
from affordance.errors import InputError
from affordance.evaluation.score_table import check_table, update_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser, subset=True)
    add_model_arguments(parser)
    parser.add_argument(
        "--paper-head",
        metavar="HEAD",
        help="add the paper's method: affordanything+, or a head like it",
    )
    parser.add_argument(
        "--hide-verbs",
        action="store_true",
        help="add a row with the scored verbs and their synonyms taken out of the parts table",
    )
    parser.add_argument(
        "--table", type=Path, metavar="FILE", help="a CSV in which to add or replace the scores"
    )


def run(args: argparse.Namespace) -> int:
    dataset = dataset_from(args)
    pairs = dataset.pairs(args.subset)
    if args.table:
        check_table(args.table)

    from affordance.backbones.runtime import memory_guard
    from affordance.experiments.ablations import variants, without_verbs
    from affordance.experiments.comparison import MethodComparison
    from affordance.grounder import Grounder

    def loaded(source: str) -> Grounder:
        return Grounder.load(source, device=args.device).caching()

    model = loaded(args.model)
    if model.preset.method == "paper":
        if args.paper_head or args.hide_verbs:
            raise InputError(
                f"“{args.model}” is the paper's method: leave out --paper-head and --hide-verbs."
            )
        comparison = MethodComparison(None, paper=model)
    else:
        if not model.head:
            raise InputError("--model needs a head, such as “default”, or a preset of the paper's.")
        paper = loaded(args.paper_head) if args.paper_head else None
        if paper and not (paper.head and paper.preset.method == "paper"):
            raise InputError("--paper-head needs a head of the paper's, such as “affordanything+”.")
        changed = variants(model)
        if args.hide_verbs:
            verbs = {pair.affordance for pair in pairs}
            changed["these verbs out of the table"] = without_verbs(model, verbs)
        comparison = MethodComparison(model, changed, paper)
    with memory_guard():
        text, scored = comparison.report(pairs)
    print(dataset.describe(), text, sep="\n\n")
    if args.table:
        update_table(args.table, dataset, args.subset, scored)
    return 0
