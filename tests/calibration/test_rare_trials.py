"""Far tails of statistics whose distribution is known."""

import numpy as np
import pytest
from scipy import stats

from nucalib.calibration.importance import WeightedTail, WeightedTrials, subsampled
from nucalib.calibration.splitting import split_trials


def split_sum(rng, draw, size=600, lowest=5e-6):
    def mix(state, new, share):
        return np.where(rng.random(state.size) < share, new, state)

    return WeightedTail.of(*split_trials(np.sum, [draw], mix, size, lowest, rng))


def test_subset_simulation_covers_the_rate_of_a_normal_sum():
    rng, exact = np.random.default_rng(0), stats.norm.sf(4.5)
    rates = [split_sum(rng, lambda: rng.normal(size=25)).rate(4.5 * 5) for _ in range(40)]
    assert sum(rate.lo <= exact <= rate.hi for rate in rates) >= 35
    ratios = np.array([rate.value for rate in rates]) / exact
    assert ratios.mean() == pytest.approx(1, abs=4 * stats.sem(ratios))


def test_subset_simulation_takes_ties_and_ends_at_a_maximum():
    rng = np.random.default_rng(0)
    tail = split_sum(rng, lambda: rng.random(8) < 0.3, size=2000, lowest=1e-9)
    found = tail.rate(7)
    assert found.lo < 0.3**8 < found.hi
    assert tail.rate(tail.threshold(1e-9)).effective_trials == 0
    assert tail.rate(-1).value == pytest.approx(1)


def test_a_statistic_that_no_small_step_raises_gets_no_deep_threshold():
    rng = np.random.default_rng(0)
    for _ in range(10):
        tail = split_sum(rng, lambda: rng.normal(size=1), lowest=1e-7)
        assert tail.rate(tail.threshold(3e-7)).effective_trials < 10


def test_a_constant_statistic_has_no_tail():
    tail = split_sum(np.random.default_rng(0), lambda: np.zeros(3))
    assert tail.rate(tail.threshold(1e-3)).effective_trials == 0


def test_a_subsample_gives_the_tail_of_a_statistic_that_follows_its_guide():
    """The guide is a standard normal, drawn thrice as wide; the statistic's variance is 1.04."""
    rng, ratios = np.random.default_rng(0), []
    threshold = 4 * np.sqrt(1.04)
    for _ in range(40):
        x = rng.normal(0, 3, 5000)
        guide = WeightedTrials(x, stats.norm.logpdf(x) - stats.norm.logpdf(x, 0, 3), 0 * x)
        y = x + rng.normal(0, 0.2, x.size)
        trials = subsampled(guide, y.item, 300, [3e-5], rng)
        assert trials.statistic.size < 1500
        ratios.append(WeightedTail.of(*trials).rate(threshold).value / stats.norm.sf(4))
    assert np.mean(ratios) == pytest.approx(1, abs=4 * stats.sem(ratios))
    assert np.std(ratios) < 0.35
