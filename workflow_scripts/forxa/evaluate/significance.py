"""The Bertinho paper's two paired tests, which pool a system's seeds, and an interval that includes seed variance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from forxa.evaluate.metrics import Counts, compute_percentage

T_TEST_METRICS = {"upos", "xpos", "feats", "lemma", "accuracy"}
CONFIDENCE_LEVEL = 0.95
MAX_SWAP_MASK_SIZE = 4_000_000  # elements per batch of shuffling rounds, to bound memory


def run_paired_t_test(counts_a: Counts, counts_b: Counts) -> float:
    """Return the two-sided p-value of a paired t-test on per-sentence accuracy."""
    differences = (counts_a[:, 0] - counts_b[:, 0]) / counts_a[:, 1]
    if len(differences) < 2 or not differences.any():
        return 1.0
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    if not standard_error:
        return 0.0
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / standard_error))


def run_shuffling_test(counts_a: Counts, counts_b: Counts, round_count: int, seed: int) -> float:
    """Return the p-value of Bikel's stratified shuffling: a round swaps each sentence's counts with probability 0.5."""
    # float64 is exact below 2**53, and its matrix product is much faster than that of int64.
    swap_deltas = (counts_b - counts_a)[(counts_a != counts_b).any(axis=1)].astype(np.float64)
    if not len(swap_deltas):
        return 1.0

    def compute_differences(summed_deltas: NDArray[np.float64]) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        """Return each round's absolute score difference as a fraction of Python integers, so that ties are exact."""
        deltas = summed_deltas.astype(np.int64)
        correct_a, total_a = (counts_a.sum(0) + deltas).astype(object).T
        correct_b, total_b = (counts_b.sum(0) - deltas).astype(object).T
        total_a, total_b = np.maximum(total_a, 1), np.maximum(total_b, 1)
        return abs(correct_a * total_b - correct_b * total_a), total_a * total_b

    observed_numerator, observed_denominator = compute_differences(np.zeros((1, 2)))
    rng = np.random.default_rng(seed)
    batch_size = max(MAX_SWAP_MASK_SIZE // len(swap_deltas), 1)
    extreme_count = 0
    for start in range(0, round_count, batch_size):
        swap_mask = rng.integers(2, size=(min(batch_size, round_count - start), len(swap_deltas)), dtype=bool)
        numerators, denominators = compute_differences(swap_mask @ swap_deltas)
        extreme_count += int((numerators * observed_denominator >= observed_numerator * denominators).sum())
    return (extreme_count + 1) / (round_count + 1)


def compute_sentence_influence(runs: Sequence[Counts]) -> NDArray[np.float64]:
    """Return each sentence's influence on the pooled percentage (the linearization of a ratio of sums)."""
    numerators, denominators = np.sum(runs, axis=0).T
    return (100 * numerators - compute_percentage(np.concatenate(runs)) * denominators) / (denominators.mean() or 1)


def compute_margin_of_error(sample: NDArray[np.float64]) -> float:
    return stdtrit(len(sample) - 1, (1 + CONFIDENCE_LEVEL) / 2) * sample.std(ddof=1) / np.sqrt(len(sample))


def compute_confidence_interval(runs_a: Sequence[Counts], runs_b: Sequence[Counts]) -> list[float] | None:
    """Return the interval of a minus b, in percent, over seeds and sentences; None with fewer than two of either.

    Each variance component uses its own t quantile. Pooling the degrees of freedom gives too narrow an interval
    when a few seeds agree by chance.
    """
    if min(len(runs_a), len(runs_a[0])) < 2:
        return None
    seed_differences = np.array(
        [compute_percentage(run_a) - compute_percentage(run_b) for run_a, run_b in zip(runs_a, runs_b, strict=True)]
    )
    sentence_differences = compute_sentence_influence(runs_a) - compute_sentence_influence(runs_b)
    margin = np.hypot(compute_margin_of_error(seed_differences), compute_margin_of_error(sentence_differences))
    return [float(seed_differences.mean() - margin), float(seed_differences.mean() + margin)]


def apply_holm_correction(p_values: Sequence[float]) -> dict[float, float]:
    """Map each p-value of a family of tests to its Holm-adjusted value."""
    adjusted_p_values = {}
    running_max = 0.0
    for rank, p_value in enumerate(sorted(p_values)):
        running_max = max(running_max, min((len(p_values) - rank) * p_value, 1.0))
        adjusted_p_values[p_value] = running_max
    return adjusted_p_values


def compare_systems(
    runs_a: Sequence[dict[str, Counts]], runs_b: Sequence[dict[str, Counts]], round_count: int, seed: int
) -> dict[str, dict[str, Any]]:
    """For each metric that every run has, return both scores, a minus b, its confidence interval and the p-value."""
    results = {}
    for metric in runs_a[0]:
        if not all(metric in run for run in (*runs_a, *runs_b)):
            continue
        metric_runs_a, metric_runs_b = [run[metric] for run in runs_a], [run[metric] for run in runs_b]
        pooled_a, pooled_b = np.sum(metric_runs_a, axis=0), np.sum(metric_runs_b, axis=0)
        score_a, score_b = compute_percentage(pooled_a), compute_percentage(pooled_b)
        if metric in T_TEST_METRICS and "words" not in runs_a[0]:  # from raw text, they are F1 scores
            test_name, p_value = "paired t-test", run_paired_t_test(pooled_a, pooled_b)
        else:
            test_name, p_value = "stratified shuffling", run_shuffling_test(pooled_a, pooled_b, round_count, seed)
        results[metric] = {
            "a": score_a,
            "b": score_b,
            "difference": score_a - score_b,
            "interval": compute_confidence_interval(metric_runs_a, metric_runs_b),
            "p": p_value,
            "test": test_name,
        }
    return results
