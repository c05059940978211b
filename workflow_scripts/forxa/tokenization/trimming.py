"""Removal of the subwords that a corpus does not use. Text made of the others keeps its segmentation."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from forxa.errors import ForxaError
from forxa.tokenization.vocabulary import TOKENIZER_CONFIG_FILENAME, TOKENIZER_FILENAME, Vocabulary
from forxa.tokenization.wordpiece import VOCAB_FILENAME

WORD_OR_SYMBOL = re.compile(r"\w+|\S")
BYTE_FALLBACK_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")
MAX_PENDING_WORDS = 500_000


def count_subwords(vocabulary: Vocabulary, texts: Iterable[str]) -> Counter[int]:
    """Count by id. Words are also counted apart from their punctuation, which is how a tagger reads them."""
    subword_counts, word_counts = Counter[int](), Counter[str]()

    def flush_word_counts() -> None:
        for word, count in [item for item in word_counts.items() if not item[0].isalnum()]:
            word_counts.update(dict.fromkeys(WORD_OR_SYMBOL.findall(word), count))
        encodings = vocabulary.tokenizer.encode_batch_fast(list(word_counts), add_special_tokens=False)
        for count, encoding in zip(word_counts.values(), encodings, strict=True):
            for subword_id in encoding.ids:
                subword_counts[subword_id] += count
        word_counts.clear()

    for text in texts:
        word_counts.update(text.split())
        if len(word_counts) > MAX_PENDING_WORDS:
            flush_word_counts()
    flush_word_counts()
    return subword_counts


def select_subwords(vocabulary: Vocabulary, counts: Counter[int], max_size: int) -> list[int]:
    """Return the sorted ids of special tokens, of single characters, and of the most frequent subwords in `counts`."""
    model, token_ids = json.loads(vocabulary.files[TOKENIZER_FILENAME])["model"], vocabulary.tokenizer.get_vocab()
    prefix, suffix = (model.get(key) or "" for key in ("continuing_subword_prefix", "end_of_word_suffix"))
    kept_ids = {*vocabulary.tokenizer.get_added_tokens_decoder()} | {
        token_id
        for token, token_id in token_ids.items()
        if len(token.removeprefix(prefix).removesuffix(suffix)) <= 1 or BYTE_FALLBACK_TOKEN.fullmatch(token)
    }
    if len(kept_ids) >= max_size:
        raise ForxaError(f"--max-size {max_size} leaves no room beside {len(kept_ids):,} characters and special tokens")
    part_ids = defaultdict[int, list[int]](list)  # BPE reaches a subword only through its parts
    for left, right in list_merges(model):
        part_ids[token_ids[left + right.removeprefix(prefix)]] += token_ids[left], token_ids[right]
    for subword_id in sorted(counts, key=lambda subword_id: (-counts[subword_id], subword_id)):
        new_ids, pending_ids = set(), [subword_id]
        while pending_ids:
            if (pending_id := pending_ids.pop()) not in kept_ids and pending_id not in new_ids:
                new_ids.add(pending_id)
                pending_ids += part_ids[pending_id]
        if len(kept_ids) + len(new_ids) <= max_size:
            kept_ids |= new_ids
    return sorted(kept_ids)


def list_merges(model: dict[str, Any]) -> list[list[str]]:
    return [merge.split(" ") if isinstance(merge, str) else merge for merge in model.get("merges", [])]


def trim_vocabulary(vocabulary: Vocabulary, new_ids: dict[int, int]) -> Vocabulary:
    """`new_ids` maps the id of each kept token, in order."""
    tokenizer = json.loads(vocabulary.files[TOKENIZER_FILENAME])
    model = tokenizer["model"]
    if isinstance(model["vocab"], list):  # Unigram
        model["vocab"] = [entry for old_id, entry in enumerate(model["vocab"]) if old_id in new_ids]
        model["unk_id"] = new_ids.get(model["unk_id"])
    else:
        model["vocab"] = {token: new_ids[old_id] for token, old_id in model["vocab"].items() if old_id in new_ids}
    if "merges" in model:
        prefix = model.get("continuing_subword_prefix") or ""
        model["merges"] = [
            [left, right] for left, right in list_merges(model) if left + right.removeprefix(prefix) in model["vocab"]
        ]
    for token in tokenizer["added_tokens"]:
        token["id"] = new_ids[token["id"]]
    renumber_post_processor(tokenizer["post_processor"] or {}, new_ids)
    files = vocabulary.files | {TOKENIZER_FILENAME: json.dumps(tokenizer | {"padding": None}, ensure_ascii=False)}
    config = json.loads(files.get(TOKENIZER_CONFIG_FILENAME, "{}"))
    if added_tokens := config.get("added_tokens_decoder"):
        config["added_tokens_decoder"] = {new_ids[int(old_id)]: token for old_id, token in added_tokens.items()}
        files[TOKENIZER_CONFIG_FILENAME] = json.dumps(config, indent=2, ensure_ascii=False)
    if VOCAB_FILENAME in files:
        files[VOCAB_FILENAME] = "".join(f"{vocabulary.tokenizer.id_to_token(old_id)}\n" for old_id in new_ids)
    return Vocabulary(files, vocabulary.source_path)


def renumber_post_processor(processor: dict[str, Any], new_ids: dict[int, int]) -> None:
    for child in processor.get("processors", []):
        renumber_post_processor(child, new_ids)
    for token in processor.get("special_tokens", {}).values():
        token["ids"] = [new_ids[old_id] for old_id in token["ids"]]
    for role in processor.keys() & {"cls", "sep"}:
        processor[role][1] = new_ids[processor[role][1]]
