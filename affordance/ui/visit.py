"""All that one browser tab has asked for. The tab keeps it, and sends it with every request.

The page is drawn from a visit and nothing else, so it survives a reload or the server's restart.
`static/visit.js` holds the changes that a visitor can make to it.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from affordance.drawing.maps import OPACITY
from affordance.geometry import Box

Share = Annotated[float, Field(ge=0, le=1)]
Setting = Literal[
    "alpha",
    "temperature",
    "grid",
    "border_ratio",
    "detection_threshold",
    "max_objects",
    "mask_threshold",
    "kinds",
]
ALL_MODELS = "*"


@dataclass(frozen=True)
class Look:
    """What is being looked into. It holds for the answer with this tag alone."""

    tag: str = ""
    point: tuple[Share, Share] | None = None
    """Across and down the photo."""
    object: int | None = None
    patch: str = ""
    """Its `patch_name`."""
    cell: tuple[str, Share, Share] | None = None
    """A kind of patch, and a place on the picture of that kind."""


@dataclass(frozen=True)
class SwitchedOff:
    """An object that is in the answer no more."""

    name: str
    box: Box


@dataclass(frozen=True)
class Visit:
    tab: str = ""
    """A secret, under which the server remembers the last answers."""
    attempt: int = 0
    """What has failed is tried again once this changes."""
    photo: str = ""
    """Its key among the `Photos`."""
    text: str = ""
    """One phrase or a list, as typed."""
    model: str = ""
    compared: str = ""
    """A model to show beside the first, or `ALL_MODELS`."""
    settings: dict[str, dict[Setting, int | float | tuple[str, ...]]] = field(default_factory=dict)
    """By model: those that the visitor has changed."""
    opacity: Share = OPACITY
    boxes: tuple[Box, ...] = ()
    readings: dict[str, str] = field(default_factory=dict)
    """By phrase."""
    off: dict[str, dict[int, SwitchedOff]] = field(default_factory=dict)
    """By an answer's tag, then by the object's id."""
    focus: tuple[str, str] = ("", "")
    """The model and the phrase that the panels and the stages are about."""
    look: Look = Look()

    def models(self, offered: tuple[str, ...]) -> list[str]:
        """One that a restarted server offers no more gives way to its first."""
        first = self.model if self.model in offered else offered[0]
        others = [name for name in offered if self.compared in (name, ALL_MODELS)]
        return list(dict.fromkeys([first, *others]))
