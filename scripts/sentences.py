"""Reads the model-labelled sentences in data/sentences. Their format is in docs/sentences.md."""

import re
from dataclasses import dataclass
from pathlib import Path

from affordance.inputs import read_phrase
from affordance.language.tagger import words_of

FOLDER = Path(__file__).parents[1] / "data" / "sentences"
TRAINING = ("uses", "references", "mixed", "awkward", "tasks")
TAGGED = re.compile(r"\{(\w+):([^{}]+)\}")


@dataclass(frozen=True)
class Sentence:
    markup: str
    answers: tuple[tuple[str, str], ...] = ()
    """(object, part) by the table's names, best first. The part may be empty."""

    @property
    def phrase(self) -> str:
        return read_phrase(TAGGED.sub(r"\2", self.markup)[:200])

    def tagged_words(self) -> tuple[list[str], list[str]]:
        """The words as a query has them, and each one's tag."""
        typed = [
            (word, tag)
            for tag, inside, outside in re.findall(rf"{TAGGED.pattern}|([^{{}}]+)", self.markup)
            for word in re.findall(r"[^\W_]+", (inside or outside).lower())
        ]
        words, tags = words_of(self.phrase), []
        for word in words:
            count = len(re.findall(r"[^\W_]+", word))
            tags.append(typed[0][1] if count and typed else "")
            del typed[:count]
        return words, tags


def read_sentences(*names: str) -> list[Sentence]:
    sentences = []
    for name in names:
        for line in (FOLDER / f"{name}.txt").read_text("utf-8").splitlines():
            if line.strip() and not line.startswith("#"):
                markup, _, answers = line.partition(" => ")
                split = (answer.partition(":") for answer in answers.split(";") if answer)
                sentences.append(
                    Sentence(markup, tuple((a.strip(), b.strip()) for a, _, b in split))
                )
    return sentences
