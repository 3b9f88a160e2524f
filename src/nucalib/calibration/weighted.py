"""Rates and thresholds from weighted trials."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from nucalib.arrays import BoolArray, FloatArray
from nucalib.calibration.rates import TAIL


@dataclass(frozen=True)
class WeightedRate:
    """The weight of the `count` trials that passed, and a 95% interval."""

    count: int
    value: float
    lo: float
    hi: float


def weighted_rate(weights: FloatArray, passed: BoolArray) -> WeightedRate:
    """Return the summed weight that `passed`, with the gamma interval of Fay and Feuer (1997).

    The upper end allows for one more trial of the greatest weight, so it is a bound even when none
    passed. With equal weights it is the exact interval of a Poisson count.
    """
    value, variance = float(weights[passed].sum()), float((weights[passed] ** 2).sum())
    heaviest = float(weights.max())
    lo = _gamma_quantile(value, variance, TAIL) if value > 0 else 0.0
    hi = _gamma_quantile(value + heaviest, variance + heaviest**2, 1 - TAIL)
    return WeightedRate(int(passed.sum()), value, lo, hi)


def efficiency_threshold(signal: FloatArray, efficiency: float) -> float:
    """Return the highest t for which `score >= t` keeps this share of signal; NaN never passes.

    >>> efficiency_threshold(np.array([1.0, 2.0, 3.0, 4.0]), 0.5)
    3.0
    """
    ordered = np.sort(np.nan_to_num(signal, nan=-np.inf, neginf=-np.inf))
    return float(ordered[-max(math.ceil(efficiency * signal.size - 1e-9), 1)])


def reweighted_background(signal_log_odds: FloatArray, thresholds: FloatArray) -> FloatArray:
    """Return the background with log odds at or above each threshold, per signal trial.

    Where calibrated odds are O, the background is 1 / O of the signal. So signal trials, with that
    weight, sample the tail of a background that is too large to simulate.
    """
    ordered = np.sort(signal_log_odds[~np.isnan(signal_log_odds)])
    above = np.append(np.exp(-ordered.clip(-700))[::-1].cumsum()[::-1], 0)
    return np.asarray(above[np.searchsorted(ordered, thresholds)] / signal_log_odds.size)


def purity_threshold(
    thresholds: FloatArray, signal: FloatArray, background: FloatArray, purity: float
) -> float:
    """Return the lowest of rising thresholds with signal / (signal + background) ≥ `purity`.

    It is NaN if none does.
    """
    reached = (signal > 0) & (signal >= purity * (signal + background))
    return float(thresholds[reached][0]) if reached.any() else math.nan


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    return float(gammaincinv(mean**2 / variance, level) * variance / mean)
