import numpy as np
import pytest
from scipy.stats import chi2, gamma, kstest, norm

from nucalib.calibration.tails import NullDistribution, post_trial_p_value


def test_counted_p_values_by_hand():
    null = NullDistribution(np.array([0, 0, 0, 0, 1, 2, 2, 3, 5.0]))
    assert null.p_value(np.array([0, 2, 2.5, 9])).tolist() == [1, 0.5, 0.3, 0.1]
    assert [null.p_value_basis(ts) for ts in (2, 9)] == ["trials", "upper bound"]
    assert np.isnan(null.threshold(0.01)).all()


def test_the_tail_reaches_five_sigma_with_an_honest_error():
    rng, rate, pulls = np.random.default_rng(0), norm.sf(5), []
    for _ in range(100):
        null = NullDistribution(rng.chisquare(1.5, 10_000) * (rng.random(10_000) < 0.6))
        threshold, error = null.threshold(rate)
        pulls.append((threshold - chi2.isf(rate / 0.6, 1.5)) / error)
        assert null.tail is None or null.p_value(threshold) == pytest.approx(rate)
    assert np.isnan(pulls).sum() <= 2
    assert abs(np.nanmean(pulls)) < 0.4
    assert 0.7 < np.nanstd(pulls) < 1.3


def test_a_tail_that_decays_more_slowly_than_chi_squared_is_not_overstated():
    """A χ² alone would put this rate a hundred times too low."""
    rng, at = np.random.default_rng(6), 2.6 * np.log(1e12)
    nulls = [NullDistribution(rng.exponential(2.6, 10_000)) for _ in range(40)]
    fitted = [null for null in nulls if null.tail is not None]
    assert 1 / 3 < np.median([null.p_value(at) for null in fitted]) / 1e-12 < 3
    assert all(n.p_value(n.threshold(1e-9)[0]) / 1e-9 == pytest.approx(1) for n in fitted)


def test_a_wide_null_is_extended_without_overstating():
    """As beside a bright neighbour, whose events give every null sky a high TS."""
    rng, wide = np.random.default_rng(7), gamma(4, scale=8)
    nulls = [NullDistribution(wide.rvs(10_000, rng)) for _ in range(40)]
    p_values = np.array([null.p_value(wide.isf(1e-12)) for null in nulls])
    assert np.mean(p_values < norm.sf(5)) > 0.85
    assert np.mean(p_values < 1e-12) < 0.1


def test_a_wide_null_with_a_heavy_tail_is_rarely_extended():
    rng = np.random.default_rng(8)
    nulls = [NullDistribution(5 * rng.lognormal(0, 0.8, 10_000)) for _ in range(60)]
    assert np.mean([null.tail is not None for null in nulls]) < 0.1


def test_p_values_never_rise_and_never_reach_zero():
    null = NullDistribution(np.random.default_rng(1).chisquare(1, 2000))
    p = null.p_value(np.append(np.linspace(0, 40, 4000), 1e5))
    assert (np.diff(p) <= 0).all()
    assert p[-1] > 0
    assert null.p_value_basis(40) == "tail fit"


@pytest.mark.parametrize("shape", ["heavy", "bounded", "outliers"])
def test_a_tail_of_another_shape_is_not_extrapolated(shape):
    rng = np.random.default_rng(2)
    trials = {
        "heavy": rng.lognormal(0, 1.5, 10_000),
        "bounded": rng.uniform(0, 6, 10_000),
        "outliers": np.append(rng.chisquare(1, 10_000), [45, 50, 55]),
    }[shape]
    null = NullDistribution(trials)
    assert null.tail is None
    assert null.p_value(1e4) == 1 / (trials.size + 1)


def test_post_trial_p_values_count_independent_tests_only():
    rng = np.random.default_rng(3)
    independent, observed = rng.chisquare(1, (10, 20_000)), np.full(10, chi2.isf(0.01, 1))
    assert post_trial_p_value(observed, independent).mean() == pytest.approx(1 - 0.99**10, rel=0.1)
    copies = np.tile(independent[0], (10, 1))
    assert post_trial_p_value(observed, copies)[0] == pytest.approx(0.01, rel=0.25)


def test_the_best_post_trial_p_value_is_uniform():
    skies = np.random.default_rng(4).chisquare([[1], [2], [5]], (300, 3, 301))
    best = [post_trial_p_value(sky[:, 0], sky[:, 1:]).min() for sky in skies]
    assert kstest(best, "uniform").pvalue > 0.01


@pytest.mark.parametrize("skies", [100, 1000])
def test_a_strong_source_outranks_every_chance_excess_of_a_catalogue(skies):
    trials = np.random.default_rng(5).chisquare(1.5, (110, skies))
    observed = np.append(80.0, np.ones(109))
    assert post_trial_p_value(observed, trials)[0] == 1 / (skies + 1)
