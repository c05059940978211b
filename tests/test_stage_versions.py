"""Which source changes alter the hash that reruns a stage."""

import pytest

from forxa import stage_versions
from forxa.stage_versions import hash_module_sources, parse_module

PLAIN_SOURCE = """
class Scorer:
    def compute_score(self, count):
        return count + 1
"""
DOCUMENTED_SOURCE = '''
"""Module docstring."""

# A comment.
class Scorer:
    """Class docstring."""

    def compute_score(self, count):
        """Method docstring."""
        return (count+1)  # a trailing comment
'''


@pytest.fixture
def hash_stage(tmp_path, monkeypatch):
    """Write files into a temporary forxa package, and return the hash of its module `stage`."""
    monkeypatch.setattr(stage_versions, "SOURCE_ROOT", tmp_path)

    def write_and_hash(content_by_path):
        for relative_path, content in content_by_path.items():
            path = tmp_path / "forxa" / relative_path
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
        parse_module.cache_clear()
        return hash_module_sources("stage")

    yield write_and_hash
    parse_module.cache_clear()


def test_missing_module_raises():
    with pytest.raises(ModuleNotFoundError, match=r"cannot hash forxa\.evaluate\.missing"):
        hash_module_sources("evaluate.metrics", "evaluate.missing")


def test_comments_docstrings_and_formatting_do_not_change_hash(hash_stage):
    assert hash_stage({"stage.py": PLAIN_SOURCE}) == hash_stage({"stage.py": DOCUMENTED_SOURCE})


def test_code_change_changes_hash(hash_stage):
    assert hash_stage({"stage.py": PLAIN_SOURCE}) != hash_stage({"stage.py": PLAIN_SOURCE.replace("+ 1", "+ 2")})


@pytest.mark.parametrize(
    "import_statement", ["import forxa.helper", "from forxa import helper", "from forxa.helper import LIMIT"]
)
def test_hash_covers_only_transitively_imported_modules(hash_stage, import_statement):
    initial_hash = hash_stage(
        {"stage.py": import_statement, "helper.py": "from forxa.limits import LIMIT", "limits.py": "LIMIT = 1"}
    )
    assert hash_stage({"unrelated.py": "LIMIT = 2"}) == initial_hash
    assert hash_stage({"limits.py": "LIMIT = 2"}) != initial_hash


@pytest.mark.parametrize(
    ("source", "expected_change"), [("import jinja2", True), ("from jinja2 import Environment", True), ("", False)]
)
def test_template_changes_hash_of_module_that_imports_jinja2(hash_stage, source, expected_change):
    initial_hash = hash_stage({"stage.py": source, "templates/report.html": "<h1>{{ title }}</h1>"})
    assert (hash_stage({"templates/report.html": "<h2>{{ title }}</h2>"}) != initial_hash) == expected_change
