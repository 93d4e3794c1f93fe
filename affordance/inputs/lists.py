"""Tells a list of actions ("stir, hold") from a sentence ("to cut, what do I use?")."""

import re
from itertools import pairwise

from lemminflect import getAllLemmas

from affordance.errors import InputError
from affordance.inputs.limits import MAX_PHRASE_CHARACTERS, MAX_VERBS
from affordance.inputs.phrases import check_length, read_phrase

_SEPARATORS = re.compile(r"[;，；、\n]|,(?!\d)")
_QUESTION_WORDS = frozenset("where what which how where's what's".split())
_DETERMINERS = frozenset("a an the my your our his her their this that these those it".split())
_NEVER_FIRST = _DETERMINERS | frozenset(
    """i i'm i'd i've we you he she they it's there to for if when so but then because while with
    without from in on at by of up down near next left right not no don't never avoid please thanks
    ok okay hey hi hello well now first just like need want is are do does can could oh ah oops ugh
    ouch ow argh brr hmm um uh wow yikes yuck phew whoa sorry yes yeah""".split()
)
"""What a piece of a sentence may start with, and an action does not."""


def read_phrases(text: str) -> list[str]:
    """The different actions of a list, in the order typed; or else the one sentence."""
    check_length(text, MAX_VERBS * (MAX_PHRASE_CHARACTERS + len(", ")))
    typed = [piece for piece in _SEPARATORS.split(text) if any(map(str.isalnum, piece))]
    if len(typed) < 2 or not all(any(map(str.isalpha, piece)) for piece in typed):
        return [read_phrase(text.strip(",; "))]
    pieces = [read_phrase(piece) for piece in typed]
    pieces[-1] = re.sub("^(and|or) ", "", pieces[-1])
    if not _is_list([piece.split() for piece in pieces]):
        return [read_phrase(text)]
    if len(phrases := list(dict.fromkeys(pieces))) > MAX_VERBS:
        raise InputError(f"There are {len(phrases)} actions; ask for at most {MAX_VERBS} at once.")
    return phrases


def read_action(text: str) -> str:
    """One phrase, for where one result is returned."""
    first, *others = read_phrases(text)
    if others:
        listed = ", ".join(f"“{phrase}”" for phrase in (first, *others))
        raise InputError(f"These are {1 + len(others)} actions; ask for each on its own: {listed}.")
    return first


def _is_list(pieces: list[list[str]]) -> bool:
    """Whether each piece, given as its words, asks for something by itself."""
    commands = [words for words in pieces if words[0] not in _QUESTION_WORDS or len(words) < 3]
    terse = all(len(words) < 3 for words in commands)
    if len(commands) < len(pieces) and not terse:  # "cut the bread, what should I use?"
        return False
    return all(_starts_action(words[0], terse) for words in commands) and not any(
        _continues(*couple) for couple in pairwise(pieces)
    )


def _starts_action(word: str, terse: bool) -> bool:
    """Among `terse` pieces a noun will do: "mug, knife"."""
    tags = getAllLemmas(word)
    if word in _NEVER_FIRST or word in _QUESTION_WORDS:
        return False
    return not tags or "VERB" in tags or (terse and "NOUN" in tags)


def _continues(before: list[str], after: list[str]) -> bool:
    """As in "grab the tall, clear glass" and "hold the knife, facing away"."""
    if _DETERMINERS.isdisjoint(before):
        return False
    adjectives = all("ADJ" in getAllLemmas(word) for word in (before[-1], after[0]))
    inflected = [words[0] not in _verbs(words[0]) for words in (before, after)]
    return (adjectives and _DETERMINERS.isdisjoint(after)) or inflected == [False, True]


def _verbs(word: str) -> tuple[str, ...]:
    return getAllLemmas(word).get("VERB", (word,))
