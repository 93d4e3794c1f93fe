"""Matches a whole sentence with the objects that serve for it, and with one of their parts."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, normalize

from affordance.language.table import KINDS

PART_FEATURES, ENTRY_CLUES = 9, 6
_MARGIN, _SOFTNESS = 1.0, 1.5  # in logits; chosen on the training photos' questions


def relevance_of(logits: Tensor) -> Tensor:
    """(E,) in [0, 1], with 1 for the best. Many things serve, so the next best keep most."""
    chances = ((logits - logits.max() + _MARGIN) / _SOFTNESS).sigmoid()
    return chances / chances.max()


class Matcher(nn.Module):
    """Vectors are the sentence encoder's, unit, of width s. Leading dimensions are a batch."""

    def __init__(self, sentence_width: int, width: int = 64) -> None:
        super().__init__()
        s = sentence_width
        self.adapter = nn.Sequential(nn.Dropout(0.1), nn.Linear(s, s), nn.GELU(), nn.Linear(s, s))
        self.mix = nn.Parameter(torch.tensor([1.0, 1.0, 1.0, 0.3] + [0.0] * (ENTRY_CLUES - 1)))
        self.entry_gate = nn.Linear(s, ENTRY_CLUES, bias=False)
        self.asked = nn.Sequential(nn.Linear(2 * s, 128), nn.GELU(), nn.Linear(128, width))
        self.part_key, self.kind_key = nn.Linear(2 * s, width), nn.Embedding(len(KINDS), width)
        self.part_mix = nn.Parameter(torch.zeros(PART_FEATURES))
        self.part_gate = nn.Linear(width, PART_FEATURES, bias=False)

    def adapted(self, vectors: Tensor) -> Tensor:
        return normalize(vectors + 0.3 * self.adapter(vectors), dim=-1)

    def entry_logits(self, sentence: Tensor, cosines: Tensor, clues: Tensor) -> Tensor:
        """(..., E), from `adapted` cosines (..., E, 3) and `clues` (..., E, ENTRY_CLUES).

        The cosines are with an entry's name, the mean of its actions, and its nearest description.
        """
        weights = self.mix[3:] + self.entry_gate(sentence)
        return 10 * (cosines @ self.mix[:3] + (clues @ weights[..., None])[..., 0])

    def part_keys(self, names: Tensor, actions: Tensor, kinds: Tensor) -> Tensor:
        """(P, w), from each part's name (P, s), the mean of its actions (P, s) and its kind."""
        texts = dropout(torch.cat([names, actions], -1), 0.15, self.training)
        return self.part_key(6 * texts) + 0.3 * self.kind_key(kinds)

    def part_logits(
        self, sentence: Tensor, action: Tensor, keys: Tensor, features: Tensor
    ) -> Tensor:
        """(..., P), for `part_keys` (..., P, w) and `features` (..., P, PART_FEATURES)."""
        asked = self.asked(6 * dropout(torch.cat([sentence, action], -1), 0.15, self.training))
        weights = 10 * self.part_mix + self.part_gate(asked)  # "hold" says little in "holds food"
        return (keys @ asked[..., None] / 4 + features @ weights[..., None])[..., 0]
