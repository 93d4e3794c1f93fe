"""AffordAnything and AffordAnything+: Eq. 1 to 11, in the form that a preset gives."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_area

from affordance.backbones.loading import Backbones
from affordance.backbones.protocols import Encoder
from affordance.errors import InputError
from affordance.geometry import Segment
from affordance.methods.base import Cached, Prediction, Query
from affordance.methods.fusion import Ranking, fuse, select
from affordance.methods.grids import grid_patches
from affordance.methods.paper.head import PaperFusion
from affordance.methods.paper.text import ActionText
from affordance.objects.close_ups import close_up, outline
from affordance.objects.features import Features, Outline
from affordance.objects.proposals import detection_of, salient
from affordance.objects.resampling import resize
from affordance.presets import PaperForm
from affordance.result import DetectedObject, Patch
from affordance.settings import Settings


def patch_crop(preview: Image.Image, segment: Segment) -> Image.Image:
    """I ⊙ M of Eq. 3, cut to the patch's cell."""
    (h, w), (rows, columns) = segment.frame.shape, segment.window
    corners = np.array([columns.start / w, rows.start / h, columns.stop / w, rows.stop / h])
    size = (224, 224)
    cell = preview.resize(size, box=tuple((corners * (preview.size * 2)).tolist()))
    mask = Image.fromarray(segment.pixels).resize(size)
    return Image.composite(cell, Image.new("RGB", size), mask)


def patch_embeddings(
    encoder: Encoder, features: Features, segment: Segment, grid: int, border_ratio: float
) -> tuple[list[Patch], Tensor]:
    """Eq. 2's patches, and Eq. 3's embeddings of them: float32 (k, d), unit rows."""
    patches = grid_patches(segment, grid, border_ratio)
    crops = [patch_crop(features.preview, patch.segment) for patch in patches]
    return patches, encoder.images(crops)[0]


def similarity_map(tokens: Tensor, text: Tensor, form: PaperForm) -> Tensor:
    """(g, g) in (0, 1): Eq. 8, for tokens (d, g, g) and text (d,)."""
    scale = form.logit_scale if form.other_actions else 1 / math.sqrt(len(text))
    return (scale * torch.einsum("dhw,d->hw", tokens.float(), text)).sigmoid()


@dataclass(frozen=True, eq=False)
class PaperMethod:
    backbones: Backbones
    fusion: PaperFusion | None

    @property
    def form(self) -> PaperForm:
        return self.backbones.preset.form

    def ground(self, query: Query, settings: Settings, cached: Cached) -> Prediction:
        if query.reading:
            raise InputError("The paper's method names no parts: leave the reading out.")
        text = cached(self.text_embedding, query.phrase)
        return self.weigh(query, cached(self.rank, query, text, cached), text, settings, cached)

    @cached_property
    def text_embedding(self) -> ActionText:
        return ActionText(self.backbones.encoder, self.form)

    def rank(self, query: Query, text: Tensor, cached: Cached) -> Ranking:
        """The objects (Eq. 1), the global map (Eq. 8) and alpha (Eq. 9)."""
        features, frame = query.features, query.frame
        detected = sorted(self.detect(query, text, cached), key=lambda pair: -pair[1])
        if self.fusion and features.dense is not None:
            heat = resize(self.fusion.global_logits(features.dense, text), frame.shape).sigmoid()
            alpha = float(self.fusion.alpha(features.dense, text))
        else:
            heat, alpha = resize(similarity_map(features.tokens, text, self.form), frame.shape), 0
        scores = [score for _, score in detected]
        # Without the phrase, so that the next one finds these segments and their crops cached.
        segments = [cached(Query.segment, replace(query, phrase=""), mask) for mask, _ in detected]
        sure = [
            min(score, mask.detection.score, self.affords(features, mask, text, cached))
            for mask, score in detected
        ]
        return Ranking(frame, scores, sure, segments, heat.numpy(), alpha, max(sure, default=0))

    def detect(self, query: Query, text: Tensor, cached: Cached) -> list[tuple[Outline, float]]:
        """Eq. 1. Without GroundingDINO, the salient objects that are most like the action."""
        backbones, features, most = self.backbones, query.features, self.form.candidates
        boxes = list(query.given or features.detections)
        if not boxes and features.segmenter and backbones.phrase_detector:
            found = zip(
                *backbones.phrase_detector.boxes(features.preview, query.phrase), strict=True
            )
            boxes = [detection_of(box, features.size, float(s)) for box, s in islice(found, most)]
        elif not boxes and (proposals := features.proposals):
            best = salient(features, most, backbones.preset.constants.duplicate_iou)
            sure = proposals.objectness.tolist()
            boxes = [detection_of(proposals.boxes[n], features.size, sure[n]) for n in best]
            masks = [cached(outline, backbones, features, box) for box in boxes]
            seen = torch.stack([cached(close_up, backbones, features, m).embedding for m in masks])
            priors = proposals.objectness[best].log(), box_area(proposals.boxes[best]).log()
            logits = torch.tensor(self.form.ranking).float() @ torch.stack([seen @ text, *priors])
            return list(zip(masks, (logits - logits.max()).exp().tolist(), strict=True))
        return [(cached(outline, backbones, features, box), box.score) for box in boxes]

    def affords(self, features: Features, mask: Outline, text: Tensor, cached: Cached) -> float:
        """In [0, 1]: how much better the action suits the photo and the object than others do."""
        if not self.form.other_actions:
            return 1
        seen = features.embedding + cached(close_up, self.backbones, features, mask).embedding
        return float((self.form.logit_scale * seen @ text - self.form.doubt).sigmoid())

    def weigh(
        self, query: Query, ranking: Ranking, text: Tensor, settings: Settings, cached: Cached
    ) -> Prediction:
        """Score each kept object's patches by Eq. 7 or, with a head, by Eq. 11; then fuse."""
        objects = []
        for n in select(ranking, settings):
            segment = ranking.segments[n]
            patches, crops = self.patches(query, segment, settings, cached)
            scores = self.fusion.patch_scores(crops, text) if self.fusion else crops @ text
            scored = (replace(p, score=s) for p, s in zip(patches, scores.tolist(), strict=True))
            objects.append(DetectedObject(n, "", ranking.scores[n], 1, segment, tuple(scored)))
        return fuse(ranking, objects, settings, rescale=False)

    def patches(
        self, query: Query, segment: Segment, settings: Settings, cached: Cached
    ) -> tuple[list[Patch], Tensor]:
        """`patch_embeddings`, once for all phrases."""
        grids = settings.grid, settings.border_ratio
        return cached(patch_embeddings, self.backbones.encoder, query.features, segment, *grids)
