"""Finds what a phrase asks for among a photo's boxes, and spends close-ups on the likely few."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torchvision.ops import nms

from affordance.backbones.loading import Backbones
from affordance.language.embeddings import object_text
from affordance.language.intent import Intent, Reader
from affordance.methods.base import Cached, Query
from affordance.methods.parts import ranker
from affordance.methods.parts.classifier import Classifier
from affordance.methods.parts.head import PartsFusion, ramp
from affordance.methods.parts.ranker import Rankers, Target
from affordance.objects.close_ups import close_up, contrast, outline
from affordance.objects.features import Candidate, Features, Outline, Proposals
from affordance.objects.proposals import detection_of, with_tiles
from affordance.settings import MAX_OBJECTS, Settings

_COCO_NAMES = {"sports ball": "ball", "hair drier": "hair dryer", "remote": "remote control"}
_SAME_PHRASE = 0.99
"""The cosine of a vector with its copy in float16 is higher."""
_UNSEEN = 0.1
"""What is left of a box's score without a close-up."""


@dataclass(frozen=True, eq=False)
class Found:
    outline: Outline
    """A `Candidate`, if it had a close-up."""
    score: float
    """In [0, 1]: that it is an object of the kind asked for."""
    chances: Tensor
    """(E,), summing to 1: what it is."""


class Shortlist(NamedTuple):
    indices: list[int]
    """Of proposals, best first, without duplicates."""
    logits: Tensor
    features: Tensor


