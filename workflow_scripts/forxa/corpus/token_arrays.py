"""The corpus as one .npy array of token ids, with [SEP] after each article, which pre-training memory-maps."""

import shutil
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy
from tokenizers import Tokenizer

from forxa.corpus.articles import read_text_chunks
from forxa.errors import ForxaError
from forxa.files import write_atomically
from forxa.tokenization.vocabulary import MAX_UNKNOWN_RATE, Vocabulary

MAX_CACHED_WORDS = 1_000_000


def tokenize_articles(articles_path: Path, vocabulary_directory: Path, output_path: Path) -> dict[str, int]:
    """Write the token array, and return the counts of articles, words, subwords and unknown subwords."""
    vocabulary = Vocabulary.from_directory(vocabulary_directory)
    dtype = np.dtype(np.uint16 if vocabulary.size <= 2**16 else np.uint32)
    separator = np.array([vocabulary.special_ids["sep_token"]], dtype).tobytes()
    counts = dict.fromkeys(["articles", "words", "subwords", "unknown"], 0)
    # No subword spans a space, so each distinct word is tokenized once and its ids are cached.
    cache: dict[str, bytes] = {}
    with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as file:
        write_npy_header(file, dtype, 0)
        for texts in read_text_chunks(articles_path, "tokenizing"):
            articles = [text.replace("\n", " ").split(" ") for text in texts]
            update_word_cache(cache, set().union(*articles), vocabulary.tokenizer, dtype)
            encoded_articles = (b"".join(map(cache.__getitem__, words)) + separator for words in articles)
            token_ids = np.frombuffer(b"".join(encoded_articles), dtype)
            file.write(token_ids.data)
            counts["articles"] += len(articles)
            counts["words"] += sum(len(words) - words.count("") for words in articles)
            counts["subwords"] += len(token_ids) - len(articles)
            counts["unknown"] += int((token_ids == vocabulary.special_ids["unk_token"]).sum())
        write_npy_header(file, dtype, counts["subwords"] + counts["articles"])
        if counts["unknown"] > MAX_UNKNOWN_RATE * counts["subwords"]:
            unknown_rate = counts["unknown"] / counts["subwords"]
            raise ForxaError(
                f"{articles_path}: unknown-token rate with --vocab {vocabulary_directory} is {unknown_rate:.0%} "
                f"(maximum {MAX_UNKNOWN_RATE:.0%}); run forxa vocab on this corpus, "
                'or give the model "vocabulary: replace" in a study'
            )
    return counts


def update_word_cache(cache: dict[str, bytes], words: set[str], tokenizer: Tokenizer, dtype: np.dtype) -> None:
    """Add the token ids of `words` to `cache`, which is cleared first if it exceeds MAX_CACHED_WORDS."""
    if len(cache) > MAX_CACHED_WORDS:
        cache.clear()
    new_words = list(words.difference(cache))
    encodings = tokenizer.encode_batch_fast(new_words, add_special_tokens=False)
    for word, encoding in zip(new_words, encodings, strict=True):
        cache[word] = np.array(encoding.ids, dtype).tobytes()


def load_token_array(path: Path) -> np.memmap:
    try:
        return npy.open_memmap(path, "r")
    except (ValueError, EOFError):
        raise ForxaError(f"{path}: truncated or not a token array; create one with forxa tokenize") from None


def concatenate_token_arrays(shard_paths: list[Path], output_path: Path) -> None:
    arrays = [load_token_array(path) for path in shard_paths]
    with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as output_file:
        write_npy_header(output_file, arrays[0].dtype, sum(map(len, arrays)))
        for path, array in zip(shard_paths, arrays, strict=True):
            with path.open("rb") as shard_file:
                shard_file.seek(array.offset)
                shutil.copyfileobj(shard_file, output_file)


def write_npy_header(file: BinaryIO, dtype: np.dtype, token_count: int) -> None:
    """Write the header at offset 0. Its length is independent of `token_count`, so a second call can overwrite it."""
    file.seek(0)
    npy.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": (token_count,)})
