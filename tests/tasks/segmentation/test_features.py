"""The vectorized look-up and normalization, against their definitions."""

import re
import unicodedata

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from forxa.tasks.segmentation.features import MAX_FEATURES, FeatureIndex
from forxa.tasks.segmentation.normalization import normalize_text


def test_look_up_matches_a_dictionary_despite_collisions():
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, (MAX_FEATURES, 2))
    known_keys = np.sort(keys[:, 0])
    ids = {key: index for index, key in enumerate(known_keys.tolist(), 1)}
    assert FeatureIndex(known_keys).look_up_keys(keys).tolist() == [
        [ids.get(key, 0) for key in row] for row in keys.tolist()
    ]


@given(st.text(" \n\x00\x1c\x85\u00a0\u200b\u3000aé😀"))
def test_normalized_characters_keep_their_offsets(original):
    assert unicodedata.is_normalized("NFC", original)
    text, starts, ends = normalize_text(original)
    expected = [match.start() for match in re.finditer(r"\S|\s(?=\S)", original) if original[: match.end()].strip()]
    assert (text, starts.tolist(), (ends - 1).tolist()) == (" ".join(original.split()), expected, expected)
