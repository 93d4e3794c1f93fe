"""Boxes for all that may be an object, found without the phrase (towards Eq. 1).

OWL-ViT knows any name but is unsure of all. DETR knows 80 classes well. So each box of either
gets the other's evidence too, from the box that it overlaps most.
"""

from dataclasses import replace
from itertools import product

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize
from torchvision.ops import box_area, box_iou, nms

from affordance.backbones import owl
from affordance.backbones.loading import Backbones
from affordance.geometry import Box
from affordance.inputs.detections import Detection
from affordance.language import embeddings
from affordance.objects.examples import OwnNamesOwl
from affordance.objects.features import Features, Proposals

_MOST = 320
_TILE = 0.56
"""Of each side: four tiles, which overlap by as much as the largest object that they add."""


def propose(backbones: Backbones, image: Image.Image) -> Proposals:
    assert backbones.detector and backbones.open_detector
    boxes, vectors = backbones.open_detector.boxes(image)
    known, classes = backbones.detector.boxes(image)
    sure = classes.amax(1) >= min(0.1, float(classes.max()))
    known, classes = known[sure], classes[sure]
    logits, overlaps = _name_logits(backbones, vectors), box_iou(boxes, known).nan_to_num()
    twins = (logits.amax(1)[:, None] + 6 * overlaps + 100 * (overlaps > 0.5)).argmax(0)
    astray = overlaps.amax(0) < 0.4  # the nearest of OWL's boxes is about something else
    twins = torch.where(overlaps.amax(0) > 0.5, twins, overlaps.argmax(0))
    borrowed = vectors[twins]
    borrowed[astray, -1] -= 2
    shared = (overlaps[..., None] > 0.5) * classes * overlaps[..., None].sqrt()
    vectors = torch.cat([vectors, borrowed])
    return _best(
        Proposals(
            torch.cat([boxes, known]),
            vectors,
            torch.cat([logits, _name_logits(backbones, borrowed)]),
            torch.cat([shared.amax(1), classes]),
            torch.arange(len(vectors)) >= len(boxes),
        )
    )


def voted(proposals: Proposals, same_iou: float) -> Proposals:
    """Boxes that are all but the same become one, their weighted mean, and keep their evidence.

    Which of them scores best varies with the phrase and with noise. With one box for them all,
    phrases share an object's close-up.
    """
    boxes, objectness = proposals.boxes, proposals.objectness
    overlaps = box_iou(boxes[nms(boxes, objectness, same_iou)], boxes).nan_to_num()
    votes = (overlaps - same_iou + 0.1).clamp(min=0) * (objectness**2 + 1e-12)
    means = (normalize(votes, p=1, eps=1e-30) @ boxes).clamp(0, 1)
    nearest = overlaps.max(0)
    return replace(
        proposals, boxes=means[nearest.indices].where(nearest.values[:, None] > 0, boxes)
    )


def with_tiles(backbones: Backbones, features: Features) -> Proposals:
    """The photo's proposals, and the small objects that four enlarged tiles add."""
    assert backbones.open_detector and features.proposals
    rows, size = [list(vars(features.proposals).values())], torch.tensor(features.photo.size * 2)
    for corner in map(torch.tensor, product((0, 1 - _TILE), repeat=2)):
        tile = features.photo.crop(tuple((torch.cat([corner, corner + _TILE]) * size).tolist()))
        boxes, vectors = backbones.open_detector.boxes(tile)
        whole = (boxes[:, :2].amin(1) > 0.004) & (boxes[:, 2:].amax(1) < 0.996)
        kept = whole & ((boxes[:, 2:] - boxes[:, :2]).amax(1) * _TILE < 2 * _TILE - 1)
        boxes, vectors = boxes[kept] * _TILE + corner.repeat(2), vectors[kept]
        unknown = torch.zeros(len(boxes), features.proposals.classes.shape[1])
        rows.append([boxes, vectors, _name_logits(backbones, vectors), unknown, unknown[:, 0] > 0])
    return _best(Proposals(*map(torch.cat, zip(*rows, strict=True))), 2 * _MOST)


def salient(features: Features, most: int, duplicate_iou: float) -> list[int]:
    """The likeliest objects, whatever the phrase: indices of `features.proposals`."""
    if not (proposals := features.proposals):
        return []
    scores = proposals.objectness * box_area(proposals.boxes) ** 0.1
    return nms(proposals.boxes, scores, duplicate_iou)[:most].tolist()


def detection_of(box: Tensor, size: tuple[int, int], score: float = 1.0) -> Detection:
    corners: Box = tuple((box * torch.tensor(size * 2)).tolist())
    return Detection(corners, score=score)


def _name_logits(backbones: Backbones, vectors: Tensor) -> Tensor:
    if isinstance(detector := backbones.open_detector, OwnNamesOwl):
        return owl.logits(vectors, detector.names)
    model = backbones.preset.open_detector
    assert model
    return owl.logits(
        vectors, embeddings.vectors(model, backbones.runtime, embeddings.object_texts)
    )


def _best(proposals: Proposals, most: int = _MOST) -> Proposals:
    sides = proposals.boxes[:, 2:] - proposals.boxes[:, :2]
    kept = (proposals.objectness * (sides.amin(1) > 1e-3)).argsort(descending=True, stable=True)
    return Proposals(*(rows[kept[:most]] for rows in vars(proposals).values()))
