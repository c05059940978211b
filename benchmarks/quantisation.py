"""Measure the score change and the CPU-time speedup of int8 quantization, for each tagger on a labelled file."""

import argparse
import time
from pathlib import Path

from forxa.evaluate.metrics import compute_metric_counts, compute_percentage
from forxa.formats.reader import read_sentences
from forxa.formats.sentence import Sentence
from forxa.inference.runtimes import load_predictor
from forxa.settings import RuntimeSettings, ToggleMode, load_defaults
from forxa.tasks.prediction.sentence_tagger import SentencePredictor


def evaluate_tagger(tagger_directory: Path, gold: list[Sentence], int8: ToggleMode) -> tuple[dict[str, float], float]:
    """Return the scores by metric, and the CPU seconds of prediction."""
    tagger = load_predictor(tagger_directory, RuntimeSettings.from_dict(load_defaults()["machine"]), int8)
    assert isinstance(tagger, SentencePredictor)
    start_time = time.process_time()
    predicted = list(tagger.stream_predictions(sentence.strip_annotations() for sentence in gold))
    cpu_seconds = time.process_time() - start_time
    scores = {metric: compute_percentage(counts) for metric, counts in compute_metric_counts(gold, predicted).items()}
    return scores, cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path, help="a CoNLL-U or column file")
    parser.add_argument("taggers", type=Path, nargs="+")
    args = parser.parse_args()
    gold = read_sentences(args.gold)
    for tagger_directory in args.taggers:
        float_scores, float_seconds = evaluate_tagger(tagger_directory, gold, int8="never")
        int8_scores, int8_seconds = evaluate_tagger(tagger_directory, gold, int8="always")
        score_changes = ", ".join(
            f"{metric} {score:.2f} {int8_scores[metric] - score:+.2f}" for metric, score in float_scores.items()
        )
        print(f"{tagger_directory}: {float_seconds / int8_seconds:.2f}x; {score_changes}", flush=True)


if __name__ == "__main__":
    main()
