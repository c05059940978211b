"""The usual names of word and label columns, in file headers and JSON or Parquet fields."""

import re
from collections.abc import Collection, Sequence

from forxa.formats.column_names import WORD_ROLES

# In order of precedence. Letter case, punctuation and a plural -s are ignored.
NAMES_BY_ROLE = {
    "form": ("form", "token", "word", "wordform", "palabra", "palavra", "forma", "wort", "mot", "parola", "text"),
    "label": ("label", "tag", "goldlabel", "gold", "etiqueta", "annotation"),
    "ner": (
        "ner",
        "nertag",
        "nerlabel",
        "ne",
        "netag",
        "entity",
        "entitie",
        "entitytag",
        "iob",
        "iob2",
        "bio",
        "biotag",
    ),
    "upos": ("upos", "upostag", "pos", "postag"),
    "xpos": ("xpos", "xpostag", "pos", "postag"),
}
METADATA_NAMES = {"id", "index", "tokenid", "wordid", "sentence", "sentenceid", "sentid", "lemma", "note", "comment"}
KNOWN_NAMES = METADATA_NAMES.union(*NAMES_BY_ROLE.values())


def normalize_name(name: str) -> str:
    name = re.sub(r"[\W_]", "", name.casefold())
    return name if name in KNOWN_NAMES else name.removesuffix("s")


def is_metadata_name(name: str) -> bool:
    return normalize_name(name) in METADATA_NAMES


def is_known_header(row: Sequence[str]) -> bool:
    """Test for a word column's name and a different known name. A word with its lemma or its POS tag is not enough."""
    names = set(map(normalize_name, row)) & KNOWN_NAMES
    return len(names) > 1 and not names.isdisjoint(NAMES_BY_ROLE["form"])


def find_named_roles(header: Sequence[str], excluded_indices: Collection[int] = ()) -> dict[str, int]:
    """Return the column index of each role that `header` names."""
    names = ["" if index in excluded_indices else normalize_name(name) for index, name in enumerate(header)]
    indices = {role: [names.index(name) for name in known if name in names] for role, known in NAMES_BY_ROLE.items()}
    return {role: matches[0] for role, matches in indices.items() if matches}


def is_explicit_header(header: Sequence[str]) -> bool:
    """Test for a header like those of `build_explicit_header`, which leaves nothing to detect."""
    return set(header).issuperset(WORD_ROLES) and len(find_named_roles(header)) == len(WORD_ROLES)


def build_explicit_header(header: Sequence[str], indices: dict[str, int]) -> list[str]:
    """Name the columns at `indices` "form" and "label", and prefix any other name that has a role."""
    names = [f"other_{name}" if find_named_roles([name]) else name for name in header]
    for role in WORD_ROLES:
        names[indices[role] : indices[role] + 1] = [role]
    return [name or f"column{number}" for number, name in enumerate(names, 1)]
