import os
from pathlib import Path

import pytest

from forxa.study.corpus_size import estimate_corpus_subwords
from forxa.study.overlays import merge_overlays
from forxa.study.study import Study
from support import write_file

URL = "https://example.org/dump.xml"
HUB_SOURCE = "hf://datasets/maker/name/*.parquet"


@pytest.fixture(autouse=True)
def source_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, ("texts/a.txt", "texts/b.txt", "c.txt.gz", "d.zip", "mirror/example.org/dump.xml")):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, "x" * 2400)


def build_paths(corpus, mirror=None):
    return Study(merge_overlays([{"corpus": {"dump": None, "train_share": 0.5} | corpus, "mirror": mirror}])).paths


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        ({"texts": "texts/a.txt"}, 300),
        ({"texts": "texts"}, 600),
        ({"texts": ["texts/*.txt", "c.txt.gz"]}, 1650),
        ({"texts": "d.zip::text.txt"}, 1050),
        ({"texts": {"source": "texts", "max_words": 100}}, 80),
        ({"texts": {"source": HUB_SOURCE, "max_words": 1000}}, 800),
        ({"texts": ["texts", HUB_SOURCE]}, None),
        ({"texts": "texts", "dump": URL}, None),
        ({"texts": "output_of_another_rule.txt"}, None),
    ],
)
def test_estimate_sums_the_sources(corpus, expected):
    assert estimate_corpus_subwords(build_paths(corpus)) == expected


def test_extracted_articles_count_until_their_source_changes():
    paths = build_paths({"dump": URL}, "mirror")
    assert estimate_corpus_subwords(paths) == 100
    articles_path = Path(paths.corpus.dump_articles_path)
    articles_path.parent.mkdir(parents=True)
    write_file(articles_path, "x" * 80)
    assert estimate_corpus_subwords(paths) == 10
    os.utime(articles_path, (0, 0))
    assert estimate_corpus_subwords(paths) == 100
