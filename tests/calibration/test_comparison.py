import numpy as np
import pytest
from scipy.stats import norm

from nucalib.calibration.comparison import power_difference, roc_curve


def test_roc_curve_by_hand():
    false_rate, power = roc_curve(np.array([0, 0, 1, 3.0]), np.array([0, 2, 3, 4, 5.0]))
    assert false_rate.tolist() == [0, 0.25, 0.5, 1]
    assert power == pytest.approx([0.4, 0.8, 0.8, 1])


def test_the_interval_covers_the_true_difference():
    rng, shifts, covered = np.random.default_rng(0), np.array([2.0, 1.5]), []
    truth = -np.diff(norm.sf(norm.isf(0.1) - shifts))[0]
    for _ in range(60):
        noise = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 400)
        found = power_difference(rng, noise[:300], noise[300:] + shifts, 0.1)
        assert found.difference == pytest.approx((found.only_first - found.only_second) / 100)
        covered.append(found.lo <= truth <= found.hi)
    assert sum(covered) >= 53


def test_pairing_cancels_what_the_methods_share():
    rng = np.random.default_rng(1)
    first = rng.normal(size=1000) + np.repeat([0, 1.3], 500)
    both = np.column_stack([first, np.exp(first)])
    found = power_difference(rng, both[:500], both[500:], 0.1)
    assert 0.3 < found.first == found.second < 0.7
    assert (found.lo, found.hi) == pytest.approx((-0.00735, 0.00735), abs=1e-4)
