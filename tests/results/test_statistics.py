import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from scarcefair.results.analysis.statistics import (
    exponents,
    mean_of,
    paired_p_value,
    ratio_of,
    tied_with_best,
)

SEEDS, SIZES = st.integers(0, 10**6), st.integers(2, 40)


@given(SEEDS, SIZES)
def test_means_and_paired_tests_agree_with_scipy(seed, n):
    a, b = np.random.default_rng(seed).normal(size=(2, n))
    estimate = mean_of(np.append(a, np.nan))
    assert estimate.seeds == n
    expected = stats.ttest_1samp(a, 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))
    p_value = paired_p_value(np.append(a, np.nan), np.append(b, 9))
    assert p_value == pytest.approx(stats.ttest_rel(a, b).pvalue)


def test_one_seed_has_no_interval():
    for estimate in (mean_of(np.array([2.0])), ratio_of(np.array([4.0]), np.array([2.0]))):
        assert estimate.value == 2
        assert np.isnan([estimate.low, estimate.high]).all()


@given(SEEDS, st.integers(5, 40))
def test_the_ends_of_a_ratio_are_just_rejected_by_a_t_test(seed, n):
    top, bottom = np.random.default_rng(seed).normal([[1], [5]], 0.5, size=(2, n))
    ratio = ratio_of(top, bottom)
    assert ratio.low < ratio.value == pytest.approx(top.mean() / bottom.mean())
    for end in (ratio.low, ratio.high):
        assert stats.ttest_rel(top, end * bottom).pvalue == pytest.approx(0.05)


def test_a_ratio_to_what_may_be_zero_is_unbounded():
    ratio = ratio_of(np.array([1.0, 1.1, 0.9]), np.array([1.0, -0.5, 0.1]))
    assert (ratio.low, ratio.high) == (-np.inf, np.inf)


def test_exponents_are_fitted_to_positive_values_only():
    x = np.array([0.0, 1, 2, 4, 8, 16, 32])
    y = np.random.default_rng(0).uniform(1, 2, (7, 3)) * x[:, None] ** 0.5
    y[2, 1] = -1
    y[3:, 2] = -1
    kept = [1, 3, 4, 5, 6]
    whole = np.polyfit(np.log(x[1:]), np.log(y[1:, 0]), 1)[0]
    partial = np.polyfit(np.log(x[kept]), np.log(y[kept, 1]), 1)[0]
    np.testing.assert_allclose(exponents(x, y), [whole, partial, np.nan])


def with_p_value(p_value, n=10):
    noise = stats.zscore(np.arange(n), ddof=1)
    return noise + stats.t.isf(p_value / 2, n - 1) / np.sqrt(n)


@pytest.mark.parametrize(
    ("p_values", "tied"),
    [
        ([0.04], [False]),
        ([0.04, 0.03], [True, True]),
        ([0.04, 0.02], [False, False]),
        ([0.5, 0.03, 0.016], [True, True, False]),
    ],
)
def test_ties_allow_for_the_number_of_comparisons(p_values, tied):
    assert tied_with_best([np.zeros(10), *map(with_p_value, p_values)]) == [True, *tied]


def test_the_true_best_is_rarely_left_out():
    draws = np.random.default_rng(0).normal(size=(300, 6, 10))
    assert np.mean([tied_with_best(list(draw))[0] for draw in draws]) >= 0.95
