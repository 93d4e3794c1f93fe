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
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from affordance import Grounder, Scene
from affordance.checkpoint import load_head, save_head
from affordance.datasets import Pair, load_dataset
from affordance.evaluation.method_table import markdown_table
from affordance.evaluation.metrics import Scores, above, mean, overlap, resize, score
from affordance.evaluation.scoring import SAME_PART
from affordance.experiments.comparison import gains_table, scenes_of
from affordance.experiments.paper_rows import PaperQuery, heatmap
from affordance.geometry import Frame, Map
from affordance.methods.head import Head
from affordance.methods.paper.head import PaperFusion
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
SEEDS = dict.fromkeys((*VARIANTS, LAST), (0,)) | {WHOLE: (0, 1, 2)}
RUNS = [(name, seed) for name, seeds in SEEDS.items() for seed in seeds]
_LOGGED = (1, 2, 3, 5, 10, 20, 50)
_FEWER_EPOCHS = 10
"""For all but the shipped run, whose KLD on val is least in the first few and then rises."""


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
    for name, seed in (run for run in RUNS if run[0] in VARIANTS):
        head = Head.new(PRESET, grounder.backbones.widths, seed).requires_grad_(False)
        shipped = (name, seed) == (WHOLE, RECIPE.seed)
        kind = Logged if shipped else WithoutDecoder if name == NO_DECODER else PaperObjective
        objective = kind(head.fusion, PRESET.settings.temperature, RECIPE.best_by)
        trained = nn.ModuleList(getattr(head.fusion, module) for module in VARIANTS[name])
        recipe = RECIPE if shipped else replace(RECIPE, seed=seed, epochs=_FEWER_EPOCHS)
        epoch = fit(trained, objective, taught, judged, recipe)
        print(f"{name}, seed {seed}: epoch {epoch}")
        save_head(head.half().float(), folder / f"{name}-{seed}")
        if isinstance(objective, Logged):
            head.fusion.load_state_dict(objective.last)
            save_head(head.half().float(), folder / f"{LAST}-{seed}")
            print("| epoch | alpha | KLD | IoU | global branch | local branch |")
            for epoch, (alpha, kld, *ious) in objective.log.items():
                print(f"| {epoch} | {alpha:.2f} | {kld:.2f} |", *(f"{iou:.1f} |" for iou in ious))


class Trial(NamedTuple):
    """One pair, by each method's name."""

    verb: str
    scores: dict[str, list[Scores]]
    """One for each seed."""
    alphas: dict[str, float]


def trial(scene: Scene, pair: Pair, fusions: dict[tuple[str, int], PaperFusion]) -> Trial:
    query, label, alphas = PaperQuery(scene, pair.affordance), resize(pair.label()), {}
    free = query.predict(None)
    maps: dict[str, list[Map]] = defaultdict(list, {FREE: [heatmap(free)]})
    for (name, _), fusion in fusions.items():
        made = query.predict(fusion)
        if name == NO_DECODER:
            made = made._replace(global_map=free.global_map)
        maps[name].append(heatmap(made))
        alphas.setdefault(name, made.alpha)
        if name == LAST:
            maps["· its global branch"].append(made.global_map)
            maps["· its local branch"].append(made.local_map)
    scores = {name: [score(heat, label) for heat in each] for name, each in maps.items()}
    return Trial(pair.affordance, scores, alphas)


def print_trials(trials: Sequence[Trial]) -> None:
    averaged = {name: [mean(one.scores[name]) for one in trials] for name in trials[0].scores}
    print(markdown_table(averaged), gains_table(averaged, (WHOLE, FREE)), "", sep="\n\n")
    for name, each in averaged.items():
        seeds = zip(*(one.scores[name] for one in trials), strict=True)
        by_seed = ", ".join(f"{100 * mean(seed).iou:.1f}" for seed in seeds)
        print(f"{name}: IoU by seed {by_seed}; {_by([one.verb for one in trials], each)}")
    for name in trials[0].alphas:
        print(f"{name}: alpha {fmean(one.alphas[name] for one in trials):.2f}")


def test(data: Path, folder: Path) -> None:
    grounder = Grounder(PRESET, cached=True)
    fusions = {(name, seed): load_head(folder / f"{name}-{seed}").fusion for name, seed in RUNS}
    for name, column in ("instructpart", "nat_split"), ("umd", None):
        dataset = load_dataset(data / name, split_column=column)
        print(dataset.describe())
        scenes = scenes_of(grounder, dataset.pairs("test"))
        print_trials([trial(scene, pair, fusions) for scene, group in scenes for pair in group])


def _by(verbs: Sequence[str], scores: Sequence[Scores]) -> str:
    ious = defaultdict(list)
    for verb, one in zip(verbs, scores, strict=True):
        ious[verb].append(100 * one.iou)
    return ", ".join(f"{verb} {fmean(each):.1f}" for verb, each in sorted(ious.items()))


class Weights(NamedTuple):
    """The best object's patch weights on one photo."""

    ratios: list[float]
    """For each pair: of the heaviest to the lightest."""
    moved: list[bool | None]
    """For each couple: whether the heaviest changes. None if the best object does."""


def weights_on(scene: Scene, pairs: Sequence[Pair]) -> dict[str, Weights]:
    parts = [above(resize(pair.label())) for pair in pairs]
    queries = [PaperQuery(scene, pair.affordance) for pair in pairs]
    asked = {
        "Eq. 7 as written": [one.predict(None, bare=True, temperature=1) for one in queries],
        FREE: [one.predict(None) for one in queries],
        WHOLE: [one.predict(one.method.fusion) for one in queries],
    }
    outcomes = {}
    for method, made in asked.items():
        best = [one.objects[0] for one in made]
        weights = [np.array([patch.weight for patch in one.patches]) for one in best]
        moved = [
            weights[a].argmax() != weights[b].argmax()
            if best[a].segment is best[b].segment
            else None
            for a, b in combinations(range(len(pairs)), 2)
            if overlap(parts[a], parts[b]) < SAME_PART
        ]
        outcomes[method] = Weights([each.max() / each.min() for each in weights], moved)
    return outcomes


def print_weights(photos: Sequence[dict[str, Weights]]) -> None:
    for method in photos[0]:
        ratios = np.concatenate([photo[method].ratios for photo in photos])
        moved = [one for photo in photos for one in photo[method].moved]
        same = [one for one in moved if one is not None]
        print(
            f"{method}: heaviest to lightest, median {np.median(ratios):.2f}, at least 2 in"
            f" {(ratios >= 2).sum()} of {len(ratios)} pairs. Of {len(moved)} couples, {len(same)}"
            f" have one best object, and its heaviest patch changes in {sum(same)}."
        )


def couples(data: Path, _: Path) -> None:
    grounder = Grounder.load(PRESET.name).caching()
    for name in "umd", "everyday":
        print(name)
        scenes = scenes_of(grounder, load_dataset(data / name).pairs("test"))
        print_weights([weights_on(scene, group) for scene, group in scenes])


if __name__ == "__main__":
    steps = {step.__name__: step for step in (ship, train, test, couples)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets: see docs/labels.md")
    parser.add_argument("steps", nargs="+", choices=steps)
    parser.add_argument("--heads", type=Path, default=Path("runs/paper-study"))
    args = parser.parse_args()
    for step in args.steps:
        steps[step](args.data, args.heads)
