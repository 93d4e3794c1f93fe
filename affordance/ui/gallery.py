"""The gallery of a labelled set: worst first, or two runs compared."""

from dataclasses import asdict, replace
from typing import Any, get_args

from affordance.errors import InputError
from affordance.evaluation.gallery import Filters, gallery_html, pair_id
from affordance.evaluation.runs import Run
from affordance.settings import Settings
from affordance.ui.engine import Engine
from affordance.ui.labels import Label
from affordance.ui.markup import render
from affordance.ui.messages import error_message
from affordance.ui.photos import Photos
from affordance.ui.runs import RunIndex
from affordance.ui.visit import Setting


def draw(runs: RunIndex, key: str, earlier: str, filters: Filters) -> dict[str, Any]:
    """The HTML, and the runs and filters that it shows: one that matches no pair is dropped."""
    runs.scan()  # `evaluate` may have saved another meanwhile
    key = key if key in runs.keys else next(iter(runs.keys), "")
    options: dict[str, list[str]] = {}
    others, cards, error = [], "", ""
    try:
        run, others = runs[key], runs.comparable(key)
        earlier = earlier if earlier in others else ""
        before = runs[earlier] if earlier else None
        filters, options = filters.narrowed(run, before)
        cards = gallery_html(run, key, before, filters)
    except Exception as fault:
        error = error_message(fault)
    shown = {"run": key, "earlier": earlier, **asdict(filters)}
    html = render(
        "filters", keys=runs.keys, others=others, options=options, cards=cards, error=error, **shown
    )
    return {"html": html, "shown": shown}


def open_pair(engine: Engine, photos: Photos, run: Run, pair: str) -> dict[str, Any]:
    """Its photo and phrase, and the run's own model and settings if that model is on offer."""
    record = next((record for record in run.records if pair_id(record) == pair), None)
    if not record:
        raise InputError(f"The run “{run.name}” was replaced, and holds this pair no more.")
    photo = engine.open(run.photo(record))
    label = Label.of(replace(run, records=()), record, photo.size)
    opened = {"photo": photos.add(replace(photo, label=label)), "text": record.affordance}
    engine.loaded.wait()
    if run.model in engine.names:
        engine.wait_for(run.model)
    for name, grounder in list(engine.grounders.items()):
        if (grounder.name, grounder.checkpoint) == (run.preset, run.checkpoint):
            own, used = asdict(grounder.settings), asdict(Settings(**run.settings))
            changed = {
                key: used[key] for key in get_args(Setting) if used[key] not in (None, own[key])
            }
            return opened | {"model": name, "settings": changed}
    return opened
