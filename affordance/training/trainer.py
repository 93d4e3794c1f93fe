"""From labelled pairs to a head."""

import copy
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from affordance.checkpoint import load_head
from affordance.datasets import Pair
from affordance.evaluation.metrics import mean, resize
from affordance.evaluation.scoring import score_heatmaps
from affordance.feature_cache import cache_folder
from affordance.geometry import Frame
from affordance.grounder import Grounder
from affordance.hashes import photo_hash
from affordance.methods.head import Head
from affordance.methods.wiring import shipped_reader
from affordance.presets import SHIPPED_HEAD
from affordance.training.finder import FinderObjective, Group, QueryObjective, group_of
from affordance.training.loop import fit
from affordance.training.paper import PaperObjective, paper_sample
from affordance.training.recipe import FINE_TUNING, Recipe
from affordance.training.samples import ObjectSample, Texts, samples_of
from affordance.training.spool import Spool


def train_head(
    start: Grounder,
    train: Sequence[Pair],
    val: Sequence[Pair],
    recipe: Recipe,
    about: dict[str, Any],
) -> Head:
    """Train a copy of `start`'s head, or a new one. `about` is recorded in its config."""
    head = (
        _copy(start.head)
        if start.head
        else Head.new(start.preset, start.backbones.widths, recipe.seed)
    )
    looker, photos = (
        Grounder(head.preset, start.head and head, start.backbones.runtime, cached=True),
        set(),
    )
    with Spool[Any](cache_folder()) as taught, Spool[Any](cache_folder()) as judged:
        for n, pair in enumerate(tqdm([*train, *val], "Reading photos", unit="pair")):
            scene = looker.look(pair.photo)
            label = torch.tensor(resize(pair.label(), Frame(scene.size).shape))
            if n < len(train):
                photos.add(photo_hash(scene.preview))
            if head.preset.method == "paper":
                samples: Sequence[Any] = [paper_sample(scene, pair.affordance, label)]
            else:
                samples = samples_of(scene, pair.affordance, label, pair.object, pair.part)
            for sample in samples:
                (taught if n < len(train) else judged).append(sample)
        if head.preset.method == "paper":
            objective = PaperObjective(
                head.fusion, head.preset.settings.temperature, recipe.best_by
            )
            epoch = fit(head.fusion, objective, taught, judged, recipe)
            head.half().float()  # rounded, so that it is saved at half the size
        elif start.head:
            epoch = teach(head, taught, judged, recipe)
        else:
            epoch = fit(
                head.fusion.finder, finder_objective(head, recipe.seed), taught, judged, recipe
            )
            teach(head, taught, judged, replace(FINE_TUNING["parts"], epochs=min(5, recipe.epochs)))
    head.config["training_photos"] = sorted({*head.config.get("training_photos", ()), *photos})
    head.config["training"] = {
        **about,
        **asdict(recipe),
        "started_from": start.checkpoint,
        "train_pairs": len(train),
        "val_pairs": len(val),
        "best_epoch": epoch,
        "val": val_figures(Grounder(head.preset, head, start.backbones.runtime, cached=True), val),
    }
    return head


def finder_objective(head: Head, seed: int) -> FinderObjective:
    texts = Texts(shipped_reader(head.preset.constants))
    return FinderObjective(head.fusion.finder, texts, random.Random(seed))


def teach(
    head: Head, train: Sequence[ObjectSample], val: Sequence[ObjectSample], recipe: Recipe
) -> int:
    """Add the pairs to the head's memory, with a query for each action on each kind of object.

    No weight changes, so other actions and other objects are answered as before.
    """
    plain, fusion = finder_objective(head, recipe.seed), head.fusion
    firsts: dict[Group, torch.Tensor] = {}
    remembered = []
    for sample in train:
        firsts.setdefault(group_of(sample), plain.queries(sample, varied=False)[0])
        remembered.append((group_of(sample), sample.embedding))
    # Of equal matches the last counts: where pairs disagree on the part, that is the majority.
    counts = Counter(group for group, _ in remembered)
    remembered.sort(key=lambda pair: counts[pair[0]])
    groups = {group: row for row, group in enumerate(firsts)}
    learnt = nn.Embedding.from_pretrained(torch.stack([*firsts.values()]))
    objective = QueryObjective(**vars(plain), groups=groups, learnt=learnt)
    known = [sample for sample in val if group_of(sample) in groups][:500]
    epoch = fit(learnt, objective, train, known, recipe)
    fusion.remember(
        torch.stack([plain.texts[action] for (action, _, _), _ in remembered]),
        torch.stack([embedding for _, embedding in remembered]),
        learnt.weight[[groups[group] for group, _ in remembered]],
    )
    names = [part for (_, _, part), _ in remembered]
    head.config["taught_parts"] = [*head.config.get("taught_parts", ()), *names]
    head.config["architecture"] |= {
        "remembered": len(fusion.actions),
        "queried": len(fusion.queries),
    }
    return epoch


def val_figures(grounder: Grounder, val: Sequence[Pair]) -> dict[str, float]:
    """The fused heatmap's metrics, as `evaluate` would give them."""
    if not val:
        return {}
    scores = score_heatmaps(grounder.look, val, "Scoring val")
    return {name: round(value, 4) for name, value in mean(scores)._asdict().items()}


def _copy(head: Head) -> Head:
    """A head of format version 1 gets the shipped part finder, which cases are taught to."""
    if head.preset.method == "paper" or head.fusion.finder:
        return copy.deepcopy(head)
    shipped, config = load_head(SHIPPED_HEAD), copy.deepcopy(head.config)
    config["preset"]["close_up"] = shipped.config["preset"]["close_up"]
    config["architecture"] |= {
        name: shipped.config["architecture"][name] for name in ("close_up_width", "finder_width")
    }
    config["training_photos"] = [
        *config.get("training_photos", ()),
        *shipped.config["training_photos"],
    ]
    both = Head(config)
    both.load_state_dict(head.state_dict(), strict=False)
    both.fusion.finder.load_state_dict(shipped.fusion.finder.state_dict())
    return both.requires_grad_(False).eval()
