"""Fits the three rankers, and scores them on photos and on kinds of object that they never saw.

    python scripts/fit_rankers.py DATA

DATA holds `unlabelled`, `coco`, `doors` and `instructpart`: see docs/labels.md.
"""

import json
import random
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from labels import held_out, read_labels
from part_samples import door_boxes
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import box_iou
from tqdm import tqdm

from affordance import Grounder
from affordance.backbones import owl
from affordance.datasets import load_dataset
from affordance.language.embeddings import object_text
from affordance.methods.parts import ranker
from affordance.methods.parts.ranker import covered
from affordance.objects.resampling import bounds
from affordance.presets import PRESETS

DOORS = {"cabinet": "cabinet door", "fridge": "fridge door", "door": "door"}


class Ask(NamedTuple):
    """A phrase on a photo, and from boxes (n, 4) in [0, 1] to how right each is, (n,)."""

    phrase: str
    truth: object
    kind: str
    close: bool = True
    """Whether it is worth close-ups."""


def matching(boxes):
    boxes = torch.as_tensor(boxes).view(-1, 4)
    return lambda found: (
        ((box_iou(found, boxes).amax(1) - 0.3) / 0.35).clamp(0, 1)
        if len(boxes)
        else found[:, 0] * 0
    )


def labelled(photo, reader, needs, coco, _scene):
    """Names, actions and questions, and as many that nothing in the photo answers."""
    v, objects, draw = reader.vocabulary, photo["objects"], random.Random(photo["photo"])
    index = {entry.name: n for n, entry in enumerate(v.table)}
    boxes = torch.tensor([one["box"] for one in objects]) / torch.tensor(photo["size"] * 2)
    entries = [index.get(one["entry"], 0) for one in objects]
    asks = defaultdict(list)

    def serving(phrase, sure):
        relevance = reader.read(phrase).relevance
        kinds = {objects[n]["name"] for n in sure}
        right = [
            o["name"] in kinds or (o["entry"] and relevance[e] > 0.75)
            for o, e in zip(objects, entries, strict=True)
        ]
        return matching(boxes[torch.tensor(list(map(bool, right)))])

    for name, n in {one["name"]: n for n, one in enumerate(objects)}.items():
        asks["name"].append((f"the {name}", [n], objects[n]["entry"] or name))
    for n, one in enumerate(objects):
        for part in one["parts"]:
            asks["action"].append((part["actions"][0], [n], one["entry"]))
    for question in photo["questions"]:
        if question["kind"] in ("function", "need"):
            asks["need"].append(
                (
                    question["text"].lower().rstrip("?.!"),
                    question["objects"],
                    objects[question["objects"][0]]["entry"],
                )
            )
    things = [entry.name for entry in v.table if not entry.background]
    for name in photo["absent"] or draw.sample(things, 2):
        asks["absent"].append((f"the {name}", [], name))
        if (called := v.entries_called(name)).any():
            entry = v.table[int(called.argmax())]
            actions = [
                part.actions[0] for part in entry.parts if part.actions and part.kind != "grip"
            ]
            asks["absent"] += [
                (text, [], entry.name) for text in actions[:1] + needs[entry.name][:1]
            ]
    for kind, rows in asks.items():
        close = 2 if photo["scene"] and kind != "action" else 1
        for n, (phrase, sure, name) in enumerate(draw.sample(rows, min(len(rows), 4 * close))):
            yield Ask(phrase, serving(phrase, sure), name, n < close)
    for name, corners in coco.get(photo["photo"], {}).items():
        yield Ask(f"the {name}", matching(corners), name, False)


def coco_boxes(data):
    """By photo and class, of the photos that DETR was not trained on."""
    saved = json.loads((data / "coco" / "instances.json").read_bytes())
    names = {one["id"]: one["name"] for one in saved["categories"]}
    photos = {one["id"]: one for one in saved["images"] if "val2017" in one["coco_url"]}
    boxes = defaultdict(lambda: defaultdict(list))
    for one in saved["annotations"]:
        if photo := photos.get(one["image_id"]):
            (x, y, w, h), width, height = one["bbox"], photo["width"], photo["height"]
            box = [x / width, y / height, (x + w) / width, (y + h) / height]
            boxes[f"coco/images/{photo['file_name']}"][names[one["category_id"]]].append(box)
    return boxes


def holding(scene, pair):
    """InstructPart has no boxes: its object's is the likeliest one around the label."""
    proposals, detector = scene.features.proposals, scene.grounder.backbones.open_detector
    inside = covered(bounds(torch.from_numpy(pair.label() > 0.5))[None], proposals.boxes)[0]
    logits = owl.logits(proposals.embeddings, detector.texts([object_text(pair.object)]))[:, 0]
    others = (logits > logits.max() - 0.7) & (
        covered(proposals.boxes, proposals.boxes[(logits + 8 * inside).argmax()][None])[:, 0] < 0.3
    )
    box = proposals.boxes[(logits + 8 * inside).argmax()][None]
    return [
        Ask(pair.affordance, matching(box), pair.object),
        Ask(
            f"the {pair.object}",
            matching(torch.cat([box, proposals.boxes[others]])),
            pair.object,
            False,
        ),
    ]


def among_doors(scene, pair, boxes):
    """A box is right if it is made of doors of that kind, and holds a whole one."""
    name = pair.affordance.split()[-1]
    doors = torch.tensor(boxes[DOORS[name]]).view(-1, 4) / torch.tensor(scene.size * 2)

    def truth(found):
        filled = ((covered(found, doors).sum(1) - 0.3) / 0.35).clamp(0, 1)
        return filled * (covered(doors, found).amax(0) > 0.6)

    return [Ask(pair.affordance, truth, name)] if len(doors) else []


