"""Which objects of the table a phrase asks for, and which of their parts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from affordance.backbones.sentences import Sentences
from affordance.language.lexicon import Lexicon
from affordance.language.matcher import Matcher, relevance_of
from affordance.language.mending import mend_names, mend_spans
from affordance.language.packing import packed_vectors
from affordance.language.parsing import Parse, parse
from affordance.language.table import KINDS
from affordance.language.tagger import Tagger, spans_of, words_of
from affordance.language.vocabulary import Vocabulary

WHOLE = "whole"
"""The part that is meant where a phrase asks only for an object."""
_VAGUE = "end side part bit piece area section portion region zone surface inside outside".split()


@dataclass(frozen=True, eq=False)
class Intent:
    """A phrase against the table's E entries, P parts and A actions."""

    parse: Parse
    vector: Tensor
    """float32 (s,), unit: the action by the sentence encoder; without one, the phrase."""
    relevance: Tensor
    """float32 (E,) in [0, 1]."""
    nearness: Tensor
    """float32 (A,) in [0, 1]: of the action to each of the table's."""
    fit: Tensor
    """float32 (P,) in [0, 1]: of the action to each part."""
    part_logits: Tensor
    """float32 (P,), to compare within an entry."""
    named_parts: Tensor | None
    """float32 (P,) in [0, 1]: those that go by the name that the phrase gives, if it gives one."""
    described: bool
    """Objects are meant by a description or a need, and not by name or a bare action."""


class Wanted(NamedTuple):
    """A part that a phrase may mean on one entry."""

    entry: int
    index: int | None  # type: ignore[assignment]
    """Among the table's parts, if it is one."""
    name: str
    kind: int
    weight: float
    query: Tensor | None = None
    """The part finder's, where a head was taught one."""


class TableVectors(NamedTuple):
    """By the sentence encoder: float32, unit rows."""

    names: Tensor
    part_names: Tensor
    actions: Tensor
    descriptions: Tensor
    """(D, s): sentences that ask for an object without naming it."""
    described: Tensor
    """int64 (2, L): a description and an entry that answers it."""


