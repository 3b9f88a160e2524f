"""Thresholds on a detection statistic, from background trials. A detection is `statistic > t`."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.stats import betabinom

from nucalib.arrays import FloatArray
from nucalib.calibration.rates import TAIL, Rate

# Keeps a product such as 100 × 0.07 from rounding across a whole number.
_ROUNDING = 1e-9


class TooFewTrials(ValueError):
    def __init__(self, have: int, need: int) -> None:
        super().__init__(f"This rate needs at least {need} background trials, not {have}.")
        self.have, self.need = have, need


def trials_needed(rate: float) -> int:
    """Fewest background trials whose greatest value is a threshold for `rate`."""
    return math.ceil((1 - _ROUNDING) / rate) - 1


def detection_threshold(background: FloatArray, rate: float) -> float:
    """Lowest threshold that a new background trial exceeds with probability at most `rate`.

    A new trial is equally likely to fall in each of the n + 1 gaps between n trials, so the
    threshold is the k-th greatest of them, with k = floor((n + 1) × rate).
    """
    if np.isnan(background).any():
        raise ValueError("A background trial has no statistic.")
    from_top = math.floor((background.size + 1) * rate + _ROUNDING)
    if from_top == 0:
        raise TooFewTrials(have=background.size, need=trials_needed(rate))
    return float(np.sort(background)[-min(from_top, background.size)])


def calibrated_rate(count: int, trials: int, calibration_trials: int) -> Rate:
    """False detections among new trials, with an interval that holds the threshold's error too.

    A threshold aimed at rate q with m trials has a true rate that follows Beta(q(m + 1),
    (1 − q)(m + 1)), so the count is beta-binomial. The interval holds every q that this count
    is consistent with: a sound calibration has its target inside.
    """

    def at_most(k: int, rate: float) -> float:
        gaps = calibration_trials + 1
        return float(betabinom.cdf(k, trials, rate * gaps, (1 - rate) * gaps))

    def solve(k: int, probability: float) -> float:
        return float(brentq(lambda rate: at_most(k, rate) - probability, 1e-15, 1 - 1e-12))

    lo = solve(count - 1, 1 - TAIL) if count > 0 else 0.0
    hi = solve(count, TAIL) if count < trials else 1.0
    return Rate(int(count), int(trials), lo, hi)
