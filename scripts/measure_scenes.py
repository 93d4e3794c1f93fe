"""The figures of docs/results.md that `affordance evaluate` does not give. DATA holds the sets."""

import argparse
import io
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from part_samples import door_boxes
from PIL import Image, ImageOps

from affordance import Grounder
from affordance.datasets import load_dataset
from affordance.evaluation.metrics import resize
from affordance.inputs import read_photo


def proposals(grounder, data):
    """Whether one of a phrase's 64 best boxes covers half the label, at under 30 times its area."""
    search = grounder.method.search
    for name in "roboafford", "pio":
        covered = []
        for pair in load_dataset(data / name).pairs("test"):
            scene, label = grounder.look(pair.photo), pair.label() > 0.5
            target = search.target_of(search.reader.read(pair.affordance))
            shortlist = search.shortlist(scene.features, target, scene.cached)
            boxes = shortlist.boxes[shortlist.indices] * torch.tensor(scene.size * 2)
            inside = [label[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes.round().int().tolist()]
            area = label.sum()
            covered.append(any(2 * one.sum() >= area and one.size < 30 * area for one in inside))
        print(f"{name}: a proposal covers {fmean(covered):.1%} of {len(covered)} labels")


def cabinets(grounder, data):
    """Whether "open the cabinet" gives a region for each handle, and for nothing else."""
    boxes, reached, right = door_boxes(data), [], []
    for pair in load_dataset(data / "doors").pairs("test"):
        if pair.affordance == "open the cabinet":
            label = pair.label() > 0.5
            handles = np.reshape(boxes[pair.photo]["handle"], (-1, 2, 2))
            handles = handles[label[*handles.mean(1).astype(int).T[::-1]]]
            regions = grounder.ground(pair.photo, pair.affordance).regions
            points = np.reshape([region.point for region in regions], (-1, 1, 2))
            inside = ((points >= handles[:, 0]) & (points <= handles[:, 1])).all(2)
            reached += inside.any(0).tolist()
            right += inside.any(1).tolist()
    print(f"{fmean(reached):.1%} of {len(reached)} handles hold a region's point")
    print(f"{fmean(right):.1%} of {len(right)} points lie on a handle")


def stability(grounder, data):
    """Whether a re-saved, a mirrored and a half-size copy give the same mask (IoU 50)."""

    def scenes(path):
        photo, saved = read_photo(path), io.BytesIO()
        photo.save(saved, "JPEG", quality=80)
        copies = photo, Image.open(saved), ImageOps.mirror(photo), photo.reduce(2)
        return [grounder.look(copy) for copy in copies]

    same = []
    firsts = {pair.photo: pair for pair in reversed(load_dataset(data / "everyday").pairs("test"))}
    for pair in firsts.values():
        masks = [scene.ground(pair.affordance).coarse_mask for scene in scenes(pair.photo)]
        masks[2] = masks[2][:, ::-1]
        first, *others = (resize(mask.astype(np.float32)) > 0.5 for mask in masks)
        same.append([2 * (first & one).sum() >= (first | one).sum() for one in others])
    shares = ", ".join(f"{share:.1%}" for share in np.mean(same, 0))
    print(f"the same mask on {np.mean(same):.1%} of copies of {len(same)} photos ({shares})")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (proposals, cabinets, stability)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    args = parser.parse_args()
    for name in args.measures:
        measures[name](Grounder.load().caching(), args.data)
