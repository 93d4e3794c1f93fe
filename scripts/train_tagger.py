"""Trains the tagger that reads phrases, and scores it on sentences in voices that it never saw."""

import argparse
import json
import random
from collections import Counter
from itertools import chain

import torch
from safetensors.torch import load_file, save_file
from sentences import TRAINING, read_sentences
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from variations import mistyped, short, varied

from affordance.backbones.loading import load
from affordance.backbones.runtime import CPU
from affordance.constants import Constants
from affordance.language.lexicon import COUNTS, Lexicon, slips, word_classes
from affordance.language.loading import WEIGHTS
from affordance.language.table import read_synonyms, read_table
from affordance.language.tagger import POSITIONS, RELATIONS, SIZES, TAGS, Tagger, spans_of
from affordance.language.vocabulary import Vocabulary
from affordance.presets import SENTENCES

BATCH, RATE, MASKED = 32, 2e-3, 0.03
BY_TAG_ALONE = ("all", *POSITIONS, *SIZES, *RELATIONS)
FILE = WEIGHTS / "tagger.safetensors"


def write_words(rows, vocabulary):
    """Counts the English words, and lists those that mostly just frame a request."""
    pairs = Counter(
        pair for row in rows if set(row[1]) != {"extra"} for pair in zip(*row, strict=True)
    )
    counts, in_fields = Counter(), Counter()
    for (word, tag), count in pairs.items():
        counts[word] += count
        in_fields[word] += count * (tag not in ("", "on", "why", "extra"))
    filler = [w for (w, tag), n in pairs.items() if not tag and n >= max(4, in_fields[w] / 3)]

    def slip(word):
        near = (counts[meant] for meant, cost in slips(word) if cost < 2)
        return counts[word] < 4 or (len(word) > 4 and max(near) > 10 * counts[word])

    english = {
        word: count
        for word, count in sorted(counts.items())
        if word.isalpha() and (word in vocabulary.words or word_classes(word) or not slip(word))
    }
    for path, words in (WEIGHTS / "filler.json", sorted(filler)), (COUNTS, english):
        path.write_text(json.dumps(words) + "\n", "utf-8")


def fields(words, tags):
    """What a reading shows. A patient and a purpose are read through the whole sentence."""
    spans = [span for span in spans_of(words, tags) if span.tag not in ("", "on", "why")]
    return [(tag, "" if tag in BY_TAG_ALONE else text) for tag, text in spans]


@torch.no_grad()
def report(tagger, lexicon, name):
    rows = sorted((one.tagged_words() for one in read_sentences(name)), key=lambda row: len(row[0]))
    exact = right = 0
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        mended = [[*map(lexicon.spell, words)] for words, _ in batch]
        logits = tagger.eval()(mended, [*map(lexicon.hints, mended)])
        for n, (words, truth) in enumerate(batch):
            tags = tagger.decode(logits[: len(words), n])
            exact += tags == truth
            right += fields(words, tags) == fields(words, truth)
    return f"{name}: every word right {exact / len(rows):.1%}, every field {right / len(rows):.1%}"


def loss(tagger, words, hints, tags):
    """The CRF's negative log-likelihood for each word, and a smoothed one of the words alone."""
    truth = [torch.tensor([TAGS.index(tag) for tag in row]) for row in tags]
    logits, truth = tagger(words, hints), pad_sequence(truth, padding_value=-1)
    real, total = truth >= 0, logits[0]
    for row, goes_on in zip(logits[1:], real[1:], strict=True):
        onward = (total[:, :, None] + tagger.transitions).logsumexp(1) + row
        total = onward.where(goes_on[:, None], total)
    path = logits[real].gather(1, truth[real][:, None]).sum()
    path += tagger.transitions[truth[:-1], truth[1:]][real[1:]].sum()
    alone = cross_entropy(logits[real], truth[real], label_smoothing=0.05)
    return (total.logsumexp(1).sum() - path) / real.sum() + 0.3 * alone


def batches(sentences, encoder, lexicon, draw):
    """Of like length in tokens. Some words are masked, to be told by their context alone."""
    rows = []
    for words, tags in (one.tagged_words() for one in sentences):
        words = [lexicon.spell(mistyped(word, draw)) for word in words]
        words = ["[MASK]" if words[4:] and draw.random() < MASKED else word for word in words]
        rows.append((words, lexicon.hints(words), tags))
    tokens = encoder.tokenize([row[0] for row in rows], is_split_into_words=True)
    lengths = tokens["attention_mask"].sum(1)
    rows = [rows[n] for n in (lengths + 1.5 * torch.rand(len(rows))).argsort()]
    starts = range(0, len(rows), BATCH)
    return [rows[start : start + BATCH] for start in draw.sample(starts, len(starts))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=8, help="0 only scores, with --resume")
    parser.add_argument("--resume", action="store_true", help="start from the package's weights")
    parser.add_argument("--test", action="store_true", help="score on test.txt at the end")
    args = parser.parse_args()
    torch.manual_seed(0)
    draw, sentences = random.Random(0), read_sentences(*TRAINING)
    encoder = load(SENTENCES, CPU)
    vocabulary, tagger = Vocabulary(read_table(), read_synonyms(), Constants()), Tagger(encoder)
    write_words([one.tagged_words() for one in sentences], vocabulary)
    lexicon = Lexicon(vocabulary, encoder)
    if args.resume:
        tagger.load_state_dict(load_file(FILE))
        print(report(tagger, lexicon, "val"), flush=True)
    sentences += read_sentences("awkward", "tasks")  # these count twice
    optimiser = torch.optim.AdamW(tagger.parameters(), weight_decay=0.02, fused=True)
    for epoch in range(args.epochs):
        drawn = chain(varied(sentences, vocabulary, draw), short(vocabulary, draw))
        steps = batches(drawn, encoder, lexicon, draw)
        for step, batch in enumerate(steps):
            done = (epoch + step / len(steps)) / args.epochs
            optimiser.param_groups[0]["lr"] = RATE * min(done / 0.05 + 0.01, 1 - done)
            optimiser.zero_grad()
            loss(tagger.train(), *zip(*batch, strict=True)).backward()
            torch.nn.utils.clip_grad_norm_(tagger.parameters(), 1)
            optimiser.step()
        print(f"epoch {epoch + 1}, {report(tagger, lexicon, 'val')}", flush=True)
        save_file({name: weights.half() for name, weights in tagger.state_dict().items()}, FILE)
    if args.test:
        print(report(tagger, lexicon, "test"))


if __name__ == "__main__":
    main()
