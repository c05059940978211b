"""Measure the tagging throughput of forxa and of transformers, with one single-task tagger and one input file.

With --raw, measure instead what segmentation adds, with a tagger that has a segmenter and a treebank.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit

import torch

import forxa
from forxa.formats.reader import read_sentences
from forxa.formats.tokens import build_running_text
from forxa.runtime.device import Hardware
from forxa.settings import RuntimeSettings, ToggleMode, load_defaults

Sentences = list[list[str]]
Predictor = Callable[[Sentences], object]
PredictorLoader = Callable[[Path], Predictor]
BASELINE_BATCH_SIZE = 32
WARMUP_SENTENCE_COUNT = 8
WARMUP_CHARACTER_COUNT = 1000
ROUND_COUNT = 3


def load_forxa_predictor(tagger_directory: Path, int8: ToggleMode) -> Predictor:
    tagger = forxa.load(tagger_directory, int8)
    return lambda sentences: list(tagger.tag(sentences))


def load_pipeline_predictor(tagger_directory: Path) -> Predictor:
    import transformers

    pipeline = transformers.pipeline("token-classification", str(tagger_directory))
    return lambda sentences: pipeline([" ".join(words) for words in sentences])


def load_sorted_batch_predictor(tagger_directory: Path) -> Predictor:
    import transformers

    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN builds an execution plan for every new batch shape
    hardware = Hardware.from_settings(RuntimeSettings.from_dict(load_defaults()["machine"]))
    model = transformers.AutoModelForTokenClassification.from_pretrained(tagger_directory, dtype=hardware.dtype)
    model.to(hardware.device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tagger_directory)

    @torch.inference_mode()
    def predict_labels(sentences: Sentences) -> None:
        sequences = sorted(tokenizer(sentences, is_split_into_words=True, truncation=True)["input_ids"], key=len)
        for start in range(0, len(sequences), BASELINE_BATCH_SIZE):
            batch = tokenizer.pad({"input_ids": sequences[start : start + BASELINE_BATCH_SIZE]}, return_tensors="pt")
            model(**batch.to(hardware.device)).logits.argmax(-1).tolist()

    return predict_labels


def measure_throughputs(load_predictor: PredictorLoader, tagger_directory: Path, sentences: Sentences) -> list[float]:
    """Return the words per second of each round."""
    predict_labels = load_predictor(tagger_directory)
    predict_labels(sentences[:WARMUP_SENTENCE_COUNT])
    word_count, throughputs = sum(map(len, sentences)), []
    for _ in range(ROUND_COUNT):
        start_time = time.perf_counter()
        predict_labels(sentences)
        throughputs.append(word_count / (time.perf_counter() - start_time))
    return throughputs


def compare_raw_with_words(tagger_directory: Path, treebank_path: Path, int8: ToggleMode) -> None:
    """Print the median words per second of each interface. The rounds alternate between them."""
    tagger, sentences = forxa.load(tagger_directory, int8), read_sentences(treebank_path)
    text = build_running_text(sentences)
    with TemporaryDirectory() as directory:
        (text_path := Path(directory, "text")).write_text(text, encoding="utf-8")
        interfaces: dict[str, Callable[[], object]] = {
            "gold_words": lambda: list(tagger.tag_file(treebank_path, "conllu", blank=True)),
            "raw_text": lambda: list(tagger.tag_file(text_path, "raw")),
            "document": lambda: tagger(text),
        }
        tagger(text[:WARMUP_CHARACTER_COUNT])
        rounds = [[timeit(run, "gc.enable()", number=1) for run in interfaces.values()] for _ in range(ROUND_COUNT)]
    durations = list(map(statistics.median, zip(*rounds, strict=True)))
    for name, duration in zip(interfaces, durations, strict=True):
        throughput = sum(map(len, sentences)) / duration
        print(f"{name:15}{throughput:8,.0f} words/s   time {duration / durations[0] - 1:+.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tagger", type=Path)
    parser.add_argument("sentences", type=Path, help="a CoNLL-U or column file")
    parser.add_argument("--int8", action="store_true", help="quantize even where int8 is not the default")
    parser.add_argument("--raw", action="store_true", help="compare tagging running text with tagging gold words")
    args = parser.parse_args()
    if args.raw:
        return compare_raw_with_words(args.tagger, args.sentences, "always" if args.int8 else "auto")
    sentences = [sentence.get_column("form") for sentence in read_sentences(args.sentences)]
    loaders: dict[str, PredictorLoader] = {
        "forxa_int8" if args.int8 else "forxa": partial(load_forxa_predictor, int8="always" if args.int8 else "auto"),
        "forxa_no_int8": partial(load_forxa_predictor, int8="never"),
        "pipeline": load_pipeline_predictor,
        "sorted_batches": load_sorted_batch_predictor,
    }
    reference_throughput = 0.0  # of the first system
    for system, load_predictor in loaders.items():
        # One process per system, so that forxa's process configuration does not benefit the baselines.
        with get_context("spawn").Pool(1) as pool:
            throughputs = pool.apply(measure_throughputs, (load_predictor, args.tagger, sentences))
        throughput = statistics.median(throughputs)
        reference_throughput = reference_throughput or throughput
        throughput_range = f"({min(throughputs):,.0f} to {max(throughputs):,.0f})"
        speedup = reference_throughput / throughput
        print(f"{system:15}{throughput:8,.0f} words/s {throughput_range:18} ratio {speedup:.2f}", flush=True)


if __name__ == "__main__":
    main()
