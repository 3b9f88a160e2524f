"""P-values and thresholds from background trials, with a checked fit to their tail."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, chdtri, gammaln
from scipy.stats import binom, kstest

from nucalib.arrays import FloatArray, Floats

# What a p-value rests on, as tables name it.
COUNTED, TAIL_FIT, SAMPLED, BOUND = "trials", "tail fit", "importance sampling", "upper bound"
# A count of trials stands for a p-value only if it is at least this.
RESOLVING_COUNT = 10
# One rare event that can land on the source makes a shoulder, so only the far end is fitted.
_FITTED_COUNTS, _LARGEST_FRACTION = (200, 100, 50), 0.1
_CHECK_LEVEL = 0.01
# A mean excess so many errors above Wilks's 2 is a slow tail. Beyond the second it may be a heavy
# one, unless it is less than that of a tail which holds so many times the trials.
_SLOW_SIGMAS, _SLOWEST, _WIDER = 1.5, 4.0, 5


@dataclass(frozen=True)
class Tail:
    """Above `start` lie `fraction` of the trials, `count` in number, shaped as a χ² of `dof`.

    Wilks's theorem gives a likelihood ratio this tail's decay. A parameter that exists only under
    the alternative changes its power law, which the fitted `dof` follows. A TS that sums several
    flares, or whose null holds a bright neighbour, decays more slowly. That shows as a
    `mean_excess` over `start` well above 2. A tail that `is_slow` is the heavier of the χ² and an
    exponential of that mean.
    """

    start: float
    fraction: float
    count: int
    dof: float
    dof_error: float
    mean_excess: float
    is_slow: bool

    def survival(self, statistic: Floats) -> FloatArray:
        """Return the p-value of a statistic above `start`: fraction × Q(TS) / Q(start).

        Q is the survival function of χ², or of the exponential if that is slow and heavier.
        """
        beyond_start = max(chdtrc(self.dof, self.start), 1e-300)
        share = chdtrc(self.dof, statistic) / beyond_start
        if self.is_slow:
            share = np.maximum(share, np.exp((self.start - statistic) / self.mean_excess))
        return np.asarray(self.fraction * share)

    def threshold(self, rate: float) -> tuple[float, float]:
        """Return the statistic that is exceeded at `rate`, and its statistical error."""

        def solve(dof: float, fraction: float) -> float:
            return float(chdtri(dof, rate / fraction * chdtrc(dof, self.start)))

        value = solve(self.dof, self.fraction)
        depth = math.log(self.fraction / rate)
        if self.is_slow and (slow := self.start + self.mean_excess * depth) > value:
            return slow, self.mean_excess * math.hypot(depth, 1) / math.sqrt(self.count)
        from_shape = solve(self.dof + self.dof_error, self.fraction) - value
        from_height = solve(self.dof, self.fraction * (1 + self.count**-0.5)) - value
        return value, math.hypot(from_shape, from_height)


class NullDistribution:
    """Background trials of a statistic that is twice a log likelihood ratio."""

    def __init__(self, trials: FloatArray) -> None:
        self.trials = np.sort(trials)

    @cached_property
    def tail(self) -> Tail | None:
        """The widest tail that passes its checks; None if none does, or the trials are too few."""
        for count in _FITTED_COUNTS:
            if count > _LARGEST_FRACTION * self.trials.size:
                continue
            tail = self._fitted_tail(count)
            if tail is None or tail.count < _FITTED_COUNTS[-1] or tail.start <= 0:
                continue
            if _describes(tail, self.trials[-tail.count :]):
                return tail
        return None

    def _fitted_tail(self, count: int) -> Tail | None:
        start = max(self.trials[-count - 1], 0.0)
        top = self.trials[self.trials > start]
        if not top.size:
            return None
        excess, slowest = float(top.mean() - start), _SLOWEST
        if (wide := _WIDER * count) <= _LARGEST_FRACTION * self.trials.size:
            # If the decay quickens outwards, an exponential errs towards higher p-values.
            slowest = max(slowest, self.trials[-wide:].mean() - self.trials[-wide - 1])
        is_slow = 2 * (1 + _SLOW_SIGMAS / math.sqrt(top.size)) < excess < slowest
        fraction, (dof, dof_error) = top.size / self.trials.size, _fit_dof(top, start)
        return Tail(float(start), fraction, top.size, dof, dof_error, excess, bool(is_slow))

    def count_reaching(self, statistic: Floats) -> FloatArray:
        """Return the number of trials that are at least `statistic`."""
        return np.asarray(self.trials.size - np.searchsorted(self.trials, statistic), float)

    def p_value(self, statistic: Floats) -> FloatArray:
        """Return (1 + k) / (1 + n) if k of n trials are as high; for k < 10, any tail fit's value.

        >>> float(NullDistribution(np.arange(99.0)).p_value(80.0))
        0.2
        """
        count = self.count_reaching(statistic)
        counted = (1 + count) / (1 + self.trials.size)
        if (count >= RESOLVING_COUNT).all() or self.tail is None:
            return counted
        # The cap keeps p from rising where the fit takes over.
        ceiling = (1 + RESOLVING_COUNT) / (1 + self.trials.size)
        fitted = np.clip(self.tail.survival(statistic), np.finfo(float).tiny, ceiling)
        return np.where(count >= RESOLVING_COUNT, counted, fitted)

    def p_value_basis(self, statistic: float) -> str:
        """Return `trials`, `tail fit`, or with no tail and no trial as high, `upper bound`."""
        count = self.count_reaching(statistic)
        if count < RESOLVING_COUNT and self.tail is not None:
            return TAIL_FIT
        return COUNTED if count else BOUND

    def threshold(self, rate: float) -> tuple[float, float]:
        """Return the statistic that is exceeded at `rate`, and its error; NaN if unresolved."""
        sparse = rate * self.trials.size < 10 * RESOLVING_COUNT
        if sparse and self.tail is not None and rate < self.tail.fraction:
            return self.tail.threshold(rate)
        if rate * self.trials.size < RESOLVING_COUNT:
            return math.nan, math.nan
        spread = math.sqrt(rate * (1 - rate) / self.trials.size)
        levels = np.clip(1 - rate + np.array([-spread, 0, spread]), 0, 1)
        low, value, high = np.quantile(self.trials, levels)
        return float(value), float(high - low) / 2


class Ranking(NullDistribution):
    """Puts several tests on one scale, with a tail that is fitted but not checked.

    Ranking a sky among background skies is valid on any scale that treats all of them alike. A
    checked tail would be refused just where a source is strong, since that makes an outlier, and
    the source would then rank behind chance excesses of the other tests.
    """

    @cached_property
    def tail(self) -> Tail | None:
        count = min(_FITTED_COUNTS[0], int(_LARGEST_FRACTION * self.trials.size))
        count = max(count, RESOLVING_COUNT)
        return self._fitted_tail(count) if count < self.trials.size else None


def ranking_p_values(observed: FloatArray, trials: FloatArray) -> FloatArray:
    """Return local p-values as [test, sky], with the observed sky first and treated like the rest.

    `trials[test, sky]` must hold the same skies for every test, so that their correlations count.
    """
    return np.array([Ranking(row).p_value(row) for row in np.column_stack([observed, trials])])


def post_trial_p_value(observed: FloatArray, trials: FloatArray) -> FloatArray:
    """Return how often a background sky's best test is as significant as each observed one.

    `observed[test]` and `trials[test, sky]` are statistics. The observed sky is ranked as one more
    trial, which makes the best test's result exact.
    """
    local = ranking_p_values(observed, trials)
    return rank_among_best(local[:, 0], local[:, 1:].min(axis=0))


def rank_among_best(p_values: FloatArray, least_p: FloatArray) -> FloatArray:
    """Return post-trial p-values (1 + k) / (1 + n), where k of n skies have a `least_p` as low.

    >>> rank_among_best(np.array([0.02]), np.array([0.01, 0.1, 0.3])).tolist()
    [0.5]
    """
    as_low = np.searchsorted(np.sort(least_p), p_values, side="right")
    return np.asarray((1 + as_low) / (1 + least_p.size))


def _fit_dof(top: FloatArray, start: float) -> tuple[float, float]:
    mean_log = np.log(top / 2).mean()

    def cost(dof: float) -> float:
        beyond = max(chdtrc(dof, start), 1e-300)
        return float(top.size * (gammaln(dof / 2) + np.log(beyond) - dof / 2 * mean_log))

    dof, step = float(minimize_scalar(cost, bounds=(0.02, 50)).x), 0.01
    curvature = (cost(dof - step) - 2 * cost(dof) + cost(dof + step)) / step**2
    return dof, 1 / math.sqrt(max(curvature, 1e-4))


def _describes(tail: Tail, top: FloatArray) -> bool:
    """Kolmogorov's test, which sees the bulk, and the counts at the far end, which it doesn't."""
    if chdtrc(tail.dof, tail.start) == 0 or (tail.mean_excess > _SLOWEST and not tail.is_slow):
        return False
    beyond = tail.survival(top[::-1]) / tail.fraction
    ranks = np.array([1, 3, 10, 30])
    as_many = binom.sf(ranks - 1, top.size, beyond[ranks - 1])
    far_end = 2 * ranks.size * np.minimum(as_many, 1 - as_many).min()
    return bool(min(kstest(beyond, "uniform").pvalue, far_end) > _CHECK_LEVEL)
