"""Two detection statistics, compared on the same replicates at the same false-detection rate."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.calibration.intervals import equal_tailed_interval
from nucalib.calibration.rates import CONFIDENCE, binomial_rate
from nucalib.calibration.thresholds import detection_threshold

_RESAMPLES = 1000


@dataclass(frozen=True)
class PowerDifference:
    """Two methods' powers, and their `difference`, first − second, with its 95% interval.

    `only_first` and `only_second` count the replicates that just that method detects.
    """

    first: float
    second: float
    only_first: int
    only_second: int
    difference: float
    lo: float
    hi: float


def power_difference(
    rng: np.random.Generator, background: FloatArray, signal: FloatArray, rate: float
) -> PowerDifference:
    """Return the difference in power of two methods at one false-detection `rate`.

    `background` and `signal` hold both statistics, as [replicate, method]. The bootstrap interval
    resamples whole replicates, so it holds the pairing and the errors of both thresholds. It is at
    least as wide as the binomial bound on a disagreement that was never seen.
    """

    def detected(null: FloatArray, skies: FloatArray) -> FloatArray:
        return np.asarray(skies > [detection_threshold(column, rate) for column in null.T], float)

    found = detected(background, signal)
    resampled = np.array(
        [
            detected(_resample(rng, background), _resample(rng, signal)).mean(axis=0)
            for _ in range(_RESAMPLES)
        ]
    )
    lo, hi = equal_tailed_interval(resampled[:, 0] - resampled[:, 1], CONFIDENCE)
    gain, unseen = found[:, 0] - found[:, 1], binomial_rate(0, len(signal)).hi
    first, second = found.mean(axis=0).tolist()
    return PowerDifference(
        first,
        second,
        only_first=int((gain > 0).sum()),
        only_second=int((gain < 0).sum()),
        difference=first - second,
        lo=max(min(float(lo), first - second - unseen), -1.0),
        hi=min(max(float(hi), first - second + unseen), 1.0),
    )


def _resample(rng: np.random.Generator, replicates: FloatArray) -> FloatArray:
    return replicates.take(rng.integers(len(replicates), size=len(replicates)), axis=0)


def roc_curve(background: FloatArray, signal: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the false-detection rate and the power, with each background value as threshold.

    >>> [part.tolist() for part in roc_curve(np.array([1.0, 3.0]), np.array([2.0, 4.0]))]
    [[0.0, 0.5, 1.0], [0.5, 1.0, 1.0]]
    """
    thresholds = np.append(np.unique(background)[::-1], -np.inf)
    false_rate, power = (
        1 - np.searchsorted(np.sort(values), thresholds, side="right") / values.size
        for values in (background, signal)
    )
    return false_rate, power
