import json
import re
import shlex
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from forxa.study.study import Study
from forxa.study.targets import list_default_targets
from support import REPOSITORY, load_overlay

MARKDOWN_PATTERNS = ("*.md", "docs/*.md", "results/README.md", "results/reference/**/*.md")
MARKDOWN_PATHS = sorted(path for pattern in MARKDOWN_PATTERNS for path in REPOSITORY.glob(pattern))


def read_first_code_block(page_name, language):
    text = (REPOSITORY / "docs" / page_name).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


def parse_markdown(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def list_link_targets(path):
    inline_tokens = [child for token in parse_markdown(path) for child in token.children or []]
    return [
        token.attrs["src" if token.type == "image" else "href"]
        for token in inline_tokens
        if token.type in ("link_open", "image")
    ]


def list_heading_anchors(path):
    """Return the anchors that GitHub generates for the headings of `path`."""
    tokens = parse_markdown(path)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_broken_link(source_path, target):
    url = urlsplit(target)
    if url.scheme:
        return False
    target_path = source_path.parent / unquote(url.path) if url.path else source_path
    if not target_path.exists():
        return True
    return bool(url.fragment) and unquote(url.fragment) not in list_heading_anchors(target_path)


def test_relative_links_and_anchors_resolve():
    links = [(path, target) for path in MARKDOWN_PATHS for target in list_link_targets(path)]
    assert links
    broken_links = [f"{path}: {target}" for path, target in links if is_broken_link(path, target)]
    assert broken_links == []


@pytest.mark.parametrize(
    ("target", "expected"),
    [("missing.md", True), ("#missing", True), ("docs/tagging.md#limits", True), ("#limits", False)],
)
def test_link_check_detects_missing_files_and_anchors(target, expected):
    assert is_broken_link(REPOSITORY / "README.md", target) == expected


@pytest.mark.slow
def test_command_line_example_runs(tmp_path, monkeypatch, forxa):
    monkeypatch.chdir(tmp_path)
    commands = read_first_code_block("command-line.md", "sh").replace("\\\n", "").splitlines()
    outputs = [forxa(*shlex.split(command)[1:]) for command in commands]
    assert json.loads(outputs[-1])["upos"] > 80


def test_overlay_example_needs_no_pretraining():
    study = Study(load_overlay(read_first_code_block("configuration.md", "yaml")), ["mine.yaml"])
    targets = list_default_targets(study)
    assert "results/mine/tables/table4.tsv" in targets
    assert not study.selection.list_pretrained_models()
    assert not any("figures" in target for target in targets)
