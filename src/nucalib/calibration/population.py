"""Tests of a whole list of p-values, and significances."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, ndtr, ndtri

from nucalib.arrays import FloatArray, Floats
from nucalib.calibration.tails import (
    BOUND,
    COUNTED,
    RESOLVING_COUNT,
    Ranking,
    rank_among_best,
    ranking_p_values,
)


def binomial_p_values(p_values: FloatArray) -> FloatArray:
    """For each k, the chance that k or more of N tests are as low as the k-th lowest.

    The tests run along the first axis. This is equation 5 of Abbasi et al. (2021).

    >>> binomial_p_values(np.array([0.5, 0.1])).round(2).tolist()
    [0.19, 0.25]
    """
    ranked = np.sort(p_values, axis=0)
    return np.asarray(bdtrc(np.arange(len(ranked)), len(ranked), ranked.T).T)


@dataclass(frozen=True, eq=False)
class BinomialTest:
    """A binomial test's post-trial p-value, and the background skies that it was counted among.

    `local[test, sky]` are their local p-values, and `least[sky]` their least `binomial_p_values`.
    """

    p_post_trial: float
    local: FloatArray
    least: FloatArray


def binomial_test(
    observed: FloatArray, trials: FloatArray, skies: FloatArray | None = None
) -> BinomialTest:
    """Return how often a background sky has as low a least binomial p-value as the observed one.

    `observed[test]` and `trials[test, sky]` are statistics. Other `skies[test, sky]` take the
    trials' place as the skies to compare with; local p-values still come from `trials`.
    """
    if skies is None:
        local = ranking_p_values(observed, trials)
    else:
        rows = zip(trials, np.column_stack([observed, skies]), strict=True)
        local = np.array([Ranking(null).p_value(row) for null, row in rows])
    least = binomial_p_values(local).min(axis=0)
    return BinomialTest(float(rank_among_best(least[:1], least[1:])[0]), local[:, 1:], least[1:])


def sidak(p_value: Floats, tests: int) -> FloatArray:
    """Return 1 − (1 − p)^tests: the chance that the best of independent tests is as low as p.

    >>> round(float(sidak(0.1, tests=2)), 6)
    0.19
    """
    return np.asarray(np.maximum(bdtrc(0, tests, p_value), p_value))  # even after rounding


def counted_or_bound(
    counted: Floats, skies: int, bound: Floats = 1.0
) -> tuple[FloatArray, NDArray[np.str_]]:
    """Return post-trial p-values that were `counted` among so many `skies`, and their bases.

    Where no sky was as extreme, the count is only a bound, and the lower of it and `bound` stands.

    >>> [part.tolist() for part in counted_or_bound(np.array([0.3, 0.1]), skies=9, bound=0.02)]
    [[0.3, 0.02], ['trials', 'upper bound']]
    """
    is_counted = counted > 1 / (1 + skies)
    value = np.where(is_counted, counted, np.minimum(counted, bound))
    return value, np.where(is_counted, COUNTED, BOUND)


def after_trials(
    p_value: FloatArray,
    basis: NDArray[np.str_],
    tests: int,
    counted: FloatArray | None = None,
    skies: int = 0,
) -> tuple[FloatArray, NDArray[np.str_]]:
    """Return the post-trial p-values of `tests` tests, and the basis of each.

    `counted` are post-trial p-values from so many background `skies`, which hold the tests'
    correlations. Where those are too few to resolve one, or a value is NaN, it is Šidák's
    1 − (1 − p)^tests, which errs high for correlated tests and has the basis of p itself.
    """
    corrected = sidak(p_value, tests)
    if counted is None:
        return corrected, basis
    resolved = (1 + RESOLVING_COUNT) / (1 + skies)
    extended = np.isnan(counted) | ((counted < resolved) & (corrected < resolved))
    return (
        np.where(extended, corrected, np.maximum(counted, p_value)),
        np.where(extended, basis, counted_or_bound(counted, skies)[1]),
    )


def significance(p_value: Floats) -> FloatArray:
    """Return the one-sided significance Φ⁻¹(1 − p) in σ, or 0 for a p-value above one half.

    >>> significance(np.array([0.00135, 0.7])).round(2).tolist()
    [3.0, 0.0]
    """
    return np.asarray(np.maximum(-ndtri(p_value), 0.0)) + 0.0


def p_value_of(sigmas: float) -> float:
    """Return the one-sided p-value Φ(−sigmas): the inverse of `significance`.

    >>> f"{p_value_of(5):.2e}"
    '2.87e-07'
    """
    return float(ndtr(-sigmas))


def shared_significance(p_value: float, part_p_values: FloatArray) -> FloatArray:
    """Return the parts' significances in σ, scaled to add in quadrature to that of `p_value`.

    This is equation D4 of Abbasi et al. (2021). Parts that all have none get equal shares.
    """
    parts = significance(part_p_values)
    if not parts.any():
        parts = np.ones(parts.size)
    return np.asarray(significance(p_value) * parts / np.linalg.norm(parts))
