"""Trains AffordAnything+ by the paper's protocol, and tests its claims: see docs/paper.md."""

import argparse
import copy
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from affordance import Grounder
from affordance.checkpoint import load_head, save_head
from affordance.datasets import Pair, load_dataset
from affordance.evaluation.method_table import markdown_table
from affordance.evaluation.metrics import Scores, above, mean, overlap, resize, score
from affordance.evaluation.scoring import SAME_PART
from affordance.experiments.comparison import gains_table, scenes_of
from affordance.experiments.paper_rows import PaperQuery, heatmap
from affordance.geometry import Frame, Map
from affordance.methods.base import Prediction
from affordance.methods.head import Head
from affordance.methods.paper.method import similarity_map
from affordance.objects import resampling
from affordance.presets import PRESETS, SHIPPED_HEADS
from affordance.training.loop import fit
from affordance.training.paper import SIDE, PaperObjective, PaperSample, paper_sample
from affordance.training.recipe import RECIPES
from affordance.training.trainer import train_head

PRESET, RECIPE = PRESETS["affordanything+"], RECIPES["paper"]
FREE, WHOLE, LAST = "AffordAnything", "AffordAnything+", "AffordAnything+ at the last epoch"
NO_DECODER = "without the decoder"
_DECODER = ("image_in", "text_in", "layers")
VARIANTS = {
    WHOLE: (*_DECODER, "branch", "local", "product"),
    "the decoder alone": _DECODER,
    "without the local weight predictor": (*_DECODER, "branch"),
    NO_DECODER: ("branch", "local", "product"),
    "without the product": (*_DECODER, "branch", "local"),
}
"""The modules that are trained. The others stay at zero: alpha is 0.5, and the weights Eq. 7's."""
SEEDS = dict.fromkeys(VARIANTS, (0,)) | dict.fromkeys((WHOLE, LAST), (0, 1, 2))
RUNS = [(name, seed) for name, seeds in SEEDS.items() for seed in seeds]
_LOGGED = (1, 2, 3, 5, 10, 20, 50)


def one_shot(pairs: Sequence[Pair]) -> list[Pair]:
    """One pair of each object and action (section A1), by a draw that is the same each time."""
    draw, chosen = random.Random(0).random, {}
    for pair in sorted(pairs, key=lambda _: draw()):
        chosen.setdefault((pair.object, pair.affordance), pair)
    return [pair for pair in pairs if chosen[pair.object, pair.affordance] is pair]


def training_pairs(data: Path) -> tuple[list[Pair], list[Pair]]:
    train, val = load_dataset(data / "instructpart", split_column="nat_split").training_pairs()
    return one_shot(train), val


def ship(data: Path, _: Path) -> None:
    about = {"dataset": "instructpart", "split": "nat_split"}
    head = train_head(Grounder(PRESET), *training_pairs(data), RECIPE, about)
    save_head(head, SHIPPED_HEADS[PRESET.name])
    print(head.config["training"])


class WithoutDecoder(PaperObjective):
    def global_maps(self, batch: Sequence[PaperSample]) -> Tensor:
        maps = [similarity_map(one.tokens, one.text, PRESET.form) for one in batch]
        return resampling.resize(torch.stack(maps), SIDE)


@dataclass(frozen=True)
class Logged(PaperObjective):
    """Keeps alpha and each branch's scores on val, and the last epoch's weights."""

    merits: list[float] = field(default_factory=list)
    log: dict[int, list[float]] = field(default_factory=dict)
    last: dict[str, Tensor] = field(default_factory=dict)

    def merit(self, val: Sequence[PaperSample]) -> float:
        self.merits.append(super().merit(val))
        if (epoch := len(self.merits)) in _LOGGED:
            *maps, alphas = zip(*self.branches(val), strict=True)
            labels = [one.label.numpy() for one in val]
            means = [mean(map(score, map(Tensor.numpy, each), labels)) for each in maps]
            self.log[epoch] = [fmean(alphas), means[0].kld, *(100 * one.iou for one in means)]
            self.last.update(copy.deepcopy(self.fusion.state_dict()))
        return self.merits[-1]


def train(data: Path, folder: Path) -> None:
    grounder = Grounder(PRESET, cached=True)

    def samples(pairs: Sequence[Pair]) -> list[PaperSample]:
        made = []
        for pair in tqdm(pairs, "Reading photos"):
            scene = grounder.look(pair.photo)
            label = torch.tensor(resize(pair.label(), Frame(scene.size).shape))
            made.append(paper_sample(scene, pair.affordance, label))
        return made

    taught, judged = map(samples, training_pairs(data))
    logs = []
    for name, seed in (run for run in RUNS if run[0] in VARIANTS):
        head = Head.new(PRESET, grounder.backbones.widths, seed).requires_grad_(False)
        kind = {WHOLE: Logged, NO_DECODER: WithoutDecoder}.get(name, PaperObjective)
        objective = kind(head.fusion, PRESET.settings.temperature, RECIPE.best_by)
        trained = nn.ModuleList(getattr(head.fusion, module) for module in VARIANTS[name])
        epoch = fit(trained, objective, taught, judged, replace(RECIPE, seed=seed))
        print(f"{name}, seed {seed}: epoch {epoch}", flush=True)
        save_head(head.half().float(), folder / f"{name}-{seed}")
        if isinstance(objective, Logged):
            logs.append(objective.log)
            head.fusion.load_state_dict(objective.last)
            save_head(head.half().float(), folder / f"{LAST}-{seed}")
    print(
        "| epoch | alpha | KLD | IoU | global branch | local branch |", "|---" * 6 + "|", sep="\n"
    )
    for epoch in _LOGGED:
        alpha, kld, *ious = np.mean([log[epoch] for log in logs], axis=0)
        print(f"| {epoch} | {alpha:.2f} | {kld:.2f} |", *(f"{iou:.1f} |" for iou in ious))


