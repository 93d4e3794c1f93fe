"""Where the wanted part lies on each chosen object, and the patches that follow it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor
from torch.nn.functional import max_pool2d, one_hot

from affordance.constants import Constants
from affordance.geometry import Map, Segment
from affordance.language.intent import WHOLE, Wanted
from affordance.language.table import KINDS
from affordance.methods.base import Cached
from affordance.methods.grids import grid_patches
from affordance.methods.parts.captions import CloseUp, Parts, divide
from affordance.methods.parts.choosing import Choice
from affordance.methods.parts.classifier import likely_entries
from affordance.methods.parts.edges import snap
from affordance.methods.parts.finder import ObjectView, view_of
from affordance.methods.parts.search import Search
from affordance.objects.close_ups import box_mask, close_up
from affordance.objects.features import Candidate, Features, Outline
from affordance.objects.resampling import paste
from affordance.result import DetectedObject, Patch, Reading
from affordance.settings import Settings


class Located(NamedTuple):
    reading: Reading
    heat: Map
    """float32 (h, w) in [0, 1], peaking at 1."""
    presence: float
    """In [0, 1]: that the part can be seen at all."""


def find_parts(
    search: Search, choice: Choice, kept: Sequence[int], settings: Settings, cached: Cached
) -> list[DetectedObject]:
    """Best first. Each object's `scale` is its standing beside the best."""
    c, table = search.backbones.preset.constants, search.reader.vocabulary.table
    best, boxed = max((choice.scores[n] for n in kept), default=1), bool(choice.query.given)
    narrowed = len(choice.intent.parse.conditions) > 0
    objects = []
    for rank, n in enumerate(kept):
        found, segment = choice.found[n], choice.segments[n]
        share = 1.0 if boxed and not narrowed else choice.scores[n] / best
        closely = share == 1 or (share >= c.faint and choice.scores[n] >= 2 * c.least_score)
        closely &= not found.faint and (rank < c.close_ups or isinstance(found.outline, Candidate))
        reading, heat, presence = cached(locate, search, choice, n, closely, cached)
        segment = Segment.of(segment.frame, segment.coarse() | (heat >= c.levels[0]))
        likeliest = table[int(found.chances.argmax())].name
        plausible = found.chances @ choice.intent.relevance > 0.1 or found.score > 0.3
        name = found.outline.detection.name or (reading.object if plausible else likeliest)
        patches = score_patches(segment, reading.part, heat, settings, c)
        standing = share * (1 if boxed else presence**c.presence_power)
        objects.append(
            DetectedObject(n, name, choice.scores[n], standing, segment, patches, reading)
        )
    objects.sort(key=lambda one: -one.scale)
    loose = not boxed and not choice.intent.parse.noun
    powers = [c.other_kind if loose and one.name != objects[0].name else 1 for one in objects]
    shares = [(one.scale / objects[0].scale) ** p for one, p in zip(objects, powers, strict=True)]
    return [replace(one, scale=_scale(s, c)) for one, s in zip(objects, shares, strict=True)]


def _scale(share: float, constants: Constants) -> float:
    """A further instance is nearly as hot as the best, and a doubtful one stays off the mask.

    The gap below the best is more than the global branch can make up, so the peak is the best's.
    """
    if share >= constants.instance_share:
        return 1.0 if share == 1 else 0.7 + 0.24 * share
    return 0.25 * (share / constants.instance_share) ** 3


