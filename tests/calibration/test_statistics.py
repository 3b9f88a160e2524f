"""Each statistic by hand or against SciPy, and each promised rate by simulation."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest, expon, norm

from nucalib.calibration import (
    TooFewTrials,
    binomial_rate,
    calibrated_rate,
    detection_threshold,
    equal_tailed_interval,
    highest_density_interval,
    mean_with_error,
    trials_needed,
)


@pytest.mark.parametrize(("rate", "expected"), [(0.01, 99), (0.07, 93), (0.079, 93), (0.29, 71)])
def test_threshold_by_hand(rate, expected):
    shuffled = np.random.default_rng(0).permutation(np.arange(1.0, 100))
    assert detection_threshold(shuffled, rate) == expected


@pytest.mark.parametrize("rate", [0.3, 0.1, 0.07, 0.01, 0.00135, 2.87e-7])
def test_trials_needed_is_the_least_that_works(rate):
    need = trials_needed(rate)
    assert detection_threshold(np.arange(float(need)), rate) == need - 1
    with pytest.raises(TooFewTrials, match=f"at least {need} background trials, not {need - 1}"):
        detection_threshold(np.zeros(need - 1), rate)


@pytest.mark.parametrize(("trials", "rate"), [(99, 0.01), (150, 0.01), (400, 0.05), (20, 0.1)])
def test_threshold_has_the_greatest_rate_not_above_its_target(trials, rate):
    samples = np.random.default_rng(1).random((4000, trials))
    mean, error = mean_with_error(np.array([1 - detection_threshold(s, rate) for s in samples]))
    assert rate - 1 / (trials + 1) < mean < rate + 4 * error


def test_ties_make_a_threshold_cautious():
    samples = np.maximum(np.random.default_rng(2).normal(-1.7, 1, (4000, 100)), 0)
    false = [sample[0] > detection_threshold(sample[1:], 0.1) for sample in samples]
    assert 0.03 < np.mean(false) < 0.1


@pytest.mark.parametrize(("count", "trials"), [(0, 10), (1, 10), (10, 10), (37, 4000)])
def test_binomial_interval_matches_scipy(count, trials):
    rate = binomial_rate(count, trials)
    assert (rate.lo, rate.hi) == pytest.approx(tuple(binomtest(count, trials).proportion_ci()))
    assert rate.value == count / trials


def test_binomial_interval_never_undercovers():
    rates = [binomial_rate(count, 40) for count in range(41)]
    for truth in np.linspace(0.001, 0.999, 200):
        assert sum(binom.pmf(r.count, 40, truth) for r in rates if r.lo <= truth <= r.hi) >= 0.95


def test_no_trials_say_nothing():
    for rate in (binomial_rate(0, 0), calibrated_rate(0, 0, 100)):
        assert np.isnan(rate.value)
        assert (rate.lo, rate.hi) == (0, 1)


@pytest.mark.parametrize(
    ("chosen_on", "measured_on", "target"), [(400, 400, 0.05), (99, 1000, 0.01)]
)
def test_calibrated_interval_covers_the_target_where_the_binomial_fails(
    chosen_on, measured_on, target
):
    rng = np.random.default_rng(3)
    thresholds = [detection_threshold(rng.random(chosen_on), target) for _ in range(4000)]
    counts, often = np.unique(
        rng.binomial(measured_on, 1 - np.array(thresholds)), return_counts=True
    )

    def coverage(rates):
        return np.average([rate.lo <= target <= rate.hi for rate in rates], weights=often)

    assert 0.94 < coverage([calibrated_rate(k, measured_on, chosen_on) for k in counts]) < 0.99
    assert coverage([binomial_rate(k, measured_on) for k in counts]) < 0.9


def test_calibrated_interval_tends_to_the_binomial():
    wide, plain = calibrated_rate(7, 200, 10**6), binomial_rate(7, 200)
    assert (wide.lo, wide.hi) == pytest.approx((plain.lo, plain.hi), rel=1e-3)


def test_intervals_of_known_distributions():
    levels = (np.arange(20_000) + 0.5) / 20_000
    normal = equal_tailed_interval(norm.ppf(levels), np.array([0.6827, 0.95]))
    np.testing.assert_allclose(normal, [[-1, -1.96], [1, 1.96]], atol=1e-3)
    assert highest_density_interval(expon.ppf(levels), 0.9) == pytest.approx(
        (0, np.log(10)), abs=1e-3
    )
    assert highest_density_interval(np.array([9.0, 1, 2, 2.5]), 0.7) == (1, 2.5)


def test_mean_with_error_by_hand():
    assert mean_with_error(np.array([1.0, 3.0])) == pytest.approx((2, 1))
    assert np.isnan(mean_with_error(np.ones(1))[1])
