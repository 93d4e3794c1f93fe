"""The reader: its shipped weights, and the table's vectors in the order that it wants."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file
from torch import nn

from affordance.backbones.loading import load
from affordance.backbones.runtime import CPU
from affordance.language import embeddings
from affordance.language.intent import Reader, TableVectors
from affordance.language.matcher import Matcher
from affordance.language.tagger import Tagger
from affordance.language.vocabulary import Vocabulary
from affordance.presets import SENTENCES

WEIGHTS = Path(__file__).with_name("weights")
Network = TypeVar("Network", bound=nn.Module)


def frozen(network: Network, path: Path) -> Network:
    network.load_state_dict(load_file(path))
    return network.requires_grad_(False).eval()


def load_reader(
    vocabulary: Vocabulary,
    descriptions: Mapping[str, Sequence[str]],
    matcher: Matcher | None = None,
) -> Reader:
    encoder, table = load(SENTENCES, CPU), vocabulary.table
    entry = {one.name: n for n, one in enumerate(table)}
    texts = entry, [part.name for part in vocabulary.parts], vocabulary.actions, descriptions
    rows = embeddings.vectors_of([*chain(*texts)], SENTENCES, CPU, embeddings.word_texts)
    names, parts, actions, sentences = rows.split([len(each) for each in texts])
    links = [(n, entry[name]) for n, names in enumerate(descriptions.values()) for name in names]
    return Reader(
        vocabulary,
        TableVectors(names, parts, actions, sentences, torch.tensor(links).T),
        encoder,
        frozen(Tagger(encoder), WEIGHTS / "tagger.safetensors"),
        matcher or frozen(Matcher(encoder.width), WEIGHTS / "matcher.safetensors"),
        frozenset(json.loads((WEIGHTS / "filler.json").read_bytes())),
    )
