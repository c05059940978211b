"""A language's tag, Wikipedia dump and web corpus, from a Wikipedia code or a BCP 47 tag.

langcodes is imported inside functions, since every workflow start resolves a dump name and rarely needs it.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from forxa.errors import ForxaError


@cache
def load_language_tables() -> dict[str, Any]:
    tables = yaml.load(files("forxa.sources").joinpath("languages.yaml").read_bytes(), yaml.CSafeLoader)
    return tables | {name: set(tables[name].split()) for name in ("wikipedias", "without_web_subset")}


def normalize_language_code(code: str) -> str:
    """Return `code` as a Wikipedia code or a standard BCP 47 tag. Raise ForxaError if it is neither."""
    tables, lowercase_code = load_language_tables(), code.lower().replace("_", "-")
    if lowercase_code in tables["wikipedias"] or lowercase_code in tables["tags"]:
        return lowercase_code
    import langcodes

    if not (langcodes.tag_is_valid(code) and (langcodes.get(code).language or "").isalpha()):
        raise ForxaError(f"expected a Wikipedia or ISO 639 language code, such as eu, got {code!r}")
    return langcodes.standardize_tag(code)


def get_language_tag(code: str) -> str:
    """Return the BCP 47 tag of a Wikipedia code. Any other `code` is returned unchanged."""
    return load_language_tables()["tags"].get(code, code)


def get_iso_code(code: str) -> str:
    """Return the ISO 639 code, without a script, region or variant."""
    return get_language_tag(code).replace("_", "-").partition("-")[0].lower()


def find_wiki_name(code: str) -> str | None:
    """Return the name of the dumps of that language's Wikipedia, such as euwiki; None if it has none."""
    tables = load_language_tables()
    if code not in tables["wikipedias"] and code not in tables["tags"]:
        import langcodes

        if not langcodes.tag_is_valid(code):
            return None
        code = str(langcodes.get(code).prefer_macrolanguage().language)
        if code not in tables["wikipedias"] and code not in tables["dump_codes"]:
            return None
    return format_wiki_name(tables["dump_codes"].get(code, code))


def format_wiki_name(wikipedia_code: str) -> str:
    return wikipedia_code.replace("-", "_") + "wiki"


def get_web_source(code: str) -> str:
    """Return the glob of that language's FineWeb-2 files. Raise ForxaError if it is known to have none."""
    import langcodes

    tables, iso_code = load_language_tables(), get_iso_code(code)
    if iso_code in tables["other_web_sources"]:
        return tables["other_web_sources"][iso_code]
    if iso_code in tables["without_web_subset"]:
        raise ForxaError(f"FineWeb-2 has no text in the language {code}")
    language = langcodes.get(get_language_tag(code))
    subset = tables["web_subsets"].get(iso_code) or f"{language.to_alpha3()}_{get_script_code(code)}"
    return tables["web_source"].format(subset=subset)


def find_language_name(iso_code: str) -> str | None:
    """Return the English name of a language in IANA's registry, or None if `iso_code` is not there."""
    from langcodes.registry_parser import parse_registry

    for entry in parse_registry():
        if entry.get("Type") == "language" and entry["Subtag"] == iso_code:
            return entry["Description"][0].partition(" (")[0]
    return None


def get_script_code(code: str) -> str:
    """Return the ISO 15924 code of the script that `code` names, or else of that language's usual one."""
    import langcodes

    language = langcodes.get(get_language_tag(code))
    subset = load_language_tables()["web_subsets"].get(get_iso_code(code), "")
    return str(language.script or subset.partition("_")[2] or language.maximize().script)
