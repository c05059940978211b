"""The vectorized hashes and on-disk grouping, against plain Python."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forxa.corpus.filters import minhash
from forxa.corpus.filters.boilerplate import find_frequent_patterns, hash_patterns
from forxa.corpus.filters.exact_dedup import mark_first_occurrences
from forxa.corpus.filters.word_hashes import hash_words, mix_bits

INTEGER_BLOCKS = st.lists(st.lists(st.integers(0, 20), max_size=20), max_size=5)


@given(st.lists(st.text("aAñ12 ,", max_size=6), max_size=8))
def test_patterns_are_equal_exactly_if_the_normalized_words_are(paragraphs):
    words = [
        tuple("0" if word.isdigit() else word for word in re.findall(r"\w+", paragraph.lower()))
        for paragraph in paragraphs
    ]
    hashes = hash_patterns(hash_words(paragraphs), len(paragraphs)).tolist()
    assert len(set(words)) == len(set(hashes)) == len(set(zip(words, hashes, strict=True)))


@settings(max_examples=25)
@given(INTEGER_BLOCKS)
def test_grouping_on_disk_equals_grouping_in_memory(tmp_path_factory, blocks):
    hash_blocks, directory = [mix_bits(np.array(block, np.uint64)) for block in blocks], tmp_path_factory.getbasetemp()
    hashes = [value for block in hash_blocks for value in block.tolist()]
    expected_flags = [hashes.index(value) == index for index, value in enumerate(hashes)]
    assert mark_first_occurrences(hash_blocks, directory).tolist() == expected_flags
    expected_patterns = sorted(value for value, count in Counter(hashes).items() if count >= 3)
    assert find_frequent_patterns(hash_blocks, 3, directory).tolist() == expected_patterns


@given(INTEGER_BLOCKS, st.sampled_from([(0, 0, 1), (minhash.BAND_COUNT - 1, 1, 2)]))
def test_band_matches_count_earlier_articles(blocks, case):
    (band, row, min_earlier), keys = case, [key for block in blocks for key in block]
    match_counts = np.zeros((2, len(keys)), np.uint8)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(minhash, "KEYS_PER_CHUNK", 3)
        monkeypatch.setattr(minhash, "MIN_EARLIER_STUBS", 2)
        minhash.count_band_matches(band, [np.array(block, np.uint32) for block in blocks], match_counts)
    expected = [
        key != minhash.NO_SIGNATURE and keys[:index].count(key) >= min_earlier for index, key in enumerate(keys)
    ]
    assert match_counts[row].tolist() == expected


@pytest.mark.parametrize("shared_count", [0, 40, 70, 90])
def test_band_match_rate_is_the_squared_jaccard_similarity(shared_count):
    rng, texts = random.Random(0), []
    for _ in range(50):
        words = [f"w{rng.random()}".replace(".", "") for _ in range(200)]
        texts += [" ".join(words[:100]), " ".join(words[100 - shared_count :][:100])]
    keys = minhash.compute_signatures(*hash_words(texts), len(texts)).band_keys
    shared_trigrams = max(shared_count - 2, 0)
    similarity = shared_trigrams / (2 * 98 - shared_trigrams)
    assert np.mean(keys[:, ::2] == keys[:, 1::2]) == pytest.approx(similarity**2, abs=0.025)