@dataclass(frozen=True, eq=False)
class Search:
    backbones: Backbones
    reader: Reader
    classifier: Classifier
    rankers: Rankers
    fusion: PartsFusion | None
    taught_parts: Sequence[str]
    """What each of the head's remembered queries is called."""
    classes: Tensor
    """(C, E) in [0, 1]: the entries that each of DETR's classes stands for."""

    @staticmethod
    def class_entries(backbones: Backbones, reader: Reader) -> Tensor:
        names = backbones.detector.classes if backbones.detector else ["n/a"]
        return torch.stack([reader.vocabulary.entries_called(_COCO_NAMES.get(n, n)) for n in names])

    def read(self, phrase: str, reading: str | None) -> Intent:
        """A taught phrase that sounds like a name, as "cursor control" does, is an action."""
        intent = self.reader.read(phrase, reading)
        parse = intent.parse
        if self.fusion and not (parse.action or parse.conditions or reading):
            taught = self.fusion.actions.float() @ intent.vector > _SAME_PHRASE
            return self.reader.read(phrase, as_action=True) if taught.any() else intent
        return intent

    def familiar(self, intent: Intent, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The m remembered pairs with about this action, and their likeness to n close-ups.

        The pairs are int64 (m,), rows of the head's memory. The likeness is (n, m) in [0, 1].
        """
        if not self.fusion:
            return torch.zeros(0, dtype=torch.long), torch.zeros(len(embeddings), 0)
        c = self.backbones.preset.constants
        taught = self.fusion.taught(intent, c)
        alike = self.classifier.likeness(embeddings, taught.objects)
        return taught.rows, ramp(alike, c.taught_object) * taught.nearness

    def find_objects(
        self, query: Query, intent: Intent, settings: Settings, cached: Cached
    ) -> tuple[Found, ...]:
        """Best first. What the first look misses in a large photo is sought in tiles."""
        features, target = query.features, cached(self.target_of, intent)
        if query.given or not features.proposals:
            return cached(self._among_given, query, intent.parse.noun, target, cached)
        c, own = self.backbones.preset.constants, self.backbones.preset.settings
        # Tighter limits than the preset's are left to `select`, so that no model runs again.
        least = min(settings.detection_threshold, own.detection_threshold)
        limits = max(settings.max_objects, own.max_objects), least, cached
        found = cached(self._among, features, features.proposals, target, *limits)
        if max(features.size) > c.tile_from and all(one.score < c.tile_below for one in found):
            tiled = cached(with_tiles, self.backbones, features)
            found = cached(self._among, features, tiled, target, *limits)
        return found

    def target_of(self, intent: Intent) -> Target:
        relevance = intent.relevance
        if self.fusion and not intent.parse.noun:  # what a head was taught, the table may not know
            taught = self.fusion.taught(intent, self.backbones.preset.constants)
            names = self.classifier.logits(taught.objects).softmax(1)
            names = names / names.amax(1, keepdim=True) * taught.nearness[:, None]
            relevance = torch.cat([relevance[None], names]).amax(0)
        return self.target(relevance, intent.parse.noun, intent.described)

    def target(
        self, relevance: Tensor, noun: str, described: bool = False, by_encoder: bool = True
    ) -> Target:
        by_detector = typed = None
        if noun and self.backbones.open_detector:
            by_detector = self.backbones.open_detector.texts([object_text(noun)])[0]
        if noun and by_encoder and not self.reader.vocabulary.entries_called(noun).any():
            typed = self.backbones.encoder.texts([object_text(noun)])[0]
        classes = (self.classes * relevance).amax(1)
        return Target(relevance, classes, described, by_detector, typed, bool(noun))

    def shortlist(self, features: Features, proposals: Proposals, target: Target) -> Shortlist:
        photo = self.classifier.logits(features.embedding)
        rows = ranker.detector_features(proposals, target, photo)
        logits = self.rankers.coarse(rows)[:, 0]
        kept = nms(proposals.boxes, logits, self.backbones.preset.constants.duplicate_iou)
        return Shortlist(kept[:MAX_OBJECTS].tolist(), logits, rows)

    def worth_close_ups(self, proposals: Proposals, shortlist: Shortlist) -> list[int]:
        """The likely boxes, best first, less those within or around a much likelier one."""
        c, indices = self.backbones.preset.constants, torch.tensor(shortlist.indices)
        scores, boxes = shortlist.logits[indices].sigmoid(), proposals.boxes[indices]
        inside = ranker.covered(boxes, boxes)
        outdone = (inside.maximum(inside.T) > 0.8) & (scores[:, None] < c.nested_share * scores)
        likely = scores >= max(c.close_up_share * float(scores[0]), c.least_score)
        likely &= ~outdone.any(1)
        likely[: c.least_close_ups] = True
        return indices[likely][: c.close_ups].tolist()

    def fine_features(
        self,
        features: Features,
        proposals: Proposals,
        target: Target,
        shortlist: Shortlist,
        indices: list[int],
        candidates: Sequence[Candidate],
    ) -> tuple[Tensor, Tensor]:
        """For these proposals and their close-ups: the fine ranker's rows, and their chances."""
        c = self.backbones.preset.constants
        encoded = torch.stack([self._encoded(features, one, target) for one in candidates])
        embeddings = torch.stack([one.embedding for one in candidates])
        logits = self.classifier.logits(embeddings.lerp(features.embedding, c.context))
        known = proposals.classes[indices] @ self.classes
        chances = (
            c.name_weights[0] * logits
            + c.name_weights[1] * proposals.logits[indices]
            + c.name_weights[2] * known
        ).softmax(1)
        joint = ranker.joint_features(shortlist.logits[indices], encoded, chances, target)
        return torch.cat([shortlist.features[indices], encoded, joint], 1), chances

    def _among(
        self,
        features: Features,
        proposals: Proposals,
        target: Target,
        count: int,
        least: float,
        cached: Cached,
    ) -> tuple[Found, ...]:
        """Those that earn a close-up, and then up to `count` in all that score the `least`."""
        shortlist = cached(self.shortlist, features, proposals, target)
        if not shortlist.indices:
            return ()
        close, scores = self.worth_close_ups(proposals, shortlist), shortlist.logits.sigmoid()
        faint = [n for n in shortlist.indices if n not in close and _UNSEEN * scores[n] >= least]
        faint = faint[: max(0, count - len(close))]
        boxes = {n: detection_of(proposals.boxes[n], features.size) for n in close + faint}
        outlines = {n: cached(outline, self.backbones, features, box) for n, box in boxes.items()}
        candidates = [cached(close_up, self.backbones, features, outlines[n]) for n in close]
        rows, chances = self.fine_features(
            features, proposals, target, shortlist, close, candidates
        )
        fine = self.rankers.fine(rows)[:, 0].sigmoid().tolist()
        fine = [s * self._visible(features, one) for s, one in zip(fine, candidates, strict=True)]
        found = sorted(map(Found, candidates, fine, chances), key=lambda one: -one.score)
        for n in faint:
            score = _UNSEEN * min(float(scores[n]), found[0].score)
            found.append(Found(outlines[n], score, (1.5 * proposals.logits[n]).softmax(0)))
        return tuple(found)

    def _among_given(
        self, query: Query, noun: str, target: Target, cached: Cached
    ) -> tuple[Found, ...]:
        """The user's boxes, or what the user's detector found."""
        features, found = query.features, []
        for detection in query.given or features.detections:
            mask = cached(outline, self.backbones, features, detection)
            called = self.reader.entries_like(detection.name) if detection.name else torch.zeros(1)
            if called.max() > 0 and target.by_encoder is None:  # its name says what it is
                score, chances = (
                    float((called * target.relevance).max()),
                    normalize(called**8, 1, 0),
                )
                seen = cached(close_up, self.backbones, features, mask) if score > 0.1 else mask
            else:
                seen = cached(close_up, self.backbones, features, mask)
                score = float(
                    self.rankers.boxed(self._encoded(features, seen, target)[None]).sigmoid()
                )
                score *= self._visible(features, seen)
                chances = self.classifier.logits(seen.embedding).softmax(0)
            if detection.name and re.search(rf"\b{re.escape(detection.name)}(e?s)?$", noun):
                score = 1.0
            found.append(Found(seen, score * detection.score**0.5, chances))
        return tuple(sorted(found, key=lambda one: -one.score))

    def _visible(self, features: Features, one: Outline) -> float:
        """In (0, 1]: the encoders see an envelope or a plate in a blank."""
        least = self.backbones.preset.constants.least_contrast
        return min(1, 0.05 + contrast(features.photo, one.window) / least)

    def _encoded(self, features: Features, candidate: Candidate, target: Target) -> Tensor:
        logits, v = self.classifier.logits(candidate.embedding), self.reader.vocabulary
        return ranker.encoder_features(
            features, candidate, logits, target, v.constants.logit_scale, v.things
        )
