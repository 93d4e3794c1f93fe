"""Encodes a phrase and its pieces in one pass with no padding."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from affordance.backbones.sentences import Sentences


def packed_vectors(encoder: Sentences, texts: Iterable[str]) -> dict[str, Tensor]:
    """As `encoder.texts`, for a few: they lie end to end, and each attends only to itself."""
    distinct = list(dict.fromkeys(texts))
    batch = encoder.tokenize(distinct)
    owners, positions = batch["attention_mask"].nonzero().T
    tokens = encoder.model(
        batch["input_ids"][owners, positions][None],
        attention_mask=(owners[:, None] == owners)[None, None],
        token_type_ids=torch.zeros_like(positions)[None],
        position_ids=positions[None],
    ).last_hidden_state[0]
    sums = tokens.new_zeros(len(distinct), encoder.width).index_add(0, owners, tokens)
    return dict(zip(distinct, normalize(sums), strict=True))
