"""The README.md of an encoder or a tagger.

A card stores its own inputs, in its metadata, because the rest of a model directory is hashed: changing a licence in
the manifest would make every result that depends on the model stale. A checksum shows whether a user has edited it.
"""

import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from forxa.errors import ForxaError
from forxa.files import read_text, write_text_atomically
from forxa.progress import log
from forxa.settings import RunMetadata
from forxa.sources.languages import find_language_name, get_iso_code, normalize_language_code
from forxa.storage.card_content import (
    CardFields,
    Evaluation,
    build_hub_metadata,
    format_card_body,
    format_title,
    remove_private_locations,
)
from forxa.storage.model_directory import MANIFEST_FILENAME, WEIGHTS_FILENAME, read_manifest

CARD_FILENAME = "README.md"
BACKUP_FILENAME = ".README.md.previous"  # hidden, so that it is neither hashed nor published
FRONT_MATTER = re.compile(r"---\n(.*?\n)---\n", re.DOTALL)
HUB_FIELDS = ("language", "base_model", "pipeline_tag")  # stored under the Hub's own keys
CUSTOM_KEY = "forxa"
CUSTOM_FIELDS = ("data", "data_files", "licence", "evaluations")  # stored under CUSTOM_KEY


def write_model_card(
    directory: Path,
    data_paths: list[Path],
    run_metadata: RunMetadata,
    pipeline_tag: str | None,
    initial_source: str | None = None,
) -> None:
    """Write the card of a new model. `initial_source` is the directory or Hub name that training started from."""
    fields = CardFields(
        base_model=find_base_model(initial_source or str(directory)),
        pipeline_tag=pipeline_tag,
        data_files=[path.name for path in data_paths],
    )
    save_card(directory, apply_run_metadata(fields, run_metadata.model_dump()))


def update_model_card(directory: Path, metadata: dict[str, str], evaluations: list[Evaluation] | None) -> bool:
    """Replace the fields of RunMetadata that are in `metadata`. Return False, with no change, for an edited card."""
    text = read_card_text(directory)
    fields = apply_run_metadata(parse_card_fields(text), metadata)
    if is_unchecksummed_card(text):
        shutil.copyfile(directory / CARD_FILENAME, directory / BACKUP_FILENAME)
        log.info("%s: the previous card may have been edited, and is saved as %s", directory, BACKUP_FILENAME)
    elif text and not is_unedited_card(text):
        return False
    fields = replace(fields, base_model=find_base_model(str(directory)))
    save_card(directory, fields if evaluations is None else replace(fields, evaluations=evaluations))
    return True


def copy_model_card(source_directory: Path, directory: Path) -> None:
    """Write the card of a trimmed or exported copy. It omits the test scores, which are the source's."""
    text = read_card_text(source_directory)
    if text and not is_unedited_card(text):
        shutil.copyfile(source_directory / CARD_FILENAME, directory / CARD_FILENAME)
        return
    fields = parse_card_fields(text)
    pipeline_tag = fields.pipeline_tag if (directory / WEIGHTS_FILENAME).exists() else None
    base_model = find_base_model(str(source_directory))
    save_card(directory, replace(fields, base_model=base_model, pipeline_tag=pipeline_tag, evaluations=[]))


def apply_run_metadata(fields: CardFields, metadata: dict[str, str]) -> CardFields:
    texts = {name: " ".join(metadata.get(name, getattr(fields, name)).split()) for name in ("data", "licence")}
    language = find_iso_code(metadata["language"]) if "language" in metadata else fields.language
    return replace(fields, language=language, data=remove_private_locations(texts["data"]), licence=texts["licence"])


def find_iso_code(language: str) -> str | None:
    """An invalid code is not an error, since the card is written after training."""
    try:
        iso_code = get_iso_code(normalize_language_code(language)) if language else None
    except ForxaError as error:
        log.warning("the model card omits the language: %s; set it with forxa card --language", error)
        return None
    return iso_code if iso_code and find_language_name(iso_code) else None


def find_base_model(source: str) -> str | None:
    """Return the Hub model that `source`, a directory or a Hub name that has loaded, is or derives from."""
    if not (directory := Path(source)).is_dir():
        return source.partition("@")[0]
    if not (directory / MANIFEST_FILENAME).is_file():
        return None
    imported = read_manifest(directory).get("imported", {})
    if "revision" in imported:  # only a Hub model has one
        return imported["source"]
    text = read_card_text(directory) or read_card_text(Path(imported.get("source", directory)))
    return parse_card_fields(text).base_model if CUSTOM_KEY in parse_front_matter(text) else None


def read_card_text(directory: Path) -> str:
    return read_text(directory / CARD_FILENAME) if (directory / CARD_FILENAME).is_file() else ""


def parse_front_matter(text: str) -> dict[str, Any]:
    """Return {} if the metadata is missing or, after an edit, invalid."""
    try:
        metadata = yaml.safe_load(match[1]) if (match := FRONT_MATTER.match(text)) else {}
    except yaml.YAMLError:
        return {}
    return metadata if isinstance(metadata, dict) else {}


def parse_card_fields(text: str) -> CardFields:
    metadata = parse_front_matter(text)
    hub_values: dict[str, Any] = {name: metadata[name] for name in HUB_FIELDS if isinstance(metadata.get(name), str)}
    return CardFields(**hub_values, **metadata[CUSTOM_KEY] if is_unedited_card(text) else {})


def append_checksum(text: str) -> str:
    return f"{text}\n\n<!-- forxa checksum {hashlib.sha256(text.encode()).hexdigest()[:16]} -->\n"


def is_unedited_card(text: str) -> bool:
    return text == append_checksum(text.rpartition("\n\n")[0])


def is_unchecksummed_card(text: str) -> bool:
    """Test for a card that forxa wrote before cards stored their inputs."""
    metadata = parse_front_matter(text)
    return metadata.get("tags") == ["forxa"] and metadata.keys() <= {*HUB_FIELDS, "library_name", "tags"}


def format_card(manifest: dict[str, Any], fields: CardFields) -> str:
    title = format_title(manifest, fields)
    custom_values = {name: value for name in CUSTOM_FIELDS if (value := getattr(fields, name))}
    metadata = build_hub_metadata(manifest, fields, title) | {CUSTOM_KEY: custom_values}
    front_matter = yaml.safe_dump(metadata, allow_unicode=True, sort_keys=False)
    return append_checksum(f"---\n{front_matter}---\n\n{format_card_body(manifest, fields, title)}")


def save_card(directory: Path, fields: CardFields) -> None:
    text = format_card(read_manifest(directory), fields)
    with write_text_atomically(directory / CARD_FILENAME) as file:
        file.write(text)
