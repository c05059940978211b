"""Paths that cannot work, or that would lose data, are refused before any work."""

import gzip
import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from forxa.cli import COMMANDS, load_handler
from forxa.cli.path_checks import CommandParser
from forxa.cli.path_types import PathType
from forxa.cli.sources import list_generated_paths
from support import REPOSITORY, make_conllu, make_dump, make_page, run_expecting_error, run_forxa, write_file

FIXTURES = REPOSITORY / "tests/storage/fixtures"
GOLD = make_conllu(("o", "DET", 2, "det"), ("can", "NOUN", 0, "root")) * 3
STUDY_COMMANDS = ("init", "plan", "run")  # init replaces no file, and the others write only through Snakemake
TEXT_ARGUMENTS = {"url", "sha256", "contact", "member", "encoding", "drop", "sentence", "models", "title", "data"}
TEXT_ARGUMENTS |= {"field", "language", "repository"}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "format2/upos", "model")
    Path("dumps").mkdir()
    write_file(Path("dumps/1.xml"), make_dump(make_page("A", "Un can.")))
    for name in ("gold", "other", "t.md", "model/README.md"):
        write_file(Path(name), GOLD)
    Path("symlink").symlink_to("gold")
    Path("hardlink").hardlink_to("gold")
    Path("model_link").symlink_to("model")
    Path("f.tsv").symlink_to("model/forxa.json")
    Path("dangling").symlink_to("new")
    write_file(Path("plan.json"), json.dumps({"tables": ["t.tsv"], "tasks": {"upos": {"test": "gold"}}}))


def read_tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def expect_refusal(command):
    """Return the error of `command`, which must change no file."""
    tree = read_tree()
    message = run_expecting_error(*command.split())
    assert read_tree() == tree
    return message


@contextmanager
def redirect_descriptor(descriptor, path, mode):
    original_descriptor = os.dup(descriptor)
    with Path(path).open(mode) as file:
        os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        os.dup2(original_descriptor, descriptor)
        os.close(original_descriptor)


@pytest.mark.parametrize("command", [command for command in COMMANDS if command not in STUDY_COMMANDS])
def test_every_path_argument_is_declared(command):
    parser = CommandParser()
    with pytest.raises(SystemExit):
        load_handler(command)(parser, ["--help"])
    for action in parser._actions:
        assert action.type is not Path, action.dest
        if action.type in (None, str) and action.nargs != 0 and not action.choices:
            is_scalar_setting = action.metavar == "X" and not re.search("directory|path", action.help)
            assert action.dest in TEXT_ARGUMENTS or is_scalar_setting, action.dest
    assert any(isinstance(action.type, PathType) for action in parser._actions)


@pytest.mark.parametrize(
    "command",
    [
        "tag model gold --blank --out gold",
        "tag model gold --out symlink",
        "tag model symlink --out hardlink",
        "tag model gold --out dumps/../gold",
        "tag model gold --out model/model.safetensors",
        "tag model_link gold --out model/tokenizer.json",
        "score gold other --out gold",
        "compare gold gold other --out other",
        "errors gold gold --train other --out other",
        "overlap gold --train gold --dev other --out other",
        "trees gold --scores gold",
        "extract dumps/1.xml --out dumps/1.xml",
        "extract dumps --out new --statistics dumps/1.xml",
        "import-text gold --out gold",
        "hold-out gold --share=0.5 --train gold --dev gold",
        "hold-out gold --share=0.5 --unless other --train other --dev new",
        "prepare other gold --out gold",
        "split gold --train new --dev gold",
        "vocab gold --out gold",
        "tokenize gold --vocab model --out new --statistics model/config.json",
        "join gold other --out other",
        "unpack gold member --out gold",
        "import-encoder model --out model",
        "pretrain --vocab model --train gold --dev other --out model",
        "finetune --encoder model --task upos --train gold --dev other --trial --out other",
        "finetune --encoder model --task upos --train gold --dev other --trial --out model/forxa.json",
        'table --plan {"rows":{"a":{"scores":["t.md"]}}} --out t.tsv',
        "tokenization-table --sentence a --models a --tokenizers model --out model/README.tsv",
        "versus-paper gold --paper {} --out gold",
        "figure model --out f.png",
        "report --plan plan.json --out plan.json",
        "report --plan plan.json --out gold",
        "study-cards --plan plan.json --out gold",
        "report --plan plan.json --out t.md",
    ],
)
def test_output_that_is_an_input_is_refused(command):
    assert "would overwrite the input" in expect_refusal(command)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("split gold --train new --dev new", "--train new and --dev new are the same file"),
        ("split gold --train new --train dangling --dev b", "--train new and --train dangling are the same file"),
        ("trees other --out gold --scores hardlink", "--out gold and --scores hardlink are the same file"),
        ("table --plan {} --out new.md", "--out new.md and --out new.md are the same file"),
        ("extract dumps --out new --statistics new/s", "--statistics new/s is inside --out new"),
        ("finetune --encoder model --task upos --train gold --out a --tensorboard a/b", "a/b is inside --out a"),
        ("score gold other --out .", "--out . already exists and is not a file"),
        ("vocab dumps/1.xml --out dumps", "dumps already exists"),
        ("finetune --encoder model --task upos --train gold --out other/new", "Not a directory: 'other/new'"),
        ("finetune --encoder model --task upos --train gold --out /proc/forxa/new", "cannot write /proc/forxa/new"),
        ("score gold other --out /dev/fd/999", "file descriptor 999 is not open for writing"),
        ("tag model gold --out p.XLSX", "--out p.XLSX: the output is text, so its name cannot end in .xlsx"),
        ("prepare gold --out p.parquet.gz", "its name cannot end in .parquet"),
        ("join gold --out a.npy.gz", "it cannot be compressed"),
        ("figure model --out a.txt", "expected one of the suffixes .png"),
        ("finetune --encoder model --task upos --train no --out a", "--train no: No such file or directory"),
        ("finetune --encoder ./no --task upos --train gold --out a", "--encoder no: No such file or directory"),
        ("finetune --encoder gold --task upos --train gold --out a", "--encoder gold: expected a directory"),
        ("finetune --encoder model --task upos --train dumps --out a", "--train dumps: expected a file"),
        ("finetune --encoder model --task upos --train gold --among plan.json --out a", "not the output of"),
        ("pretrain --vocab no --train gold --dev gold --out a", "--vocab no: No such file or directory"),
        ("pretrain --vocab model --train gold --dev dumps --out a", "--dev dumps: expected a file"),
        ("pretrain --vocab model --train /dev/null --dev gold --out a", "expected a regular file"),
        ("join gold --out new/directory/a.npy", "gold: truncated or not a token array"),
    ],
)
def test_unusable_path_is_refused(command, expected):
    assert expected in expect_refusal(command)


