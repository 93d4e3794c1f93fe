"""How likely a box is to hold what a phrase asks for, from features that name no class.

`scripts/fit_rankers.py` fits the three networks, and checks them on classes that it leaves out.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.ops import box_area

from affordance.backbones import owl
from affordance.methods.parts.classifier import Classifier
from affordance.objects.features import Candidate, Features, Proposals
from affordance.objects.proposals import voted
from affordance.objects.resampling import cell_boxes

WEIGHTS = Path(__file__).with_name("rankers.safetensors")
DETECTOR_FEATURES, ENCODER_FEATURES, JOINT_FEATURES = 29, 14, 6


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
        self.coarse = Ranker(DETECTOR_FEATURES, 96)
        """Every proposal, to choose which get a close-up."""
        self.fine = Ranker(ENCODER_FEATURES + JOINT_FEATURES)
        self.boxed = Ranker(ENCODER_FEATURES)
        """A box that is not ours, of which the detectors say nothing."""


class Evidence:
    """What a photo's n proposals show whatever the phrase, worked out once."""

    def __init__(self, classifier: Classifier, features: Features, proposals: Proposals) -> None:
        self.proposals = proposals = voted(proposals, classifier.vocabulary.constants.same_iou)
        self.chances = (1.5 * proposals.logits).softmax(1)
        """(n, E), each row summing to 1: what OWL-ViT takes each box for."""
        boxes, objectness = proposals.boxes, proposals.objectness
        self._by_photo = classifier.logits(features.embedding).softmax(0)
        self._by_cell = classifier.logits(features.tokens.float().flatten(1).T).softmax(1)
        self._cells = covered(boxes, cell_boxes(*features.tokens.shape[1:]))
        inside = covered(boxes, boxes)
        within, same = inside > 0.8, (inside > 0.65) & (inside.T > 0.65)
        self._unrelated = -100.0 * ~torch.stack([within & ~same, within.T & ~same, same])
        area, sides = box_area(boxes).clamp(min=1e-9), (boxes[:, 2:] - boxes[:, :2]).clamp(min=1e-5)
        self._columns = (
            *(proposals.logits.amax(1), proposals.classes.amax(1), proposals.by_detr.float()),
            *(area.log(), sides.log().diff()[:, 0].abs()),
            ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).norm(dim=1),
            ((boxes[:, :2] < 0.01).sum(1) + (boxes[:, 2:] > 0.99).sum(1)).float(),
            area.log() - area[(objectness * area**0.3).argmax()].log(),
            (objectness > 0.25).sum().log1p().expand(len(boxes)),
        )

    def rows(self, target: Target) -> Tensor:
        """(n, DETECTOR_FEATURES)."""
        proposals, relevance = self.proposals, target.relevance
        typed = wanted = (proposals.logits + 2 * _log(relevance)).amax(1).clamp(min=-14)
        if target.by_detector is not None:
            typed = owl.logits(proposals.embeddings, target.by_detector[None])[:, 0].clamp(min=-14)
        either, support = (wanted + typed) / 2, (proposals.classes * target.classes).amax(1)
        cells = _log(self._by_cell @ relevance)
        pooled = self._cells @ cells
        columns = [
            *(wanted, typed, support, _log(support), _log(self.chances @ relevance)),
            *(wanted - wanted.max(), typed - typed.max(), support - support.max()),
            # Is there a likelier box around it, within it, or all but on it?
            *((either + self._unrelated).amax(2).clamp(min=-14) - either).clamp(min=-3),
            # The whole photo's tokens under the box
            *(pooled, pooled - cells.mean(), _log(self._cells @ cells.exp())),
            (cells - 100 * (self._cells == 0)).amax(1).clamp(min=-14) - cells.max(),
            *self._columns,
        ]
        scene = [*target.flags, target.classes.max(), _log(self._by_photo @ relevance)]
        return torch.cat([torch.stack(columns, 1), torch.tensor(scene).expand(len(either), -1)], 1)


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
