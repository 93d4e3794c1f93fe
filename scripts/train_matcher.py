"""Trains the matcher of sentences with objects and parts, and scores it on unseen voices."""

import random

import torch
from labels import read_labels
from safetensors.torch import save_file
from sentences import Sentence, read_sentences
from torch.nn.functional import cross_entropy, pad

from affordance.backbones.runtime import CPU
from affordance.constants import Constants
from affordance.language import embeddings
from affordance.language.intent import texts_of
from affordance.language.loading import WEIGHTS, load_reader
from affordance.language.matcher import Matcher
from affordance.language.parsing import parse
from affordance.language.table import read_descriptions, read_synonyms, read_table
from affordance.language.tagger import spans_of
from affordance.language.vocabulary import Vocabulary
from affordance.presets import SENTENCES

ENTRY_EPOCHS, PART_EPOCHS, MOST_PARTS = 4, 6, 12


def encoded(reader, texts):
    """Each text's vector. The package has those of the descriptions and the table's actions."""
    known = embeddings.vectors(SENTENCES, CPU, embeddings.word_texts)
    vectors = dict(zip(embeddings.word_texts(), known, strict=True))
    texts = sorted(set(texts) - set(vectors), key=lambda text: (len(text), text))
    for batch in (texts[start : start + 64] for start in range(0, len(texts), 64)):
        vectors.update(zip(batch, reader.encoder.texts(batch), strict=True))
    return vectors


def bare_actions(vocabulary, photos, draw):
    """The table's own actions, and those of labelled parts that the table has by that name."""
    rows = {
        (action, entry.name, part.name)
        for entry in vocabulary.table
        for part in entry.parts
        for action in part.actions[:3]
    }
    rows = draw.sample(sorted(rows), 4000)
    known = {(entry.name, part.name) for entry in vocabulary.table for part in entry.parts}
    rows += [
        (action, one["entry"], part["name"])
        for photo in photos
        for one in photo["objects"]
        for part in one["parts"]
        for action in part["actions"][:2]
        if photo["split"] == "train" and (one["entry"], part["name"]) in known
    ]
    return [Sentence(f"{{act:{action}}}", ((name, part),)) for action, name, part in rows]


def examples(reader, sentences):
    """Rows for the choice of object, and rows for the choice of part."""
    v, for_entries, for_parts, last = reader.vocabulary, [], [], {}
    index = {entry.name: n for n, entry in enumerate(v.table)}
    sentences = sorted((one for one in sentences if one.answers), key=lambda one: one.markup)
    read = [(one.phrase, parse(spans_of(*one.tagged_words()), v.verbs, ())) for one in sentences]
    vectors = encoded(reader, (text for couple in read for text in texts_of(*couple)))
    for one, (phrase, parsed) in zip(sentences, read, strict=True):
        if one.markup not in last:
            last = {one.markup: reader.encode(phrase, parsed, vectors)}
        sentence, action, _, features = last[one.markup]
        answers = [index[name] for name, _ in one.answers]
        if not parsed.noun and phrase != parsed.action:
            truth = torch.zeros(len(v.table)).index_fill(0, torch.tensor(answers), 0.5)
            truth[answers[0]] = 1
            for_entries.append((sentence, reader.clues(parsed, features), truth, phrase))
        span, part = v.span(answers[0]), one.answers[0][1]
        names = [p.name for p in v.parts[span]][:MOST_PARTS]
        if part in names and len(names) > 1:
            parts = pad(
                torch.arange(len(names)) + span.start, (0, MOST_PARTS - len(names)), value=-1
            )
            for_parts.append(
                (sentence, action, parts, features[parts], torch.tensor(names.index(part)))
            )
    return for_entries, for_parts


def entry_logits(reader, rows, descriptions):
    sentences, clues, truth = (torch.stack(column) for column in list(zip(*rows, strict=True))[:3])
    own = torch.tensor([descriptions.get(row[3], -1) for row in rows])[:, None]
    skipped = own == torch.arange(len(descriptions))
    cosines = reader.entry_cosines(sentences, reader.entry_keys(), skipped)
    return reader.matcher.entry_logits(sentences, cosines, clues), truth


def part_logits(reader, rows, blind):
    """For the share `blind` of the rows, as if the table had never heard of the action."""
    sentences, actions, parts, features, truth = map(torch.stack, zip(*rows, strict=True))
    names, uses = reader.vectors.part_names[parts], reader.part_uses[parts]
    hidden = (torch.rand(len(rows)) < blind)[:, None, None]
    features = features * ~(hidden & (torch.arange(features.shape[-1]) < 5))
    keys = reader.matcher.part_keys(names, uses * ~hidden, reader.vocabulary.kinds[parts])
    logits = reader.matcher.part_logits(sentences, actions, keys, features)
    return logits.masked_fill(parts < 0, -1e4), truth


def train_matcher(vocabulary, descriptions, sentences, photos):
    torch.manual_seed(0)
    draw, matcher = random.Random(0), Matcher(384)
    with torch.no_grad():
        reader = load_reader(vocabulary, descriptions, matcher)
        entries, parts = examples(reader, sentences + bare_actions(vocabulary, photos, draw))
        val_entries, val_parts = examples(reader, read_sentences("val"))
    rows = {text: n for n, text in enumerate(descriptions)}

    def entry_loss(batch):
        logits, truth = entry_logits(reader, batch, rows)
        return cross_entropy(logits, truth / truth.sum(1, keepdim=True))

    def part_loss(batch):
        return cross_entropy(*part_logits(reader, batch, 0.25))

    for train, loss, epochs, size in (
        (entries, entry_loss, ENTRY_EPOCHS, 256),
        (parts, part_loss, PART_EPOCHS, 64),
    ):
        optimiser = torch.optim.AdamW(matcher.parameters(), weight_decay=0.1)
        starts = range(0, len(train), size)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, epochs * len(starts))
        for _ in range(epochs):
            draw.shuffle(train)
            matcher.train()
            for start in starts:
                optimiser.zero_grad()
                loss(train[start : start + size]).backward()
                optimiser.step()
                schedule.step()
    matcher.requires_grad_(False).eval()
    logits, truth = entry_logits(reader, val_entries, rows)
    right = truth.gather(1, logits.topk(5).indices) > 0
    print(
        f"{len(right)} functions and needs:"
        f" the first object serves in {right[:, 0].float().mean():.0%},",
        end=" ",
    )
    print(f"one of the first five in {right.any(1).float().mean():.0%}")
    logits, truth = part_logits(reader, val_parts, 0)
    print(f"{len(truth)} parts: {(logits.argmax(1) == truth).float().mean():.0%} right")
    return matcher


if __name__ == "__main__":
    vocabulary = Vocabulary(read_table(), read_synonyms(), Constants())
    matcher = train_matcher(
        vocabulary, read_descriptions(), read_sentences("uses", "tasks"), read_labels()
    )
    save_file(
        {k: v.half() for k, v in matcher.state_dict().items()}, WEIGHTS / "matcher.safetensors"
    )
