import numpy as np
import pytest
import torch
from scipy.optimize import brentq

from forxa.pretrain import focus_init
from forxa.pretrain.focus_init import blend_with_neighbors, compute_sparsemax, sample_tokens

CLASS_COUNT, CLASS_SIZE = 5, 8


@pytest.fixture
def token_ids():
    """A corpus whose word classes follow each other in a cycle. Token t is in class t // CLASS_SIZE."""
    classes = np.arange(5000) % CLASS_COUNT
    return (classes * CLASS_SIZE + np.random.default_rng(0).integers(CLASS_SIZE, size=len(classes))).astype(np.uint16)


@pytest.mark.parametrize("scale", [0.01, 0.3, 10])
def test_sparsemax_is_the_projection_onto_the_simplex(scale):
    scores = -np.sort(np.random.default_rng(0).normal(scale=scale, size=(20, 30)))
    thresholds = [brentq(lambda t, row=row: (row - t).clip(min=0).sum() - 1, row[0] - 2, row[0]) for row in scores]
    expected = (scores - np.array(thresholds)[:, None]).clip(min=0)
    np.testing.assert_allclose(compute_sparsemax(torch.from_numpy(scores)), expected, atol=1e-9)


def test_new_token_moves_halfway_to_the_shared_tokens_of_its_class(token_ids):
    ids = torch.arange(CLASS_COUNT * CLASS_SIZE + 1)  # the last token does not occur
    is_shared, class_values = ids % CLASS_SIZE >= 2, 1.0 + ids // CLASS_SIZE
    bias = class_values * is_shared
    embeddings = torch.stack([bias, -bias], 1)
    blend_with_neighbors([embeddings, bias], is_shared, token_ids)
    expected = class_values * torch.where(is_shared, 1, 0.5) * (ids < ids[-1])
    torch.testing.assert_close(bias, expected)
    torch.testing.assert_close(embeddings, torch.stack([expected, -expected], 1))


@pytest.mark.parametrize("is_shared", [True, False])
def test_rows_are_unchanged_without_both_new_and_shared_tokens(token_ids, is_shared):
    table = torch.arange(40.0)
    blend_with_neighbors([table], torch.full([40], is_shared), token_ids)
    assert table.tolist() == list(range(40))


def test_sample_is_bounded_and_spans_the_corpus(monkeypatch):
    monkeypatch.setattr(focus_init, "MAX_SAMPLE_TOKENS", 100_000)
    sample = sample_tokens(np.arange(10**6))
    assert (len(sample), sample[0], sample[-1]) == (100_000, 0, 909_999)
