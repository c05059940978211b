"""F1 and exact match for question answering, with MLQA's answer normalization and SQuAD 2's unanswerable questions.

F1 goes by character in every script without spaces. The official MLQA script does so only for Chinese.
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from forxa.errors import ForxaError
from forxa.evaluate.metrics import Counts
from forxa.formats.squad import Question, index_by_id

F1_SCALE = 10**6  # a question's F1 is a fixed-point number, because the significance tests take integer counts
HAN_CHARACTER = re.compile("[\u4e00-\u9fa5]")  # the range in MLQA's script
UNSPACED_CHARACTER = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar and Khmer
    "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\u3040-\u312f\u31a0-\u31bf\u31f0-\u31ff\uff66-\uff9f\ua000-\ua4cf"  # kana, Bopomofo and Yi
    "\u1950-\u19ff\u1a20-\u1aaf\ua9e0-\ua9ff\uaa60-\uaadf"  # the Tai scripts, and extensions of Khmer and Myanmar
    "\u1a00-\u1a1f\u1b00-\u1b7f\ua980-\ua9df]"  # Buginese, Balinese and Javanese
)


def is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")


def tokenize_answer(text: str, articles: Collection[str]) -> list[str]:
    """Lowercase `text`, remove punctuation and `articles`, and split it on whitespace and around Han characters."""
    text = "".join(character for character in text.lower() if not is_punctuation(character))
    text = HAN_CHARACTER.sub(r" \g<0> ", text)
    return re.sub(r"\w+", lambda match: " " if match[0] in articles else match[0], text).split()


def compute_token_f1(gold_tokens: list[str], predicted_tokens: list[str]) -> float:
    common_count = (Counter(gold_tokens) & Counter(predicted_tokens)).total()
    return 2 * common_count / (len(gold_tokens) + len(predicted_tokens)) if common_count else 0.0


def split_unspaced_characters(tokens: list[str]) -> list[str]:
    return UNSPACED_CHARACTER.sub(r" \g<0> ", " ".join(tokens)).split()


def score_answer(
    question: Question, answer: str | None, articles: Collection[str], is_version_2: bool
) -> tuple[float, float, bool]:
    """Return F1, the official script's F1, and exact match, each against its best gold answer. None scores 0."""
    references = [tokenize_answer(text, articles) for text in question.get_gold_answers()]
    if answer is None:
        return 0, 0, False
    tokens = tokenize_answer(answer, articles)
    if is_version_2:  # its script ignores a gold answer without tokens, and gives F1 1 if both sides have none
        references = list(filter(None, references)) or [[]]
        if references == [tokens]:
            return 1, 1, True
    characters = split_unspaced_characters(tokens)
    return (
        max(compute_token_f1(split_unspaced_characters(reference), characters) for reference in references),
        max(compute_token_f1(reference, tokens) for reference in references),
        tokens in references,
    )


def count_answer_matches(
    gold: Sequence[Question], answers: dict[str, str], articles: Collection[str] = ()
) -> dict[str, Counts]:
    """Return counts by metric. official_f1 is present where it differs from f1, and subset scores for SQuAD 2."""
    if index_by_id(gold).keys().isdisjoint(answers):
        raise ForxaError(f"no answer has the id of a question in {gold[0].path}")
    is_unanswerable = np.array([question.is_unanswerable for question in gold])
    is_version_2 = bool(is_unanswerable.any())
    scores = [score_answer(question, answers.get(question.id), articles, is_version_2) for question in gold]
    f1 = np.array([(round(F1_SCALE * score), F1_SCALE) for score, _, _ in scores])
    official_f1 = np.array([(round(F1_SCALE * score), F1_SCALE) for _, score, _ in scores])
    exact_match = np.array([(is_match, 1) for _, _, is_match in scores])
    counts = {"f1": f1, "exact_match": exact_match}
    if not np.array_equal(f1, official_f1):
        counts["official_f1"] = official_f1
    if is_version_2 and not is_unanswerable.all():
        counts["answerable_f1"] = f1[~is_unanswerable]
        counts["answerable_exact_match"] = exact_match[~is_unanswerable]
        counts["unanswerable_exact_match"] = exact_match[is_unanswerable]
    return counts
