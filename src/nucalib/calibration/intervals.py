"""Intervals from draws, and means with their errors."""

import math

import numpy as np
from scipy.stats import sem

from nucalib.arrays import FloatArray


def equal_tailed_interval(draws: FloatArray, level: float | FloatArray) -> FloatArray:
    """Return the quantiles (1 ∓ level) / 2 over the draws' first axis, along a new first axis.

    >>> equal_tailed_interval(np.arange(101.0), 0.5).tolist()
    [25.0, 75.0]
    """
    return np.asarray(np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0))


def highest_density_interval(draws: FloatArray, level: float) -> tuple[float, float]:
    """Return the shortest single interval that holds more than `level` of the draws, by ArviZ.

    >>> highest_density_interval(np.array([1.0, 2.0, 3.0, 9.0]), 0.7)
    (1.0, 3.0)
    """
    from arviz_stats.base.array import array_stats  # half a second, which only fits should pay

    low, high = array_stats.hdi(draws, level)
    return float(low), float(high)


def mean_with_error(values: FloatArray) -> tuple[float, float]:
    """Return the mean of independent values and its standard error s / √n, NaN for one value.

    >>> mean_with_error(np.array([1.0, 3.0]))
    (2.0, 1.0)
    """
    return float(values.mean()), float(sem(values)) if values.size > 1 else math.nan
