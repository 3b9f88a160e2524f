"""Whether ranks are uniform, by simultaneous bands on their ECDF (Säilynoja et al. 2022).

Ranks run from 0 to `n_draws`. The statistic is the least tail probability of the ECDF at any rank,
so a histogram fails the test exactly when its ECDF leaves the band.
"""

from functools import cache

import numpy as np
from scipy.stats import binom, poisson

from nucalib.arrays import FloatArray, IntArray


def rank_levels(n_draws: int) -> FloatArray:
    """Return the probability that a uniform rank is at most 0, 1, ..., `n_draws` − 1."""
    return np.arange(1, n_draws + 1) / (n_draws + 1)


def cumulative_counts(ranks: IntArray, n_draws: int) -> IntArray:
    """Return how many ranks are at most 0, 1, ..., `n_draws` − 1.

    >>> cumulative_counts(np.array([0, 0, 2, 3]), n_draws=3).tolist()
    [2, 2, 3]
    """
    return np.cumsum(np.bincount(ranks, minlength=n_draws + 1))[:-1]


def uniformity_p_value(ranks: IntArray, n_draws: int) -> float:
    """Return how often the ECDF of uniform ranks strays as far; exact down to about 10⁻¹⁰."""
    counts, levels = cumulative_counts(ranks, n_draws), rank_levels(n_draws)
    tails = np.minimum(
        binom.cdf(counts, ranks.size, levels), binom.sf(counts - 1, ranks.size, levels)
    )
    union_bound = float(2 * n_draws * tails.min())
    if union_bound < 1e-10:
        return union_bound
    return 1 - _probability_inside(ranks.size, n_draws, tails.min() * (1 + 1e-9))


@cache
def ecdf_band(n_trials: int, n_draws: int, confidence: float = 0.95) -> tuple[IntArray, IntArray]:
    """Return the bounds that `cumulative_counts` of uniform ranks keep to at all ranks at once."""
    wide, narrow = (1 - confidence) / (2 * n_draws), 0.5
    for _ in range(14):
        tail = float(np.sqrt(wide * narrow))
        inside = _probability_inside(n_trials, n_draws, tail) >= confidence
        wide, narrow = (tail, narrow) if inside else (wide, tail)
    return _bounds(n_trials, n_draws, wide)


def _bounds(n_trials: int, n_draws: int, tail: float) -> tuple[IntArray, IntArray]:
    """The counts at which both tail probabilities exceed `tail`."""
    low = np.asarray(binom.ppf(tail, n_trials, rank_levels(n_draws)), np.intp)
    return low, n_trials - low[::-1]


def _probability_inside(n_trials: int, n_draws: int, tail: float) -> float:
    """Counts of each rank are independent Poisson variables, given that they sum to `n_trials`."""
    mean = n_trials / (n_draws + 1)
    step = poisson.pmf(np.arange(int(mean + 10 * np.sqrt(mean) + 20)), mean)
    paths, first = np.ones(1), 0
    for low, high in zip(*_bounds(n_trials, n_draws, tail), strict=True):
        paths, first = np.convolve(paths, step)[low - first : high - first + 1], low
        if not paths.size:
            return 0.0
    last = poisson.pmf(n_trials - first - np.arange(paths.size), mean)
    return min(float(paths @ last / poisson.pmf(n_trials, n_trials)), 1.0)
