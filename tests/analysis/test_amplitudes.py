"""The compiled likelihood of strengths, against plain formulas and SciPy."""

import numpy as np
import pytest
from scipy.optimize import minimize

from nucalib.analysis.neighbours.amplitudes import best_amplitudes, log_likelihoods


def test_products_give_the_sum_of_logarithms():
    rng = np.random.default_rng(0)
    ratios, counts = rng.lognormal(0, 4, (3, 900)), np.sort(rng.lognormal(1, 2, (3, 5)))
    starts = np.array([0, 0, 7, 900])
    plain = [
        np.log1p(counts[..., None] * own[:, None]).sum(axis=-1) - counts
        for own in np.split(ratios, starts[1:-1], axis=1)
    ]
    np.testing.assert_allclose(log_likelihoods(ratios, starts, counts), plain)


@pytest.mark.parametrize("seed", range(20))
def test_the_maximum_is_scipys_even_with_identical_components(seed):
    rng = np.random.default_rng(seed)
    ratios = rng.lognormal(rng.uniform(-7, -4, (5, 1)), 2, (5, 60))[[0, 1, 2, 3, 4, 0]]
    value, amplitudes = best_amplitudes(ratios, np.ones(60), rng.exponential(5, 6))
    peer = minimize(
        lambda a: a.sum() - np.log1p(a @ ratios).sum(), np.ones(6), bounds=[(0, None)] * 6
    )
    assert value == pytest.approx(-peer.fun, abs=1e-3)
    assert (amplitudes >= 0).all()
