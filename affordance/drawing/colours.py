"""The colour scale of every map, and the colours that tell objects and patches apart."""

import math

import numpy as np

from affordance.geometry import Map

# Inferno, by Smith and van der Walt (CC0). Written out, since matplotlib is slow to import.
_INFERNO = (
    "00000300000400000601000701010901010b02010e02021003021204031404031605041806041b07051d08061f"
    "0906210a07230b07260d08280e082a0f092d10092f120a32130a34140b36160b39170b3b190b3e1a0b401c0c43"
    "1d0c451f0c47200c4a220b4c240b4e260b50270b52290b542b0a562d0a582e0a5a300a5c32095d34095f350960"
    "3709613909623b09643c09653e0966400966410967430a68450a69460a69480b6a4a0b6a4b0c6b4d0c6b4f0d6c"
    "500d6c520e6c530e6d550f6d570f6d58106d5a116d5b116e5d126e5f126e60136e62146e63146e65156e66156e"
    "68166e6a176e6b176e6d186e6e186e70196e72196d731a6d751b6d761b6d781c6d7a1c6d7b1d6c7d1d6c7e1e6c"
    "801f6b811f6b83206b85206a86216a88216a8922698b22698d23698e2468902468912567932567952666962666"
    "9827659928649b28649c29639e2963a02a62a12b61a32b61a42c60a62c5fa72d5fa92e5eab2e5dac2f5cae305b"
    "af315bb1315ab23259b43358b53357b73456b83556ba3655bb3754bd3753be3852bf3951c13a50c23b4fc43c4e"
    "c53d4dc73e4cc83e4bc93f4acb4049cc4148cd4247cf4446d04544d14643d24742d44841d54940d64a3fd74b3e"
    "d94d3dda4e3bdb4f3adc5039dd5238de5337df5436e05634e25733e35832e45a31e55b30e65c2ee65e2de75f2c"
    "e8612be9622aea6428eb6527ec6726ed6825ed6a23ee6c22ef6d21f06f1ff0701ef1721df2741cf2751af37719"
    "f37918f47a16f57c15f57e14f68012f68111f78310f7850ef8870df8880cf88a0bf98c09f98e08f99008fa9107"
    "fa9306fa9506fa9706fb9906fb9b06fb9d06fb9e07fba007fba208fba40afba60bfba80dfbaa0efbac10fbae12"
    "fbb014fbb116fbb318fbb51afbb71cfbb91efabb21fabd23fabf25fac128f9c32af9c52cf9c72ff8c931f8cb34"
    "f8cd37f7cf3af7d13cf6d33ff6d542f5d745f5d948f4db4bf4dc4ff3de52f3e056f3e259f2e45df2e660f1e864"
    "f1e968f1eb6cf1ed70f1ee74f1f079f1f27df2f381f2f485f3f689f4f78df5f891f6fa95f7fb99f9fc9dfafda0"
    "fcfea4"
)
SCALE = np.frombuffer(bytes.fromhex(_INFERNO), np.uint8).reshape(256, 3)
"""uint8 (256, 3), from 0 to the top of the scale. Perceptually uniform."""

COVER = np.clip((np.arange(256) / 255 - 0.06) / 0.5, 0, 1)
"""float64 (256,): how much of the photo each colour hides. Where it is cold, the photo shows."""
LEGEND = np.column_stack([SCALE, (255 * COVER).astype(np.uint8)])
"""uint8 (256, 4): the two together, as RGBA."""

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
