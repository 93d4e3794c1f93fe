"""Scores the reader on text alone: of a scene's objects, does it want the right one and part?"""

from statistics import fmean, median
from time import process_time
from typing import NamedTuple

import torch
from labels import read_labels
from sentences import FOLDER

from affordance.constants import Constants
from affordance.inputs import read_phrase
from affordance.methods.wiring import shipped_reader

FAINT, STRONG = 0.1, 0.5


class Question(NamedTuple):
    phrase: str
    scene: set[str]
    answers: dict[str, str]
    """From an object to its part, which may be empty."""


def written_questions():
    for line in (FOLDER / "scenes.txt").read_text("utf-8").splitlines():
        if line.startswith("## "):
            scene = set(line[3:].split("; "))
        else:
            text, _, answers = line.partition(" => ")
            answers = dict(answer.partition(": ")[::2] for answer in answers.split("; "))
            yield Question(read_phrase(text), scene, answers)


def photo_questions(split):
    """Those that the text alone answers. An object that the table lacks is left out."""
    for photo in (photo for photo in read_labels() if photo["split"] == split):
        names = [one["entry"] for one in photo["objects"]]
        for one in photo["questions"]:
            answers = {names[n]: one["part"] for n in one["objects"] if names[n]}
            if answers and one["kind"] in ("action", "function", "need", "part"):
                yield Question(read_phrase(one["text"]), set(filter(None, names)), answers)


def report(reader, questions, intents):
    """A tie for the first place counts as the share of those tied that are right."""
    table = reader.vocabulary.table
    index, rows, parts = {entry.name: n for n, entry in enumerate(table)}, [], []
    for (_, scene, answers), intent in zip(questions, intents, strict=True):
        relevance = {name: float(intent.relevance[index[name]]) for name in scene}
        first = fmean(n in answers for n in scene if relevance[n] == max(relevance.values()))
        others = [relevance[name] for name in scene - {*answers}]
        rows.append((first, max(map(relevance.get, answers)), others, intent.described))
        name, part = next(iter(answers.items()))
        if part in (listed := [one.name for one in table[index[name]].parts]) and listed[1:]:
            parts.append(reader.wanted(intent, index[name], 1)[0].name == part)
    first, right, others, _ = zip(*(row for row in rows if row[3]), strict=True)
    return (
        f"the right object is first in {fmean(row[0] for row in rows):.1%} of {len(rows)};"
        f" its part is right in {fmean(parts):.1%} of {len(parts)}\n"
        f"  of the {len(first)} that describe it: first in {fmean(first):.1%};"
        f" median relevance {median(right):.2f};"
        f" under {FAINT} in {fmean(one < FAINT for one in right):.1%};"
        f" wrong objects over {STRONG}: {fmean(x > STRONG for row in others for x in row):.1%}"
    )


@torch.no_grad()
def main():
    torch.set_num_threads(1)
    reader = shipped_reader(Constants())
    reader.read("holding the mugs")  # loads the word lists
    for name, listed in ("scenes.txt", written_questions()), ("val photos", photo_questions("val")):
        questions, start = list(listed), process_time()
        intents = [reader.read(one.phrase) for one in questions]
        each = 1000 * (process_time() - start) / len(questions)
        print(f"{name}, {each:.0f} ms a sentence: {report(reader, questions, intents)}")


if __name__ == "__main__":
    main()
