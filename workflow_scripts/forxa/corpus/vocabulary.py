"""Deterministic training of a WordPiece vocabulary: every run writes the same bytes."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, trainers

from forxa.corpus.articles import sample_text_chunks
from forxa.errors import ForxaError
from forxa.files import require_empty_directory, write_directory_atomically
from forxa.progress import log
from forxa.settings import VocabularySettings
from forxa.tokenization.casing import DOTTED_CAPITAL_I, has_dotless_i
from forxa.tokenization.vocabulary import Vocabulary
from forxa.tokenization.wordpiece import (
    JOINERS,
    SPECIAL_TOKENS,
    UNSPACED_SCRIPT_RANGES,
    Orthography,
    build_wordpiece_tokenizer,
)

CHARACTER_COVERAGE = 0.9999
# The alphabet may exceed CHARACTER_COVERAGE up to this ratio: 1,000 characters in a vocabulary of 30,000 tokens.
TOKENS_PER_CHARACTER = 30
UNSPACED_FRACTION_THRESHOLD = 0.05
JOINER_FRACTION_THRESHOLD = 1e-5  # rarer joiners are typing errors or quotations, and are removed as BERT does
TextChunks = Iterable[list[str]]


def train_vocabulary(
    article_paths: Sequence[Path], vocab_size: int, settings: VocabularySettings, output_directory: Path
) -> None:
    require_empty_directory(output_directory)
    read_sample = partial(sample_text_chunks, article_paths, settings.sample_mb)
    character_counts = count_characters(read_sample("counting characters of"))
    orthography = infer_orthography(character_counts)
    tokenizer = build_wordpiece_tokenizer([*SPECIAL_TOKENS.values()], settings.lowercase, orthography)
    alphabet = select_alphabet(normalize_character_counts(character_counts, tokenizer), tokenizer, vocab_size)
    if not alphabet:
        raise ForxaError(f"{article_paths[0]}: the file has no text")
    if orthography.joiners:
        alphabet = sorted({*alphabet, *JOINERS})
    initial_tokens = build_initial_tokens(alphabet, tokenizer, settings.placeholders)
    if len(initial_tokens) > vocab_size:
        raise ForxaError(
            f"{article_paths[0]}: the alphabet and reserved tokens need {len(initial_tokens)} tokens, "
            f"more than the vocabulary size of {vocab_size}"
        )
    chunks = read_sample("training on")
    if settings.algorithm == "bpe":
        tokens = train_with_bpe(chunks, tokenizer, initial_tokens, vocab_size)
    else:
        tokens = train_with_wordpiece(chunks, tokenizer, initial_tokens, alphabet, vocab_size)
    if len(tokens) < vocab_size:
        log.info("%s has enough text for only %d of %d tokens", article_paths[0], len(tokens), vocab_size)
    with write_directory_atomically(output_directory) as temporary_directory:
        Vocabulary.from_tokens(tokens, settings.lowercase, orthography).save(temporary_directory)


def split_words(tokenizer: Tokenizer, text: str) -> list[str]:
    """Apply the normalizer and the pre-tokenizer of `tokenizer` to `text`."""
    normalized_text = tokenizer.normalizer.normalize_str(text)
    return [word for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(normalized_text)]


def count_characters(chunks: TextChunks) -> NDArray[np.int64]:
    """Return the counts after NFC normalization, indexed by code point."""
    counts = np.zeros(sys.maxunicode + 1, np.int64)
    for text in map(" ".join, chunks):
        text = unicodedata.normalize("NFC", text)
        counts += np.bincount(np.frombuffer(text.encode("utf-32-le"), np.uint32), minlength=len(counts))
    return counts


def normalize_character_counts(character_counts: NDArray[np.int64], tokenizer: Tokenizer) -> NDArray[np.int64]:
    """Return the counts after the normalizer of `tokenizer`, which may lower-case or remove a character."""
    normalized_counts = np.zeros_like(character_counts)
    for code in np.flatnonzero(character_counts).tolist():
        for character in tokenizer.normalizer.normalize_str(chr(code)):
            normalized_counts[ord(character)] += character_counts[code]
    return normalized_counts


def infer_orthography(character_counts: NDArray[np.int64]) -> Orthography:
    def count_character(character: str) -> int:
        return int(character_counts[ord(character)])

    return Orthography(
        unspaced=has_unspaced_script(character_counts),
        joiners=sum(map(count_character, JOINERS)) > JOINER_FRACTION_THRESHOLD * int(character_counts.sum()),
        dotted_i=count_character(DOTTED_CAPITAL_I) > 0,
        dotless_i=has_dotless_i(count_character),
        final_sigma=count_character("\N{GREEK CAPITAL LETTER SIGMA}") > 0,
    )


def has_unspaced_script(character_counts: NDArray[np.int64]) -> bool:
    """Return whether scripts without word spacing exceed UNSPACED_FRACTION_THRESHOLD of the characters."""
    pattern = re.compile(f"[{UNSPACED_SCRIPT_RANGES}]")
    code_points = [code for code in np.flatnonzero(character_counts).tolist() if pattern.match(chr(code))]
    return bool(character_counts[code_points].sum() > UNSPACED_FRACTION_THRESHOLD * character_counts.sum())


def select_alphabet(character_counts: NDArray[np.int64], tokenizer: Tokenizer, vocab_size: int) -> list[str]:
    """Return the most frequent characters that normalization and pre-tokenization leave unchanged."""
    code_points = [
        code for code in np.flatnonzero(character_counts).tolist() if split_words(tokenizer, chr(code)) == [chr(code)]
    ]
    code_points.sort(key=lambda code: -character_counts[code])
    sorted_counts = character_counts[code_points]
    size_for_coverage = int(np.cumsum(sorted_counts).searchsorted(CHARACTER_COVERAGE * sorted_counts.sum())) + 1
    alphabet_size = max(size_for_coverage, vocab_size // TOKENS_PER_CHARACTER)
    characters = "".join(map(chr, code_points[:alphabet_size]))
    # BertTokenizer does not apply NFC, so without the combining marks it would encode a decomposed word as [UNK].
    return sorted(set(characters + unicodedata.normalize("NFD", characters)))


def build_initial_tokens(alphabet: list[str], tokenizer: Tokenizer, placeholder_count: int) -> list[str]:
    """Return the tokens with the lowest ids, which precede the learned ones."""
    placeholders = [f"[unused{index}]" for index in range(placeholder_count)]
    continuations = [f"##{character}" for character in alphabet if len(split_words(tokenizer, f"a{character}")) == 1]
    return [*SPECIAL_TOKENS.values(), *placeholders, *alphabet, *continuations]


def train_with_wordpiece(
    chunks: TextChunks, tokenizer: Tokenizer, initial_tokens: list[str], alphabet: list[str], vocab_size: int
) -> list[str]:
    """Train `tokenizer` in place, and return its tokens in id order."""
    # The trainer breaks ties by id, and assigns ids to "##" tokens in hash order unless they are special tokens.
    trainer = trainers.WordPieceTrainer(
        vocab_size=vocab_size,
        special_tokens=initial_tokens,
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    tokenizer.train_from_iterator((text for texts in chunks for text in texts), trainer)
    token_ids = tokenizer.get_vocab()
    return sorted(token_ids, key=token_ids.__getitem__)


def train_with_bpe(chunks: TextChunks, tokenizer: Tokenizer, initial_tokens: list[str], vocab_size: int) -> list[str]:
    from forxa.tokenization.bpe import train_bpe_tokens

    segment_counts = Counter(segment for texts in chunks for text in texts for segment in text.split())
    word_counts: Counter[str] = Counter()
    for segment, count in segment_counts.items():
        for word in split_words(tokenizer, segment):
            word_counts[word] += count
    return list(dict.fromkeys(initial_tokens + train_bpe_tokens(word_counts, vocab_size)))[:vocab_size]
