"""Intervals from draws, and means with their errors."""

import math

import numpy as np

from nucalib.arrays import FloatArray


def equal_tailed_interval(draws: FloatArray, level: float | FloatArray) -> FloatArray:
    """Lower and upper ends (a new first axis) of central intervals, over the draws' first axis."""
    return np.asarray(np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0))


def highest_density_interval(draws: FloatArray, level: float) -> tuple[float, float]:
    """The shortest single interval that holds `level` of the draws."""
    ordered, span = np.sort(draws), math.ceil(level * draws.size) - 1
    start = np.argmin(ordered[span:] - ordered[: draws.size - span])
    return float(ordered[start]), float(ordered[start + span])


def mean_with_error(values: FloatArray) -> tuple[float, float]:
    """Mean of independent values and its standard error, which is NaN for a single one."""
    error = values.std(ddof=1) / math.sqrt(values.size) if values.size > 1 else math.nan
    return float(values.mean()), float(error)
