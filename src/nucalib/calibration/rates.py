"""A rate, with its count and its interval."""

from dataclasses import dataclass

from scipy.special import betaincinv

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
    """A rate with Clopper and Pearson's interval, which never covers less than it states."""
    lo = betaincinv(count, trials - count + 1, TAIL) if count > 0 else 0.0
    hi = betaincinv(count + 1, trials - count, 1 - TAIL) if count < trials else 1.0
    return Rate(int(count), int(trials), float(lo), float(hi))
