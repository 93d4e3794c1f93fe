"""The page's HTML, from its templates."""

from pathlib import Path
from typing import Any

from affordance.drawing.colours import KIND_COLOURS, nth_colour
from affordance.drawing.text import percent
from affordance.output.html import templates
from affordance.output.pictures import patch_name
from affordance.output.wording import part_name, places, region_name
from affordance.ui.messages import model_label

STATIC = Path(__file__).with_name("static")


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


_TEMPLATES = templates(Path(__file__).with_name("templates"))
_TEMPLATES.filters.update(
    model=model_label, percent=percent, places=places, two="{:.2f}".format, object_colour=nth_colour
)
_TEMPLATES.globals.update(
    KIND_COLOURS=KIND_COLOURS, patch_name=patch_name, part_name=part_name, region_name=region_name
)