def test(data: Path, folder: Path) -> None:
    grounder = Grounder(PRESET, cached=True)
    fusions = {(name, seed): load_head(folder / f"{name}-{seed}").fusion for name, seed in RUNS}
    for dataset in (
        load_dataset(data / "instructpart", split_column="nat_split"),
        load_dataset(data / "umd"),
    ):
        pairs, scores, alphas = dataset.pairs("test"), defaultdict(list), defaultdict(list)
        verbs = []
        for scene, group in scenes_of(grounder, pairs):
            for pair in group:
                query, label = PaperQuery(scene, pair.affordance), resize(pair.label())
                free = query.predict(None)
                maps: dict[str, list[Map]] = defaultdict(list, {FREE: [heatmap(free)]})
                maps["the object's mask"].append(heatmap(query.predict(None, kinds=("object",))))
                for (name, _), fusion in fusions.items():
                    made = query.predict(fusion)
                    if name == NO_DECODER:
                        made = made._replace(global_map=free.global_map)
                    maps[name].append(heatmap(made))
                    alphas[name].append(made.alpha)
                    if name in (WHOLE, LAST):
                        maps[f"{name}, global branch"].append(made.global_map)
                        maps[f"{name}, local branch"].append(made.local_map)
                for name, each in maps.items():
                    scores[name].append([score(heat, label) for heat in each])
                verbs.append(pair.affordance)
        averaged = {name: [mean(seeds) for seeds in each] for name, each in scores.items()}
        print(dataset.describe(), markdown_table(averaged), sep="\n\n")
        print("", gains_table(averaged, (WHOLE, FREE)), "", sep="\n")
        for name, each in scores.items():
            by_seed = [f"{100 * mean(seed).iou:.1f}" for seed in zip(*each, strict=True)]
            alpha = f"alpha {fmean(alphas[name]):.2f}; " if name in alphas else ""
            print(f"{name}: {alpha}IoU by seed {', '.join(by_seed)}; {_by(verbs, averaged[name])}")


def _by(verbs: Sequence[str], scores: Sequence[Scores]) -> str:
    ious = defaultdict(list)
    for verb, one in zip(verbs, scores, strict=True):
        ious[verb].append(100 * one.iou)
    return ", ".join(f"{verb} {fmean(each):.1f}" for verb, each in sorted(ious.items()))


def couples(data: Path, _: Path) -> None:
    """Whether the best object's patch weights differ, and follow the verb."""
    grounder = Grounder.load(PRESET.name).caching()
    for name in "umd", "everyday":
        ratios, outcomes = defaultdict(list), defaultdict(list)
        for scene, group in scenes_of(grounder, load_dataset(data / name).pairs("test")):
            if len(group) < 2:
                continue
            parts = [above(resize(pair.label())) for pair in group]
            asked: dict[str, list[Prediction]] = defaultdict(list)
            for query in (PaperQuery(scene, pair.affordance) for pair in group):
                asked["Eq. 7 as written"].append(query.predict(None, bare=True, temperature=1))
                asked[FREE].append(query.predict(None))
                asked[WHOLE].append(query.predict(query.method.fusion))
            for method, made in asked.items():
                best = [one.objects[0] for one in made]
                weights = [np.array([patch.weight for patch in one.patches]) for one in best]
                ratios[method] += [each.max() / each.min() for each in weights]
                outcomes[method] += [
                    (best[a].segment is best[b].segment, weights[a].argmax() != weights[b].argmax())
                    for a, b in combinations(range(len(group)), 2)
                    if overlap(parts[a], parts[b]) < SAME_PART
                ]
        for method, each in ratios.items():
            changed = [moved for same, moved in outcomes[method] if same]
            print(
                f"{name}, {method}: heaviest to lightest, median {np.median(each):.2f}, at least 2"
                f" in {sum(ratio >= 2 for ratio in each)} of {len(each)} pairs. Of"
                f" {len(outcomes[method])} couples, {len(changed)} have one best object, and its"
                f" heaviest patch changes in {sum(changed)}."
            )


if __name__ == "__main__":
    steps = {step.__name__: step for step in (ship, train, test, couples)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets: see docs/labels.md")
    parser.add_argument("steps", nargs="+", choices=steps)
    parser.add_argument("--heads", type=Path, default=Path("runs/paper-study"))
    args = parser.parse_args()
    for step in args.steps:
        steps[step](args.data, args.heads)
