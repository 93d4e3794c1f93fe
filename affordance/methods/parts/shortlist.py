"""A phrase's likely boxes by the coarse ranker, and which of them are worth a close-up."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torchvision.ops import nms

from affordance.constants import Constants
from affordance.methods.parts.ranker import Evidence, Ranker, Target, covered
from affordance.settings import MAX_OBJECTS


@dataclass(frozen=True, eq=False)
class Shortlist:
    evidence: Evidence
    target: Target
    constants: Constants
    indices: list[int]
    """Of the n proposals, best first, without duplicates."""
    logits: Tensor
    """(n,)."""

    @classmethod
    def of(cls, coarse: Ranker, evidence: Evidence, target: Target, c: Constants) -> "Shortlist":
        logits = coarse(evidence.rows(target))[:, 0]
        kept = nms(evidence.proposals.boxes, logits, c.duplicate_iou)[:MAX_OBJECTS]
        return cls(evidence, target, c, kept.tolist(), logits)

    @property
    def boxes(self) -> Tensor:
        """(n, 4)."""
        return self.evidence.proposals.boxes

    def score(self, n: int) -> float:
        return float(self.logits[n].sigmoid())

    def likely(self) -> list[int]:
        """Best first, less those within or around a much likelier box. Never none."""
        c, indices = self.constants, torch.tensor(self.indices)
        scores, inside = self.logits[indices].sigmoid(), covered(*[self.boxes[indices]] * 2)
        outdone = (inside.maximum(inside.T) > 0.8) & (scores[:, None] < c.nested_share * scores)
        likely = scores >= max(c.close_up_share * float(scores[0]), c.least_score)
        likely &= ~outdone.any(1)
        likely[0] = True
        return indices[likely].tolist()

    def is_rival(self, n: int, seen: Mapping[int, float]) -> bool:
        """Whether a close-up may well put it ahead of the boxes `seen`, given with their scores."""
        c, best = self.constants, max(seen.values())
        return len(seen) < c.rivals and self.score(n) >= c.rival_share * best

    def is_instance(self, n: int, seen: Mapping[int, float]) -> bool:
        """Whether it looks like another object of the best one's kind."""
        c, best = self.constants, max(seen, key=seen.__getitem__)
        good = [m for m, score in seen.items() if score >= c.instance_share * seen[best]]
        # A box around the best one is a group, which must not hide its other members.
        around = covered(self.boxes[[best]], self.boxes[good])[0] > 0.8
        own, others = self.boxes[[n]], torch.cat([self.boxes[[best]], self.boxes[good][~around]])
        nested = max(covered(own, others).max(), covered(others, own).max()) > 0.8
        kinds = self.evidence.chances[[n, best]]
        alike = self.target.named or kinds.prod(0).sqrt().sum() > c.same_kind
        return bool(alike and not nested and seen[best] >= 2 * c.least_score)
