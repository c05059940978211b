import os
import re
import shutil
import subprocess
import sys
import unicodedata
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch
from xml.sax.saxutils import escape

import pytest
import yaml

from forxa.cli import main
from forxa.runtime.device import Hardware
from forxa.settings import RuntimeSettings, load_defaults
from forxa.study.overlays import merge_overlays

REPOSITORY = Path(__file__).parents[1]
TINY_PRETRAIN_FLAGS = [
    *("--layers=2", "--width=128", "--heads=2", "--length=32", "--batch-size=16"),
    *("--learning-rate=1e-3", "--evaluations=3", "--dev-tokens=1000"),
]
FAKE_GPU = {
    "name": "Test Card",
    "memory.total": "81559 MiB",
    "memory.used": "100 MiB",
    "compute_mode": "Default",
    "mig.mode.current": "[N/A]",
}
FILE_VARIANTS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "spaces": lambda text: text.replace("\t", "  "),
    "trailing tabs": lambda text: text.replace("\n", "\t\n"),
    "blank lines": lambda text: "\n" + text.replace("\n\n", "\n\n \n\n"),
    "no final newline": str.rstrip,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
}


def load_overlay(text):
    return merge_overlays([yaml.safe_load(text)])


def run_forxa(*arguments):
    main([str(argument) for argument in arguments])


def make_hardware(**overrides):
    settings = RuntimeSettings(**load_defaults()["machine"] | {"device": "cpu", "precision": "fp32"} | overrides)
    with patch.dict(os.environ, CUDA_VISIBLE_DEVICES="0") if settings.device == "cuda" else nullcontext():
        return Hardware.configure_process(settings)


def run_expecting_error(*arguments):
    """Run a command that must fail, and return its error message."""
    with pytest.raises(SystemExit) as exit_info:
        run_forxa(*arguments)
    assert isinstance(exit_info.value.code, str)
    return exit_info.value.code


def run_snakemake(directory, command, succeeds=True):
    result = subprocess.run([sys.executable, "-m", *command.split()], cwd=directory, capture_output=True, text=True)
    assert (result.returncode == 0) == succeeds, result.stdout[-3000:] + result.stderr[-6000:]
    return result.stdout + result.stderr


def count_scheduled_jobs(output):
    return Counter(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


def copy_workflow(directory):
    for name in ("rules", "envs", "profiles", "experiments", "workflow_scripts"):
        shutil.copytree(REPOSITORY / name, directory / name, symlinks=True)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(REPOSITORY / name, directory)
    return directory


def install_nvidia_smi(directory, monkeypatch, gpus):
    """Put a fake nvidia-smi on PATH and unhide its GPUs. Each of `gpus` overrides fields of FAKE_GPU."""
    script = "#!/bin/sh\nfields=${1#--query-gpu=}\n"
    for index, overrides in enumerate(gpus):
        values = FAKE_GPU | {"index": index, "uuid": f"GPU-{index}"} | overrides
        substitutions = "".join(f"s|{field}|{value}|;" for field, value in values.items())
        script += f"echo $fields | sed 's/,/, /g;{substitutions}'\n"
    write_file(directory / "nvidia-smi", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(directory))  # for the locks
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def require_test_data(relative_path):
    """Return the path of a file that the project may not redistribute, or skip the test if it is missing."""
    path = Path(os.getenv("FORXA_TEST_DATA", REPOSITORY.parent / "shared"), relative_path)
    if not path.exists():
        pytest.skip(f"needs {relative_path} under FORXA_TEST_DATA")
    return path


def require_treegal(split):
    directory = "mirror/raw.githubusercontent.com/UniversalDependencies/UD_Galician-TreeGal/r2.6"
    return require_test_data(f"{directory}/gl_treegal-ud-{split}.conllu")


def write_file(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def make_columns(*sentences):
    """Return a column file. Each of `sentences` is a space-separated string of labels."""
    return "".join(
        "".join(f"w{index}\t{label}\n" for index, label in enumerate(labels.split())) + "\n" for labels in sentences
    )


def make_conllu(*words):
    """Return one CoNLL-U sentence. Each of `words` is (form, upos, head, relation)."""
    rows = [
        f"{index}\t{form}\t_\t{upos}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for index, (form, upos, head, relation) in enumerate(words, 1)
    ]
    return "".join(rows) + "\n"


def is_tree(heads):
    reachable = {0}
    while children := {word for word, head in enumerate(heads, 1) if head in reachable} - reachable:
        reachable |= children
    return list(heads).count(0) == 1 and len(reachable) == len(heads) + 1


def make_page(title, text, namespace=0, extra=""):
    revision = f"<revision><id>9</id><timestamp>2020-02-01T00:00:00Z</timestamp><text>{escape(text)}</text></revision>"
    return f"<page><title>{escape(title)}</title><ns>{namespace}</ns><id>7</id>{extra}{revision}</page>\n"


def make_dump(*pages):
    namespaces = '<namespace key="10">Modelo</namespace><namespace key="14">Categoría</namespace>'
    root = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">'
    return f"{root}<siteinfo><namespaces>{namespaces}</namespaces></siteinfo>\n{''.join(pages)}</mediawiki>\n"
