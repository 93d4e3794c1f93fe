"""How likely a box is to hold what a phrase asks for, from features that name no class.

`scripts/fit_rankers.py` fits the three networks, and checks them on classes that it leaves out.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.ops import box_area

from affordance.backbones import owl
from affordance.objects.features import Candidate, Features, Proposals

WEIGHTS = Path(__file__).with_name("rankers.safetensors")
DETECTOR_FEATURES, ENCODER_FEATURES, JOINT_FEATURES = 25, 14, 6


@dataclass(frozen=True, eq=False)
class Target:
    """What is sought, as each model can tell it."""

    relevance: Tensor
    """(E,) in [0, 1]."""
    classes: Tensor
    """(C,) in [0, 1]: the relevance of each of DETR's classes."""
    described: bool
    by_detector: Tensor | None
    """(d,): the typed noun, by OWL-ViT."""
    by_encoder: Tensor | None
    """(d,): the same by the image-text encoder, if the table lacks it."""
    named: bool

    @property
    def flags(self) -> list[float]:
        return [self.named, self.described, float(self.relevance.sum().log1p())]


class Ranker(nn.Sequential):
    """From features (n, f) to logits (n, 1)."""

    def __init__(self, features: int, width: int = 48) -> None:
        super().__init__(
            nn.BatchNorm1d(features, affine=False, momentum=None),
            *(nn.Linear(features, width), nn.GELU(), nn.Dropout(0.1)),
            *(nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1)),
        )


class Rankers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.coarse = Ranker(DETECTOR_FEATURES)
        """Every proposal, to choose which get a close-up."""
        self.fine = Ranker(DETECTOR_FEATURES + ENCODER_FEATURES + JOINT_FEATURES)
        self.boxed = Ranker(ENCODER_FEATURES)
        """A box that is not ours, of which the detectors say nothing."""


def detector_features(proposals: Proposals, target: Target, photo_logits: Tensor) -> Tensor:
    """(n, DETECTOR_FEATURES). `photo_logits` (E,) name the photo as a whole."""
    boxes, logits, relevance = proposals.boxes, proposals.logits, target.relevance
    best, wanted = logits.amax(1), (logits + 2 * _log(relevance)).amax(1).clamp(min=-14)
    typed = wanted
    if target.by_detector is not None:
        typed = owl.logits(proposals.embeddings, target.by_detector[None])[:, 0].clamp(min=-14)
    either = (wanted + typed) / 2
    support = (proposals.classes * target.classes).amax(1)
    area, sides = box_area(boxes), boxes[:, 2:] - boxes[:, :2]
    inside = covered(boxes, boxes)
    within, same = inside > 0.8, (inside > 0.65) & (inside.T > 0.65)
    columns = [
        *(wanted, typed, best, wanted - wanted.max(), typed - typed.max()),
        _log((1.5 * logits).softmax(1) @ relevance),
        *(support, _log(support), support - support.max(), proposals.classes.amax(1)),
        *(proposals.by_detr.float(), area.log(), sides.log().diff()[:, 0].abs()),
        ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).norm(dim=1),
        ((boxes[:, :2] < 0.01).sum(1) + (boxes[:, 2:] > 0.99).sum(1)).float(),
        # Is there a likelier box around it, within it, or all but on it?
        *(
            (either.expand_as(inside).masked_fill(~related, -14).amax(1) - either).clamp(min=-3)
            for related in (within & ~same, within.T & ~same, same)
        ),
        area.log() - area[(proposals.objectness * area**0.3).argmax()].log(),
    ]
    scene = [
        *target.flags,
        float(target.classes.max()),
        float(_log(photo_logits.softmax(0) @ relevance)),
        float((proposals.objectness > 0.25).sum().log1p()),
    ]
    return torch.cat([torch.stack(columns, 1), torch.tensor(scene).expand(len(boxes), -1)], 1)


def encoder_features(
    features: Features,
    candidate: Candidate,
    logits: Tensor,
    target: Target,
    scale: float,
    things: Tensor,
) -> Tensor:
    """(ENCODER_FEATURES,). `logits` (E,) name the close-up, at this `scale`."""
    relevance, embedding = target.relevance, candidate.embedding
    if target.by_encoder is not None:
        logits = torch.cat([logits, scale * target.by_encoder[None] @ embedding])
        relevance, things = (torch.cat([row, torch.ones(1)]) for row in (relevance, things))
    chances, wanted = logits.softmax(0), (logits + 2 * _log(relevance)).max()
    sides = candidate.box[2:] - candidate.box[:2]
    window = (candidate.window[2:] - candidate.window[:2]).prod()
    return torch.tensor(
        [
            *(_log(chances @ relevance), _log(chances @ relevance**3), wanted, logits.max()),
            *(_log(chances @ (1 - things.float())), _log(chances.max())),
            embedding @ features.embedding,
            candidate.quality,
            (candidate.logits > 0).float().mean() * window / sides.prod(),
            (sides * torch.tensor(features.photo.size)).prod().log().clamp(max=12),
            sides.prod().log(),
            *target.flags,
        ]
    )


def joint_features(coarse: Tensor, encoded: Tensor, chances: Tensor, target: Target) -> Tensor:
    """(k, JOINT_FEATURES) for one phrase's k close-ups.

    From their coarse logits (k,), `encoder_features` and `chances` (k, E) by both models.
    """
    share = _log(chances @ target.relevance)
    columns = coarse, coarse - coarse.max(), share, share - share.max()
    return torch.stack([*columns, *(encoded[:, n] - encoded[:, n].max() for n in (2, 6))], 1)


def covered(some: Tensor, others: Tensor) -> Tensor:
    """(n, m) in [0, 1]: the share of each box of `some` (n, 4) in each of `others` (m, 4)."""
    sides = some[:, None, 2:].minimum(others[:, 2:]) - some[:, None, :2].maximum(others[:, :2])
    return sides.clamp(min=0).prod(2) / box_area(some)[:, None].clamp(min=1e-9)


def _log(values: Tensor) -> Tensor:
    return (values + 1e-5).log()
