"""Uploading a model directory to the Hugging Face Hub."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token

from forxa import __version__
from forxa.errors import ForxaError
from forxa.files import read_json
from forxa.progress import log
from forxa.sources.hub_datasets import report_hub_errors
from forxa.sources.hub_models import is_model_file, list_model_files
from forxa.storage.card_content import CardFields, get_base_name, remove_private_locations
from forxa.storage.card_examples import PLACEHOLDER_SOURCE
from forxa.storage.model_card import CARD_FILENAME, format_card, is_unchecksummed_card, read_card_text
from forxa.storage.model_directory import CONFIG_FILENAME, MANIFEST_FILENAME, read_manifest

LICENCE_STEMS = ("license", "licence", "notice")
TRANSFORMERS_CONFIG_FILENAMES = (CONFIG_FILENAME, "tokenizer_config.json")
PATH_KEY_SUFFIXES = ("name_or_path", "_file")  # where transformers records the location that it loaded from
NEW_REPOSITORY_FILENAMES = {".gitattributes", CARD_FILENAME}

Uploads = dict[str, Path | bytes]  # by name in the repository


def publish_model(directory: Path, repository: str, is_public: bool) -> str:
    """Replace the model in `repository`, which is created if necessary, in one commit. Return its URL."""
    uploads = collect_uploads(directory, repository)
    if not get_token():
        raise ForxaError("no Hub token was found; set HF_TOKEN to one with write access, or run hf auth login")
    api = HfApi()
    with report_hub_errors(repository):
        url = api.create_repo(repository, private=not is_public, exist_ok=True)
        info = api.model_info(repository)
        remote_names = {sibling.rfilename for sibling in info.siblings or []}
        require_visibility(repository, is_public=not info.private, is_public_expected=is_public)
        require_replaceable_content(repository, remote_names)
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationDelete(name) for name in sorted(remote_names - uploads.keys()) if is_model_file(name)),
            *(CommitOperationAdd(name, content) for name, content in uploads.items()),
        ]
        try:
            api.create_commit(repository, operations, commit_message=f"Upload with forxa {__version__}")
        except ValueError as error:  # such as invalid metadata in an edited card
            raise ForxaError(f"{repository}: {' '.join(str(error).split())}") from None
    return str(url)


def require_visibility(repository: str, is_public: bool, is_public_expected: bool) -> None:
    if is_public and not is_public_expected:
        raise ForxaError(f"{repository} already exists and is public; pass --public, or choose another name")
    if is_public_expected and not is_public:
        raise ForxaError(
            f"{repository} already exists and is private; omit --public, or first make it public in its settings, "
            "which exposes its earlier commits too"
        )


def require_replaceable_content(repository: str, remote_names: Collection[str]) -> None:
    other_names = sorted(name for name in remote_names if name not in NEW_REPOSITORY_FILENAMES and not is_licence(name))
    if other_names and MANIFEST_FILENAME not in remote_names:
        raise ForxaError(f"{repository} holds {other_names[0]} and no model of forxa; choose another name")


def is_licence(filename: str) -> bool:
    return Path(filename).stem.lower() in LICENCE_STEMS


def collect_uploads(directory: Path, repository: str) -> Uploads:
    """Return the model's own files and its licence, without local paths. Any other file may be private data."""
    manifest = read_manifest(directory)
    licence_paths = [path for path in directory.iterdir() if is_licence(path.name) and path.is_file()]
    uploads: Uploads = {path.name: path for path in list_model_files(directory) + licence_paths}
    for name in uploads.keys() & TRANSFORMERS_CONFIG_FILENAMES:
        config = read_json(directory / name)
        uploads[name] = encode_json({key: config[key] for key in config if not key.endswith(PATH_KEY_SUFFIXES)})
    if (imported := manifest.get("imported")) and "revision" not in imported:  # it was imported from a directory
        uploads[MANIFEST_FILENAME] = encode_json(manifest | {"imported": {"source": get_base_name(imported["source"])}})
    card = read_card_text(directory) or format_card(manifest, CardFields())
    if is_unchecksummed_card(card):
        card = remove_private_locations(card)
    uploads[CARD_FILENAME] = card.replace(PLACEHOLDER_SOURCE, f'"{repository}"').encode()
    visible_names = {path.name for path in directory.iterdir() if not path.name.startswith(".")}
    if omitted_names := sorted(visible_names - uploads.keys()):
        log.info("not part of the model, and not uploaded: %s", ", ".join(omitted_names))
    return uploads


def encode_json(value: Any) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
