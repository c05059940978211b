"""Measure each significance test's false positive rate at the 5% level, on simulated taggers of equal accuracy."""

import argparse
import time

import numpy as np
from scipy.special import expit

from forxa.evaluate.metrics import Counts
from forxa.evaluate.significance import compute_confidence_interval, run_paired_t_test, run_shuffling_test

SIGNIFICANCE_LEVEL = 0.05


def simulate_runs(
    generator: np.random.Generator, seed_count: int, sentence_count: int, seed_std: float
) -> list[list[Counts]]:
    """Return the counts of two systems near 85% accuracy, indexed by system and then by seed.

    The log odds of a correct word are the sum of a sentence effect, a system-sentence interaction, and a seed effect
    with standard deviation `seed_std`.
    """
    word_counts = generator.integers(3, 40, sentence_count)
    sentence_effects = generator.normal(1.9, 0.7, sentence_count)
    interaction_effects = generator.normal(0, 0.3, (2, 1, sentence_count))
    seed_effects = generator.normal(0, seed_std, (2, seed_count, 1))
    correct_counts = generator.binomial(word_counts, expit(sentence_effects + interaction_effects + seed_effects))
    return [
        [np.column_stack([run_counts, word_counts]) for run_counts in system_counts] for system_counts in correct_counts
    ]


def measure_false_positive_rates(
    trial_count: int, seed_count: int, seed_std: float, sentence_count: int = 400
) -> dict[str, float]:
    generator, rejections = np.random.default_rng(0), []
    for trial_index in range(trial_count):
        runs_a, runs_b = simulate_runs(generator, seed_count, sentence_count, seed_std)
        counts_a, counts_b = np.sum(runs_a, axis=0), np.sum(runs_b, axis=0)
        lower_bound, upper_bound = compute_confidence_interval(runs_a, runs_b) or (0, 0)
        rejections.append(
            [
                run_paired_t_test(counts_a, counts_b) <= SIGNIFICANCE_LEVEL,
                run_shuffling_test(counts_a, counts_b, round_count=199, seed=trial_index) <= SIGNIFICANCE_LEVEL,
                not lower_bound <= 0 <= upper_bound,
            ]
        )
    return dict(zip(["t-test", "shuffling", "interval"], np.mean(rejections, axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    args = parser.parse_args()
    for seed_std in (0, 0.05, 0.2):
        rates = measure_false_positive_rates(args.trials, seed_count=3, seed_std=seed_std)
        print(f"seed std {seed_std:4}:", ", ".join(f"{method} {rate:.1%}" for method, rate in rates.items()))
    [counts_a], [counts_b] = simulate_runs(np.random.default_rng(0), seed_count=1, sentence_count=6000, seed_std=0)
    start_time = time.perf_counter()
    run_shuffling_test(counts_a, counts_b, round_count=10_000, seed=1)
    print(f"10,000 shuffles of 6,000 sentences: {time.perf_counter() - start_time:.2f} s")


if __name__ == "__main__":
    main()
