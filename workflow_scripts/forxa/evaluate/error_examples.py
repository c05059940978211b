"""Example sentences: those with a parser's commonest errors, and those on which two systems differ most."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from forxa.evaluate.alignment import SentencePairs
from forxa.evaluate.metrics import get_labeled_arcs
from forxa.formats.labels import get_entity_labels
from forxa.formats.sentence import Sentence

Arc = tuple[int, str]  # the head and the base relation

PARSE_EXAMPLE_COUNT = 3
PREFERRED_EXAMPLE_LENGTH = 8  # words
MAX_EXAMPLE_LENGTH = 100
MAX_SENTENCES_PER_SYSTEM = 3
MAX_WORDS_PER_SENTENCE = 4


class ParseExample(NamedTuple):
    relation: str  # the gold relation whose error the sentence shows
    error_count: int  # of that relation, in the whole test set
    forms: list[str]
    gold_arcs: list[Arc]
    predicted_arcs: list[Arc]


class WordDifference(NamedTuple):
    form: str
    gold: str
    system_a: str
    system_b: str


class Disagreement(NamedTuple):
    text: str
    gain: int  # correct words, of system A minus those of system B
    words: list[WordDifference]  # the first MAX_WORDS_PER_SENTENCE on which the two differ


def get_labels(sentence: Sentence, column: str) -> list[str]:
    return get_entity_labels(sentence) if column == "ner" else sentence.get_column(column)


def select_parse_examples(pairs: SentencePairs) -> list[ParseExample]:
    """For each gold relation with the most wrong arcs, return a sentence with such an error and a readable length."""
    wrong_relations = [
        [expected[1] for expected, actual in zip(*map(get_labeled_arcs, pair), strict=True) if expected != actual]
        for pair in pairs
    ]
    error_counts = Counter(relation for relations in wrong_relations for relation in relations)
    candidates = [index for index, (gold, _) in enumerate(pairs) if len(gold) <= MAX_EXAMPLE_LENGTH]
    candidates.sort(key=lambda index: abs(len(pairs[index][0]) - PREFERRED_EXAMPLE_LENGTH))
    examples = []
    for relation, count in error_counts.most_common(PARSE_EXAMPLE_COUNT):
        if indices := [index for index in candidates if relation in wrong_relations[index]]:
            candidates.remove(indices[0])
            gold, predicted = pairs[indices[0]]
            arcs = get_labeled_arcs(gold), get_labeled_arcs(predicted)
            examples.append(ParseExample(relation, count, gold.get_column("form"), *arcs))
    return examples


def describe_arcs(sentence: Sentence) -> list[str]:
    """Return "RELATION of HEAD" for each word. A head whose form is repeated also has its position."""
    forms = sentence.get_column("form")
    form_counts = Counter(forms)
    heads = [f"“{form}”" + f" (word {word})" * (form_counts[form] > 1) for word, form in enumerate(forms, 1)]
    return [f"{relation} of {heads[head - 1]}" if head else relation for head, relation in get_labeled_arcs(sentence)]


def describe_words(sentence: Sentence, columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each word's values in `columns`. As in LAS, a relation includes its head and excludes its subtype."""
    values = [describe_arcs(sentence) if column == "deprel" else get_labels(sentence, column) for column in columns]
    return list(zip(*values, strict=True))


def find_disagreements(pairs_a: SentencePairs, pairs_b: SentencePairs, columns: Sequence[str]) -> list[Disagreement]:
    """Return the sentences with the highest and the lowest difference in correct words, system A minus system B."""
    disagreements = []
    for (gold, sentence_a), (_, sentence_b) in zip(pairs_a, pairs_b, strict=True):
        annotations = [describe_words(sentence, columns) for sentence in (gold, sentence_a, sentence_b)]
        words = [word for word in zip(gold.get_column("form"), *annotations, strict=True) if word[2] != word[3]]
        if words:
            gain = sum((a == expected) - (b == expected) for _, expected, a, b in words)
            differences = [build_word_difference(*word) for word in words[:MAX_WORDS_PER_SENTENCE]]
            disagreements.append(Disagreement(gold.get_texts()[0], gain, differences))
    disagreements.sort(key=lambda disagreement: -disagreement.gain)
    if len(disagreements) <= 2 * MAX_SENTENCES_PER_SYSTEM:
        return disagreements
    return disagreements[:MAX_SENTENCES_PER_SYSTEM] + disagreements[-MAX_SENTENCES_PER_SYSTEM:]


def build_word_difference(form: str, *annotations: tuple[str, ...]) -> WordDifference:
    """`annotations` are those of gold and of the two systems. A column on which all three agree is omitted."""
    columns = [values for values in zip(*annotations, strict=True) if len(set(values)) > 1]
    return WordDifference(form, *(", ".join(values) for values in zip(*columns, strict=True)))
