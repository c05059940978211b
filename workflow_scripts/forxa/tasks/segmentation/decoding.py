"""All of segmentation except the networks: windows of text in, sentences of tokens out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from forxa.files import read_json
from forxa.formats.tokens import TokenSpan
from forxa.models.examples import FloatArray, IntArray, split_by_sizes
from forxa.storage.model_directory import SEGMENTER_CONFIG_FILENAME, SEGMENTER_WEIGHTS_FILENAME
from forxa.tasks.prediction.probabilities import compute_log_softmax
from forxa.tasks.segmentation.edits import SEPARATOR, apply_edits, lower_characters
from forxa.tasks.segmentation.features import FeatureIndex, get_code_points
from forxa.tasks.segmentation.normalization import NormalizedText, normalize_text
from forxa.tasks.segmentation.uncertainty import PUNCTUATED_POLICY, UNPUNCTUATED_POLICY, TokenLogits, revise_logits
from forxa.tasks.windows import get_window_starts

WINDOW_SIZE, WINDOW_MARGIN = 384, 32  # in characters; a margin is context for the outputs between the margins
MAX_SENTENCE_TOKENS = 1000
KEYS_TENSOR = "feature_keys"
STORED_KEYS = {  # of segmenter.json, by field
    "probe_layer_count": "probe_layers",
    "has_spaces_in_tokens": "spaces_in_tokens",
    "has_final_punctuation": "final_punctuation",
    "edits": "edits",
    "lexicon": "lexicon",
    "unambiguous_forms": "unambiguous_forms",
}
STORED_DEFAULTS = {"final_punctuation": True}  # for the keys that a stored segmenter may lack
BINARY_OUTPUT_COUNT = 3  # the character ends a token; that token is a multiword token; it ends a sentence
# Each character has a row of logits: these binary ones, and then one per edit.
TOKEN_END, MULTIWORD, SENTENCE_END = range(BINARY_OUTPUT_COUNT)


@dataclass(frozen=True)
class SegmentDecoder(ABC):
    max_batch_characters: ClassVar[int] = 32 * WINDOW_SIZE
    probe_layer_count: int
    feature_keys: IntArray
    edits: list[str]
    lexicon: dict[str, list[list[int]]]  # edit ids by lower-case multiword token, the most frequent expansion first
    unambiguous_forms: dict[str, bool]  # in lower case: whether it was always, or never, a multiword token
    has_spaces_in_tokens: bool
    has_final_punctuation: bool  # in most training sentences

    @abstractmethod
    def compute_logits(self, windows: Sequence[str], feature_ids: IntArray) -> FloatArray:
        """Run the network. Return one row per character, concatenated over `windows`."""

    @abstractmethod
    def compute_probe_logits(self, windows: Sequence[str], lasts: IntArray) -> FloatArray:
        """Return one row per token end. `lasts` index the concatenation of `windows`."""

    @abstractmethod
    def get_probe_depth_fraction(self) -> float:
        """Return the fraction of the encoder's layers that the probe runs."""

    @cached_property
    def feature_index(self) -> FeatureIndex:
        return FeatureIndex(self.feature_keys)

    @cached_property
    def is_split_edit(self) -> NDArray[np.bool_]:
        return np.array([SEPARATOR in edit for edit in self.edits])

    def segment(self, paragraphs: Sequence[str]) -> list[list[list[TokenSpan]]]:
        """Return each paragraph's sentences. Every character but whitespace is in exactly one token."""
        all_normalized = list(map(normalize_text, paragraphs))
        normalized = [paragraph for paragraph in all_normalized if paragraph.text]
        predictions = self.predict_texts([paragraph.text for paragraph in normalized])
        tokens = list(map(self.decode_tokens, normalized, predictions))
        policy = PUNCTUATED_POLICY if self.has_final_punctuation else UNPUNCTUATED_POLICY
        revise_logits(tokens, self.compute_probe_logits, self.get_probe_depth_fraction(), policy)
        sentences = map(self.decode_sentences, normalized, predictions, tokens)
        return [list(next(sentences)) if paragraph.text else [] for paragraph in all_normalized]

    def predict_texts(self, texts: Sequence[str]) -> list[FloatArray]:
        predictions = [np.zeros((len(text), BINARY_OUTPUT_COUNT + len(self.edits)), np.float32) for text in texts]
        windows = [
            (text[start : start + WINDOW_SIZE], rows[start : start + WINDOW_SIZE], start, len(text))
            for text, rows in zip(texts, predictions, strict=True)
            for start in get_window_starts(len(text), WINDOW_SIZE, 2 * WINDOW_MARGIN)
        ]
        windows.sort(key=lambda window: len(window[0]))
        while windows:
            batch_windows = windows[-(self.max_batch_characters // len(windows[-1][0])) :]
            del windows[-len(batch_windows) :]
            batch_texts = [window[0] for window in batch_windows]
            logits = self.compute_logits(batch_texts, self.feature_index.compute_feature_ids(batch_texts))
            outputs = split_by_sizes(logits, map(len, batch_texts))
            for (_, rows, start, text_length), output in zip(batch_windows, outputs, strict=True):
                has_next = start + WINDOW_SIZE < text_length
                kept = slice(WINDOW_MARGIN if start else 0, -WINDOW_MARGIN if has_next else None)
                rows[kept] = output[kept]
        return predictions

    def decode_tokens(self, paragraph: NormalizedText, predictions: FloatArray) -> TokenLogits:
        is_space = get_code_points(paragraph.text + " ") == ord(" ")
        is_last = (predictions[:, TOKEN_END] > 0) & ~is_space[:-1]
        if not self.has_spaces_in_tokens:
            is_last |= is_space[1:]
        is_last[:-1] &= paragraph.ends[:-1] <= paragraph.starts[1:]  # a recomposed grapheme has no inner offset
        is_last[-1] = True
        lasts = np.flatnonzero(is_last)
        firsts = np.concatenate([[0], lasts[:-1] + 1])
        firsts += is_space[firsts]
        multiword_logits, sentence_logits = predictions[lasts, MULTIWORD], predictions[lasts, SENTENCE_END]
        sentence_logits[-1] = np.inf
        lower_text = lower_characters(paragraph.text)
        for index, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True)):
            form = lower_text[first : last + 1]
            is_multiword = self.unambiguous_forms.get(form) if self.lexicon and " " not in form else False
            if is_multiword is not None:
                multiword_logits[index] = np.inf if is_multiword else -np.inf
        return TokenLogits(paragraph.text, firsts, lasts, np.column_stack([multiword_logits, sentence_logits]))

    def decode_sentences(
        self, paragraph: NormalizedText, predictions: FloatArray, token_logits: TokenLogits
    ) -> Iterator[list[TokenSpan]]:
        text, firsts, lasts, logits = token_logits
        is_multiword, is_sentence_end = logits.T > 0
        tokens = list(map(TokenSpan, paragraph.starts[firsts].tolist(), paragraph.ends[lasts].tolist()))
        for index in np.flatnonzero(is_multiword).tolist():
            span = slice(firsts[index], lasts[index] + 1)
            tokens[index] = tokens[index]._replace(words=self.expand_token(text[span], predictions[span]))
        for start, end in pairwise([0, *(np.flatnonzero(is_sentence_end) + 1).tolist()]):
            for part_start in range(start, end, MAX_SENTENCE_TOKENS):
                yield tokens[part_start : min(part_start + MAX_SENTENCE_TOKENS, end)]

    def expand_token(self, form: str, predictions: FloatArray) -> tuple[str, ...]:
        """A form from the training set gets one of its attested expansions, and any other at least one split."""
        logits = predictions[:, BINARY_OUTPUT_COUNT:]
        edit_ids = logits.argmax(1).tolist()
        if attested := self.lexicon.get(lower_characters(form)):
            edit_ids = edit_ids if edit_ids in attested else attested[0]
        elif not self.is_split_edit[edit_ids].any():
            split_scores = np.where(self.is_split_edit, compute_log_softmax(logits, 1), -np.inf)
            index, edit_id = divmod(int(split_scores.argmax()), len(self.edits))
            edit_ids[index] = edit_id
        return apply_edits(form, [self.edits[edit_id] for edit_id in edit_ids])

    def dump_tables(self) -> dict[str, Any]:
        """Return the keys of segmenter.json that `read_segmenter_tables` reads."""
        return {key: getattr(self, field) for field, key in STORED_KEYS.items()}


def read_segmenter_tables(directory: Path) -> dict[str, Any]:
    """Return the fields of `SegmentDecoder`, by name."""
    config = STORED_DEFAULTS | read_json(directory / SEGMENTER_CONFIG_FILENAME)
    feature_keys = load_file(directory / SEGMENTER_WEIGHTS_FILENAME)[KEYS_TENSOR]
    return {"feature_keys": feature_keys} | {field: config[key] for field, key in STORED_KEYS.items()}
