"""Rates of rare outcomes, from trials drawn from another distribution and weighted back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.calibration.population import significance
from nucalib.calibration.rates import TAIL

# With fewer effective trials above a threshold, the weights' own spread is too uncertain to quote.
LEAST_EFFECTIVE_TRIALS = 10
_MANY_TRIALS, _LEAST_AMONG_MANY = 50, 2
# A subsample takes this share of its trials whatever their guide, and doubles this often at most.
_UNGUIDED_SHARE, _MOST_DOUBLINGS = 0.15, 1
_Z = float(significance(TAIL))


class WeightedTrials(NamedTuple):
    """Trials whose weights have a mean of 1, with the variance of any estimated weight's log."""

    statistic: FloatArray
    log_weight: FloatArray
    log_variance: FloatArray


@dataclass(frozen=True)
class TailRate:
    """A rate, its 95% interval, and the effective number of trials behind it."""

    value: float
    lo: float
    hi: float
    effective_trials: float


@dataclass(frozen=True, eq=False)
class WeightedTail:
    """Trials in falling order of `statistic`, with running sums of their weights and squares.

    A weight is the density of interest over the density that the trial was drawn from.
    `log_variance` is that of an estimated weight's logarithm, as in subset simulation.
    """

    statistic: FloatArray
    sums: FloatArray
    squares: FloatArray
    log_variance: FloatArray

    @classmethod
    def of(
        cls, statistic: FloatArray, log_weight: FloatArray, log_variance: FloatArray | None = None
    ) -> Self:
        """Return the tail of trials with these statistics and natural logarithms of weights."""
        order = np.argsort(-statistic, kind="stable")
        weight = np.exp(log_weight[order])
        variance = np.zeros(order.size) if log_variance is None else log_variance[order]
        return cls(statistic[order], np.cumsum(weight), np.cumsum(weight**2), variance)

    def rate(self, threshold: float) -> TailRate:
        """Return the rate Σ w / n of exceeding `threshold`; 0 within [0, 1] if no trial does.

        The interval is lognormal, from the effective number of trials (Σ w)² / Σ w².
        """
        above = int(np.searchsorted(-self.statistic, -threshold))
        if above == 0 or self.squares[above - 1] == 0:
            return TailRate(0.0, 0.0, 1.0, 0.0)
        value = self.sums[above - 1] / self.statistic.size
        effective = self.sums[above - 1] ** 2 / self.squares[above - 1]
        variance = max(1 / effective - 1 / self.statistic.size, 0) + self.log_variance[above - 1]
        factor = np.exp(_Z * np.sqrt(variance))
        return TailRate(
            min(value, 1.0), min(value / factor, 1.0), min(value * factor, 1.0), effective
        )

    def resolves(self, threshold: float) -> bool:
        """Return whether enough trials exceed a threshold for it to be quoted with its interval.

        Among many, a few heavy ones will do. To refuse those would keep only the runs that missed
        them, whose thresholds are too low.
        """
        is_many = np.searchsorted(-self.statistic, -threshold) >= _MANY_TRIALS
        least = _LEAST_AMONG_MANY if is_many else LEAST_EFFECTIVE_TRIALS
        return bool(self.rate(threshold).effective_trials >= least)

    def bound(self, threshold: float) -> float:
        """Return an upper bound on an unresolved rate: that of the nearest resolved threshold."""
        lower = (self.rate(float(value)) for value in self.statistic[self.statistic < threshold])
        return next((r.hi for r in lower if r.effective_trials >= LEAST_EFFECTIVE_TRIALS), 1.0)

    def threshold(self, rate: float) -> float:
        """Return the lowest trial that is exceeded at no more than `rate`."""
        above = int(np.searchsorted(self.sums, rate * self.statistic.size, side="right"))
        return float(self.statistic[min(above, self.statistic.size - 1)])

    def threshold_interval(self, rate: float) -> tuple[float, float]:
        """Return the lowest and highest threshold whose 95% interval holds `rate`."""
        found = self.rate(self.threshold(rate))
        factor = found.value / found.lo if found.lo else np.inf
        return self.threshold(rate * factor), self.threshold(rate / factor)


def subsampled(
    guide: WeightedTrials,
    statistic: Callable[[int], float],
    size: int,
    rates: Sequence[float],
    rng: np.random.Generator,
) -> WeightedTrials:
    """Return the trials of a costly `statistic`, for about `size` of a cheap `guide`'s trials.

    A trial is taken with a chance ∝ its weight over the guide's rate there, which spreads them
    evenly in ln p, and its weight is divided by that chance (Horvitz and Thompson 1952). More are
    taken while any of `rates` is unresolved.
    """
    order, weight = np.argsort(-guide.statistic, kind="stable"), np.exp(guide.log_weight)
    rate = np.empty(order.size)
    rate[order] = weight[order].cumsum() / order.size
    even = weight / np.maximum(rate, min(rates, default=1) / 5)
    chance = size * ((1 - _UNGUIDED_SHARE) * even / even.sum() + _UNGUIDED_SHARE / even.size)
    luck = rng.random(chance.size)
    for doublings in range(_MOST_DOUBLINGS + 1):
        own = np.minimum(chance * 2**doublings, 1)
        kept = np.flatnonzero(luck < own)
        log_weight = guide.log_weight[kept] + np.log(kept.size / luck.size / own[kept])
        values = np.array([statistic(int(trial)) for trial in kept])
        tail = WeightedTail.of(*(found := WeightedTrials(values, log_weight, np.zeros(kept.size))))
        effective = (tail.rate(tail.threshold(rate)).effective_trials for rate in rates)
        if min(effective, default=np.inf) >= LEAST_EFFECTIVE_TRIALS:
            break
    return found
