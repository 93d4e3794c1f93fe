"""The Why panel: one sentence and the picture, then the arithmetic."""

from affordance.output import pictures
from affordance.output.wording import object_names
from affordance.ui.answers import Answered
from affordance.ui.markup import render
from affordance.ui.selection import runner_up, select


def draw(answered: Answered) -> str:
    if not answered.focused or not (result := answered.focused.final):
        return render("unanswered", answered=answered)
    selection = select(result, answered.look)
    return render(
        "explanation",
        answer=answered.focused,
        selection=selection,
        clicked=answered.look.point is not None,
        other=runner_up(result) if result.found else None,
        names=object_names(result.objects),
        pictures=pictures,
    )
