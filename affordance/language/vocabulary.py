"""The table's names and actions, and which of them a typed noun or verb means."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from affordance.constants import Constants
from affordance.language.parsing import base_forms
from affordance.language.table import KINDS, Entry


class Vocabulary:
    """Indexes the E entries, their P parts and the A actions, each in the table's order."""

    def __init__(
        self, table: Sequence[Entry], synonyms: Mapping[str, Sequence[str]], constants: Constants
    ) -> None:
        self.table, self.synonyms, self.constants = table, synonyms, constants
        self.parts = [part for entry in table for part in entry.parts]
        self.actions = sorted({a for part in self.parts for a in part.actions + part.other_actions})
        self.index = {action: n for n, action in enumerate(self.actions)}
        self.verbs = {action.split()[0] for action in (*self.actions, *synonyms)}
        counts = torch.tensor([len(entry.parts) for entry in table])
        self.starts: list[int] = [0, *counts.cumsum(0).tolist()]
        self.owner = torch.arange(len(table)).repeat_interleave(counts)
        self.kinds = torch.tensor([KINDS.index(part.kind) for part in self.parts])
        self.shares = torch.tensor([part.share for part in self.parts])
        self.things = torch.tensor([not entry.background for entry in table])
        self.entry_names = _by_name(entry.names for entry in table)
        self.part_names = _by_name([part.name] for part in self.parts)
        self._by_verb, self._by_noun = defaultdict(list), defaultdict(list)
        for action, n in self.index.items():
            verb, *rest = action.split()
            self._by_verb[verb].append(n)
            for word in rest:
                self._by_noun[word].append(n)
        links = [
            (p, self.index[action], strength * (1 - 0.01 * rank))
            for p, part in enumerate(self.parts)
            for listed, strength in (
                (part.actions, 1),
                (part.other_actions, constants.other_action),
            )
            for rank, action in enumerate(listed)
        ]
        self.link_part, self.link_action, self.link_strength = map(
            torch.tensor, zip(*links, strict=True)
        )
        known = (*self.entry_names, *self.part_names, *self.actions, *synonyms)
        self.words = {word for text in known for word in text.split()}

    def span(self, entry: int) -> slice:
        """Where an entry's parts lie among all parts."""
        return slice(self.starts[entry], self.starts[entry + 1])

    def by_entry(self, values: Tensor) -> Tensor:
        """From (P,) that is not negative to each entry's maximum, (E,)."""
        return torch.zeros(len(self.table)).scatter_reduce(0, self.owner, values, "amax")

    def entries_called(self, noun: str) -> Tensor:
        """(E,): 1 for an entry of that name, and less for one whose name only ends so."""
        return _called(noun, self.entry_names, len(self.table))

    def parts_called(self, noun: str) -> Tensor:
        """(P,), as `entries_called`."""
        return _called(noun, self.part_names, len(self.parts))

    def actions_on(self, noun: str) -> list[int]:
        """The actions that name it, as "drive nail" does."""
        return [n for form in {*_singulars(noun), f"{noun}s"} for n in self._by_noun.get(form, ())]

    def nearness(self, action: str, cosines: Tensor) -> Tensor:
        """(A,) in [0, 1], from the action's cosines with the table's."""
        c, verb = self.constants, action.split()[0]
        near = ((cosines - c.unrelated_cosine) / (1 - c.unrelated_cosine)).clamp(0, 1) ** 1.5
        same = self._by_verb.get(verb, [])
        near[same] = c.same_verb + (1 - c.same_verb) * near[same]
        for key, strength in (action, c.synonym), (verb, 0.7 * c.synonym):
            listed = [self.index[a] for a in self.synonyms.get(key, ()) if a in self.index]
            near[listed] = near[listed].clamp(min=strength)
        return near

    def fit(self, nearness: Tensor) -> Tensor:
        """(P,) in [0, 1]: how well each part's best action fits."""
        strengths = nearness[self.link_action] * self.link_strength
        return torch.zeros(len(self.parts)).scatter_reduce(0, self.link_part, strengths, "amax")


def _singulars(noun: str) -> set[str]:
    first, space, head = noun.rpartition(" ")
    return {first + space + form for form in base_forms(head, "NOUN")}


def _by_name(names: Iterable[Sequence[str]]) -> dict[str, dict[int, float]]:
    """A "kitchen knife" is also a "knife", and "doors" are a "door"."""
    index: dict[str, dict[int, float]] = defaultdict(dict)
    for n, own in enumerate(names):
        for name in own:
            words = name.replace("-", " ").removesuffix("s" * (not name.endswith("ss"))).split()
            for start in range(len(words)):
                tail = " ".join(words[start:])
                for key in {tail, tail + "s" * name.endswith("s"), tail.replace(" ", "")}:
                    index[key][n] = max(index[key].get(n, 0), 0.8 if start else 1)
    return dict(index)


def _called(noun: str, names: Mapping[str, Mapping[int, float]], count: int) -> Tensor:
    weights = torch.zeros(count)
    for form in _singulars(noun) if noun else ():
        if found := names.get(form):
            weights[list(found)] = weights[list(found)].maximum(torch.tensor([*found.values()]))
    return weights
