"""A rate, with its count and its interval."""

from dataclasses import dataclass

from scipy.special import betaincinv

from nucalib.arrays import FloatArray

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True)
class Rate:
    """`count` of `trials`, and a 95% interval. With no trials the rate is NaN, within [0, 1]."""

    count: int
    trials: int
    lo: float
    hi: float

    @property
    def value(self) -> float:
        return self.count / self.trials if self.trials else float("nan")


def binomial_rate(count: int, trials: int) -> Rate:
    """Return count / trials with Clopper and Pearson's 95% interval, which never undercovers.

    >>> round(binomial_rate(0, 1).hi, 3)
    0.975
    """
    return Rate(int(count), int(trials), *_clopper_pearson(count, trials))


def clustered_rate(counts: FloatArray, trials: FloatArray) -> Rate:
    """Return a rate whose trials come in independent clusters, such as the events of one sky.

    The interval is the binomial one for the fewer trials that the clusters' scatter amounts to.
    """
    count, total = counts.sum(), trials.sum()
    inflation = 1.0
    if 0 < count < total:
        scatter = ((counts - trials * count / total) ** 2).sum()
        inflation = max(scatter / (count * (1 - count / total)), 1.0)
    return Rate(int(count), int(total), *_clopper_pearson(count / inflation, total / inflation))


def _clopper_pearson(count: float, trials: float) -> tuple[float, float]:
    """SciPy's `binomtest` refuses the fractional counts of `clustered_rate`."""
    lo = betaincinv(count, trials - count + 1, TAIL) if count > 0 else 0.0
    hi = betaincinv(count + 1, trials - count, 1 - TAIL) if count < trials else 1.0
    return float(lo), float(hi)
