"""Superscripts and subscripts as plain text that keeps their meaning."""

import unicodedata

MINUS_SIGN = "\N{MINUS SIGN}"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ªᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿºᵖʳˢᵗᵘᵛʷˣʸᶻ"
SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎"


def build_translation(characters: str) -> dict[str, str]:
    translation = {unicodedata.normalize("NFKC", character): character for character in characters}
    return translation | dict.fromkeys("-\N{EN DASH}", translation[MINUS_SIGN])


TRANSLATIONS = {"sup": build_translation(SUPERSCRIPTS), "sub": build_translation(SUBSCRIPTS)}
OPERATORS = {"sup": "^", "sub": "_"}


def render_script(tag: str, text: str) -> str:
    """Return the content `text` of a sup or sub element: 10⁷, H₂O, 19th, or 10^(2.5) where Unicode has no form."""
    content = text.replace("''", "").strip()
    is_abbreviation = text.strip().isalpha() and (len(content) > 1 or content == "e")
    if is_abbreviation or (tag == "sub" and content.isalpha()):
        return text
    if all(character in TRANSLATIONS[tag] for character in content):
        return text.replace("''", "").translate(str.maketrans(TRANSLATIONS[tag]))
    if not any(character.isalnum() and character not in SUPERSCRIPTS for character in content):
        return text
    return OPERATORS[tag] + (content if len(content) == 1 else f"({content})")
