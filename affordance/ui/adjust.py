"""The choice of model, and the settings."""

from typing import Any

from affordance.settings import PATCH_KINDS, RANGES, WHOLE_NUMBERS
from affordance.ui.answers import Answered
from affordance.ui.engine import Engine
from affordance.ui.markup import render
from affordance.ui.visit import ALL_MODELS

# The label, the step, and the end of the slider if it covers less than `Settings` allows.
_SLIDERS = {
    "alpha": ("Alpha: the global branch's share", 0.01, None),
    "temperature": ("Temperature", 0.001, 2),
    "grid": ("Grid: cells along a side", 1, None),
    "border_ratio": ("Border ratio", 0.01, None),
    "detection_threshold": ("Detection threshold", 0.005, None),
    "max_objects": ("Most objects to keep", 1, None),
    "mask_threshold": ("Mask threshold", 0.01, None),
}


def draw_models(engine: Engine, answered: Answered) -> str:
    if len(engine.names) < 2:
        return ""
    first, compared = answered.models[0], answered.visit.compared
    return render("models", names=engine.names, first=first, compared=compared, ALL=ALL_MODELS)


def draw(engine: Engine, answered: Answered) -> str:
    """The settings that the focused answer's model is asked with: its own, and the changes."""
    focused = answered.focused
    model = focused.request.model if focused else answered.models[0]
    changed = answered.visit.settings.get(model, {})
    if model not in engine.grounders:
        return render("adjust", model=model, sliders=[])
    values: dict[Any, Any] = vars(engine.grounders[model].settings) | changed
    if values["alpha"] is None and focused and focused.final:  # the method chooses it
        values["alpha"] = round(focused.final.alpha, 3)
    sliders = [
        {
            "name": name,
            "label": label,
            "value": values[name],
            "step": step,
            "range": RANGES[name],
            "end": end or RANGES[name][1],
            "whole": name in WHOLE_NUMBERS,
            "changed": name in changed,
        }
        for name, (label, step, end) in _SLIDERS.items()
    ]
    return render(
        "adjust",
        model=model,
        sliders=sliders,
        kinds={k: k in values["kinds"] for k in PATCH_KINDS if k != "part" or engine.reads(model)},
        opacity=answered.visit.opacity,
        live=not engine.worker,  # each position of a drag would spend the visitor's GPU quota
    )
