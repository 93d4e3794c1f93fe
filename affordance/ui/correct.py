"""Overruling the detector, with boxes or by switching objects off, and overruling the reading."""

from affordance.output.pictures import standing
from affordance.output.wording import object_names
from affordance.ui.answers import Answered
from affordance.ui.engine import Engine
from affordance.ui.markup import render


def draw(engine: Engine, answered: Answered) -> str:
    """It needs no result, so that a correction that was refused can be taken back."""
    if not (answer := answered.focused):
        return render("unanswered", answered=answered)
    result, visit = answer.final, answered.visit
    objects, clear = (result.objects, standing(result)) if result else ((), [])
    names = object_names(objects)
    rows = {number: (each.name, each.box, None, True) for number, each in answer.off.items()}
    on = {item.id: (names[item.id], item.box, item.score, item in clear) for item in objects}
    return render(
        "corrections",
        answer=answer,
        objects=[(number, *row) for number, row in sorted((rows | on).items())],
        boxes=visit.boxes,
        reads=engine.reads(answer.request.model),
        corrected=bool(visit.boxes or visit.readings or any(visit.off.values())),
    )
