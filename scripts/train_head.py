"""Trains the shipped head: the part finder, on our labels, `doors` and `instructpart`.

DATA holds `unlabelled`, `coco`, `doors` and `instructpart`: see docs/labels.md.
"""

import argparse
import random
from dataclasses import asdict, replace
from pathlib import Path

import torch
from labels import held_out, read_labels
from part_samples import door_boxes, from_doors, from_labels, from_pair
from sentences import read_sentences
from tqdm import tqdm
from train_matcher import train_matcher

from affordance import Grounder
from affordance.checkpoint import save_head
from affordance.datasets import load_dataset
from affordance.experiments.ablations import free_of, knowledge_without, without_verbs
from affordance.hashes import photo_hash
from affordance.inputs import read_photo
from affordance.methods.head import Head
from affordance.objects.encoding import reduced
from affordance.presets import PRESETS, SHIPPED_HEAD
from affordance.training.loop import fit
from affordance.training.recipe import FINE_TUNING, RECIPES
from affordance.training.samples import Texts
from affordance.training.trainer import finder_objective, teach, val_figures

SOURCES = ("labels", "doors", "instructpart")
REPEATS = {"labels": 1, "doors": 1, "instructpart": 3}
"""How often an epoch shows each sample. InstructPart's masks are the most exact."""
DOOR_PHOTOS = 300


def gather(grounder, data, train):
    """(source, photo, its samples), for all that is trained on."""
    backbones, reader = grounder.backbones, grounder.method.search.reader
    texts, boxes = Texts(reader), door_boxes(data)
    for one in tqdm([one for one in read_labels() if one["split"] != "val"], "labels"):
        yield "labels", data / one["photo"], [*from_labels(backbones, reader, texts, data, one)]
    doors = dict.fromkeys(pair.photo for pair in load_dataset(data / "doors").pairs("train"))
    for photo in tqdm([*doors][:DOOR_PHOTOS], "doors"):
        yield "doors", photo, [*from_doors(backbones, photo, boxes[photo])]
    for pair in tqdm(train, "instructpart"):
        yield "instructpart", pair.photo, from_pair(grounder, pair)


def without_actions(sample, is_free):
    """Its parts keep their names."""
    parts = [part._replace(actions=tuple(filter(is_free, part.actions))) for part in sample.parts]
    return sample._replace(parts=parts)


def trained(grounder, gathered, recipe, cycles):
    """A head whose finder has seen all of `gathered`, and which remembers InstructPart's pairs."""
    head = Head.new(grounder.preset, grounder.backbones.widths, recipe.seed)
    samples = [one for source, _, own in gathered for one in own * REPEATS[source]]
    for seed in range(cycles):
        objective = finder_objective(head, seed)
        epoch = fit(head.fusion.finder, objective, samples, [], replace(recipe, seed=seed))
    if pairs := [one for source, _, own in gathered if source == "instructpart" for one in own]:
        teach(head, pairs, [], replace(FINE_TUNING["parts"], epochs=2, learning_rate=1e-2))
    photos = {photo for _, photo, _ in gathered}
    head.config["training_photos"] = sorted({photo_hash(reduced(read_photo(p))) for p in photos})
    head.config["training"] = asdict(recipe) | {
        "dataset": ", ".join(dict.fromkeys(source for source, _, _ in gathered)),
        "started_from": None,
        "train_objects": sum(len(own) for _, _, own in gathered),
        "best_epoch": epoch,
        "cycles": cycles,
    }
    return head


def ablate(grounder, gathered, recipe):
    """Print the finder's IoU on kinds of object that it never saw, by source and share."""
    new = [s for source, _, own in gathered if source == "labels" for s in own if held_out(s.name)]
    rest = [(source, [s for s in own if not held_out(s.name)]) for source, _, own in gathered]
    random.Random(0).shuffle(rest)
    labels = [own for source, own in rest if source == "labels"]
    others = {name: [own for source, own in rest if source == name] for name in SOURCES[1:]}
    for title, groups in {
        "instructpart alone": others["instructpart"],
        "a quarter of the labels": labels[: len(labels) // 4],
        "half of the labels": labels[: len(labels) // 2],
        "all labels": labels,
        "all labels, doors and instructpart": [own for _, own in rest],
    }.items():
        head = Head.new(grounder.preset, grounder.backbones.widths, recipe.seed)
        objective, samples = finder_objective(head, recipe.seed), [s for g in groups for s in g]
        fit(head.fusion.finder, objective, samples, [], recipe)
        with torch.no_grad():
            print(
                f"{title}: {len(samples)} objects, IoU {100 * objective.merit(new):.1f}", flush=True
            )


def unaware(grounder, verbs):
    """With a table, descriptions and a matcher that have never met the verbs."""
    is_free, photos = free_of(verbs), read_labels()
    for part in (part for photo in photos for one in photo["objects"] for part in one["parts"]):
        part["actions"] = list(filter(is_free, part["actions"]))
    sentences = [one for one in read_sentences("uses", "tasks") if is_free(one.phrase)]
    knowledge = knowledge_without(verbs, grounder.preset.constants)
    return without_verbs(grounder, verbs, train_matcher(*knowledge, sentences, photos))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, help="default: in place of the shipped head")
    parser.add_argument("--epochs", type=int, default=11, help="in each cycle")
    parser.add_argument("--cycles", type=int, default=2, help="of the learning rate")
    purpose = parser.add_mutually_exclusive_group()
    purpose.add_argument("--novel-verbs", action="store_true", help="train and score on nat_split")
    purpose.add_argument("--ablate", action="store_true", help="measure each source; save nothing")
    args = parser.parse_args()
    recipe = replace(RECIPES["parts"], epochs=args.epochs)
    split = "nat_split" if args.novel_verbs else "split"
    dataset = load_dataset(args.data / "instructpart", split_column=split)
    train, val = dataset.training_pairs()
    grounder = Grounder(PRESETS["default"], cached=True)
    gathered = list(gather(grounder, args.data, train))
    if args.ablate:
        return ablate(grounder, gathered, recipe)
    verbs = {pair.affordance for pair in val + dataset.pairs("test")} if args.novel_verbs else set()
    is_free = free_of(verbs)
    gathered = [(*row, [without_actions(s, is_free) for s in own]) for *row, own in gathered]
    head = trained(grounder, gathered, recipe, args.cycles)
    ours = Grounder(head.preset, head, cached=True)
    if args.novel_verbs:
        print(val_figures(unaware(ours, verbs), dataset.pairs("test")))
    else:
        head.config["training"]["val"] = val_figures(ours, val)
    if args.out or not args.novel_verbs:
        save_head(head, args.out or SHIPPED_HEAD)


if __name__ == "__main__":
    main()