def photos(data, reader):
    """(photo, is val, from its scene to its asks)."""
    labels, coco, needs = read_labels(), coco_boxes(data), defaultdict(list)
    for photo in labels:
        for question in photo["questions"]:
            if question["kind"] == "need" and photo["split"] == "train":
                needs[photo["objects"][question["objects"][0]]["entry"]].append(
                    question["text"].lower()
                )
    for n, photo in enumerate(labels):
        if ("train2017" not in photo["source"]) if photo["scene"] else n < 110:
            asks = partial(labelled, photo, reader, needs, coco)
            yield (
                data / photo["photo"],
                photo["split"] == "val" or (not photo["scene"] and n % 6 == 0),
                asks,
            )
    novel = load_dataset(data / "instructpart", split_column="nat_split").rows
    for pair, other in zip(load_dataset(data / "instructpart").rows, novel, strict=True):
        if pair.subset != "test" and other.subset in ("train", "val"):  # every head shares them
            yield pair.photo, pair.subset == "val", partial(holding, pair=pair)
    boxes, doors = door_boxes(data), load_dataset(data / "doors")
    for pair in doors.pairs("val") + doors.pairs("train")[:70]:
        asks = partial(among_doors, pair=pair, boxes=boxes[pair.photo])
        yield pair.photo, pair.subset == "val", asks


def rows_of(scene, ask, closely):
    """Groups of (features, truth) for the coarse ranker or, if `closely`, for the fine one."""
    search, features = scene.grounder.method.search, scene.features
    target = search.target_of(search.reader.read(ask.phrase))
    shortlist = search.shortlist(features, target, scene.cached)
    if not closely:
        rows = shortlist.evidence.rows(target)
        kept = (rows[:, :2].mean(1) + 4 * rows[:, 2]).topk(min(80, len(rows))).indices
        yield rows[kept], ask.truth(shortlist.boxes[kept])
        return
    likely = shortlist.likely()[:4]
    for count in {len(likely), random.Random(ask.phrase).randint(1, len(likely))}:
        rows = search.fine_rows(features, shortlist, likely[:count], scene.cached)[1]
        yield rows, ask.truth(shortlist.boxes[likely[:count]])


def fitted(network, groups, columns, epochs):
    """BCE, and a softmax within each phrase's boxes. `groups` are (features, truth)."""
    torch.manual_seed(0)
    for module in network.modules():
        getattr(module, "reset_parameters", lambda: None)()
    rows, truth = (
        torch.nn.utils.rnn.pad_sequence(list(c), True, -1) for c in zip(*groups, strict=True)
    )
    optimiser = torch.optim.AdamW(network.requires_grad_().train().parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, epochs * (len(rows) // 32))
    for _ in range(epochs):
        for batch in torch.randperm(len(rows)).split(32)[: len(rows) // 32]:
            real, right = truth[batch] >= 0, truth[batch].clamp(min=0)
            logits = network(rows[batch][real][:, columns])[:, 0]
            within = torch.full(real.shape, -1e4).masked_scatter(real, logits).log_softmax(1)
            loss = (
                binary_cross_entropy_with_logits(logits, right[real], reduction="sum")
                / 32
                / real.shape[1] ** 0.5
            )
            loss = (
                loss
                - 0.3
                * ((within + (right + 1e-9).log()).logsumexp(1) * (right.amax(1) > 0.3)).mean()
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.requires_grad_(False).eval()


def report(title, network, groups, columns):
    best = [network(rows[:, columns])[:, 0].sigmoid().max(0) for rows, _ in groups]
    present = torch.tensor([truth.max() > 0.5 for _, truth in groups])
    right = torch.tensor(
        [truth[top.indices] > 0.5 for top, (_, truth) in zip(best, groups, strict=True)]
    )
    scores = torch.stack([top.values for top in best])
    auc = (scores[present][:, None] > scores[~present]).float().mean()
    print(
        f"{title}: first is right in {right[present].float().mean():.1%} of {present.sum()};"
        f" present against absent, AUC {auc:.3f}",
        flush=True,
    )


def fit_stage(networks, rows):
    """`rows` are (is val, kind, features, truth). The last fit has every kind of object."""
    train, val = ([row for row in rows if row[0] == side] for side in (False, True))
    new = [row[2:] for row in rows if held_out(row[1])]
    for name, (network, columns, epochs) in networks.items():
        fitted(network, [row[2:] for row in train if not held_out(row[1])], columns, epochs)
        report(f"{name}, kinds left out", network, new, columns)
        fitted(network, [row[2:] for row in train], columns, epochs)
        report(f"{name}, the same kinds trained on", network, new, columns)
        report(f"{name}, val photos", network, [row[2:] for row in val], columns)


def gather(grounder, data, closely):
    for path, val, asks in tqdm(list(photos(data, grounder.method.search.reader))):
        scene = grounder.look(path)
        for ask in asks(scene):
            if ask.close or not closely:
                yield from ((val, ask.kind, *group) for group in rows_of(scene, ask, closely))


def stages(rankers):
    encoder = slice(ranker.ENCODER_FEATURES)
    return (
        {"coarse": (rankers.coarse, slice(None), 8)},
        {"fine": (rankers.fine, slice(None), 8), "boxed": (rankers.boxed, encoder, 8)},
    )


if __name__ == "__main__":
    grounder = Grounder(PRESETS["training-free"], cached=True)
    rankers = grounder.method.search.rankers
    for closely, networks in enumerate(stages(rankers)):
        fit_stage(networks, list(gather(grounder, Path(sys.argv[1]), closely)))
    save_file(rankers.state_dict(), ranker.WEIGHTS)
