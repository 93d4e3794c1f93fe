"""The answer: each heatmap over the photo, with its regions outlined and named."""

from collections.abc import Iterable
from typing import Any

from PIL import Image

from affordance.drawing.maps import heat_over
from affordance.drawing.outlines import Line, contours
from affordance.geometry import Segment, fit
from affordance.output import pictures
from affordance.output.wording import object_names
from affordance.ui.answers import Answered, PageAnswer
from affordance.ui.markup import render

_SIDE_AMONG_SEVERAL = 640


def draw(answered: Answered) -> str:
    if not answered.photo:
        return ""
    photo, count = answered.photo.preview, len(answered.answers)
    if count > 1:
        photo = photo.resize(fit(photo.size, _SIDE_AMONG_SEVERAL))
    return render(
        "answer",
        answered=answered,
        panels=[_panel(answered, answer, photo) for answer in answered.answers],
        columns=len(answered.models) if len(answered.models) > 1 else _columns(count),
        path=_path,
        MAX_NAMED=pictures.MAX_NAMED,
    )


def _columns(count: int) -> int:
    """So that the rows are as full as they can be."""
    return 2 if count == 4 else count if count < 4 else 3 if count < 7 else 4


def _panel(answered: Answered, answer: PageAnswer, photo: Image.Image) -> dict[str, Any]:
    label = answered.photo.label if answered.photo else None
    label = label if label and label.phrase == answer.request.phrase else None
    panel: dict[str, Any] = {
        "answer": answer,
        "picture": photo,
        "top": None,
        "objects": [],
        "remark": "",
    }
    if result := answer.result:
        panel["top"] = top = answered.top(answer.request.model)
        panel["picture"] = heat_over(
            photo,
            result.coarse_heatmap,
            answered.visit.opacity,
            top=top,
            label=label.mask if label else None,
            best_guess=not (result.found or result.provisional),
        )
    if result := answer.final:
        panel["remark"] = label.remark(result) if label else ""
        if answer is answered.focused:
            names, standing = object_names(result.objects), pictures.standing(result)
            panel["objects"] = [(item, names[item.id], item in standing) for item in result.objects]
    return panel


def _path(segment: Segment) -> str:
    """SVG path data, for a photo of 1,000 × 1,000."""
    lines: Iterable[Line] = (1000 * line[:: 1 + len(line) // 300] for line in contours(segment))
    return "".join(f"M{' '.join(f'{value:.1f}' for value in line.ravel())}Z" for line in lines)
