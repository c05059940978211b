from itertools import islice

import numpy as np
import pytest

from forxa.formats.tokens import Token
from forxa.tasks.segmentation.sampling import WindowSampler

PUNCTUATED = [Token("it", (), True), Token("rains", (), False), Token(".", (), True)]
HEADING = [Token("Weather", (), True)]


@pytest.mark.parametrize(("headings", "expected"), [([], {"."}), ([HEADING], {".", "rains", "Weather"})])
def test_final_punctuation_is_removed_only_if_the_treebank_has_unpunctuated_sentences(headings, expected):
    sampler = WindowSampler([PUNCTUATED] * 20 + headings, edits=[], substituter=None)
    tokens = islice(sampler.stream_tokens(np.random.default_rng(0)), 2000)
    assert {token.form for token, is_sentence_end in tokens if is_sentence_end} == expected
