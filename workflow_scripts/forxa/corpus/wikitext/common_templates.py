"""Wikitext for inline templates that many wikis share, used where the dump's definition is absent or needs Lua."""

from forxa.corpus.wikitext.markers import FOOTNOTE, OMISSION


def build_argument(name: int | str, default: str = OMISSION) -> str:
    return "{{{" + f"{name}|{default}" + "}}}"


def build_conditional(name: int | str, if_present: str, if_absent: str = "") -> str:
    return "{{#if:" + f"{build_argument(name, '')}|{if_present}|{if_absent}" + "}}"


def build_switch(name: int, cases: str, default: str = OMISSION) -> str:
    return "{{#switch:" + f"{build_argument(name, '')}|{cases}|#default={default}" + "}}"


FIRST, SECOND, THIRD = map(build_argument, (1, 2, 3))
SPACE = "&#32;"  # a parser function strips literal spaces
UNIT_SYMBOLS = "km|m|cm|mm|nm|mi|ft|in|yd|nmi|ha|kg|g|mg|t|lb|oz|L|l|ml|km/h|m/s|mph|kn|K|W|kW|MW|GW|hp|bar|psi|kPa"
UNIT_SPELLINGS = (
    "C|°C=°C|F|°F=°F|km2|sqkm=km²|m2|sqm=m²|cm2=cm²|km3=km³|m3=m³|cm3=cm³|m3/s=m³/s|sqmi|mi2=sq mi|sqft|ft2=sq ft"
    "|cuft=cu ft|acre|acres=acres"
)


def build_unit(index: int) -> str:
    return SPACE + build_switch(index, f"{UNIT_SYMBOLS}={build_argument(index)}|{UNIT_SPELLINGS}")


# The value as it is written, without the conversion: 14|km, 10|to|20|km or 6|ft|2|in.
CONVERT = FIRST + build_switch(
    2,
    "-|\N{EN DASH}|to|and|or|by|x="
    + build_switch(2, "-|\N{EN DASH}=&ndash;|x=&#32;&times;&#32;", SPACE + SECOND + SPACE)
    + THIRD
    + build_unit(4),
    build_unit(2) + build_switch(4, f"in|oz|lb={SPACE}{THIRD}{build_unit(4)}", ""),
)
FRACTION = build_conditional(
    3,
    f"{FIRST} {SECOND}&frasl;{THIRD}",
    build_conditional(2, f"{FIRST}&frasl;{SECOND}", f"1&frasl;{FIRST}"),
)
# The name, then whichever of the native spelling, the romanization and the two notes are given.
NIHONGO = (
    build_conditional(1, f"{FIRST} ({SECOND}" + build_conditional(3, f", {THIRD}"), f"{THIRD} ({SECOND}")
    + build_conditional(4, f", {build_argument(4)}")
    + ")"
    + build_conditional(5, SPACE + build_argument(5))
)
WIKITEXT_BY_NAMES = {
    "nowrap, nobr, nobreak, nowr, small, smaller, big, larger, em, strong, var, mvar, math, nobold, noitalic": FIRST,
    "smallcaps, small caps, abbr, tooltip, unicode, polytonic, linktext, keypress, not a typo, proper name": FIRST,
    "lang, langx, script, rtl-lang, color, colour": build_argument(2, build_argument("text")),
    "transl, transliteration": build_argument(3, SECOND),
    "ill, interlanguage link": build_argument("lt", FIRST),
    "sup": f"<sup>{FIRST}</sup>",
    "sub": f"<sub>{FIRST}</sub>",
    "code": f"<code>{FIRST}</code>",
    "quote, blockquote": f"<blockquote>{build_argument(1, build_argument('text'))}</blockquote>",
    "convert, cvt": CONVERT,
    "frac, sfrac": FRACTION,
    "nihongo": NIHONGO,
    "circa": "c." + build_conditional(1, SPACE + FIRST),
    "nbsp, thinsp, spaces, space": SPACE,
    "ndash, en dash": "&ndash;",
    "mdash, em dash": "&mdash;",
    "snd, snds, spnd, spaced ndash, spaced en dash": " &ndash; ",
    "·, dot, middot": " &middot; ",
    "'": "&#39;",
    "'s": "&#39;s",
    "zwnj": "&zwnj;",
    "zwj": "&zwj;",
    "anchor, wbr, shy": "",
    "sfn, sfnp, sfnm, efn, refn, rp, citation needed": FOOTNOTE,
    "cn, fact": build_argument(1, "") + FOOTNOTE,  # some wikis pass the unsourced text as an argument
}
COMMON_TEMPLATES = {name: wikitext for names, wikitext in WIKITEXT_BY_NAMES.items() for name in names.split(", ")}


def find_common_template(name: str) -> str | None:
    """Return the wikitext of the template `name`. Each of the family lang-CODE renders its first argument."""
    return FIRST if name.lower().startswith("lang-") else COMMON_TEMPLATES.get(name.lower())
