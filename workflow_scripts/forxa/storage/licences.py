"""The Hugging Face Hub's identifier of a licence. The Hub refuses a card with any other value."""

import re

HUB_LICENCES = (
    *("cc0-1.0", "cc-by-2.0", "cc-by-2.5", "cc-by-3.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0", "cc-by-nd-4.0"),
    *("cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0", "cc-by-nc-nd-3.0", "cc-by-nc-nd-4.0"),
    *("cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0", "cc-by-nc-sa-4.0"),
    *("odc-by", "odbl", "pddl", "c-uda", "cdla-sharing-1.0", "cdla-permissive-1.0", "cdla-permissive-2.0"),
    *("gpl", "gpl-2.0", "gpl-3.0", "agpl-3.0", "lgpl", "lgpl-2.1", "lgpl-3.0", "lgpl-lr", "gfdl"),
    *("apache-2.0", "mit", "bsd", "bsd-2-clause", "bsd-3-clause", "isc", "mpl-2.0", "afl-3.0", "artistic-2.0"),
    *("etalab-2.0", "eupl-1.1", "unlicense", "openrail"),
)
ALIASES = {"cc0": "cc0-1.0", "odc-by-1.0": "odc-by", "odbl-1.0": "odbl"}
OTHER_LICENCE_NAME = "terms-of-the-training-data"


def normalize_licence_name(name: str) -> str:
    """Return a key that is equal for spellings such as "GPL 3", "GPLv3" and "gpl-3.0"."""
    return re.sub(r"\blicen[cs]e\b|v(?=\d)|\.0\b|[\s_-]", "", name.lower())


def build_licence_metadata(licence: str) -> dict[str, str]:
    if not licence:
        return {"license": "unknown"}
    identifiers = dict(zip(HUB_LICENCES, HUB_LICENCES, strict=True)) | ALIASES
    for name, identifier in identifiers.items():
        if normalize_licence_name(name) == normalize_licence_name(licence):
            return {"license": identifier}
    return {"license": "other", "license_name": OTHER_LICENCE_NAME}
