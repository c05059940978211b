import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from forxa.tasks.segmentation import uncertainty
from forxa.tasks.segmentation.uncertainty import PUNCTUATED_POLICY, UNPUNCTUATED_POLICY, TokenLogits, revise_logits

TOKEN_LENGTHS = st.lists(st.integers(1, 12) | st.just(300), min_size=1, max_size=120)


def build_paragraph(token_lengths, logit):
    """The last character of token `index` has the code point 256 + `index`, and no other character is above 255."""
    text = " ".join("a" * (length - 1) + chr(256 + index) for index, length in enumerate(token_lengths))
    lasts = np.cumsum(np.add(token_lengths, 1)) - 2
    logits = np.full((len(lasts), 2), logit, np.float32)
    logits[-1, 1] = np.inf
    return TokenLogits(text, lasts - token_lengths + 1, lasts, logits)


def revise_with_token_indices(paragraphs, policy):
    """Run a probe whose outputs are the index of the token that it is pointed at, and return its windows."""
    all_windows = []

    def run_probe(windows, lasts):
        all_windows.extend(windows)
        text = "".join(windows)
        return np.array([[ord(text[last]) - 256] * 2 for last in lasts], np.float32)

    revise_logits(paragraphs, run_probe, 0.6, policy)
    return all_windows


@given(st.lists(TOKEN_LENGTHS, min_size=1, max_size=3))
def test_unpunctuated_policy_revises_every_inner_sentence_decision(all_lengths):
    paragraphs = [build_paragraph(lengths, -10) for lengths in all_lengths]
    windows = revise_with_token_indices(paragraphs, UNPUNCTUATED_POLICY)
    for paragraph in paragraphs:
        network_logit = -10 * uncertainty.NETWORK_WEIGHTS[1] + UNPUNCTUATED_POLICY.biases[1]
        expected = [*(network_logit + np.arange(len(paragraph.lasts) - 1)), np.inf]
        np.testing.assert_allclose(paragraph.logits[:, 1], expected, atol=1e-4)
        assert (paragraph.logits[:, 0] == -10).all()
    assert max(map(len, windows)) <= uncertainty.RANGE_CHARACTERS + 4 * UNPUNCTUATED_POLICY.context_characters


@given(TOKEN_LENGTHS)
def test_punctuated_policy_revises_uncertain_tokens_within_its_budget(token_lengths):
    uncertain, confident = build_paragraph(token_lengths, 0), build_paragraph(token_lengths, -10)
    windows = revise_with_token_indices([confident, uncertain], PUNCTUATED_POLICY)
    budget = uncertainty.TIME_FRACTION * len(uncertain.text) / 0.6
    assert 0 <= 2 * uncertainty.CONTEXT_CHARACTERS * (len(windows) - 1) < budget
    assert uncertain.logits[:, 0].tolist() == [index * (index < len(windows)) for index in range(len(token_lengths))]
    assert (confident.logits[:, 0] == -10).all()
