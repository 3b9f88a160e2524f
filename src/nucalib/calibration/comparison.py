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
    """Each method's power, the replicates that only one detects, and first − second at 95%."""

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
    """`background` and `signal` hold both statistics of each replicate, as [replicate, method].

    The interval resamples whole replicates of both kinds, so it holds the pairing and the errors
    of both thresholds. Resampling can't make a disagreement that was never seen, so the interval
    is at least as wide as the binomial bound on one.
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
    """False-detection rate and power, both rising, with each background value as the threshold."""
    thresholds = np.append(np.unique(background)[::-1], -np.inf)
    false_rate, power = (
        1 - np.searchsorted(np.sort(values), thresholds, side="right") / values.size
        for values in (background, signal)
    )
    return false_rate, power
