import json

import numpy as np

from forxa.corpus.articles import sample_text_chunks
from support import write_file


def sample_article_indices(path, megabytes):
    return [int(text) for chunk in sample_text_chunks([path], megabytes, "") for text in chunk]


def test_sample_is_deterministic_and_uniform(tmp_path):
    lines = (json.dumps({"text": f"{index:<1000}"}) + "\n" for index in range(4000))
    path = write_file(tmp_path / "articles.jsonl", "".join(lines))
    indices = sample_article_indices(path, megabytes=1)
    assert indices == sample_article_indices(path, megabytes=1)
    assert 900 < len(indices) < 1100
    assert 1800 < np.mean(indices) < 2200
