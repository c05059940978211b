"""Remove the passages of the test sets, and other translations of them, from a question-answering training set.

    python benchmarks/unseen_passages.py TRAIN TEST [TEST ...] --out FILE

TAR's dev set and XQuAD translate the same passages, so exact matching detects none of them. A passage is removed if it
has the id of a test question, or if its IDF-weighted cosine similarity to a test passage exceeds a threshold.
"""

import argparse
import math
from collections import Counter
from pathlib import Path

from forxa.evaluate.overlap import split_normalized_words
from forxa.formats.squad import read_questions, serialize_questions

SIMILARITY_THRESHOLD = 0.3  # below the similarity of any two translations in TAR and XQuAD with a common question id


def compute_max_similarities(train_passages: set[str], test_passages: set[str]) -> dict[str, float]:
    """Return each training passage's highest cosine similarity to a test passage, over IDF-weighted word sets."""
    word_sets = {passage: set(split_normalized_words(passage)) for passage in train_passages | test_passages}
    document_frequencies = Counter(word for words in word_sets.values() for word in words)
    squared_idf = {word: math.log(len(word_sets) / count) ** 2 for word, count in document_frequencies.items()}

    def sum_squared_idf(words: set[str]) -> float:
        return sum(map(squared_idf.__getitem__, words))

    norms = {passage: math.sqrt(sum_squared_idf(words)) or 1 for passage, words in word_sets.items()}

    def compute_similarity(passage_a: str, passage_b: str) -> float:
        return sum_squared_idf(word_sets[passage_a] & word_sets[passage_b]) / norms[passage_a] / norms[passage_b]

    return {
        train_passage: max(compute_similarity(train_passage, test_passage) for test_passage in test_passages)
        for train_passage in train_passages
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("tests", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    train_questions = read_questions(args.train)
    test_questions = [question for path in args.tests for question in read_questions(path)]
    similarities = compute_max_similarities(
        {question.context for question in train_questions}, {question.context for question in test_questions}
    )
    test_ids = {question.id for question in test_questions}
    id_matches = {question.context for question in train_questions if question.id in test_ids}
    similarity_matches = {passage for passage, similarity in similarities.items() if similarity > SIMILARITY_THRESHOLD}
    removed_passages = id_matches | similarity_matches
    kept_questions = [question for question in train_questions if question.context not in removed_passages]
    print(
        f"of {len(similarities)} passages, removed {len(id_matches)} by question id"
        f" and {len(similarity_matches - id_matches)} more by similarity"
    )
    min_id_match_similarity = min((similarities[passage] for passage in id_matches), default=1)
    print(f"minimum similarity of the passages removed by question id: {min_id_match_similarity:.2f}")
    max_kept_similarity = max(similarities[question.context] for question in kept_questions)
    print(f"maximum similarity of the kept passages: {max_kept_similarity:.2f}")
    print(f"kept {len(kept_questions)} of {len(train_questions)} questions")
    args.out.write_text("".join(serialize_questions(kept_questions)), encoding="utf-8")


if __name__ == "__main__":
    main()
