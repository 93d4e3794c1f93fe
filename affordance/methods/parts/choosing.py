"""Which of the objects found a phrase means, and what the global branch makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import maximum_filter
from torch import Tensor

from affordance.constants import Constants
from affordance.geometry import Segment
from affordance.language.intent import Intent
from affordance.methods.base import Cached, Query
from affordance.methods.fusion import Ranking
from affordance.methods.parts.conditions import Narrowed, narrow
from affordance.methods.parts.edges import snap
from affordance.methods.parts.prompt import prompt_for, untrained_logits
from affordance.methods.parts.search import Found, Search
from affordance.objects.features import Candidate
from affordance.objects.resampling import peaked, resize
from affordance.result import Reading

_PHOTO = torch.tensor([0.0, 0, 1, 1])


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Ranking):
    query: Query
    intent: Intent
    found: Sequence[Found]
    trust: float
    """In [0, 1]: how like a decoder's training pairs the query is. It stands in for Eq. 9."""


def choose(
    search: Search, query: Query, intent: Intent, found: tuple[Found, ...], cached: Cached
) -> Choice:
    constants, parse, fusion = search.backbones.preset.constants, intent.parse, search.fusion
    segments = [query.segment(one.outline) for one in found]
    close = [n for n, one in enumerate(found) if isinstance(one.outline, Candidate)]
    weighed = [n for n, one in enumerate(found) if not one.faint]
    candidates = [one.outline for one in found if isinstance(one.outline, Candidate)]
    scores, trust = torch.tensor([one.score for one in found]).clamp(min=1e-6), 0.0
    if not query.given:
        scores *= _distinct(segments, constants)
    seen = torch.stack([one.embedding for one in candidates] or [query.features.embedding])
    rows, familiar = search.familiar(intent, seen)
    if fusion and len(rows):
        if candidates and not parse.noun:
            scores[close] **= 1 - familiar.amax(1) / 2
        standing = (2 * scores[close] / scores.max()).clamp(max=1) if candidates else torch.ones(1)
        trust = float((familiar * (rows < fusion.decoded) * standing[:, None]).max())
    unread = parse.unread and not len(rows)
    narrowed = Narrowed(scores[close], "only English is read" if unread else "")
    if candidates and (parse.looks or parse.not_looks or parse.places or parse.relations):
        # Only a close-up shows an object's looks, but any box its place.
        judged = close if parse.looks or parse.not_looks else weighed
        outlines = [found[n].outline for n in judged]
        narrowed = narrow(search, query.features, parse, outlines, scores[judged], cached)
        scores *= 0.1 * narrowed.scores.min()
        scores[judged] = narrowed.scores
        scores.clamp_(min=1e-9)  # where none meets them, the best guess still has a share
    heat = _global_map(search, query, intent, _scope(query, intent, segments, scores), cached)
    confidences = (scores * (not narrowed.unmet)).tolist()
    if trust:  # the decoder has a say in the object, too
        held = [float(heat[s.window].square().sum() / heat.square().sum()) for s in segments]
        scores *= (2 * torch.tensor(held)).clamp(1e-3, 1) ** (0.7 * trust)
    order = sorted(range(len(found)), key=lambda n: (n not in weighed, -scores[n]))
    low, high = constants.decoder_alpha
    return Choice(
        query.frame,
        scores[order].tolist(),
        [confidences[n] for n in order],
        [segments[n] for n in order],
        heat.numpy(),
        low + (high - low) * trust if fusion and fusion.decoder else constants.alpha,
        max(confidences, default=0.0)
        if query.features.segmenter
        else _glanced(search, query, intent),
        Reading(
            parse.action,
            parse.noun,
            parse.part,
            0.0,
            parse.conditions,
            (*parse.ignored, *narrowed.ignored),
            narrowed.unmet
            if unread or any(f.score >= constants.least_score for f in found)
            else "",
        ),
        query=query,
        intent=intent,
        found=[found[n] for n in order],
        trust=trust,
    )


def _glanced(search: Search, query: Query, intent: Intent) -> float:
    """That the photo as a whole shows such an object."""
    return float(search.classifier.logits(query.features.embedding).softmax(0) @ intent.relevance)


def _distinct(segments: Sequence[Segment], c: Constants) -> Tensor:
    """(k,): small for a mask that repeats a better one, is a piece of it, or lies around it."""
    if not segments:
        return torch.ones(0)
    masks = torch.from_numpy(np.stack([one.coarse()[::2, ::2].ravel() for one in segments])).float()
    shared, areas = masks @ masks.T, masks.sum(1).clamp(min=1)
    boxes = np.stack([one.frame.allowed((one.box,))[::2, ::2].ravel() for one in segments])
    borrowed = torch.from_numpy(boxes).float() @ masks.T > c.borrowed * areas
    repeats = (borrowed | (shared > c.duplicate_inside * areas.minimum(areas[:, None]))).tril(-1)
    for n in range(len(segments)):
        repeats[:, n] &= ~repeats[n].any()
    return torch.where(repeats.any(1), 0.05, 1)


def _global_map(
    search: Search, query: Query, intent: Intent, allowed: Tensor, cached: Cached
) -> Tensor:
    """(h, w) in [0, 1], peaking at 1, and zero outside the bool mask `allowed`."""
    features, decoder = query.features, search.fusion and search.fusion.decoder
    prompt = prompt_for(search.classifier, intent, features)
    logits = (
        decoder(features.dense, features.segmenter, prompt) if decoder else untrained_logits(prompt)
    )
    heat = peaked(resize(logits, query.frame.shape).sigmoid(), allowed)
    if decoder and features.segmenter:
        heat = peaked(heat + 0.8 * snap(search.backbones, features, _PHOTO, heat, cached), allowed)
    return heat


def _scope(query: Query, intent: Intent, segments: Sequence[Segment], scores: Tensor) -> Tensor:
    """bool (h, w): the user's boxes, or the objects that the phrase names, or everywhere."""
    frame = query.frame
    if frame.limits or not segments or not (intent.parse.noun or intent.parse.conditions):
        return torch.from_numpy(frame.allowed(frame.limits))
    meant = [
        s.coarse() for s, score in zip(segments, scores, strict=True) if score >= scores.max() / 2
    ]
    return torch.from_numpy(maximum_filter(np.any(meant, axis=0), 9))
