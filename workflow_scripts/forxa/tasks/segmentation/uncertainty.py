"""Revision of the decisions that the segmenter's network is unsure of, by a probe of deep encoder states.

Whether a heading has ended, or whether "nos" is a contraction, depends on syntax that a character model cannot learn
from a small treebank. The encoder knows it, but running it on all of the text would add more than half to the time of
tagging. It does so only for a treebank without sentence-final punctuation, in which any token may end a sentence.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from forxa.models.examples import FloatArray, IntArray, split_by_sizes

CONTEXT_CHARACTERS = 56  # on each side of an uncertain token end
TIME_FRACTION = 0.18  # of the encoder's time in tagging, which bounds the number of token ends to revise
MAX_UNCERTAIN_LOGIT = 6
RANGE_CHARACTERS = 256  # of the tokens that share a window, if all are revised
# The columns of the logits: the token is a multiword token; it ends a sentence.
NETWORK_WEIGHTS = (1.0, 0.5)  # of its logits, to which the probe's are added
MARGIN_WEIGHTS = (2.0, 1.0)  # the probe corrects more sentence ends, so they have priority


class TokenLogits(NamedTuple):
    """The tokens of a normalized text. `logits` has the two columns above."""

    text: str
    firsts: IntArray  # the index of each token's first character
    lasts: IntArray  # and of its last
    logits: FloatArray


class RevisionPolicy(NamedTuple):
    select_ranges: Callable[[TokenLogits, float], list[slice]]  # of tokens; each range gets a window of its own
    context_characters: int  # on each side of a range
    biases: tuple[float, float]
    max_logits: tuple[float, float]  # in magnitude; a more confident decision stands


def select_uncertain_tokens(paragraph: TokenLogits, depth_fraction: float) -> list[slice]:
    max_count = math.ceil(TIME_FRACTION * len(paragraph.text) / (2 * CONTEXT_CHARACTERS * depth_fraction))
    margins = np.abs(paragraph.logits)
    indices = np.flatnonzero(margins.min(1) < MAX_UNCERTAIN_LOGIT)
    indices = indices[np.argsort((margins[indices] * MARGIN_WEIGHTS).min(1), kind="stable")[:max_count]]
    return [slice(index, index + 1) for index in indices.tolist()]


def select_all_tokens(paragraph: TokenLogits, depth_fraction: float) -> list[slice]:
    _, starts, counts = np.unique(paragraph.lasts // RANGE_CHARACTERS, return_index=True, return_counts=True)
    return list(map(slice, starts.tolist(), (starts + counts).tolist()))


PUNCTUATED_POLICY = RevisionPolicy(
    select_ranges=select_uncertain_tokens,
    context_characters=CONTEXT_CHARACTERS,
    biases=(0, 0),
    max_logits=(MAX_UNCERTAIN_LOGIT, MAX_UNCERTAIN_LOGIT),
)
UNPUNCTUATED_POLICY = RevisionPolicy(
    select_ranges=select_all_tokens,
    context_characters=40,
    biases=(0, 1.5),  # both logits include the low prior of a sentence end, and this cancels the network's share
    max_logits=(MAX_UNCERTAIN_LOGIT, math.inf),
)


def locate_window(paragraph: TokenLogits, tokens: slice, context: int) -> slice:
    """Return about `context` characters around the ends of `tokens`, in whole tokens unless one is very long."""
    _, firsts, lasts, _ = paragraph
    first_end, last_end = lasts[tokens.start], lasts[tokens.stop - 1]
    first_token = min(firsts.searchsorted(first_end - context), tokens.start)
    last_token = min(max(lasts.searchsorted(last_end + context, "right") - 1, tokens.stop), len(lasts) - 1)
    return slice(
        max(firsts[first_token], first_end - 2 * context),
        min(lasts[last_token], last_end + 2 * context) + 1,
    )


def revise_logits(
    paragraphs: Sequence[TokenLogits],
    run_probe: Callable[[Sequence[str], IntArray], FloatArray],
    depth_fraction: float,
    policy: RevisionPolicy,
) -> None:
    """Change the logits that `policy` selects, in place. The probe runs `depth_fraction` of the encoder."""
    windows, window_lasts, logit_views, offset = [], [], [], 0
    for paragraph in paragraphs:
        for tokens in policy.select_ranges(paragraph, depth_fraction):
            windows.append(paragraph.text[window := locate_window(paragraph, tokens, policy.context_characters)])
            window_lasts.append(paragraph.lasts[tokens] + (offset - window.start))
            logit_views.append(paragraph.logits[tokens])
            offset += len(windows[-1])
    if windows:
        outputs = split_by_sizes(run_probe(windows, np.concatenate(window_lasts)), map(len, logit_views))
        for logits, output in zip(logit_views, outputs, strict=True):
            revised_logits = logits * NETWORK_WEIGHTS + output + policy.biases
            logits[:] = np.where(np.abs(logits) < policy.max_logits, revised_logits, logits)
