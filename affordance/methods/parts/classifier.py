"""Names a close-up among the table's objects, by the image-text encoder."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from affordance.backbones.loading import Backbones
from affordance.language import embeddings
from affordance.language.vocabulary import Vocabulary
from affordance.objects.examples import Examples


@dataclass(frozen=True, eq=False)
class Classifier:
    vocabulary: Vocabulary
    names: Tensor
    """float32 (E, d), unit rows: the table's objects."""
    colours: Tensor
    """float32 (11, d): `colours.COLOURS`."""
    captions: Tensor
    """float32 (P, d): the table's parts."""
    typical: Tensor
    """float32 (P, d): what sets apart all parts of that name, on whichever object."""
    examples: Examples | None = None
    """Photos of the user's own objects."""

    @classmethod
    def of(
        cls, backbones: Backbones, vocabulary: Vocabulary, examples: Examples | None = None
    ) -> "Classifier":
        model = backbones.own.encoder or backbones.preset.encoder, backbones.runtime
        colours = embeddings.vectors(*model, embeddings.colour_texts)
        names, captions = (
            embeddings.vectors_of(listing(vocabulary.table), *model, listing)
            for listing in (embeddings.object_texts, embeddings.caption_texts)
        )
        heads = [part.name.split()[-1].removesuffix("s") for part in vocabulary.parts]
        groups = torch.from_numpy(np.unique(heads, return_inverse=True)[1])
        contrasts = captions - _group_means(captions, vocabulary.owner)
        return cls(vocabulary, names, colours, captions, _group_means(contrasts, groups), examples)

    def logits(self, embeddings: Tensor) -> Tensor:
        """From unit rows (..., d) to (..., E)."""
        scale = self.vocabulary.constants.logit_scale
        logits = scale * embeddings @ self.names.T
        return self.examples.raised(logits, embeddings, scale) if self.examples else logits

    def example_looks(self) -> dict[int, Tensor]:
        """For each entry with examples: the chances (E,) of the names that these look to have."""
        if not self.examples:
            return {}
        chances = replace(self, examples=None).logits(self.examples.embeddings).softmax(1)
        entries = self.examples.entries
        return {entry: chances[entries == entry].mean(0) for entry in entries.unique().tolist()}

    def likeness(self, some: Tensor, others: Tensor) -> Tensor:
        """(n, m) in [0, 1]: how far embeddings (n, d) and (m, d) would be given the same names."""
        a, b = (self.logits(rows).softmax(1).sqrt() for rows in (some, others))
        return a @ b.T


def likely_entries(chances: Tensor, relevance: Tensor, most: int) -> list[tuple[int, float]]:
    """What an object may be, given the phrase, best first. The weights sum to 1."""
    weights, entries = (chances * (relevance**2 + 1e-5)).topk(most)
    kept = weights >= 0.15 * weights[0]
    return list(
        zip(entries[kept].tolist(), (weights[kept] / weights[kept].sum()).tolist(), strict=True)
    )


def _group_means(rows: Tensor, groups: Tensor) -> Tensor:
    """For each row, the mean of its group's."""
    return (
        torch.zeros_like(rows).index_add(0, groups, rows)[groups] / groups.bincount()[groups, None]
    )