def test_generate_declares_every_file_that_it_writes(generated):
    assert {path for _, path in list_generated_paths(generated, None)} == set(generated.iterdir())


def test_redirection_to_an_input_or_output_is_refused():
    with redirect_descriptor(0, "gold", "r"):
        assert "--out gold would overwrite the input" in expect_refusal("tag model --out gold")
    with redirect_descriptor(1, "gold", "a"):
        assert "standard output would overwrite the input" in expect_refusal("tag model gold")
        assert "--out /dev/stdout would overwrite the input" in expect_refusal("tag model gold --out /dev/stdout")
        assert "and standard output are the same file" in expect_refusal("extract dumps --out gold")


@pytest.mark.parametrize("output_path", ["/dev/stdout", "/dev/fd/1"])
def test_output_to_redirected_standard_output_appends(output_path):
    write_file(Path("log"), "earlier\n")
    with redirect_descriptor(1, "log", "a"):
        run_forxa("prepare", "gold", "--out", output_path)
    assert Path("log").read_text() == "earlier\n" + GOLD


def test_harmless_outputs_are_accepted():
    run_forxa("hold-out", "gold", "--share=0.5", "--train", "/dev/null", "--dev", "/dev/null")
    for _ in range(2):
        run_forxa("tag", "model", "gold", "--out", "model/predicted.conllu")


def test_finetune_refuses_dev_with_the_content_of_train():
    write_file(Path("copy.gz"), gzip.compress(GOLD.replace("\n", "\r\n").encode()))
    message = expect_refusal("finetune --encoder model --task upos --train gold --dev copy.gz --out new")
    assert "--dev copy.gz has the same content as --train gold" in message


def test_paths_may_contain_format_and_glob_characters(forxa_json):
    directory = Path("a {0} {x} %s %d [b] $c$ *")
    directory.mkdir()

    def get_path(name):
        return directory / f"{directory}{name}"

    shutil.copytree("dumps", get_path("dumps"))
    write_file(get_path("dumps") / "2.XML.GZ", gzip.compress(make_dump(make_page("B", "Un gato. " * 30)).encode()))
    gold_path, vocabulary, array = write_file(get_path(".conllu"), GOLD), get_path("vocab"), get_path(".npy")
    assert forxa_json("extract", get_path("dumps"), "--out", get_path(".jsonl.xz"))["articles"] == 2
    run_forxa("split", get_path(".jsonl.xz"), "--deduplicate", "--train", get_path("t.bz2"), "--dev", get_path("d.bz2"))
    run_forxa("import-text", get_path(".jsonl.xz"), "--out", get_path("text.bz2"))
    run_forxa("vocab", get_path("text.bz2"), "--size=60", "--out", vocabulary)
    run_forxa("tokenize", get_path("d.bz2"), "--vocab", vocabulary, "--out", array)
    flags = ["--layers=1", "--width=16", "--heads=2", "--length=8", "--batch-size=2", "--steps=2"]
    run_forxa("pretrain", "--vocab", vocabulary, "--train", array, "--dev", array, *flags, "--out", get_path("bert"))
    flags = ["--encoder", get_path("bert"), "--task=upos", "--epochs=1", "--tensorboard", get_path("events")]
    run_forxa("finetune", *flags, "--train", gold_path, "--out", get_path("tagger"))
    run_forxa("tag", get_path("tagger"), gold_path, "--out", get_path("p.conllu.gz"))
    assert "upos" in forxa_json("score", gold_path, get_path("p.conllu.gz"))
    run_forxa("figure", get_path("bert"), "--out", get_path(".png"))
    assert not [*directory.glob(".*")]
