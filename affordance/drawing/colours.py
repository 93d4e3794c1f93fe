"""The colour scale of every map, and the colours that tell objects and patches apart."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap

from affordance.geometry import Map

SCALE = colormaps["inferno"](np.arange(256), bytes=True)[:, :3]
"""uint8 (256, 3), from 0 to the top of the scale. Perceptually uniform."""

COVER = np.clip((np.arange(256) / 255 - 0.06) / 0.5, 0, 1)
"""float64 (256,): how much of the photo each colour hides. Where it is cold, the photo shows."""
OVERLAY_MAP = ListedColormap(np.column_stack([SCALE / 255, COVER]))
"""The two together, for a legend."""

KIND_COLOURS = {"object": "#7f7f7f", "even": "#0072b2", "border": "#e69f00", "part": "#009e73"}
"""From Okabe and Ito's set, which colour-blind readers can tell apart."""

INK, FAINT, LABEL, GIVEN = "#1a1a1a", "#666666", "#00e5ff", "#5dff8f"

# Light enough for dark text.
_DISTINCT = (
    *("#4cc9f0", "#ff9f1c", "#57d977", "#f78fd0", "#ffe14d"),
    *("#a99bff", "#ff7466", "#2ee6c9", "#c9a27a", "#c4e86b"),
)


def nth_colour(index: int) -> str:
    """The colour of the object with this `id`, or of the region at this place."""
    return _DISTINCT[index % len(_DISTINCT)]


def colour_at(share: float) -> str:
    """At this share of the scale."""
    return f"#{bytes(SCALE[round(255 * max(0, min(share, 1)))]).hex()}"


def scale_top(*maps: Map) -> float:
    """Where one scale for all these maps ends: their peak, rounded up to two digits."""
    peak = max(float(values.max()) for values in maps)
    if peak < 1e-6:
        return 1.0
    decimals = 1 - math.floor(math.log10(peak))
    return math.ceil(round(peak * 10**decimals, 4)) / 10**decimals
