"""Each stage that led to the answer, in the order of the pipeline."""

from functools import partial

from affordance.drawing.maps import heat_over
from affordance.output import pictures
from affordance.output.wording import object_names
from affordance.ui.answers import Answered
from affordance.ui.markup import render
from affordance.ui.selection import select

_SIDE = 480


def draw(answered: Answered) -> str:
    if not (answer := answered.focused) or not (result := answer.final):
        return ""
    grey = pictures.backdrop(result, _SIDE)
    return render(
        "stages",
        answer=answer,
        selection=select(result, answered.look),
        top=answered.top(answer.request.model),
        over=partial(heat_over, grey, opacity=answered.visit.opacity),
        names=object_names(result.objects),
        pictures=pictures,
        side=_SIDE,
    )
