"""Mends the tagger's reading where the table knows better."""

from collections.abc import Sequence
from dataclasses import replace

from affordance.language.colours import MATERIALS, colours_in
from affordance.language.parsing import Parse
from affordance.language.tagger import POSITIONS, SIZES, Span
from affordance.language.vocabulary import Vocabulary

_QUALIFIERS = ("attr", "nth", *POSITIONS, *SIZES)


def mend_spans(spans: Sequence[Span], v: Vocabulary) -> list[Span]:
    """Decides whether a word tagged as a part is one, and what becomes of its conditions."""
    spans, tags = list(spans), [span.tag for span in spans]
    if "part" not in tags:
        for n, (tag, text) in enumerate(spans[1:], 1):  # "the third button"
            if (tags[n - 1], tag) == ("nth", "obj") and _is_control(text, v):
                return mend_spans([*spans[:n], Span("part", text), *spans[n + 1 :]], v)
        return spans
    at = start = tags.index("part")
    while start and tags[start - 1] in _QUALIFIERS:
        start -= 1
    part, owner = spans[at].text, tags.index("obj") if "obj" in tags else None

    def retag(changes: dict[int, str]) -> list[Span]:
        return [Span(changes.get(n, tag), text) for n, (tag, text) in enumerate(spans)]

    if owner == at - 1 and spans[owner].text in MATERIALS and v.entries_called(part).max() == 1:
        return retag({owner: "attr", at: "obj"})  # "the glass bowl", though a wine glass has one
    if owner == start - 2 >= 0 and spans[start - 1].text in ("and", "and the", "or", "or the"):
        return retag(dict.fromkeys(range(start, at + 1), "extra"))
    counted = "nth" in tags[start:at]
    if start == at or (owner is None and not (counted and _is_control(part, v))):
        return spans  # "the left handle" is that of the left one
    if owner is not None:
        owned = v.entries_called(spans[owner].text)[v.owner].nonzero()[:, 0].tolist()
        names = {v.parts[n].name for n in owned}
        if (name := " ".join(span.text for span in spans[start : at + 1])) in names:
            return [*spans[:start], Span("part", name), *spans[at + 1 :]]  # "the top handle"
        if owner > at and part not in names and any(entry.name == part for entry in v.table):
            return retag({at: "obj", owner: "ref"})  # "the top drawer of the desk"
    # Conditions choose among objects. One that is meant for a part would choose the wrong thing.
    places = [n for n, tag in enumerate(tags) if counted and tag in POSITIONS]
    return retag(dict.fromkeys([*range(start, at), *places], "extra"))


def _is_control(part: str, v: Vocabulary) -> bool:
    """One of those that come in rows, as buttons do and levers do not."""
    names = [one.name for one in v.parts if one.kind == "control"]
    return names.count(f"{part}s") > names.count(part)


def mend_names(parsed: Parse, v: Vocabulary) -> Parse:
    """Decides where a look ends and a name begins, and where its part's begins."""
    look, _, rest = parsed.noun.partition(" ")
    made_of = look in MATERIALS and v.entries_called(rest).max() == 1
    if rest and (colours_in(look) or made_of) and not v.entries_called(parsed.noun).any():
        parsed = replace(parsed, noun=rest, looks=(*parsed.looks, look))
    if parsed.not_looks and parsed.not_nouns and not parsed.noun:  # "not the red mug"
        parsed = replace(parsed, noun=parsed.not_nouns[0], not_nouns=parsed.not_nouns[1:])
    name = f"{parsed.noun} {parsed.part}".strip()
    owner, _, head = name.rpartition(" ")
    owned = v.parts_called(head) * (v.entries_called(owner)[v.owner] if owner else 1)
    if v.entries_called(name).max() == 1 and not (parsed.part and owned.any()):
        return replace(parsed, noun=name, part="")
    if not parsed.part and owned.max() > v.entries_called(name).max():
        return replace(parsed, noun=owner, part=head)
    return parsed
