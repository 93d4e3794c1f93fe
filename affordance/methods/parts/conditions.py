"""Narrows the objects of a kind to those that meet a phrase's conditions."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from affordance.language.colours import COLOURS, colours_in
from affordance.language.parsing import Parse, Relation
from affordance.methods.base import Cached
from affordance.methods.parts.looks import colour_chances, look_chances
from affordance.methods.parts.places import by_place, by_relation
from affordance.methods.parts.search import Search
from affordance.objects.features import Candidate, Features, Outline


class Narrowed(NamedTuple):
    scores: Tensor
    """(k,) in [0, 1]."""
    unmet: str = ""
    """The condition that no object meets, in words."""
    ignored: tuple[str, ...] = ()
    """Those that could not be checked."""


def narrow(
    search: Search,
    features: Features,
    parse: Parse,
    outlines: Sequence[Outline],
    scores: Tensor,
    cached: Cached,
) -> Narrowed:
    """`scores` (k,) say that each is of the kind. The best that meets all keeps the best score.

    For a phrase with looks, the `outlines` have to be close-ups.
    """
    candidates = [one for one in outlines if isinstance(one, Candidate)]
    c, noun = search.backbones.preset.constants, parse.noun or "object"
    weights = (scores / (c.instance_share * scores.max() + 1e-9)).clamp(max=1) ** 2
    units = torch.tensor(features.size * 2) / max(features.size)
    boxes, fits = torch.stack([one.box for one in outlines]) * units, scores / scores.max()
    unmet, ignored = [], []
    for look, wanted in *((t, True) for t in parse.looks), *((t, False) for t in parse.not_looks):
        if colours := colours_in(look):
            table = torch.stack(
                [colour_chances(search.classifier, features, o) for o in candidates]
            )
            has = table[:, colours].log().mean(1).exp()
            fit = has if wanted else 1.02 - has
            if (fit * weights).max() < c.least_colour:
                seen = dict.fromkeys(COLOURS[n] for n in table[weights > 0.5].argmax(1).tolist())
                kind = f"{look} {noun}" if wanted else f"{noun} that is not {look}"
                unmet.append(f"no {kind}; {_there_are(list(seen))}")
        else:
            has = look_chances(search.classifier, search.backbones.encoder, candidates, look, noun)
            fit = has if wanted else has.min() / has
        fits, weights = fits * fit, _relative(weights * fit, c.instance_share)
    for relation in parse.relations:
        if not features.proposals:
            ignored += relation.text.split()
            continue
        fit, missing = _related(search, features, relation, boxes, units, cached)
        unmet += [f"no {anchor} was found" for anchor in missing]
        if not missing and (fit * weights).max() < c.least_relation:
            unmet.append(f"no {noun} is {relation.text}")
        fits, weights = fits * fit, _relative(weights * fit, c.instance_share)
    if parse.places:
        fit = by_place(
            boxes, weights, [one.tag for one in parse.places], parse.ordinal, parse.every
        )
        if (count := round(float(weights.sum()))) < parse.ordinal > 1:
            unmet.append(f"no {noun} number {parse.ordinal}; {count} found")
        fits = weights * fit * fits**0.3
    if not parse.every and (parse.places or parse.relations):  # these single one out
        fits = (fits / fits.max().clamp(min=1e-30)) ** 3
    fits = fits / fits.max().clamp(min=1e-30)
    return Narrowed(fits * scores.max(), "; ".join(unmet), tuple(ignored))


def _relative(weights: Tensor, share: float) -> Tensor:
    return (weights / (share * weights.max() + 1e-30)).clamp(min=1e-6, max=1)


def _related(
    search: Search,
    features: Features,
    relation: Relation,
    boxes: Tensor,
    units: Tensor,
    cached: Cached,
) -> tuple[Tensor, list[str]]:
    """(k,) in [0, 1], and the anchors that seem to be absent."""
    fit, missing = torch.ones(len(boxes)), []
    for anchor in relation.anchors:
        target = search.target(search.reader.entries_like(anchor), anchor, by_encoder=False)
        shortlist = search.shortlist(features, target, cached)
        best = shortlist.indices[:4]
        chances = shortlist.logits[best].sigmoid()
        if chances[0] < search.backbones.preset.constants.least_anchor:
            missing.append(anchor)
        fits = by_relation(boxes, relation.kind, shortlist.boxes[best] * units)
        fit = fit * ((fits * (chances / chances[0]) ** 2).amax(1) + 1e-4)
    return fit, missing


def _there_are(colours: list[str]) -> str:
    *first, last = [f"{'an' if colour == 'orange' else 'a'} {colour}" for colour in colours]
    return f"there are {', '.join(first)} and {last} one" if first else f"there is {last} one"
