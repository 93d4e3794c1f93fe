"""The way of one query: read the phrase, find objects, choose among them, find the part, fuse."""

from dataclasses import dataclass

from affordance.methods.base import Cached, Prediction, Query
from affordance.methods.fusion import fuse, select
from affordance.methods.parts.choosing import choose
from affordance.methods.parts.locating import find_parts
from affordance.methods.parts.search import Search
from affordance.settings import Settings


@dataclass(frozen=True, eq=False)
class PartsMethod:
    search: Search

    def ground(self, query: Query, settings: Settings, cached: Cached) -> Prediction:
        search = self.search
        intent = cached(search.read, query.phrase, query.reading)
        found = search.find_objects(query, intent, settings, cached)
        choice = cached(choose, search, query, intent, found, cached)
        objects = find_parts(search, choice, select(choice, settings), settings, cached)
        return fuse(choice, objects, settings, rescale=True)
