"""AffordAnything, AffordAnything+ and their literal forms, on one set of objects and crops."""

from dataclasses import replace
from typing import Any

from affordance.experiments.ablations import Rows, fewer_patches
from affordance.geometry import Map
from affordance.grounder import Scene
from affordance.methods.base import Prediction, Query
from affordance.methods.paper.head import PaperFusion
from affordance.methods.paper.method import PaperMethod
from affordance.methods.paper.text import ActionText
from affordance.presets import PaperForm


class PaperQuery:
    """One phrase on a scene of the paper's method, to be answered in several ways."""

    def __init__(self, scene: Scene, phrase: str) -> None:
        method = scene.grounder.method
        assert isinstance(method, PaperMethod)
        self.method, self.scene, self.query = method, scene, Query(scene.features, phrase)
        self._as_written = ActionText(method.backbones.encoder, PaperForm())

    def predict(self, fusion: PaperFusion | None, bare: bool = False, **changes: Any) -> Prediction:
        """With this head and changed settings. With `bare`, patches meet the phrase as typed."""
        query, cached, method = self.query, self.scene.cached, replace(self.method, fusion=fusion)
        text = cached(self.method.text_embedding, query.phrase)
        ranking = method.rank(query, text, cached)
        if bare:
            text = cached(self._as_written, query.phrase)
        settings = replace(self.scene.grounder.settings, **changes)
        return method.weigh(query, ranking, text, settings, cached)


def heatmap(made: Prediction) -> Map:
    """float32 (h, w) in [0, 1]: Eq. 5."""
    return made.alpha * made.global_map + (1 - made.alpha) * made.local_map


def paper_rows(scene: Scene, phrase: str) -> Rows:
    query, settings = PaperQuery(scene, phrase), scene.grounder.settings
    yield "AffordAnything", heatmap(query.predict(None))
    for name, kinds in fewer_patches(settings):
        yield f"· AA, {name}", heatmap(query.predict(None, kinds=kinds))
    if settings.temperature != 1:
        yield "· AA, no logit scale", heatmap(query.predict(None, temperature=1))
        yield "· AA, the bare verb", heatmap(query.predict(None, bare=True))
        yield "· AA, Eq. 7 as written", heatmap(query.predict(None, bare=True, temperature=1))
    if fusion := query.method.fusion:
        trained = query.predict(fusion)
        yield "AffordAnything+", heatmap(trained)
        yield "· AA+, global branch alone", trained.global_map
        yield "· AA+, local branch alone", trained.local_map
