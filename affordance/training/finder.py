"""How the part finder learns: all its weights from many objects, or a few queries from cases."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool2d, one_hot
from torch.nn.utils.rnn import pad_sequence

from affordance.language.table import KINDS
from affordance.methods.parts.finder import ObjectView, PartFinder
from affordance.training.samples import ObjectSample, PartLabel, Texts

Group = tuple[str, str, str]
"""An action, a kind of object, and the part's name."""


@dataclass(frozen=True, eq=False)
class FinderObjective:
    """BCE plus Dice. Each cue is sometimes withheld, so that any one will do alone."""

    finder: PartFinder
    texts: Texts
    draw: random.Random

    def queries(self, sample: ObjectSample, varied: bool) -> Tensor:
        """(q, w)."""
        rows = zip(*(self._cues(sample, part, varied) for part in sample.parts), strict=True)
        return self.finder.ask(*map(torch.stack, rows))

    def logits(self, batch: Sequence[ObjectSample], varied: bool) -> tuple[Tensor, Tensor]:
        """For all the batch's parts: logits (n, s, s), and labels of the same in [0, 1]."""
        queries = pad_sequence([self.queries(one, varied) for one in batch], batch_first=True)
        views, labels = zip(*(self._shown(one, varied) for one in batch), strict=True)
        logits = self.finder(
            *self.finder.encode(ObjectView(*map(torch.stack, zip(*views, strict=True)))), queries
        )
        rows = [maps[: len(own)] for maps, own in zip(logits, labels, strict=True)]
        return torch.cat(rows), torch.cat(labels) / 255

    def loss(self, batch: Sequence[ObjectSample]) -> Tensor:
        logits, labels = self.logits(batch, varied=True)
        chances = logits.sigmoid()
        dice = (2 * (chances * labels).sum((1, 2)) + 1) / ((chances + labels).sum((1, 2)) + 1)
        return 2 * binary_cross_entropy_with_logits(logits, labels) + 1 - dice.mean()

    def merit(self, val: Sequence[ObjectSample]) -> float:
        """The mean IoU."""
        ious = []
        for sample in val:
            logits, labels = self.logits([sample], varied=False)
            hot, inside = logits.sigmoid() > 0.4 * logits.sigmoid().amax((1, 2), True), labels > 0.4
            ious += ((hot & inside).sum((1, 2)) / (hot | inside).sum((1, 2))).tolist()
        return sum(ious) / len(ious)

    def _cues(self, sample: ObjectSample, part: PartLabel, varied: bool) -> tuple[Tensor, ...]:
        name, thing, action, known = part.names[-1], sample.name, next(iter(part.actions), ""), 1
        if varied:
            draw, chance = self.draw, self.draw.random
            name, action = draw.choice(part.names), draw.choice(part.actions or ("",))
            thing, known = thing * (chance() > 0.25), chance() > 0.15
            if chance() < 0.35:
                action = ""
            elif action and chance() < 0.15:
                name, known = "", 0
        kind = one_hot(torch.tensor(part.kind), len(KINDS)) * known
        return self.texts[name], self.texts[thing], self.texts[action], kind

    def _shown(self, sample: ObjectSample, varied: bool) -> tuple[ObjectView, Tensor]:
        view, labels = sample.view, torch.stack([part.mask for part in sample.parts])
        if not varied:
            return view, labels
        pixels, chance = view.pixels.clone(), self.draw.random
        if chance() < 0.12:  # SAM may find nothing,
            pixels[3] = pixels[4]
        elif chance() < 0.15 and (part := self.draw.choice(labels)).sum() < pixels[3].sum() / 3:
            pixels[3] *= max_pool2d(part[None].float(), 3, 1, 1)[0] < 100  # or leave a handle out
        maps = [view.dense, view.tokens, pixels, labels]
        if chance() < 0.5:
            maps = [one.flip(-1) for one in maps]
        if chance() < 0.2:
            turns = self.draw.randrange(1, 4)
            maps = [one.rot90(turns, (-2, -1)) for one in maps]
        return ObjectView(*maps[:3]), maps[3]


@dataclass(frozen=True, eq=False)
class QueryObjective(FinderObjective):
    """Learns one query for each action on each kind of object. The finder stays as it is."""

    groups: dict[Group, int]
    learnt: nn.Embedding

    def queries(self, sample: ObjectSample, varied: bool) -> Tensor:
        if (row := self.groups.get(group_of(sample))) is None:
            return super().queries(sample, varied=False)
        return self.learnt(torch.tensor([row]))


def group_of(sample: ObjectSample) -> Group:
    return sample.parts[0].actions[0], sample.name, sample.parts[0].names[0]
