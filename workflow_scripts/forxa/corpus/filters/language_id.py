"""Language identification of articles and paragraphs, with py3langid's naive Bayes model.

py3langid scores one text at a time in a Python loop. This module applies its automaton and weights to many paragraphs
at once, with the same scores.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import langcodes
import numpy as np
import yaml
from numpy.typing import NDArray
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from scipy.sparse import csr_array

from forxa.sources.languages import get_language_tag, normalize_language_code

SAMPLE_BYTES = 400  # of each paragraph
PARAGRAPHS_PER_BATCH = 8192
# A margin is the log-likelihood ratio of the target language to the best other one, divided by the square root of the
# byte count, which is py3langid's calibration.
ARTICLE_MARGIN = 0.5
PARAGRAPH_MARGIN = 1.5
MIN_ARTICLE_BYTES = 20
MIN_PARAGRAPH_BYTES = 40
MIN_TARGET_FRACTION = 0.2  # of a mixed article's bytes


class BatchIdentifier:
    def __init__(self) -> None:
        model = LanguageIdentifier.from_model_file(MODEL_FILE)
        self.labels: list[str] = model.nb_classes
        self.weights = model.nb_ptc.astype(np.float32)
        self.transitions = np.asarray(model.tk_nextmove)
        self.row_offsets = np.asarray(model.tk_row, np.intp) * 256
        self.state_features = np.asarray(model.tk_output, np.int32)  # negative for a state without a feature

    def compute_log_likelihoods(self, samples: Sequence[bytes]) -> NDArray[np.float32]:
        """Return an array of shape (samples, labels), without the labels' priors."""
        lengths = np.fromiter(map(len, samples), np.intp, len(samples))
        data, starts = np.frombuffer(b"".join(samples), np.uint8), np.cumsum(lengths) - lengths
        order = np.argsort(-lengths)  # the samples that are still being read are then a prefix
        positions, states = starts[order], np.zeros(len(samples), np.intp)
        visited_states = np.empty(len(data), np.int32)
        for active_count in np.searchsorted(-lengths[order], -np.arange(lengths.max())):
            positions = positions[:active_count]
            states = self.transitions.take(self.row_offsets.take(states[:active_count]) + data.take(positions))
            visited_states[positions] = states
            positions += 1
        features = self.state_features.take(visited_states)
        feature_count = len(self.weights)
        row_bases = np.arange(len(samples) + 1, dtype=np.int32) * feature_count
        keys, counts = np.unique((np.repeat(row_bases[:-1], lengths) + features)[features >= 0], return_counts=True)
        rows = (np.log1p(counts, dtype=np.float32), keys % feature_count, np.searchsorted(keys, row_bases))
        return csr_array(rows, shape=(len(samples), feature_count)) @ self.weights


@cache
def load_identifier() -> BatchIdentifier:
    return BatchIdentifier()


def find_labels(language_code: str) -> list[str]:
    """Return the identifier's labels for a Wikipedia or ISO 639 code; none if it lacks that language or its script."""
    language = langcodes.get(get_language_tag(normalize_language_code(language_code))).prefer_macrolanguage()
    key = str(language.language)
    if language.script not in (None, langcodes.get(key).maximize().script):
        key += f"-{language.script}"
    table = yaml.safe_load(files(__package__).joinpath("language_labels.yaml").read_bytes())
    return [label for label in table.get(key, [key]) if label in load_identifier().labels]


def encode_sample(paragraph: str) -> bytes:
    sample = paragraph[:SAMPLE_BYTES]
    return (sample.lower() if sample.isupper() else sample).encode()[:SAMPLE_BYTES]


def compute_margins(scores: NDArray[np.float32], byte_counts: NDArray, is_target: NDArray[np.bool_]) -> NDArray:
    target_scores = scores[:, is_target].max(axis=1)
    other_scores = scores.max(axis=1, where=~is_target, initial=-np.inf)
    return (target_scores - other_scores) / np.sqrt(np.maximum(byte_counts, 1))


def mark_other_languages(paragraphs: Sequence[str], article_indices: NDArray, labels: list[str]) -> NDArray[np.bool_]:
    """Return whether each paragraph is in another language than `labels`, by itself or as part of its article.

    `article_indices` has the article of each paragraph. An article with enough text in the target language is mixed,
    and loses only paragraphs.
    """
    identifier = load_identifier()
    is_target = np.isin(identifier.labels, labels)
    article_scores = np.zeros((article_indices[-1] + 1, len(is_target)), np.float32)
    byte_counts, margins = np.empty(len(paragraphs)), np.empty(len(paragraphs))
    for start in range(0, len(paragraphs), PARAGRAPHS_PER_BATCH):
        batch = slice(start, start + PARAGRAPHS_PER_BATCH)
        samples = list(map(encode_sample, paragraphs[batch]))
        scores = identifier.compute_log_likelihoods(samples)
        byte_counts[batch] = list(map(len, samples))
        margins[batch] = compute_margins(scores, byte_counts[batch], is_target)
        articles, first_paragraphs = np.unique(article_indices[batch], return_index=True)
        article_scores[articles] += np.add.reduceat(scores, first_paragraphs)
    article_bytes = np.bincount(article_indices, byte_counts)
    is_other_article = compute_margins(article_scores, article_bytes, is_target) < -ARTICLE_MARGIN
    is_other_article &= article_bytes >= MIN_ARTICLE_BYTES
    target_bytes = np.bincount(article_indices, byte_counts * (margins > ARTICLE_MARGIN))
    is_mostly_other = is_other_article & (target_bytes < MIN_TARGET_FRACTION * article_bytes)
    is_other_paragraph = (margins < -PARAGRAPH_MARGIN) & (byte_counts >= MIN_PARAGRAPH_BYTES)
    return is_mostly_other[article_indices] | is_other_paragraph | (is_other_article[article_indices] & (margins < 0))
