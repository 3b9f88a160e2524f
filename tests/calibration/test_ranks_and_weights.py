"""The rank test, importance sampling and sequential p-values, on problems with known answers."""

import numpy as np
import pytest
from scipy import stats

from nucalib.calibration.importance import WeightedTail
from nucalib.calibration.ranks import cumulative_counts, ecdf_band, uniformity_p_value
from nucalib.calibration.sequential import counted_p_value


def test_uniform_ranks_keep_to_the_band_as_often_as_it_says():
    low, high = ecdf_band(200, 49)
    samples = np.random.default_rng(0).integers(50, size=(3000, 200))
    counts = np.array([cumulative_counts(ranks, 49) for ranks in samples])
    inside = ((counts >= low) & (counts <= high)).all(axis=1)
    assert stats.binomtest(int(inside.sum()), inside.size, 0.95).pvalue > 1e-3


def test_p_values_of_ranks_are_uniform_unless_the_posterior_is_too_narrow():
    rng = np.random.default_rng(1)

    def p_value(width):
        return uniformity_p_value(
            (rng.normal(0, width, (49, 300)) < rng.normal(size=300)).sum(0), 49
        )

    assert stats.kstest([p_value(1) for _ in range(150)], "uniform").pvalue > 1e-3
    assert p_value(0.6) < 1e-4


def test_weighted_rates_cover_the_normal_tail_at_five_sigma():
    rng, truth, covered = np.random.default_rng(2), stats.norm.sf(5), []
    for _ in range(300):
        x = rng.normal(rng.choice([0, 2.5, 5], 3000))
        drawn = stats.norm.pdf(x[:, None], [0, 2.5, 5]).mean(axis=1)
        tail = WeightedTail.of(x, np.log(stats.norm.pdf(x) / drawn))
        covered.append(tail.rate(5).lo < truth < tail.rate(5).hi)
        assert tail.threshold(truth) == pytest.approx(5, abs=0.07)
    assert stats.binomtest(sum(covered), 300, 0.95).pvalue > 1e-3


def test_stopping_early_leaves_p_values_uniform_and_saves_trials():
    skies = np.random.default_rng(3).random((4000, 1001))
    found = [counted_p_value(sky[0], sky[1:], True) for sky in skies]
    p_values = np.array([one.p_value for one in found])
    for level in (0.01, 0.05, 0.2, 0.5):
        assert stats.binomtest(int((p_values <= level).sum()), 4000, level).pvalue > 1e-3
    assert np.mean([one.trials for one in found]) < 160
