"""The downloads of an answer."""

from functools import partial
from pathlib import Path

from affordance.errors import InputError
from affordance.output import export
from affordance.output.figure import stages_figure
from affordance.result import Result
from affordance.ui.answers import Answered, PageAnswer
from affordance.ui.selection import select
from affordance.ui.storage import Storage


def figure(storage: Storage, answered: Answered) -> Path:
    """As the screen shows it: the same object, scale, corrections and settings."""
    (answer, result), visit = _final(answered), answered.visit
    model = answer.request.model
    changes = [f"off: {', '.join(each.name for each in answer.off.values())}"] if answer.off else []
    for name, value in visit.settings.get(model, {}).items():
        changes.append(f"{name} = {', '.join(value) if isinstance(value, tuple) else value}")
    item = select(result, answered.look).item
    png = stages_figure(result, "png", item, visit.opacity, answered.top(model), changes)
    return storage.add("results", "stages.png", lambda to: to.write_bytes(png))


def bundle(storage: Storage, answered: Answered) -> Path:
    return storage.add("results", "result.zip", partial(export.write_zip, _final(answered)[1]))


def _final(answered: Answered) -> tuple[PageAnswer, Result]:
    if not (answer := answered.focused):
        raise InputError("Type an action and press Enter first.")
    if not answer.final:
        raise InputError(answer.failure or "The answer is not final yet; try again in a moment.")
    return answer, answer.final
