"""What a run of `ground` is asked, as plain data that can be sent to another process."""

import gc
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affordance.batch.folders import Batch
from affordance.errors import InputError
from affordance.geometry import Box
from affordance.inputs.intrinsics import Intrinsics
from affordance.language.objects_file import ObjectsFile
from affordance.output.export import SavedQuery
from affordance.presets import SHIPPED_HEADS

if TYPE_CHECKING:
    from affordance.grounder import Grounder


@dataclass(frozen=True)
class Job:
    model: str
    device: str | None
    objects: ObjectsFile | None
    phrases: Sequence[str]
    like: SavedQuery | None
    """The query to repeat. The next three overrule it."""
    changes: dict[str, Any]
    """To the model's settings."""
    boxes: tuple[Box, ...]
    reading: str | None
    out: Path
    figures: Sequence[str]
    overwrite: bool
    depth: Path | None
    intrinsics: Intrinsics | None

    def __post_init__(self) -> None:
        if self.like and (needed := self.like.objects_sha256) != self._objects_sha256:
            how = f"the objects file {needed[:12]}; give it with" if needed else "no"
            raise InputError(f"The result of --like was made with {how} --objects.")

    def load(self) -> Batch:
        _import_for_good("affordance.grounder")
        from affordance.grounder import Grounder

        grounder = Grounder.load(self.model, device=self.device, objects=self.objects)
        queries = [self._query(grounder, phrase) for phrase in self.phrases]
        options = self.figures, self.overwrite, self.depth, self.intrinsics
        return Batch(grounder, queries, self.out, self.model in SHIPPED_HEADS, *options)

    @property
    def _objects_sha256(self) -> str | None:
        return self.objects.sha256 if self.objects else None

    def _query(self, grounder: "Grounder", phrase: str) -> SavedQuery:
        model = grounder.name, grounder.checkpoint
        query = self.like or SavedQuery(phrase, *model, grounder.settings)
        if (query.preset, query.checkpoint) != model:
            head = f"the head {query.checkpoint[:12]}" if query.checkpoint else "no head"
            raise InputError(
                f"The result of --like was made with the preset “{query.preset}” and {head}; name"
                " that model with --model."
            )
        return replace(
            query,
            settings=replace(query.settings, **self.changes),
            boxes=self.boxes or query.boxes,
            reading=self.reading or query.reading,
            objects_sha256=self._objects_sha256,
        )


def _import_for_good(module: str) -> None:
    """Hidden from the garbage collector, whose passes over torch and transformers take seconds."""
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
            gc.freeze()
        finally:
            gc.enable()