def locate(search: Search, choice: Choice, n: int, closely: bool, cached: Cached) -> Located:
    """An object that is not looked at `closely` is answered as a whole."""
    reader, intent, features = search.reader, choice.intent, choice.query.features
    c, outline = search.backbones.preset.constants, choice.found[n].outline
    relevance = intent.relevance ** (c.typed_name if intent.parse.noun else 1)
    entries = likely_entries(choice.found[n].chances, relevance, c.names)
    wanted = [part for entry, weight in entries for part in reader.wanted(intent, entry, weight)]
    best, heat, presence = (
        wanted[0]._replace(name=WHOLE, index=None),
        (outline.logits > 0).float(),
        1.0,
    )
    if wanted[0].name != WHOLE and not isinstance(outline, Candidate):
        if closely:
            outline = cached(close_up, search.backbones, features, outline)
        elif not choice.found[n].faint:  # a further instance, but its whole is not what was asked
            presence = c.faint
    if closely and isinstance(outline, Candidate):
        wanted += _taught(search, choice, outline, wanted)
        wanted.sort(key=lambda part: -part.weight)
        if wanted[0].name != WHOLE:
            wanted = [part for part in wanted if part.name != WHOLE]
            if finder := search.fusion and search.fusion.finder:
                cells = cached(_encoded, search, features, outline)
                maps, weights = _by_finder(search, choice, cells, wanted)
            else:
                maps, weights = _by_captions(search, choice, outline, wanted)
            best, heat = wanted[int(weights.argmax())], torch.einsum("q,qhw->hw", weights**2, maps)
            near = max_pool2d(box_mask(outline.box, outline.window)[None].float(), 11, 1, 5)[0]
            heat = heat * near.clamp(min=c.beyond_box)
            presence, heat = float(heat.max() / weights.square().sum()), heat / heat.max()
            if share := c.finder_edges if finder else c.edges:
                edges = snap(search.backbones, features, outline.window, heat, cached)
                heat = heat.lerp(edges.float(), share)
    assert choice.reading
    action, match = reader.nearest_action(intent, best.index)
    name = reader.vocabulary.table[best.entry].name
    if intent.parse.noun and intent.relevance[best.entry] < (1 if choice.query.reading else 0.7):
        name = intent.parse.noun
    reading = replace(choice.reading, action=action, object=name, part=best.name, match=match)
    return Located(reading, _on_canvas(choice, n, outline, heat, c.deepest), max(presence, 1e-3))


def _on_canvas(choice: Choice, n: int, outline: Outline, heat: Tensor, deepest: float) -> Map:
    """Hottest well inside the part, so that the peak keeps off its edges."""
    frame, segment = choice.frame, choice.segments[n]
    depth = distance_transform_edt(np.pad(heat.numpy() > heat.max().item() / 2, 1))[1:-1, 1:-1]
    heat = heat * torch.from_numpy(1 - deepest * (1 - depth / depth.max()))
    canvas = paste(heat[None], outline.window, frame.shape)[0].numpy()
    if choice.trust:  # a decoder may have been taught a place that the mask leaves out
        canvas += np.float32(choice.trust) * (choice.global_map - canvas)
    canvas *= frame.allowed((outline.detection.box,) if frame.limits else ())
    return canvas / canvas.max() if canvas.any() else segment.coarse().astype(np.float32)


def _taught(
    search: Search, choice: Choice, candidate: Candidate, wanted: list[Wanted]
) -> list[Wanted]:
    """The region that the finder was taught for such an object and action, if it was."""
    if not (fusion := search.fusion):
        return []
    rows, familiar = search.familiar(choice.intent, candidate.embedding[None])
    if not (familiar := familiar[0] * (rows >= fusion.decoded)).any():
        return []
    # Of equals the latest, so that a correction overrules what was taught before.
    row = int(rows[(familiar + 0.1 * (familiar > 0) * rows / len(fusion.actions)).argmax()])
    row -= fusion.decoded
    weight = 3 * float(familiar.max()) ** 2
    name = search.taught_parts[row]
    name = "taught region" if name == WHOLE else name
    return [Wanted(wanted[0].entry, None, name, 0, weight, fusion.queries[row])]


def _encoded(search: Search, features: Features, candidate: Candidate) -> tuple[Tensor, Tensor]:
    assert search.fusion and search.fusion.finder
    view = view_of(search.backbones, features, candidate)
    return search.fusion.finder.encode(ObjectView(*(field[None] for field in view)))


