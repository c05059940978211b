import json

import numpy as np
from transformers import AutoTokenizer

from support import run_forxa, write_file

TEXTS = ["Camiño está aquí.\nO camiño, [MASK] e 中文 a\u00a0b x\u00ady", "Está  o Camiño; vén!"]


def test_token_array_matches_hf_tokenizer(tmp_path, forxa_json):
    articles_path = write_file(
        tmp_path / "articles.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in TEXTS)
    )
    run_forxa("vocab", articles_path, "--size", 90, "--out", tmp_path / "vocab")
    counts = forxa_json("tokenize", articles_path, "--vocab", tmp_path / "vocab", "--out", tmp_path / "tokens.npy")
    hf_tokenizer = AutoTokenizer.from_pretrained(tmp_path / "vocab", split_special_tokens=True)
    expected_ids = [token_id for text in TEXTS for token_id in hf_tokenizer(text).input_ids[1:]]
    assert np.load(tmp_path / "tokens.npy", mmap_mode="r").tolist() == expected_ids
    assert hf_tokenizer.mask_token_id not in expected_ids
    assert (counts["subwords"], counts["unknown"]) == (len(expected_ids) - 2, 0)


def test_join_concatenates_shards(corpus, tmp_path):
    shard_paths = [corpus[3], corpus[5]]
    run_forxa("join", *shard_paths, "--out", tmp_path / "all.npy")
    assert np.array_equal(np.load(tmp_path / "all.npy"), np.concatenate([np.load(path) for path in shard_paths]))
