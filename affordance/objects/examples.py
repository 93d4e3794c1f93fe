"""Recognising the user's own objects: by their names, and by example photos.

The image-text encoder compares a close-up with the examples. OWL-ViT's embeddings of two photos of
one kind are no nearer than any others, so it seeks such an object under the names that it looks to
have.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from affordance.backbones.loading import Backbones
from affordance.inputs import read_photo
from affordance.language import embeddings
from affordance.language.objects_file import ObjectsFile

_SAME_COSINE = 0.74
"""By SigLIP 2. Among 24 photos of 16 kinds of object, no two of different kinds came nearer."""
_MOST_LEAD = 6
"""In logits, over the best name: enough to be named, and within what the rankers were fitted on."""


@dataclass(frozen=True, eq=False)
class Examples:
    embeddings: Tensor
    """float32 (K, d), unit rows, by the image-text encoder."""
    entries: Tensor
    """int64 (K,): what each shows."""

    @classmethod
    def of(cls, backbones: Backbones, objects: ObjectsFile) -> "Examples | None":
        if not objects.examples:
            return None
        rows = [backbones.encoder.images([read_photo(one.path)])[0] for one in objects.examples]
        return cls(torch.cat(rows), torch.tensor([one.entry for one in objects.examples]))

    def raised(self, logits: Tensor, seen: Tensor, scale: float) -> Tensor:
        """Logits (..., E) of embeddings (..., d), in which an example's object leads if it is near.

        Two images are far nearer than any image and text, so their cosine is no logit by itself.
        """
        lead = scale * (normalize(seen, dim=-1) @ self.embeddings.T - _SAME_COSINE)
        # Among examples that all pass the cap, the nearest must still win.
        lead = lead - (lead.amax(-1, keepdim=True) - _MOST_LEAD).clamp(min=0)
        lifted = logits.amax(-1, keepdim=True) + lead
        return logits.scatter_reduce(-1, self.entries.expand_as(lifted), lifted, "amax")


class OwnNamesOwl:
    """OWL-ViT, for a table that is not the shipped one."""

    def __init__(
        self, backbones: Backbones, objects: ObjectsFile, looks: dict[int, Tensor]
    ) -> None:
        """`looks` is `Classifier.example_looks`."""
        model, table = backbones.preset.open_detector, objects.table
        assert model and backbones.open_detector
        self._owl, texts = backbones.open_detector, embeddings.object_texts(table)
        plain = embeddings.vectors_of(texts, model, backbones.runtime, embeddings.object_texts)
        self.names = plain.clone()
        """float32 (E, d), unit rows."""
        self._standing_for = {}
        for entry, chances in looks.items():
            self.names[entry] = normalize(chances @ plain, dim=0)
            for name in table[entry].names:
                for form in name, f"{name}s", f"{name}es":
                    self._standing_for[embeddings.object_text(form)] = self.names[entry]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._owl, name)

    def texts(self, texts: Sequence[str]) -> Tensor:
        rows = zip(texts, self._owl.texts(texts), strict=True)
        return torch.stack([self._standing_for.get(text, row) for text, row in rows])