def _by_finder(
    search: Search, choice: Choice, cells: tuple[Tensor, Tensor], wanted: Sequence[Wanted]
) -> tuple[Tensor, Tensor]:
    """Each wanted part's map over the window (q, s, s), and its weight now that it was sought."""
    assert search.fusion and search.fusion.finder
    finder, reader, queries = search.fusion.finder, search.reader, []
    action = choice.intent.vector * bool(
        choice.intent.parse.action and not choice.intent.parse.part
    )
    for part in wanted:
        kind = one_hot(torch.tensor(part.kind), len(KINDS))
        asked = finder.ask(reader.part_vector(part), reader.vectors.names[part.entry], action, kind)
        queries.append(asked if part.query is None else part.query)
    logits = finder(*cells, torch.stack(queries)[None])[0]
    # The sigmoid is flat at its top, where the surest pixels should still stand out.
    surest = ((logits - logits.amax((1, 2), keepdim=True)) / 3).exp()
    maps = logits.sigmoid() * (1 - search.backbones.preset.constants.surest * (1 - surest)) + 1e-6
    return maps, torch.tensor([part.weight for part in wanted]) * maps.amax((1, 2))


def _by_captions(
    search: Search, choice: Choice, candidate: Candidate, wanted: Sequence[Wanted]
) -> tuple[Tensor, Tensor]:
    """As `_by_finder`. A trusted decoder can outvote the table on the part."""
    v, classifier, fusion = search.reader.vocabulary, search.classifier, search.fusion
    view, maps = CloseUp(choice.query.features, candidate, v.constants), []
    heat = view.sample(torch.from_numpy(choice.global_map)[None])[0]
    for part in wanted:
        span = v.span(part.entry)
        parts = Parts(
            classifier.captions[span], classifier.typical[span], v.kinds[span], v.shares[span]
        )
        if part.index is None:
            text = search.backbones.encoder.texts(
                [f"the {part.name} of a {v.table[part.entry].name}"]
            )
            added = (
                text,
                text - parts.captions.mean(0),
                torch.tensor([part.kind]),
                torch.tensor([0.15]),
            )
            parts = Parts(*map(torch.cat, zip(vars(parts).values(), added, strict=True)))
        logits = view.logits(parts)
        if fusion and fusion.scorer:
            logits = logits + fusion.scorer(view.dense, view.mask, parts)
        divided = divide(logits, parts.shares, view.mask)
        shared = view.mean(divided * heat)
        agreement = shared / (view.mean(divided) + view.mean(heat) - shared) + 1e-6
        own = torch.eye(len(divided))[-1 if part.index is None else part.index - span.start]
        votes = own.lerp((agreement / agreement.max()) ** 4, 0.8 * choice.trust**2)
        spread = view.spread(votes @ divided) + 1e-9 * (candidate.logits > 0)
        maps.append(spread / spread.max())
    return torch.stack(maps), torch.tensor([part.weight for part in wanted])


def score_patches(
    segment: Segment, part: str, heat: Map, settings: Settings, constants: Constants
) -> tuple[Patch, ...]:
    """The grids' patches and the part's own, each scored by its overlap with the part's map."""
    patches = grid_patches(segment, settings.grid, settings.border_ratio) + [
        Patch("part", f"{part} above {level:.0%}", 0, 0, Segment.of(segment.frame, heat >= level))
        for level in constants.levels
    ]
    total = float(heat.sum())
    shared = [float(np.sum(heat[p.segment.window] * p.segment.pixels)) for p in patches]
    scores = [
        s / (p.segment.area + constants.missed * (total - s))
        for p, s in zip(patches, shared, strict=True)
    ]
    # The part's core is too small to score, yet it must decide the peak before the global map does.
    scores[-1] = max(scores[-1], max(scores) - constants.core_gap)
    return tuple(replace(p, score=s) for p, s in zip(patches, scores, strict=True))
