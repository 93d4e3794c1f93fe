"""From a tagged phrase to its fields."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lemminflect import getAllLemmas, getAllLemmasOOV

from affordance.language.tagger import POSITIONS, RELATIONS, SIZES, Span

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_NUMBERS = "one two three four five six seven eight nine ten".split()
_AFTER = {"for": "why", "to": "why", "and": "extra", "then": "extra", "or": "extra"}
_PRONOUNS = ("it", "them", "this", "that", "these", "those")


class Relation(NamedTuple):
    kind: str
    """One of `tagger.RELATIONS`."""
    anchors: tuple[str, ...]
    text: str


@dataclass(frozen=True)
class Parse:
    action: str = ""
    """With its verb in the base form: "sit on"."""
    noun: str = ""
    part: str = ""
    avoided: tuple[str, ...] = ()
    """Parts."""
    patient: str = ""
    """What the action is done to, if that is not what is asked for."""
    purpose: str = ""
    looks: tuple[str, ...] = ()
    not_looks: tuple[str, ...] = ()
    not_nouns: tuple[str, ...] = ()
    places: tuple[Span, ...] = ()
    """Among its kind: by position or size."""
    ordinal: int = 1
    relations: tuple[Relation, ...] = ()
    every: bool = False
    ignored: tuple[str, ...] = ()

    @property
    def unread(self) -> bool:
        """Every word was ignored, as those of another language are."""
        return bool(self.ignored) and self == Parse(ignored=self.ignored)

    @property
    def conditions(self) -> tuple[str, ...]:
        """In words."""
        nth = [_ORDINALS[self.ordinal - 1]] * (self.ordinal > 1)
        ruled_out = [f"not {one}" for one in (*self.not_looks, *self.not_nouns, *self.avoided)]
        placed = [one.text for one in self.places] + [one.text for one in self.relations]
        return (*["all"] * self.every, *self.looks, *nth, *placed, *ruled_out)


@lru_cache(2**12)
def base_forms(word: str, tag: str) -> tuple[str, ...]:
    """What a "NOUN" or a "VERB" may be an inflection of, likeliest first."""
    lemmas = getAllLemmas(word, tag) or getAllLemmasOOV(word, tag) if word.isascii() else {}
    return (*lemmas.get(tag, ()), word)


def parse(spans: Sequence[Span], verbs: Container[str], filler: Container[str]) -> Parse:
    """`filler` has the words that only frame a request."""
    spans = _one_action(spans)

    def texts(*tags: str) -> list[str]:
        return [text for tag, text in spans if tag in tags]

    verb, *rest = " ".join(texts("act")).split() or [""]
    if verb and verb not in verbs:
        verb = next((form for form in base_forms(verb, "VERB") if form in verbs), None) or (
            base_forms(verb, "VERB")[0] if verb.endswith(("ing", "ed", "s")) else verb
        )
    named = [text.removesuffix("'s").removeprefix("of ") for text in texts("obj")]
    nouns, parts = [text for text in named if text not in _PRONOUNS] or [""], texts("part") or [""]
    relations, loose = _relations(spans)
    places = tuple(span for span in spans if span.tag in POSITIONS + SIZES)
    ordinal = _ordinal(" ".join(texts("nth")))
    if ordinal and not places:  # people count from the left
        places = (Span("left", "from the left"),)
    unused = [*texts("extra"), *nouns[1:], *parts[1:], *loose, *([] if ordinal else texts("nth"))]
    described = texts("why", "on") or not any(tag for tag, _ in spans)
    if nouns[0] or parts[0] or not described:  # in a description, every word helps
        unused += [w for text in texts("") for w in text.split() if w not in filler]
    head = nouns[0].rpartition(" ")[2]
    return Parse(
        action=" ".join([verb, *rest]),
        noun=nouns[0],
        part=parts[0],
        avoided=tuple(texts("avoid")),
        patient=next(iter(texts("on")), ""),
        purpose=" ".join(texts("why")),
        looks=tuple(texts("attr")),
        not_looks=tuple(texts("notattr")),
        not_nouns=tuple(texts("notobj")),
        places=places,
        ordinal=ordinal or 1,
        relations=relations,
        every=bool(texts("all") or (head and head not in getAllLemmas(head).get("NOUN", (head,)))),
        ignored=tuple(dict.fromkeys(w for text in unused for w in text.split() if w[0].isalnum())),
    )


def _one_action(spans: Sequence[Span]) -> list[Span]:
    """A second verb is a purpose ("grab it for cutting") or a step that is left out ("and cut")."""
    kept: list[Span] = []
    for span in spans:
        if span.tag == "act" and any(one.tag == "act" for one in kept):
            span = span._replace(tag=_AFTER.get(kept[-1].text.rpartition(" ")[2], "act"))
        kept.append(span)
    return kept


def _relations(spans: Sequence[Span]) -> tuple[tuple[Relation, ...], list[str]]:
    """Each relation with the anchors that follow it, and the words of those that have none."""
    groups: list[list[Span]] = []
    for span in spans:
        if span.tag in RELATIONS or (span.tag == "ref" and not groups):
            groups.append([span])
        elif span.tag == "ref":
            groups[-1].append(span)
    if groups[1:] and groups[0][0].tag == "ref" and len(groups[1]) == 1:  # "the sink's left"
        groups[:2] = [groups[1] + groups[0]]
    relations, loose = [], []
    for first, *others in groups:
        if first.tag == "ref":  # "the mug by the sink", with no word taken for the relation
            first, others = Span("near", "near"), [first, *others]
        if anchors := tuple(one.text for one in others):
            relations.append(Relation(first.tag, anchors, f"{first.text} {' and '.join(anchors)}"))
        else:
            loose.append(first.text)
    return tuple(relations), loose


def _ordinal(text: str) -> int | None:
    for word in text.split():
        digits = word.rstrip("stndrh")
        for n, spellings in enumerate(zip(_ORDINALS, _NUMBERS, strict=True), 1):
            if word in spellings or digits == str(n):
                return n
    return None
