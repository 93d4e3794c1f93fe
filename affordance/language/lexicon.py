"""What is known of single words: which are English, what a slip stands for, what each can be."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from string import ascii_lowercase

import torch
from lemminflect import getAllLemmas
from torch import Tensor

from affordance.backbones.sentences import Sentences
from affordance.language.colours import colours_in
from affordance.language.vocabulary import Vocabulary

COUNTS = Path(__file__).with_name("weights") / "counts.json"
"""How often the training sentences use each English word."""

_CLASSES = ("NOUN", "VERB", "ADJ", "ADV")
_LONGEST_WORD, _LONGEST_NAME = 24, 4
_LEAST_SCORE = -1.2  # an unusual slip is mended only to a common word: a "dongle" is no "dangle"
_KEYS = {
    key: complex(column + row / 2, row)
    for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for column, key in enumerate(keys)
}


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, encoder: Sentences) -> None:
        self._vocabulary, self._tokenize = vocabulary, encoder.tokenize
        self._counts = {**dict.fromkeys(vocabulary.words, 0), **json.loads(COUNTS.read_bytes())}

    def english(self, word: str) -> bool:
        stem = word.partition("'")[0]
        listed = any(form in self._counts for form in (word, stem, stem.removesuffix("s")))
        return listed or not stem.isalpha() or bool(word_classes(stem))

    def spell(self, word: str) -> str:
        """The word, or the one that it is likeliest a slip for."""
        if not 2 < len(word) <= _LONGEST_WORD or self.english(word):
            return word
        if len(self._tokenize([word]).tokens()) == 3:  # the encoder knows it whole, as "nikon"
            return word
        scored = [
            (math.log(2 + self._counts[meant]) / 2 - cost, meant)
            for meant, cost in slips(word)
            if meant in self._counts and cost < len(word) - 2
        ]
        return max([(_LEAST_SCORE, word), *scored])[1]

    def hints(self, words: Sequence[str]) -> Tensor:
        """float32 (n, tagger.HINTS) of 0 and 1: what each word can be, alone and in a name."""
        v = self._vocabulary
        rows = [
            [
                *(kind in word_classes(word) for kind in _CLASSES),
                *(self.english(word), word in v.verbs, bool(colours_in(word))),
                *[False] * 9,  # for three lists: is a name, begins a longer one, goes on with it
            ]
            for word in words
        ]
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_NAME, len(words)) + 1):
                text = " ".join(words[start:end])
                for column, names in (7, v.entry_names), (10, v.part_names), (13, v.index):
                    if text in names or text.removesuffix("s") in names:
                        rows[start][column + (end > start + 1)] = True
                        for row in rows[start + 1 : end]:
                            row[column + 2] = True
        return torch.tensor(rows, dtype=torch.float32)


@lru_cache(2**15)
def word_classes(word: str) -> frozenset[str]:
    return frozenset(getAllLemmas(word))


def slips(word: str) -> Iterator[tuple[str, float]]:
    """Each text that is one slip from the word, and how unusual that slip is, from 0 to 4."""
    for n in range(len(word) + 1):
        before, here, after = word[:n], word[n : n + 1], word[n + 1 :]
        first, beside = 1.0 * (n == 0), before[-1:] + after[:1]
        if after:
            yield before + after[0] + here + after[1:], first / 2
        if here:
            stray = 1.5 if any(_adjacent(here, other) for other in beside) else 3
            yield before + after, first + (0.5 if here in beside else stray)
        for letter in ascii_lowercase:
            yield before + letter + here + after, first + (0 if letter == here else 1.5)
            if here and (_adjacent(here, letter) or {here, letter} <= set("aeiouy")):
                yield before + letter + after, first + 2.5


def _adjacent(key: str, other: str) -> bool:
    return key in _KEYS and other in _KEYS and abs(_KEYS[key] - _KEYS[other]) < 1.2
