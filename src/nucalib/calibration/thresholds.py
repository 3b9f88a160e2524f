"""Thresholds on a detection statistic, from background trials. A detection is `statistic > t`."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.stats import betabinom

from nucalib.arrays import FloatArray, Floats
from nucalib.calibration.rates import TAIL, Rate

# Keeps a product such as 100 × 0.07 from rounding across a whole number.
_ROUNDING = 1e-9


class TooFewTrials(ValueError):
    """There are too few background trials to set a threshold for the rate."""

    def __init__(self, have: int, need: int) -> None:
        super().__init__(f"This rate needs at least {need} background trials, not {have}.")
        self.have, self.need = have, need


def trials_needed(rate: float) -> int:
    """Return ceil(1 / rate) − 1: the fewest trials whose greatest is a threshold for `rate`.

    >>> trials_needed(0.01)
    99
    """
    return math.ceil((1 - _ROUNDING) / rate) - 1


def detection_threshold(background: FloatArray, rate: float) -> float:
    """Return the lowest threshold that a new background trial exceeds with probability ≤ `rate`.

    A new trial is equally likely to fall in each of the n + 1 gaps between n trials, so this is the
    k-th greatest of them, with k = floor((n + 1) × rate). Raises `TooFewTrials` if k is 0.

    >>> detection_threshold(np.arange(1.0, 100.0), rate=0.1)
    90.0
    """
    if np.isnan(background).any():
        raise ValueError("A background trial has no statistic.")
    from_top = math.floor((background.size + 1) * rate + _ROUNDING)
    if from_top == 0:
        raise TooFewTrials(have=background.size, need=trials_needed(rate))
    return float(np.sort(background)[-min(from_top, background.size)])


def calibrated_rate(count: int, trials: int, calibration_trials: int) -> Rate:
    """Return the false-detection rate of new trials, with the threshold's error in its interval.

    A threshold aimed at rate q with m trials has a true rate that follows
    Beta(q(m + 1), (1 − q)(m + 1)), so the count is beta-binomial. The interval holds every q that
    this count is consistent with: a sound calibration has its target inside.
    """

    def at_most(k: int, rate: float) -> float:
        gaps = calibration_trials + 1
        return float(betabinom.cdf(k, trials, rate * gaps, (1 - rate) * gaps))

    def solve(k: int, probability: float) -> float:
        return float(brentq(lambda rate: at_most(k, rate) - probability, 1e-15, 1 - 1e-12))

    lo = solve(count - 1, 1 - TAIL) if count > 0 else 0.0
    hi = solve(count, TAIL) if count < trials else 1.0
    return Rate(int(count), int(trials), lo, hi)


def tied(statistic: Floats) -> FloatArray:
    """Return a logarithmic statistic to 6 decimals, so that equal skies tie whatever its rounding.

    >>> bool(tied(0.1 + 0.2) == tied(0.3))
    True
    """
    return np.asarray(np.round(statistic, 6))
