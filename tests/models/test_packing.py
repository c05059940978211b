import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from forxa.models.packing import build_bucketed_layout


@given(st.lists(st.integers(1, 512), min_size=1, max_size=20))
def test_bucketed_layout_keeps_every_token_and_isolates_sequences(lengths):
    layout, tokens = build_bucketed_layout(lengths, torch.device("cpu")), torch.arange(sum(lengths))
    assert layout.row_length in (128, 256, 384, 512)
    assert len(layout.mask) in (1, 2, 3, 4, 6, 8, 12, 16, 24)
    assert torch.equal(layout.gather_tokens(layout.scatter_tokens(tokens)), tokens)
    attended_counts = layout.gather_tokens((layout.mask == 0).sum(-1).flatten())
    assert attended_counts.tolist() == np.repeat(lengths, lengths).tolist()
