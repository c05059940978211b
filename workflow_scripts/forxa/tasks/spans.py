"""Constrained decoding of entity labels into valid IOB2, IOBES, BILOU or BMES spans."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from forxa.formats.entities import (
    CLOSING_PREFIXES,
    CONTINUING_PREFIXES,
    OPEN_PREFIXES,
    OUTSIDE,
    extract_spans,
    is_continuation,
)

INVALID_TRANSITION_COST = 1e9  # finite, so that a label set with no valid path still decodes


def has_begin_tags(sequences: Iterable[Sequence[str]]) -> bool:
    """Test that most entities start with B, S or U. In IO and IOB1 they start with I, and any sequence is valid."""
    prefixes = [labels[span.first][0] for labels in sequences for span in extract_spans(labels)]
    return 2 * sum(prefix not in CONTINUING_PREFIXES for prefix in prefixes) > len(prefixes)


class SpanDecoder:
    def __init__(self, labels: Sequence[str]) -> None:
        has_end_tags = any(label[0] in CLOSING_PREFIXES for label in labels)

        def is_valid_transition(previous: str, label: str) -> bool:
            is_span_open = has_end_tags and previous[0] in OPEN_PREFIXES
            return is_continuation(previous, label) or (label[0] not in CONTINUING_PREFIXES and not is_span_open)

        states = [*labels, OUTSIDE]  # the last state is the sentence boundary
        is_valid = np.array([[is_valid_transition(previous, label) for label in states] for previous in states])
        self.transition_costs = np.where(is_valid, 0.0, INVALID_TRANSITION_COST)

    def __call__(self, logits: NDArray[np.floating]) -> NDArray[np.intp]:
        """Return the best valid label ids for `logits`, of shape (words, labels), by the Viterbi algorithm."""
        costs, path = self.transition_costs, logits.argmax(1)
        if not costs[np.append(-1, path), np.append(path, -1)].any():
            return path
        path_scores, backpointers = logits[0] - costs[-1, :-1], []
        for word_logits in logits[1:]:
            candidate_scores = path_scores[:, None] - costs[:-1, :-1]
            backpointers.append(candidate_scores.argmax(0))
            path_scores = candidate_scores.max(0) + word_logits
        path[-1] = (path_scores - costs[:-1, -1]).argmax()
        for index in reversed(range(len(backpointers))):
            path[index] = backpointers[index][path[index + 1]]
        return path
