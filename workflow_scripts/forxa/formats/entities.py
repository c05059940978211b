"""Entity labels and their spans, in the schemes IOB1, IOB2, IOBES, BILOU and BMES."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

OUTSIDE = "O"
ENTITY_LABEL = re.compile(r"O|[BIMELSU](-.+)?")
INSIDE_PREFIXES, END_PREFIXES, SINGLE_PREFIXES = "IM", "EL", "SU"
OPEN_PREFIXES = "B" + INSIDE_PREFIXES  # the next word may continue the span
CONTINUING_PREFIXES = INSIDE_PREFIXES + END_PREFIXES
CLOSING_PREFIXES = END_PREFIXES + SINGLE_PREFIXES
SCHEMES_WITH_END_TAGS = ("IOBES", "BILOU", "BMES")
MIN_IOB1_FRACTION = 0.9  # of spans that are well formed in IOB1


class EntitySpan(NamedTuple):
    entity_type: str
    first: int  # word index
    last: int  # inclusive


def is_entity_column(labels: Iterable[str]) -> bool:
    """Decide by majority, so that neither a mistyped entity label nor a POS tag such as "S-1" changes the result."""
    counts = Counter(labels)
    entity_labels = list(filter(ENTITY_LABEL.fullmatch, counts))
    if 2 * sum(counts[label] for label in entity_labels) <= counts.total():
        return False
    return entity_labels == [OUTSIDE] or any("-" in label for label in entity_labels)


def is_continuation(previous: str, label: str) -> bool:
    return previous[0] in OPEN_PREFIXES and label[0] in CONTINUING_PREFIXES and previous[1:] == label[1:]


def extract_spans(labels: Sequence[str]) -> list[EntitySpan]:
    """Return the spans in the CoNLL convention: any label but O starts a span unless it continues one."""
    spans: list[EntitySpan] = []
    for index, label in enumerate(labels):
        if label != OUTSIDE:
            first = spans.pop().first if index and is_continuation(labels[index - 1], label) else index
            spans.append(EntitySpan(label[2:] or "_", first, index))
    return spans


def split_entity_label(label: str, word_count: int, label_set: Collection[str]) -> list[str]:
    """Return the labels of `word_count` words that replace one word, in the scheme of `label_set`."""
    if word_count == 1 or label == OUTSIDE:
        return [label] * word_count
    prefix, inside = label[0], "M" if any(other[0] == "M" for other in label_set) else "I"
    first = inside if prefix in CONTINUING_PREFIXES else "B"
    last = {"S": "E", "U": "L"}.get(prefix, prefix if prefix in END_PREFIXES else inside)
    return [part + label[1:] for part in first + inside * (word_count - 2) + last]


def is_well_formed(span: EntitySpan, labels: Sequence[str], scheme: str) -> bool:
    """Test whether `span`, from `extract_spans(labels)`, is an entity in the strict reading of `scheme`."""
    prefix = labels[span.first][0]
    if scheme in SCHEMES_WITH_END_TAGS:
        return prefix in SINGLE_PREFIXES or (prefix == "B" and labels[span.last][0] in END_PREFIXES)
    if scheme == "IOB2":
        return prefix == "B"
    # In IOB1, B only separates two adjacent entities of one type.
    previous = labels[span.first - 1] if span.first else OUTSIDE
    return prefix == "I" or (prefix == "B" and previous != OUTSIDE and previous[1:] == labels[span.first][1:])


def detect_scheme(sequences: Iterable[Sequence[str]]) -> str:
    """Return the scheme that most spans follow, or IOB2 if there is no span."""
    spans = [(span, labels) for labels in sequences for span in extract_spans(labels)]
    if 2 * sum(labels[span.last][0] in CLOSING_PREFIXES for span, labels in spans) > len(spans):
        prefixes = {label[0] for span, labels in spans for label in labels[span.first : span.last + 1]}
        return "BILOU" if prefixes & {"L", "U"} else "BMES" if "M" in prefixes else "IOBES"
    iob1_count = sum(is_well_formed(span, labels, "IOB1") for span, labels in spans)
    return "IOB1" if iob1_count > MIN_IOB1_FRACTION * len(spans) else "IOB2"
