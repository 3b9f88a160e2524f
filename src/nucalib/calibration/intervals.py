"""Intervals from draws, and means with their errors."""

import math

import numpy as np
from scipy.stats import sem

from nucalib.arrays import FloatArray


def equal_tailed_interval(draws: FloatArray, level: float | FloatArray) -> FloatArray:
    """Lower and upper ends (a new first axis) of central intervals, over the draws' first axis."""
    return np.asarray(np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0))


def highest_density_interval(draws: FloatArray, level: float) -> tuple[float, float]:
    """The shortest single interval that holds `level` of the draws."""
    from arviz_stats.base.array import array_stats  # half a second, which only fits should pay

    low, high = array_stats.hdi(draws, level)
    return float(low), float(high)


def mean_with_error(values: FloatArray) -> tuple[float, float]:
    """Mean of independent values and its standard error, which is NaN for a single one."""
    return float(values.mean()), float(sem(values)) if values.size > 1 else math.nan