class Reader:
    def __init__(
        self,
        vocabulary: Vocabulary,
        vectors: TableVectors,
        encoder: Sentences,
        tagger: Tagger,
        matcher: Matcher,
        filler: Collection[str],
    ) -> None:
        self.vocabulary, self.vectors, self.encoder = vocabulary, vectors, encoder
        self.tagger, self.matcher, self.filler = tagger, matcher, filler
        self.lexicon = Lexicon(vocabulary, encoder)
        tagger.merge()
        v, linked = vocabulary, vectors.actions[vocabulary.link_action]
        uses = torch.zeros_like(vectors.part_names)
        uses.index_add_(0, v.link_part, linked * v.link_strength[:, None])
        self.part_uses = normalize(uses, dim=1)
        self.entry_uses = normalize(torch.zeros_like(vectors.names).index_add(0, v.owner, uses))
        self._part_keys = matcher.part_keys(vectors.part_names, self.part_uses, v.kinds)
        self._entry_keys = self.entry_keys()

    def read(self, phrase: str, reading: str | None = None, as_action: bool = False) -> Intent:
        """`reading`, as "object: part" or "part", overrules the phrase's own."""
        parsed, v = Parse(phrase) if as_action else self.parse(phrase), self.vocabulary
        if reading:
            noun, _, part = (piece.strip() for piece in reading.rpartition(":"))
            parsed = replace(parsed, noun=noun or parsed.noun, part=part, avoided=())
        names = filter(None, (parsed.noun, *parsed.avoided, *parsed.not_nouns))
        vectors = packed_vectors(self.encoder, [*texts_of(phrase, parsed), *names])
        sentence, action, nearness, features = self.encode(phrase, parsed, vectors)
        fit = features[:, :2].amax(1)
        logits = self.matcher.part_logits(sentence, action, self._part_keys, features)
        if parsed.action in v.index and not (parsed.patient or parsed.purpose):
            logits = logits + v.constants.listed_action * v.fit((nearness > 0.99).float())
        for avoided in parsed.avoided:
            logits = logits - 20 * self.parts_like(avoided, vectors[avoided])
        described = not parsed.noun and bool(parsed.purpose or parsed.patient)
        if parsed.unread:
            relevance = torch.zeros(len(v.table))
        elif parsed.noun:
            relevance = self.entries_like(parsed.noun, vectors[parsed.noun])
        elif parsed.part and (owners := v.by_entry(v.parts_called(parsed.part))).any():
            owners = owners.maximum(v.entries_called(parsed.part))  # a "light" may stand alone
            relevance = owners * (0.5 + 0.5 * v.by_entry(fit) if parsed.action else 1)
        elif parsed.action and not described and nearness.max() > v.constants.known_action:
            relevance = v.by_entry(fit) / fit.max()
        elif parsed.action or described or not parsed.conditions:
            relevance, described = self._by_description(parsed, sentence, features), True
        else:  # "the red one"
            relevance = v.things.float()
        for noun in parsed.not_nouns:
            relevance = relevance * (self.entries_like(noun, vectors[noun]) < 0.7)
        named = self.parts_like(parsed.part, vectors[parsed.part]) if parsed.part else None
        if reading:  # an overruled part is final, whatever the action
            fit = torch.zeros_like(fit)
        elif named is not None and parsed.part.rpartition(" ")[2] in _VAGUE:
            named = named.clamp(min=0.1)  # "the sharp side" may be any, so the matcher chooses
        return Intent(parsed, action, relevance, nearness, fit, logits, named, described)

    def wanted(self, intent: Intent, entry: int, weight: float) -> list[Wanted]:
        """The parts of an entry that the phrase may mean, best first; they share the `weight`."""
        v, parsed, span = self.vocabulary, intent.parse, self.vocabulary.span(entry)
        logits, fit = intent.part_logits[span], intent.fit[span]
        if intent.named_parts is not None and parsed.part != WHOLE:
            named = intent.named_parts[span]
            if not named.any():
                nearest = (self.vectors.part_names @ self.encoder.texts([parsed.part])[0]).argmax()
                return [Wanted(entry, None, parsed.part, int(v.kinds[nearest]), weight)]
            called, fittest = span.start + named.argmax(), span.start + fit.argmax()
            cover = v.kinds[called] == KINDS.index("cover") and v.shares[fittest] < v.shares[called]
            if not (cover and fit[named.argmax()] < 0.5 < fit.max()):  # a door opens by its handle
                logits = logits + 60 * named
        elif (
            parsed.part
            or len(logits) == 1
            or not (
                parsed.avoided
                or (parsed.noun and (parsed.action or parsed.purpose))
                or (parsed.action and (not (parsed.purpose or parsed.patient) or fit.max() > 0.4))
            )
        ):
            return [Wanted(entry, None, WHOLE, 0, weight)]
        chances, order = logits.softmax(0).sort(descending=True)
        return [
            Wanted(entry, n, v.parts[n].name, int(v.kinds[n]), weight * chance)
            for chance, n in zip(chances.tolist(), (order + span.start).tolist(), strict=True)
            if chance >= 0.1 * chances[0]
        ]

    def part_vector(self, part: Wanted) -> Tensor:
        if part.index is None:
            return self.encoder.texts([part.name])[0]
        return self.vectors.part_names[part.index]

    def nearest_action(self, intent: Intent, part: int | None) -> tuple[str, float]:
        """Of a part's actions, the nearest to the phrase (else the phrase's), and how near."""
        v = self.vocabulary
        listed = () if part is None else v.parts[part].actions + v.parts[part].other_actions
        scored = [(float(intent.nearness[v.index[action]]), action) for action in listed]
        nearness, action = max(scored, default=(0.0, ""))
        dictated = not intent.fit.any()
        return action if nearness > 0.3 and not dictated else intent.parse.action, nearness

    def parse(self, phrase: str) -> Parse:
        v, typed = self.vocabulary, words_of(phrase)
        words = [self.lexicon.spell(word) for word in typed]
        if (text := " ".join(words)) in v.index or text in v.synonyms:  # "saw" is an action too
            tags = ["act"] * len(words)
        else:
            tags = self.tagger.decode(self.tagger([words], [self.lexicon.hints(words)])[:, 0])
        english = [self.lexicon.english(word) for word in words if word[0].isalpha()]
        if 2 * sum(english) < len(english) and (english[2:] or "extra" in tags):
            tags = ["extra"] * len(words)  # a "pan" among Spanish words is no pan
        elif all(english) and set(tags) <= {"", "extra"}:
            tags = [""] * len(words)  # English that fills no field is read as a description
        words = [a if tag == "extra" else b for a, b, tag in zip(typed, words, tags, strict=True)]
        return mend_names(parse(mend_spans(spans_of(words, tags), v), v.verbs, self.filler), v)

    def encode(
        self, phrase: str, parsed: Parse, encoded: Mapping[str, Tensor]
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The phrase's vector and the action's, `Intent.nearness`, and the matcher's features.

        `encoded` has the vectors of the phrase's `texts_of`.
        """
        v, vectors, texts = self.vocabulary, self.vectors, texts_of(phrase, parsed)
        _, action, action_on_thing, purpose, _ = texts
        rows = torch.stack([encoded[text] for text in texts])
        to_sentence, to_verb, to_specific, to_purpose = (vectors.actions @ rows[:4].T).T
        nearness = v.nearness(action, to_verb) * bool(parsed.action)
        on_thing = torch.zeros_like(nearness)  # such as "drive nail"
        if parsed.action and action_on_thing != action:
            listed = v.actions_on(action_on_thing.rpartition(" ")[2])
            on_thing[listed] = v.nearness(action, to_specific)[listed]
        serves = v.nearness(purpose, to_purpose) * bool(parsed.purpose)
        names = vectors.part_names @ rows[[0, 1, 4]].T * torch.tensor([1, 1, bool(parsed.part)])
        by_actions = map(v.fit, (nearness, on_thing, serves, to_sentence.clamp(min=0)))
        features = *by_actions, self.part_uses @ rows[0], *names.T, v.shares.log() / 10
        return rows[0], rows[1], nearness.maximum(on_thing), torch.stack(features, 1)

    def clues(self, parsed: Parse, features: Tensor) -> Tensor:
        """(E, ENTRY_CLUES): how an entry's actions fit, and whether the phrase mentions it."""
        v, words = self.vocabulary, f"{parsed.patient} {parsed.purpose}".split()
        fit, on_thing, serves, alike = map(v.by_entry, features[:, :4].T)
        mentioned = torch.zeros_like(fit)
        for name in {*words, *map(" ".join, pairwise(words))}:
            called = v.entry_names.get(name) or v.entry_names.get(name.removesuffix("s"), {})
            mentioned[list(called)] = 1
        fit = fit.maximum(on_thing)
        return torch.stack([fit, on_thing, serves, alike, mentioned, mentioned * fit], 1)

    def entry_keys(self) -> list[Tensor]:
        texts = self.vectors.names, self.entry_uses, self.vectors.descriptions
        return [self.matcher.adapted(rows) for rows in texts]

    def entry_cosines(
        self, sentences: Tensor, keys: Sequence[Tensor], skipped: Tensor | None = None
    ) -> Tensor:
        """(n, E, 3) for the matcher. `skipped`, (n, D), hides a description from itself."""
        name, use, description = (self.matcher.adapted(sentences) @ rows.T for rows in keys)
        rows, entries = self.vectors.described
        weights = (12 * description).exp() * (1 if skipped is None else ~skipped)
        nearest = (12 * (name + use) / 2).exp().index_add(1, entries, weights[:, rows]).log() / 12
        return torch.stack([name, use, nearest], -1)

    def _by_description(self, parsed: Parse, sentence: Tensor, features: Tensor) -> Tensor:
        v, cosines = self.vocabulary, self.entry_cosines(sentence[None], self._entry_keys)[0]
        clues = self.clues(parsed, features)
        logits = self.matcher.entry_logits(sentence, cosines, clues)
        relevance = relevance_of(logits.masked_fill(~v.things, -torch.inf))
        patient = v.entries_called(parsed.patient) * clues[:, 0]
        return relevance.maximum(v.constants.patient * patient)

    def entries_like(self, noun: str, vector: Tensor | None = None) -> Tensor:
        """(E,) in [0, 1]: the entries of that name, or failing that, of a name like it."""
        v, words = self.vocabulary, noun.split()
        cosines = self.vectors.names @ (self.encoder.texts([noun])[0] if vector is None else vector)
        least = v.constants.alike_name
        alike = ((cosines - least) / (1 - least) * 2).clamp(0, 0.8)
        for start in range(len(words)):  # a "soup can" is a "can"
            if (called := v.entries_called(" ".join(words[start:]))).any():
                return called.maximum(alike / 2) if not start else alike.maximum(called * 0.8)
        return alike

    def parts_like(self, noun: str, vector: Tensor) -> Tensor:
        """(P,) in [0, 1], as `entries_like`."""
        v, cosines = self.vocabulary, self.vectors.part_names @ vector
        called = v.parts_called(noun).maximum(0.7 * v.parts_called(noun.rpartition(" ")[2]))
        return called.maximum(0.6 * (cosines > v.constants.alike_name))


def texts_of(phrase: str, parsed: Parse) -> list[str]:
    """The phrase, its action, that with what it is done to, its purpose and its part."""
    action, thing = parsed.action or phrase, (parsed.patient or parsed.noun).rpartition(" ")[2]
    specific = f"{action} {thing}".strip() if parsed.action else action
    return [phrase, action, specific, parsed.purpose or phrase, parsed.part or phrase]
