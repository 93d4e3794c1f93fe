"""Finds what a phrase asks for among a photo's boxes, and spends close-ups on the likely few."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import torch
from torch import Tensor
from torch.nn.functional import normalize

from affordance.backbones.loading import Backbones
from affordance.language.embeddings import object_text
from affordance.language.intent import Intent, Reader
from affordance.methods.base import Cached, Query
from affordance.methods.parts import ranker
from affordance.methods.parts.classifier import Classifier
from affordance.methods.parts.head import PartsFusion, ramp
from affordance.methods.parts.ranker import Evidence, Rankers, Target
from affordance.methods.parts.shortlist import Shortlist
from affordance.objects.close_ups import close_up, contrast, outline
from affordance.objects.features import Candidate, Features, Outline
from affordance.objects.proposals import detection_of, with_tiles
from affordance.settings import Settings

_COCO_NAMES = {"sports ball": "ball", "hair drier": "hair dryer", "remote": "remote control"}
_SAME_PHRASE = 0.99
"""The cosine of a vector with its copy in float16 is higher."""
_FAINT = 0.03
"""What is left of the score of a box that is worth no close-up."""


@dataclass(frozen=True, eq=False)
class Found:
    outline: Outline
    """A `Candidate`, if it had a close-up."""
    score: float
    """In [0, 1]: that it is an object of the kind asked for."""
    chances: Tensor
    """(E,), summing to 1: what it is."""
    faint: bool = False
    """Too unlikely to have a say in the choice."""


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
        limits = max(settings.max_objects, own.max_objects), least
        every = bool(intent.parse.conditions)
        for tiled in False, True:
            shortlist = cached(self.shortlist, features, target, cached, tiled)
            found, taken = cached(self._likely, features, shortlist, every, cached)
            if max(features.size) <= c.tile_from or any(f.score >= c.tile_below for f in found):
                break
        return cached(self._with_faint, features, shortlist, found, taken, *limits, cached)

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

    def shortlist(
        self, features: Features, target: Target, cached: Cached, tiled: bool = False
    ) -> Shortlist:
        evidence = cached(self._evidence, features, tiled)
        return Shortlist.of(self.rankers.coarse, evidence, target, self.backbones.preset.constants)

    def _evidence(self, features: Features, tiled: bool) -> Evidence:
        proposals = with_tiles(self.backbones, features) if tiled else features.proposals
        assert proposals
        return Evidence(self.classifier, features, proposals)

    def outlined(self, features: Features, box: Tensor, cached: Cached) -> Outline:
        return cached(outline, self.backbones, features, detection_of(box, features.size))

    def fine_rows(
        self, features: Features, shortlist: Shortlist, indices: list[int], cached: Cached
    ) -> tuple[list[Candidate], Tensor, Tensor]:
        """For k proposals: their close-ups, the fine ranker's rows, and their chances (k, E)."""
        c, proposals, target = shortlist.constants, shortlist.evidence.proposals, shortlist.target
        masks = [self.outlined(features, box, cached) for box in shortlist.boxes[indices]]
        candidates = [cached(close_up, self.backbones, features, mask) for mask in masks]
        encoded = torch.stack([cached(self._encoded, features, one, target) for one in candidates])
        embeddings = torch.stack([one.embedding for one in candidates])
        logits = self.classifier.logits(embeddings.lerp(features.embedding, c.context))
        known = proposals.classes[indices] @ self.classes
        chances = (
            c.name_weights[0] * logits
            + c.name_weights[1] * proposals.logits[indices]
            + c.name_weights[2] * known
        ).softmax(1)
        joint = ranker.joint_features(shortlist.logits[indices], encoded, chances, target)
        return candidates, torch.cat([encoded, joint], 1), chances

    def _likely(
        self, features: Features, shortlist: Shortlist, every: bool, cached: Cached
    ) -> tuple[tuple[Found, ...], frozenset[int]]:
        """Best first, and their proposals. Each close-up's outcome decides on the next.

        With `every`, conditions are to choose among them, so each likely box counts.
        """
        seen: dict[int, float] = {}
        further = []
        for n in shortlist.likely():
            if len(seen) >= shortlist.constants.close_ups:
                if shortlist.is_instance(n, seen):
                    further.append(n)
                continue
            if seen and not (
                every or shortlist.is_rival(n, seen) or shortlist.is_instance(n, seen)
            ):
                continue
            candidates, rows, chances = self.fine_rows(features, shortlist, [*seen, n], cached)
            visible = torch.tensor([cached(self._visible, features, one) for one in candidates])
            fine = self.rankers.fine(rows)[:, 0].sigmoid() * visible
            seen = dict(zip([*seen, n], fine.tolist(), strict=True))
        found = list(map(Found, candidates, seen.values(), chances))
        # Instances past the last close-up are expected to fare as the others did.
        gain = median(score / (shortlist.score(n) + 1e-9) for n, score in seen.items())
        further = further[: max(0, self.backbones.preset.settings.max_objects - len(seen))]
        for n in further:
            mask = self.outlined(features, shortlist.boxes[n], cached)
            score = min(gain * shortlist.score(n), 0.99 * max(seen.values()))
            found.append(Found(mask, score, shortlist.evidence.chances[n]))
        # Of two boxes on one object the first is kept, and SAM is surer of the one that fits.
        found.sort(key=lambda one: -one.score * max(one.outline.quality, 0.5) ** 0.5)
        return tuple(found), frozenset([*seen, *further])

    def _with_faint(
        self,
        features: Features,
        shortlist: Shortlist,
        found: tuple[Found, ...],
        taken: frozenset[int],
        count: int,
        least: float,
        cached: Cached,
    ) -> tuple[Found, ...]:
        """Up to `count` in all, with further boxes that score the `least`."""
        for n in shortlist.indices:
            score = _FAINT * min(shortlist.score(n), found[0].score)
            if n not in taken and len(found) < count and score >= least:
                mask = self.outlined(features, shortlist.boxes[n], cached)
                found += (Found(mask, score, shortlist.evidence.chances[n], faint=True),)
        return found

    def _among_given(
        self, query: Query, noun: str, target: Target, cached: Cached
    ) -> tuple[Found, ...]:
        """The user's boxes, or what the user's detector found."""
        features, found = query.features, []
        detections = query.given or features.detections
        typed = [d.name and re.search(rf"\b{re.escape(d.name)}(e?s)?$", noun) for d in detections]
        for detection, is_typed in zip(detections, typed, strict=True):
            mask = cached(outline, self.backbones, features, detection)
            called = self.reader.entries_like(detection.name) if detection.name else torch.zeros(1)
            by_name = target.by_encoder is None or (any(typed) and not is_typed)
            if called.max() > 0 and by_name:  # its name says what it is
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
            if is_typed:
                score = 1.0
            faint = not isinstance(seen, Candidate)
            found.append(Found(seen, score * detection.score**0.5, chances, faint))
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
