"""The names of Universal Dependencies repositories, releases and files."""

import difflib
import re
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, Self

import yaml

from forxa.errors import ForxaError

RELEASE_PATTERN = re.compile(r"UD_(?P<language>\w+)-(?P<name>\w+)@(?P<release>[\w.]+)")
VERSION_PATTERN = re.compile(r"[rv]?(\d+)\.(\d+)", re.IGNORECASE)
UNNUMBERED_RELEASE_PATTERN = re.compile("master|main|dev|[0-9a-f]{7,40}")
LAST_MINOR_VERSION_OF_UD_1 = 4


@cache
def load_treebank_table() -> dict[str, Any]:
    return yaml.load(files("forxa.sources").joinpath("treebanks.yaml").read_bytes(), yaml.CSafeLoader)


def parse_version(release: str) -> tuple[int, ...] | None:
    match = VERSION_PATTERN.fullmatch(release)
    return tuple(map(int, match.groups())) if match else None


class TreebankRelease(NamedTuple):
    language_name: str
    name: str
    release: str  # a git tag, branch or commit

    @classmethod
    def from_string(cls, text: str) -> Self | None:
        """Return None unless `text` is REPOSITORY@RELEASE. A version such as 2.14 becomes its tag, r2.14."""
        if not (match := RELEASE_PATTERN.fullmatch(text)):
            return None
        version = parse_version(match["release"])
        return cls(match["language"], match["name"], "r{}.{}".format(*version) if version else match["release"])

    def __str__(self) -> str:
        return f"{self.repository}@{self.release}"

    @property
    def repository(self) -> str:
        return f"UD_{self.language_name}-{self.name}"

    def find_language_code(self) -> str | None:
        """Return the code that starts the file names; None if the language is not in treebanks.yaml."""
        entries = {language.lower(): entry for language, entry in load_treebank_table()["languages"].items()}
        return entry.split()[0] if (entry := entries.get(self.language_name.lower())) else None

    def require_known_name(self) -> None:
        """Raise ForxaError if the release is malformed, or if treebanks.yaml covers it and lacks the repository."""
        table, version = load_treebank_table(), parse_version(self.release)
        is_version = version and (version[0] == 2 or (version[0] == 1 and version[1] <= LAST_MINOR_VERSION_OF_UD_1))
        if not (is_version or UNNUMBERED_RELEASE_PATTERN.fullmatch(self.release)):
            raise ForxaError(f"{self}: expected a release such as r2.14, a branch or a commit, got {self.release}")
        repositories = [
            f"UD_{language}-{name}" for language, entry in table["languages"].items() for name in entry.split()[1:]
        ]
        is_covered = version and version <= (parse_version(table["complete_through"]) or ())
        if is_covered and self.repository.lower() not in map(str.lower, repositories):
            similar_names = ", ".join(difflib.get_close_matches(self.repository, repositories, cutoff=0))
            raise ForxaError(f"{self}: Universal Dependencies has no such treebank; the closest are {similar_names}")
