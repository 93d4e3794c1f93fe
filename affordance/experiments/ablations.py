"""Our method with one thing taken out at a time."""

import copy
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

from affordance.constants import Constants
from affordance.geometry import Map
from affordance.grounder import Grounder, Scene
from affordance.language.loading import load_reader
from affordance.language.matcher import Matcher
from affordance.language.parsing import base_forms
from affordance.language.table import read_descriptions, read_synonyms, read_table
from affordance.language.tagger import words_of
from affordance.language.vocabulary import Vocabulary
from affordance.methods.parts.method import PartsMethod
from affordance.result import Result
from affordance.settings import PATCH_KINDS, Settings

Rows = Iterator[tuple[str, Map]]


def variants(grounder: Grounder) -> dict[str, Grounder]:
    """By the name of what is changed. No head is trained anew."""
    changes: dict[str, dict[str, Any]] = {
        "without SAM's edges": {"edges": 0, "finder_edges": 0},
        "with one close-up": {"close_ups": 1},
        "without what the head remembers": {"taught_action": (2, 3)},
    }
    preset, runtime = grounder.preset, grounder.backbones.runtime
    return {
        name: Grounder(
            replace(preset, constants=replace(preset.constants, **change)),
            grounder.head,
            runtime,
            cached=True,
        )
        for name, change in changes.items()
    }


def free_of(verbs: Collection[str]) -> Callable[[str], bool]:
    """Whether a text has none of the verbs, in any form, and no synonym of one."""
    synonyms, stems = read_synonyms(), {verb.split()[0] for verb in verbs}
    alike = {a for verb in (*verbs, *stems) for a in synonyms.get(verb, ())}
    alike |= {
        key for key, listed in synonyms.items() if any(stems & set(a.split()) for a in listed)
    }
    banned = [f" {text} " for text in stems | alike]

    def is_free(text: str) -> bool:
        forms = text, " ".join(base_forms(word, "VERB")[0] for word in words_of(text))
        return not any(one in f" {form} " for one in banned for form in forms)

    return is_free


def knowledge_without(
    verbs: Collection[str], constants: Constants
) -> tuple[Vocabulary, dict[str, tuple[str, ...]]]:
    """The table and the objects' descriptions, less all that is not `free_of` the verbs."""
    is_free = free_of(verbs)

    def kept(actions: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(is_free, actions))

    table = [
        replace(
            entry,
            parts=tuple(
                replace(part, actions=kept(part.actions), other_actions=kept(part.other_actions))
                for part in entry.parts
            ),
        )
        for entry in read_table()
    ]
    synonyms = {key: listed for key, listed in read_synonyms().items() if is_free(key)}
    descriptions = {text: names for text, names in read_descriptions().items() if is_free(text)}
    return Vocabulary(table, synonyms, constants), descriptions


def without_verbs(
    grounder: Grounder, verbs: Collection[str], matcher: Matcher | None = None
) -> Grounder:
    """With `knowledge_without` the verbs. The matcher has met them, unless another is given."""
    variant, ours = copy.copy(grounder), grounder.method
    assert isinstance(ours, PartsMethod)
    reader = load_reader(*knowledge_without(verbs, grounder.preset.constants), matcher)
    variant.method = PartsMethod(replace(ours.search, reader=reader))
    return variant


def fewer_patches(settings: Settings) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Names and `kinds`, with one more kind of patch in each, short of the settings' own."""
    for count, name in enumerate(("mask only", "mask and even", "mask, even and border"), 1):
        if (kinds := PATCH_KINDS[:count]) != settings.kinds:
            yield name, kinds


def setting_rows(scene: Scene, result: Result) -> Rows:
    """Each branch alone; then the local branch with changed settings."""
    yield "global branch alone", result.coarse_global
    yield "local branch alone", result.coarse_local
    changes = {name: Settings(kinds=kinds) for name, kinds in fewer_patches(result.settings)}
    for name, change in (changes | {"no temperature": Settings(temperature=1)}).items():
        yield f"local, {name}", scene.ground(result.phrase, settings=change).coarse_local
