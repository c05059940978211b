"""Conversion between a sentence's annotation and one label per word."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from forxa.evaluate.alignment import SentencePairs
from forxa.evaluate.metrics import Counts, count_arc_matches, count_entity_matches, count_tag_matches
from forxa.formats.labels import get_entity_labels, require_conllu
from forxa.formats.sentence import Sentence
from forxa.trees.encodings import TreeEncoding


@dataclass(frozen=True)
class LabelCodec:
    encode: Callable[[Sentence], list[str]]
    decode: Callable[[Sentence, list[str]], Sentence]
    count_dev_matches: Callable[[SentencePairs], Counts]  # for the metric that selects the epoch
    columns: list[str]  # those that `decode` writes
    has_spans: bool = False  # whether the labels mark entity spans


def build_column_codec(column: str) -> LabelCodec:
    return LabelCodec(
        encode=lambda sentence: sentence.get_column(column),
        decode=lambda sentence, labels: sentence.replace_column(column, labels),
        count_dev_matches=lambda pairs: count_tag_matches(pairs, column),
        columns=[column],
    )


def build_entity_codec() -> LabelCodec:
    return replace(
        build_column_codec("ner"),
        encode=get_entity_labels,
        count_dev_matches=lambda pairs: count_entity_matches(pairs)["f1"],
        has_spans=True,
    )


def build_tree_codec(encoding: TreeEncoding) -> LabelCodec:
    def encode_tree(sentence: Sentence) -> list[str]:
        return encoding.encode(require_conllu(sentence).get_heads(), sentence.get_column("deprel"))

    def decode_tree(sentence: Sentence, labels: list[str]) -> Sentence:
        heads, relations = encoding.decode(labels)
        sentence = require_conllu(sentence).replace_column("head", list(map(str, heads)))
        return sentence.replace_column("deprel", relations)

    return LabelCodec(encode_tree, decode_tree, lambda pairs: count_arc_matches(pairs)["las"], ["head", "deprel"])
