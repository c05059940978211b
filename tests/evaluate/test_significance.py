from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import stats

from false_positives import measure_false_positive_rates
from forxa.evaluate.significance import (
    apply_holm_correction,
    compute_confidence_interval,
    run_paired_t_test,
    run_shuffling_test,
)
from support import make_columns, write_file


def simulate_counts(seed, sentence_count, accuracies=(0.8, 0.7)):
    """Return the (correct, total) counts of one system per entry of `accuracies`, on the same sentences."""
    rng = np.random.default_rng(seed)
    word_counts = rng.integers(1, 20, sentence_count)
    return [np.column_stack([rng.binomial(word_counts, accuracy), word_counts]) for accuracy in accuracies]


@pytest.mark.parametrize("seed", range(5))
def test_t_test_matches_scipy(seed):
    a, b = simulate_counts(seed, 30)
    assert run_paired_t_test(a, b) == pytest.approx(stats.ttest_rel(a[:, 0] / a[:, 1], b[:, 0] / b[:, 1]).pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_shuffling_is_symmetric_and_matches_exact_permutation_test(seed):
    a, b = simulate_counts(seed, 10)
    exact = stats.permutation_test((a[:, 0], b[:, 0]), lambda x, y: x.sum() - y.sum(), permutation_type="samples")
    p_value = run_shuffling_test(a, b, 10_000, 1)
    assert run_shuffling_test(b, a, 10_000, 1) == p_value
    assert p_value == pytest.approx(exact.pvalue, abs=0.02)


def test_shuffling_with_unequal_denominators_matches_enumeration():
    a, b = simulate_counts(1, 8)[0], simulate_counts(2, 8)[1]

    def compute_difference(swaps):
        swap_mask = np.array(swaps)[:, None]
        sums_a, sums_b = np.where(swap_mask, b, a).sum(0).tolist(), np.where(swap_mask, a, b).sum(0).tolist()
        return abs(Fraction(*sums_a) - Fraction(*sums_b))

    observed = compute_difference([0] * 8)
    expected = np.mean([compute_difference(swaps) >= observed for swaps in product((0, 1), repeat=8)])
    assert run_shuffling_test(a, b, 10_000, 1) == pytest.approx(expected, abs=0.02)


def test_shuffling_p_value_is_never_zero():
    assert run_shuffling_test(*simulate_counts(0, 200, (0.95, 0.3)), 999, 1) == 1 / 1000


@pytest.mark.parametrize("filename", ["large-test.conllu", "pos-test.tsv", "ner-test.tsv"])
def test_identical_systems_have_p_value_one(generated, forxa_json, filename):
    results = forxa_json("compare", *[generated / filename] * 3)
    assert {(result["difference"], result["p"]) for result in results.values()} == {(0, 1)}


def test_compare_pools_seeds_and_reports_a_minus_b(tmp_path, forxa_json):
    gold_path = write_file(tmp_path / "gold", make_columns("A A", "A A", "A A"))
    worse_path = write_file(tmp_path / "worse", make_columns("A C", "C C", "A A"))
    result = forxa_json("compare", gold_path, gold_path, worse_path, gold_path, gold_path)["accuracy"]
    assert result["difference"] == 25
    assert result["p"] == pytest.approx(stats.ttest_rel([1, 1, 1], [0.75, 0.5, 1]).pvalue)


def test_false_positive_rate_matches_significance_level_under_null():
    without_seed_variance, with_seed_variance = (
        measure_false_positive_rates(600, 3, seed_std, 100) for seed_std in (0, 0.3)
    )
    assert 0.025 < without_seed_variance["t-test"] < 0.075
    assert 0.025 < without_seed_variance["shuffling"] < 0.075
    assert max(without_seed_variance["interval"], with_seed_variance["interval"]) < 0.075
    assert with_seed_variance["t-test"] > 0.3


def test_interval_matches_scipy_with_single_variance_component():
    def make_counts(correct_counts):
        return np.column_stack([correct_counts, np.full(len(correct_counts), 100)])

    a, b = np.random.default_rng(0).integers(50, 100, (2, 6))
    expected = pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()))
    assert compute_confidence_interval([make_counts(a)] * 3, [make_counts(b)] * 3) == expected  # only sentences vary
    runs_a, runs_b = ([make_counts([correct_count] * 4) for correct_count in system] for system in (a, b))
    assert compute_confidence_interval(runs_a, runs_b) == expected  # only seeds vary
    assert compute_confidence_interval([make_counts(a)], [make_counts(b)]) is None


def test_holm_correction_of_known_p_values():
    p_values = [0.04, 0.01, 0.9, 0.01, 0.035, 0.6]
    adjusted = apply_holm_correction(p_values)
    assert [adjusted[p_value] for p_value in p_values] == pytest.approx([0.14, 0.06, 1, 0.06, 0.14, 1])
