"""How AffordAnything+ learns: BCE on the fused map (Eq. A12)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from affordance.evaluation.metrics import mean, score
from affordance.grounder import Scene
from affordance.methods.base import Query
from affordance.methods.fusion import select
from affordance.methods.paper.head import PaperFusion
from affordance.methods.paper.method import PaperMethod
from affordance.objects.resampling import resize

SIDE = 64
"""Of the square on which the loss is taken."""
_VAL_BATCH = 16


class PaperSample(NamedTuple):
    dense: Tensor
    tokens: Tensor
    """The encoder's, for a global branch without the decoder."""
    text: Tensor
    objects: list[tuple[Tensor, Tensor]]
    """Each one's patch embeddings (k, d) and masks (k, SIDE, SIDE)."""
    label: Tensor
    """float32 (SIDE, SIDE) in [0, 1]."""


class Branches(NamedTuple):
    """Eq. 5: maps (SIDE, SIDE) in [0, 1], and the global one's share."""

    fused: Tensor
    global_map: Tensor
    local_map: Tensor
    alpha: Tensor


def paper_sample(scene: Scene, phrase: str, label: Tensor) -> PaperSample:
    method, settings, query = (
        scene.grounder.method,
        scene.grounder.settings,
        Query(scene.features, phrase),
    )
    assert isinstance(method, PaperMethod) and scene.features.dense is not None
    text, objects = method.text_embedding(phrase), []
    ranking = method.rank(query, text, scene.cached)
    for n in select(ranking, settings):
        patches, crops = method.patches(query, ranking.segments[n], settings, scene.cached)
        masks = torch.stack([torch.from_numpy(patch.segment.coarse()) for patch in patches])
        objects.append((crops, resize(masks, SIDE)))
    small = resize(label, SIDE).clamp(0, 1)
    return PaperSample(scene.features.dense, scene.features.tokens, text, objects, small)


@dataclass(frozen=True)
class PaperObjective:
    fusion: PaperFusion
    temperature: float
    best_by: str

    def global_maps(self, batch: Sequence[PaperSample]) -> Tensor:
        """(n, SIDE, SIDE) in (0, 1). As one batch, since reading the weights takes most time."""
        dense, text = torch.stack([s.dense for s in batch]), torch.stack([s.text for s in batch])
        return resize(self.fusion.global_logits(dense, text), SIDE).sigmoid()

    def branches(self, batch: Sequence[PaperSample]) -> Iterator[Branches]:
        for (dense, _, text, objects, _), heat in zip(batch, self.global_maps(batch), strict=True):
            local = torch.zeros_like(heat)
            for crops, masks in objects:
                weights = (self.fusion.patch_scores(crops, text) / self.temperature).softmax(0)
                local = local.maximum(torch.einsum("k,khw->hw", weights, masks))
            alpha = self.fusion.alpha(dense, text) if objects else torch.ones(())
            yield Branches(local.lerp(heat, alpha).clamp(0, 1), heat, local, alpha)

    def loss(self, batch: Sequence[PaperSample]) -> Tensor:
        fused = torch.stack([one.fused for one in self.branches(batch)])
        return binary_cross_entropy(fused, torch.stack([one.label for one in batch]))

    def merit(self, val: Sequence[PaperSample]) -> float:
        each = []
        for start in range(0, len(val), _VAL_BATCH):
            batch = [val[n] for n in range(start, min(start + _VAL_BATCH, len(val)))]
            maps = zip(self.branches(batch), batch, strict=True)
            each += [score(one.fused.numpy(), sample.label.numpy()) for one, sample in maps]
        return -mean(each).kld if self.best_by == "kld" else mean(each).iou
