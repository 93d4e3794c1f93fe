"""Builds the method that a preset names."""

from dataclasses import replace
from functools import cache
from typing import cast

from affordance.backbones.loading import Backbones
from affordance.backbones.owl import Owl
from affordance.constants import Constants
from affordance.language.intent import Reader
from affordance.language.loading import frozen, load_reader
from affordance.language.objects_file import ObjectsFile
from affordance.language.table import read_descriptions, read_synonyms, read_table
from affordance.language.vocabulary import Vocabulary
from affordance.methods.head import Head
from affordance.methods.paper.method import PaperMethod
from affordance.methods.parts.classifier import Classifier
from affordance.methods.parts.method import PartsMethod
from affordance.methods.parts.ranker import WEIGHTS, Rankers
from affordance.methods.parts.search import Search
from affordance.objects.examples import Examples, OwnNamesOwl


def method_for(
    backbones: Backbones, head: Head | None, objects: ObjectsFile | None = None
) -> PartsMethod | PaperMethod:
    """With `objects`, encode photos with its search's backbones, which know their names."""
    preset, fusion = backbones.preset, head.fusion if head else None
    if preset.method == "paper":
        return PaperMethod(backbones, fusion)
    if objects:
        vocabulary = Vocabulary(objects.table, read_synonyms(), preset.constants)
        reader = load_reader(vocabulary, objects.descriptions)
        classifier = Classifier.of(backbones, vocabulary, Examples.of(backbones, objects))
        if backbones.open_detector:
            renamed = OwnNamesOwl(backbones, objects, classifier.example_looks())
            backbones = replace(backbones, open_detector=cast(Owl, renamed))
    else:
        reader = shipped_reader(preset.constants)
        classifier = Classifier.of(backbones, reader.vocabulary)
    return PartsMethod(
        Search(
            backbones,
            reader,
            classifier,
            frozen(Rankers(), WEIGHTS),
            fusion,
            head.config.get("taught_parts", []) if head else [],
            Search.class_entries(backbones, reader),
        )
    )


@cache
def shipped_reader(constants: Constants) -> Reader:
    return load_reader(Vocabulary(read_table(), read_synonyms(), constants), read_descriptions())
