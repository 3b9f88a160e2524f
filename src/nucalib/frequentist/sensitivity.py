"""The signal that it takes to pass a threshold on TS: sensitivity, discovery potential, limits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from nucalib.arrays import FloatArray, IntArray
from nucalib.calibration.population import p_value_of

LIMIT_LEVEL, DISCOVERY_LEVEL, MOST_EVENTS = 0.9, 0.5, 10_000
_FIRST_MEAN, _GROWTH = 2.0, 1.6
_SCOUTING_TRIALS, _TRIALS_A_ROUND = 40, 250


def level_of(quantity: str) -> float:
    """Return the share of skies that must pass a quantity's threshold: 50% or 90%.

    >>> level_of("discovery_5sigma"), level_of("upper_limit")
    (0.5, 0.9)
    """
    return DISCOVERY_LEVEL if quantity.startswith("discovery") else LIMIT_LEVEL


class Injector(Protocol):
    """A signal that can be added to scrambled skies, steady or flaring."""

    @property
    def events_per_flux(self) -> float: ...

    def trials(self, rng: np.random.Generator, counts: IntArray) -> Iterator[Any]:
        """Yield, for each count of signal events, a likelihood ratio whose TS is `best.ts`."""


class Null(Protocol):
    """The distribution of TS under background alone."""

    def threshold(self, rate: float) -> tuple[float, float]:
        """Return the TS that is exceeded at `rate`, and its error; NaN if it is unresolved."""


@dataclass(frozen=True)
class SignalStrength:
    """A mean number of signal events and its flux normalisation, with their relative error.

    `converged` is false if the trials ran out before the precision was met. The values are NaN if
    the background trials don't resolve the threshold, or `MOST_EVENTS` are not enough.
    """

    events: float
    flux: float
    relative_error: float
    threshold: float
    trials: int
    converged: bool

    @property
    def reason(self) -> str:
        """Why there is no value, and the remedy; empty if there is one."""
        if math.isfinite(self.events):
            return ""
        if not math.isfinite(self.threshold):
            return "the scrambles don't resolve its threshold; try more --trials or another --seed"
        return f"no signal of this spectrum, up to {MOST_EVENTS:,} events, is enough; try another"


def at_least(sensitivity: SignalStrength, limit: SignalStrength) -> SignalStrength:
    """Return `limit`, raised to the sensitivity if Monte Carlo error has put it below."""
    is_below = limit.events < sensitivity.events
    return replace(sensitivity, threshold=limit.threshold) if is_below else limit


class SignalTrials:
    """Injected trials of one spectrum, which all the quantities below share and add to.

    A trial with n events says as much of one Poisson mean as of another, once it is weighted by
    how likely each makes n. So no trial is wasted, and no curve is assumed.
    """

    def __init__(
        self,
        injection: Injector,
        null: Null,
        rng: np.random.Generator,
        precision: float = 0.03,
        max_trials: int = 20_000,
    ) -> None:
        """`precision` is the relative error to stop at, and `max_trials` bounds each quantity."""
        self.injection, self.null, self.rng = injection, null, rng
        self.precision, self.max_trials = precision, max_trials
        self._sensitivity: SignalStrength | None = None
        self._rounds: list[tuple[float, int]] = []
        self._counts: IntArray = np.zeros(0, np.intp)
        self._ts: FloatArray = np.zeros(0)
        self._log_drawn: FloatArray = np.zeros(0)

    def sensitivity(self) -> SignalStrength:
        """Return the signal whose TS exceeds the background's median in 90% of skies."""
        if self._sensitivity is None:
            self._sensitivity = self.required(*self.null.threshold(0.5), power=LIMIT_LEVEL)
        return self._sensitivity

    def discovery_potential(self, sigmas: float) -> SignalStrength:
        """Return the signal that gives a one-sided significance of `sigmas` in half of skies."""
        return self.required(*self.null.threshold(p_value_of(sigmas)), power=DISCOVERY_LEVEL)

    def reach(self) -> dict[str, SignalStrength]:
        """Return the sensitivity and the 3σ and 5σ discovery potentials, by their table names."""
        return {
            "sensitivity": self.sensitivity(),
            "discovery_3sigma": self.discovery_potential(3),
            "discovery_5sigma": self.discovery_potential(5),
        }

    def upper_limit(self, ts: float) -> SignalStrength:
        """Return Neyman's 90% limit: the signal whose TS exceeds `ts` in 90% of skies.

        After a downward fluctuation it is the sensitivity, never less.
        """
        sensitivity = self.sensitivity()
        if not ts > sensitivity.threshold:
            return sensitivity
        return at_least(sensitivity, self.required(ts, 0.0, power=LIMIT_LEVEL))

    def required(self, threshold: float, threshold_error: float, power: float) -> SignalStrength:
        """Return the signal whose TS exceeds `threshold` with probability `power`."""
        limit = self._ts.size + self.max_trials
        mean = error = math.nan
        if math.isfinite(threshold) and self.injection.events_per_flux > 0:
            mean = self._scout(threshold, power, limit)
        while math.isfinite(mean) and self._ts.size < limit:
            self._run(mean, min(_TRIALS_A_ROUND, limit - self._ts.size))
            mean, own_error = self._solve(threshold, power)
            low, high = (
                self._solve(max(threshold + s * threshold_error, 0), power)[0] for s in (-1, 1)
            )
            error = math.hypot(own_error, (high - low) / (2 * mean))
            # More injections can't improve a threshold that rests on too few background trials.
            if error <= self.precision or own_error <= self.precision / 2:
                break
        flux = mean / self.injection.events_per_flux if math.isfinite(mean) else math.nan
        return SignalStrength(mean, flux, error, threshold, self._ts.size, error <= self.precision)

    def _scout(self, threshold: float, power: float, limit: int) -> float:
        """Raise the mean until the power is passed, and return a first estimate."""
        while not self._rounds or self._power(self._highest, threshold)[0] <= power:
            mean = self._highest * _GROWTH if self._rounds else _FIRST_MEAN
            if mean > MOST_EVENTS * _GROWTH or self._ts.size + _SCOUTING_TRIALS > limit:
                return math.nan
            self._run(mean, _SCOUTING_TRIALS)
        return self._solve(threshold, power)[0]

    @property
    def _highest(self) -> float:
        return max(mean for mean, _ in self._rounds)

    def _run(self, mean: float, size: int) -> None:
        counts = self.rng.poisson(mean, size)
        ts = [ratio.best.ts for ratio in self.injection.trials(self.rng, counts)]
        self._rounds.append((mean, size))
        self._counts, self._ts = np.append(self._counts, counts), np.append(self._ts, ts)
        means, sizes = np.array(self._rounds).T
        values, index = np.unique(self._counts, return_inverse=True)
        self._log_drawn = logsumexp(values[:, None] * np.log(means) - means, b=sizes, axis=1)[index]

    def _power(self, mean: float, threshold: float) -> tuple[float, float]:
        """The power at a Poisson mean, and its error."""
        log_weight = self._counts * math.log(mean) - self._log_drawn
        weight = np.exp(log_weight - log_weight.max())
        weight /= weight.sum()
        passed = self._ts > threshold
        power = weight @ passed
        return float(power), float(np.linalg.norm(weight * (passed - power)))

    def _solve(self, threshold: float, power: float) -> tuple[float, float]:
        """The mean with this power, or the nearer end of what was tried, and its relative error."""
        low, high = 0.01, self._highest * 1.2

        def excess(mean: float) -> float:
            return self._power(mean, threshold)[0] - power

        if excess(low) >= 0 or excess(high) <= 0:
            return (low if excess(low) >= 0 else high), math.inf
        mean = float(brentq(excess, low, high, rtol=1e-5))
        slope = (excess(mean * 1.05) - excess(mean / 1.05)) / (2 * math.log(1.05))
        return mean, self._power(mean, threshold)[1] / slope if slope > 0 else math.inf
