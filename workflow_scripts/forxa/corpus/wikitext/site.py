"""What rendering needs to know about a wiki: its namespace names, language codes and template definitions."""

from dataclasses import dataclass, field

CANONICAL_NAME_BY_KEY = {"6": "File", "10": "Template", "14": "Category"}
CANONICAL_NAMESPACES = {
    "file": "File",
    "image": "File",
    "media": "Media",
    "category": "Category",
    "template": "Template",
}


def normalize_prefix(prefix: str) -> str:
    return " ".join(prefix.replace("_", " ").split()).casefold()


@dataclass
class Site:
    language: str = ""
    # Canonical name by normalized local name or alias.
    namespaces: dict[str, str] = field(default_factory=CANONICAL_NAMESPACES.copy)
    language_codes: frozenset[str] = frozenset()  # prefixes of interlanguage links
    templates: dict[str, str] = field(default_factory=dict)  # wikitext by normalized name
    template_redirects: dict[str, str] = field(default_factory=dict)

    def set_language(self, language: str) -> None:
        """Add the namespace aliases of the Wikipedia in `language`, which a dump's header does not list."""
        from mwconstants import WIKIPEDIA_LANGUAGES
        from mwconstants.constants.c_namespaces import NAMESPACE_ALIASES

        self.language, self.language_codes = language, frozenset(WIKIPEDIA_LANGUAGES)
        for local_name, entry in NAMESPACE_ALIASES.get(language, {}).items():
            canonical_name = entry.get("canonical", local_name)
            for name in (local_name, *entry.get("aliases", [])):
                self.add_namespace(name, canonical_name)

    def add_namespace(self, name: str, canonical_name: str) -> None:
        self.namespaces[normalize_prefix(name)] = canonical_name

    def get_namespace(self, prefix: str) -> str | None:
        return self.namespaces.get(normalize_prefix(prefix))

    def normalize_template_name(self, title: str) -> str:
        prefix, colon, name = title.partition(":")
        name = name if colon and self.get_namespace(prefix) == "Template" else title
        name = " ".join(name.replace("_", " ").split())
        return name[:1].upper() + name[1:]
