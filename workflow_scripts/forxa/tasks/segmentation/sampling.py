"""Training windows for the segmenter, drawn from a treebank with augmentation."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from forxa.formats.tokens import Token
from forxa.models.examples import IntArray
from forxa.tasks.segmentation.edits import derive_edits
from forxa.tasks.segmentation.features import CHARACTER_FEATURE_COUNT
from forxa.tasks.segmentation.network import IGNORE_INDEX
from forxa.tasks.segmentation.substitution import StemSubstituter

SHUFFLE_PROBABILITY = 0.5  # that a sentence is followed by a random one, which gives new boundaries
UNPUNCTUATED_PROBABILITY = 0.1  # that a sentence loses its final punctuation, as headings do
MIN_UNPUNCTUATED_FRACTION = 0.001  # of a treebank's sentences; below it, removing punctuation adds false boundaries
# Treebanks often mark the last token SpaceAfter=No only because each sentence was annotated alone.
FINAL_SPACE_PROBABILITY = 0.5
SUBSTITUTION_PROBABILITY = 0.6
UNKNOWN_CHARACTER_PROBABILITY, UNKNOWN_NGRAM_PROBABILITY = 0.05, 0.4


def is_punctuation(form: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in form)


def compute_unpunctuated_fraction(sentences: Sequence[list[Token]]) -> float:
    return sum(not is_punctuation(tokens[-1].form[-1]) for tokens in sentences) / len(sentences)


class WindowSampler:
    def __init__(self, sentences: Sequence[list[Token]], edits: Sequence[str], substituter: StemSubstituter) -> None:
        self.sentences, self.substituter = sentences, substituter
        self.edit_ids = {edit: index for index, edit in enumerate(edits)}
        has_unpunctuated = compute_unpunctuated_fraction(sentences) >= MIN_UNPUNCTUATED_FRACTION
        self.unpunctuated_probability = UNPUNCTUATED_PROBABILITY if has_unpunctuated else 0

    def sample_windows(self, count: int, size: int, rng: np.random.Generator) -> tuple[Sequence[str], IntArray]:
        windows, targets = zip(*(self.sample_window(size, rng) for _ in range(count)), strict=True)
        return windows, np.concatenate(targets)

    def sample_window(self, size: int, rng: np.random.Generator) -> tuple[str, IntArray]:
        """Return about `size` characters of whole tokens, and each character's row of `CharacterBatch.targets`."""
        text, targets = "", list[list[int]]()
        for (form, words, has_space_after), is_sentence_end in self.stream_tokens(rng):
            edit_ids = [IGNORE_INDEX] * len(form)
            if words:  # a generated token may need an edit that no attested one has
                edit_ids = [self.edit_ids.get(edit, IGNORE_INDEX) for edit in derive_edits(form, words)]
            targets += [[0, IGNORE_INDEX, IGNORE_INDEX, edit_id] for edit_id in edit_ids]
            targets[-1][:3] = [1, bool(words), is_sentence_end]
            text += form
            if len(text) >= size:
                break
            if has_space_after or (is_sentence_end and rng.random() < FINAL_SPACE_PROBABILITY):
                text += " "
                targets.append([IGNORE_INDEX] * 4)
        return text, np.array(targets, np.int64)

    def stream_tokens(self, rng: np.random.Generator) -> Iterator[tuple[Token, bool]]:
        """Yield tokens without end from a random position, each with whether it ends a sentence."""
        index = int(rng.integers(len(self.sentences)))
        tokens = self.sentences[index][rng.integers(len(self.sentences[index])) :]
        while True:
            if len(tokens) > 1 and is_punctuation(tokens[-1].form) and rng.random() < self.unpunctuated_probability:
                tokens = [*tokens[:-2], tokens[-2]._replace(has_space_after=tokens[-1].has_space_after)]
            for count, token in enumerate(tokens, 1):
                should_substitute = token.words and rng.random() < SUBSTITUTION_PROBABILITY
                yield self.substituter.substitute_stem(token, rng) if should_substitute else token, count == len(tokens)
            step = int(rng.integers(len(self.sentences))) if rng.random() < SHUFFLE_PROBABILITY else 1
            index = (index + step) % len(self.sentences)
            tokens = self.sentences[index]


def drop_features(feature_ids: IntArray, rng: np.random.Generator) -> IntArray:
    """Make random features unknown. A character keeps its major class, so unseen punctuation is punctuation."""
    is_kept = rng.random(feature_ids.shape) >= UNKNOWN_NGRAM_PROBABILITY
    is_kept[:, :CHARACTER_FEATURE_COUNT] = True
    is_kept[rng.random(len(feature_ids)) < UNKNOWN_CHARACTER_PROBABILITY, 1:] = False
    return feature_ids * is_kept
