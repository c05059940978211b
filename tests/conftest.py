import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from hypothesis import settings

from support import TINY_PRETRAIN_FLAGS, run_forxa

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

# The device `auto` is the CPU, here and in subprocesses. CUDA reads the variable once, when it is initialized, so
# the tests of CUDA can still select a GPU with `make_hardware(device="cuda")`.
if torch.cuda.is_available():
    torch.cuda.init()
os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture
def forxa(capfd):
    """A function that runs a command and returns its standard output."""

    def run_command(*arguments):
        capfd.readouterr()
        run_forxa(*arguments)
        return capfd.readouterr().out

    return run_command


@pytest.fixture
def forxa_json(forxa):
    return lambda *arguments: json.loads(forxa(*arguments))


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    directory = tmp_path_factory.mktemp("generated")
    run_forxa("generate", "--out", directory)
    return directory


@pytest.fixture(scope="session")
def corpus(generated, tmp_path_factory):
    """The data arguments of forxa pretrain."""
    directory = tmp_path_factory.mktemp("corpus")
    run_forxa("extract", generated / "dump.xml", "--out", directory / "all.jsonl")
    run_forxa("split", directory / "all.jsonl", "--train", directory / "train.jsonl", "--dev", directory / "dev.jsonl")
    run_forxa("vocab", directory / "train.jsonl", "--size", 500, "--out", directory / "vocab")
    for split in ("train", "dev"):
        run_forxa(
            "tokenize",
            directory / f"{split}.jsonl",
            "--vocab",
            directory / "vocab",
            "--out",
            directory / f"{split}.npy",
        )
    return ["--vocab", directory / "vocab", "--train", directory / "train.npy", "--dev", directory / "dev.npy"]


@pytest.fixture(scope="session")
def encoder(corpus, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("encoder") / "tiny"
    run_forxa(
        "pretrain",
        *corpus,
        *TINY_PRETRAIN_FLAGS,
        "--steps",
        300,
        "--dropout",
        0,
        "--start",
        "local",
        "--out",
        output_directory,
    )
    return output_directory


@pytest.fixture(scope="session")
def taggers(encoder, generated, tmp_path_factory):
    directory = tmp_path_factory.mktemp("taggers")
    treebank = ["--train", generated / "large-train.conllu", "--dev", generated / "large-dev.conllu"]
    entities = ["--train", generated / "ner-train.tsv"]
    for task, data in {"upos": treebank, "parse": treebank, "joint": treebank, "ner": entities}.items():
        run_forxa("finetune", "--encoder", encoder, "--task", task, *data, "--epochs", 5, "--out", directory / task)
    return directory


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server of the files in `server.directory`, which records each request in `server.requests`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append((self.path, self.headers["User-Agent"]))

    directory = tmp_path / "served"
    directory.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as httpd:
        httpd.directory, httpd.requests, httpd.url = directory, requests, f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()
