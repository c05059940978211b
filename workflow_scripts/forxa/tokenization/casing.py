"""Lower-casing in alphabets that pair I with dotless i (U+0131), and dotted I (U+0130) with i."""

from collections.abc import Callable

DOTTED_CAPITAL_I, DOTLESS_SMALL_I = "\u0130", "\u0131"
# These two letters number about 0.6 per "i" in Turkish, and under 0.01 in text that only quotes Turkish names.
MIN_DOTLESS_I_RATIO = 0.2


def has_dotless_i(count_character: Callable[[str], int]) -> bool:
    """Return whether the alphabet of a text has a dotless i, given the text's count of any character."""
    evidence_count = count_character(DOTLESS_SMALL_I) + count_character(DOTTED_CAPITAL_I)
    return bool(evidence_count > MIN_DOTLESS_I_RATIO * count_character("i"))


def lowercase_text(text: str, dotless_i: bool) -> str:
    if dotless_i:
        text = text.replace("I\u0307", "i").replace(DOTTED_CAPITAL_I, "i").replace("I", DOTLESS_SMALL_I)
    return text.lower()
