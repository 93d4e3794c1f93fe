"""The eleven basic colours, other words for them, and materials."""

COLOURS = tuple("red orange yellow green blue purple pink brown black grey white".split())
MATERIALS = frozenset(
    "glass wood metal plastic paper cardboard ceramic china porcelain clay stone marble iron steel"
    " copper brass tin rubber cork straw wicker bamboo wire leather cloth wool crystal".split()
)
_OTHER_WORDS = {
    **dict.fromkeys(("gray", "silver"), "grey"),
    **dict.fromkeys(("navy", "teal", "turquoise", "cyan"), "blue"),
    **dict.fromkeys(("violet", "lilac", "lavender"), "purple"),
    **dict.fromkeys(("maroon", "crimson", "burgundy", "scarlet"), "red"),
    **{"gold": "yellow", "golden": "yellow", "lime": "green", "cream": "white", "magenta": "pink"},
}
_SHADES = {"light", "dark", "pale", "bright", "deep", "coloured", "colored", "and"}


def colours_in(look: str) -> list[int]:
    """Indices of `COLOURS`, if that is all that the words say."""
    words = [_OTHER_WORDS.get(word, word) for word in look.split() if word not in _SHADES]
    return [COLOURS.index(word) for word in words] if set(words) <= set(COLOURS) else []
