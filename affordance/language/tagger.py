"""Gives each word of a phrase its role: "hold/act the red/attr mug/obj". See docs/sentences.md."""

import copy
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from affordance.backbones.sentences import Sentences

POSITIONS = ("left", "right", "top", "bottom", "front", "back", "middle")
SIZES = ("large", "small", "tall", "short")
RELATIONS = (
    *("near", "far", "leftof", "rightof", "above", "below"),
    *("inside", "behind", "before", "between"),
)
TAGS = (
    *("", "act", "obj", "part", "avoid", "on", "why", "attr", "notattr", "notobj"),
    *("nth", "ref", "all", "extra", *POSITIONS, *SIZES, *RELATIONS),
)
HINTS = 16
"""The columns of `Lexicon.hints`."""


class Span(NamedTuple):
    tag: str
    text: str


def words_of(phrase: str) -> list[str]:
    """Words and punctuation marks."""
    return re.findall(r"\w+(?:'\w+)*|[^\w\s]", phrase)


def spans_of(words: Sequence[str], tags: Sequence[str]) -> list[Span]:
    """Each run of words with one tag, untagged runs included."""
    runs = groupby(zip(words, tags, strict=True), lambda pair: pair[1])
    return [Span(tag, " ".join(word for word, _ in run)) for tag, run in runs]


class Tagger(nn.Module):
    """The sentence encoder with low-rank changes (LoRA) to its layers, an LSTM, and a CRF."""

    def __init__(self, encoder: Sentences, rank: int = 24, width: int = 128) -> None:
        super().__init__()
        shared = {id(weights): weights for weights in encoder.model.parameters()}
        model = copy.deepcopy(encoder.model, shared)
        self._encoder = encoder.tokenize, model  # in a tuple, so that it is no part of the weights
        self._layers = [one for one in model.encoder.modules() if isinstance(one, nn.Linear)]
        self.changes, self._hooks = nn.ModuleList(), []
        for layer in self._layers:
            down = nn.Linear(layer.in_features, rank, bias=False)
            change = nn.Sequential(down, nn.Dropout(0.1), _zero(rank, layer.out_features))
            self.changes.append(change)
            self._hooks.append(layer.register_forward_hook(lambda _, x, y, f=change: y + f(x[0])))
        self.hinted = _zero(HINTS, encoder.width)
        self.context = nn.LSTM(encoder.width, width, bidirectional=True)
        self.tags = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, len(TAGS)))
        self.transitions = nn.Parameter(torch.zeros(len(TAGS), len(TAGS)))

    @torch.no_grad()
    def merge(self) -> None:
        """Adds the changes into layers of its own, which is quicker but ends its training."""
        for layer, change, hook in zip(self._layers, self.changes, self._hooks, strict=True):
            down, up, bias = change.parameters()
            layer.weight = nn.Parameter(layer.weight.T.addmm(down.T, up.T).contiguous().T, False)
            layer.bias = nn.Parameter(layer.bias + bias, False)
            hook.remove()

    def forward(self, sentences: Sequence[list[str]], hints: Sequence[Tensor]) -> Tensor:
        """From each sentence's words and hints to logits (words, sentences, tags), padded."""
        tokenize, model = self._encoder
        batch = tokenize(list(sentences), is_split_into_words=True)
        rows = []
        for n, tokens in enumerate(model(**batch).last_hidden_state):
            owners = torch.tensor([-1 if i is None else i for i in batch.word_ids(n)])
            members = (owners == torch.arange(len(sentences[n]))[:, None]).float()
            rows.append(normalize(members, p=1) @ tokens + self.hinted(hints[n]))
        states, _ = self.context(pack_sequence(rows, enforce_sorted=False))
        return self.tags(pad_packed_sequence(states)[0])

    def decode(self, logits: Tensor) -> list[str]:
        """The likeliest run of tags for one sentence's logits (words, tags), by Viterbi's way."""
        scores, origins = logits[0], []
        for row in logits[1:]:
            scores, origin = (scores[:, None] + self.transitions + row).max(0)
            origins.append(origin)
        path = [int(scores.argmax())]
        for origin in reversed(origins):
            path.append(int(origin[path[-1]]))
        return [TAGS[tag] for tag in reversed(path)]


def _zero(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer
