"""forxa publish, and loading by Hub name, against a loopback server."""

import json
import re
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants

from forxa import ForxaError, load
from forxa.sources.hub_models import resolve_model_directory
from hub_server import serve_model_hub
from support import REPOSITORY, run_expecting_error, run_forxa, write_file

FIXTURES = REPOSITORY / "tests/storage/fixtures"
NAME = "owner/tagger"
TEXT = (FIXTURES / "format3/input.txt").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "format3/joint", "joint")
    shutil.copytree(FIXTURES / "format2/ner", "ner")
    write_file(Path("input.txt"), TEXT)
    with serve_model_hub(monkeypatch, tmp_path / "home") as server:
        yield server


def test_published_model_is_private_and_tags_as_its_directory(hub, forxa):
    assert forxa("publish", "joint", NAME) == f"{hub.url}/{NAME}\n"
    assert hub.private_repositories == {NAME}
    assert hub.repositories[NAME].keys() == {
        ".gitattributes",
        "README.md",
        *(path.name for path in Path("joint").iterdir()),
    }
    assert forxa("tag", NAME, "input.txt") == forxa("tag", "joint", "input.txt")
    assert forxa("tag", "ner", "input.txt", "--segmenter", NAME) == forxa(
        "tag", "ner", "input.txt", "--segmenter=joint"
    )
    assert load(f"{NAME}@main")(TEXT).to_conllu() == load("joint")(TEXT).to_conllu()


def test_published_usage_example_runs_unedited(hub, capsys):
    run_forxa("publish", "joint", NAME)
    shutil.rmtree("joint")
    capsys.readouterr()
    exec(re.search(r"```python\n(.*?)```", hub.repositories[NAME]["README.md"].decode(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("Your ")


def test_only_model_files_and_licence_are_uploaded(hub, caplog):
    for name in ("predicted.conllu", ".env", "LICENSE.txt", "notes.json"):
        write_file(Path("ner", name), "text")
    shutil.copytree("joint", "ner/backup")
    run_forxa("publish", "ner", NAME)
    model_names = {path.name for path in (FIXTURES / "format2/ner").iterdir()}
    assert hub.repositories[NAME].keys() - model_names == {".gitattributes", "README.md", "LICENSE.txt"}
    assert "backup, notes.json, predicted.conllu" in caplog.text


@pytest.mark.parametrize("has_checksum", [True, False])
def test_local_paths_are_not_uploaded(hub, has_checksum):
    source = "/home/secret/bert"
    additions = {
        "config.json": {"_name_or_path": source},
        "tokenizer_config.json": {"vocab_file": f"{source}/vocab.txt"},
        "forxa.json": {"imported": {"source": source}},
    }
    for name, values in additions.items():
        write_file(Path("ner", name), json.dumps(json.loads(Path("ner", name).read_text()) | values))
    if has_checksum:
        run_forxa(
            "card", "ner", "--data=mine (corpus: ~/secret/texts/, https://me:secret@texts.invalid/a.zip?key=secret)"
        )
    else:
        write_file(Path("ner/README.md"), f"---\ntags:\n- forxa\n---\n\n- Starts from: {source}, whose licence applies")
    run_forxa("publish", "ner", NAME)
    assert [name for name, content in hub.repositories[NAME].items() if b"secret" in content] == []
    assert source in Path("ner/forxa.json").read_text()
    assert list(load(NAME).tag(["a b"])) == list(load("ner").tag(["a b"]))


@pytest.mark.parametrize(
    ("first", "second", "expected"), [(["--public"], [], "is public"), ([], ["--public"], "is private")]
)
def test_repository_of_other_visibility_is_refused(hub, first, second, expected):
    run_forxa("publish", "joint", NAME, *first)
    files = dict(hub.repositories[NAME])
    assert expected in run_expecting_error("publish", "ner", NAME, *second)
    assert hub.repositories[NAME] == files
    assert (NAME in hub.private_repositories) == (not first)


def test_second_upload_deletes_only_stale_model_files(hub):
    run_forxa("publish", "joint", NAME)
    assert (resolve_model_directory(NAME) / "segmenter.json").exists()
    hub.repositories[NAME] |= {"figure.png": b"image", "old/model.safetensors": b"weights"}
    run_forxa("publish", "ner", NAME)
    assert {"figure.png", "old/model.safetensors"} < hub.repositories[NAME].keys()
    assert not any("segmenter" in name for name in hub.repositories[NAME])
    assert not (resolve_model_directory(NAME) / "segmenter.json").exists()


def test_model_of_another_library_is_neither_replaced_nor_downloaded(hub):
    hub.repositories[NAME] = {"model.safetensors": b"weights"}
    assert "no model of forxa" in run_expecting_error("publish", "ner", NAME, "--public")
    assert "it has no forxa.json" in run_expecting_error("tag", NAME, "input.txt")
    assert hub.repositories[NAME] == {"model.safetensors": b"weights"}
    assert not any("safetensors" in path for path, _ in hub.requests)


def test_invalid_metadata_is_reported_before_any_upload(hub):
    hub.metadata_errors = [{"message": "license is not valid"}]
    assert "license is not valid" in run_expecting_error("publish", "ner", NAME)
    assert not hub.lfs_objects


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["ner", "tagger"], "expected the repository as OWNER/NAME"),
        (["ner", f"{NAME}@main"], "expected the repository as OWNER/NAME"),
        ([".", NAME], "it has no forxa.json"),
        (["ner", NAME], "set HF_TOKEN"),
    ],
)
def test_invalid_publish_command_makes_no_request(hub, monkeypatch, arguments, expected):
    monkeypatch.delenv("HF_TOKEN")
    assert expected in run_expecting_error("publish", *arguments)
    assert not hub.requests


@pytest.mark.parametrize("source", ["jiont", "./owner/tagger", "a/b/c", "joint/tagger", "owner/tagger/"])
def test_mistyped_local_path_makes_no_request(hub, source):
    assert "No such file or directory" in run_expecting_error("tag", source, "input.txt")
    with pytest.raises(ForxaError, match="No such file or directory"):
        load(source)
    assert not hub.requests


def test_hub_scheme_overrides_a_local_directory():
    run_forxa("publish", "joint", NAME)
    shutil.copytree("ner", NAME)
    assert resolve_model_directory(NAME) == Path(NAME)
    assert (resolve_model_directory(f"hf://{NAME}") / "segmenter.json").exists()


@pytest.mark.parametrize(
    ("source", "expected"), [("owner/missing", "Repository Not Found"), (f"{NAME}@v2", "Revision Not Found")]
)
def test_missing_hub_model_is_reported_as_neither_local_nor_remote(source, expected):
    run_forxa("publish", "joint", NAME)
    message = run_expecting_error("tag", source, "input.txt")
    assert all(text in message for text in (f"{source} is not a local directory", expected, "HF_TOKEN"))


def test_downloaded_model_loads_offline(hub, monkeypatch):
    run_forxa("publish", "joint", NAME)
    directory = resolve_model_directory(NAME)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.requests.clear()
    assert resolve_model_directory(NAME) == directory
    with pytest.raises(ForxaError, match="owner/other is not a local directory"):
        load("owner/other")
    assert not hub.requests
