"""The multi-flare likelihood ratio of one sky, and its maximum: equations 1 to 4 and D3.

The equations are those of Abbasi et al. (2021), ApJL 920, L45.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.seasons import SECONDS_PER_DAY
from nucalib.frequentist.flares import seeds
from nucalib.frequentist.flares.climb import LOG_SIGMA, T0, Near, SeasonRates, climb
from nucalib.frequentist.flares.live_time import CUT_IN_SIGMA, gaussian_moments
from nucalib.frequentist.kernels import cubic_weights
from nucalib.frequentist.spectra import SpectrumFamily

SIGMA_RANGE = (1 / SECONDS_PER_DAY, 200.0)
# The paper sets 2 so that 0.1% of scrambles have a second flare. A search that misses no cluster
# needs this much for that rate, on two seasons or ten.
MIN_TS = 7.5
_LN_4 = math.log(4)
# Down to this score, the best cluster of a sky without an excess is looked for.
_LOWEST_SCORE = -12.0
_MOST_ROUNDS, _MOST_LEFT_OUT, _MOST_WEAKER = 20, 12, 5


@dataclass(frozen=True)
class FlareSettings:
    """The range of σ_T in days, and the TS that a flare needs on its own to join the best one."""

    sigma_range: tuple[float, float] = SIGMA_RANGE
    min_ts: float = MIN_TS
    single: bool = False


@dataclass(frozen=True)
class Flare:
    """A Gaussian flare of `ns` events and index `gamma`, at the MJD `t0`, of σ_T `sigma` days."""

    ns: float
    gamma: float
    t0: float
    sigma: float


@dataclass(frozen=True)
class FlareFit:
    """Equation 3's TS, or 0 if that is negative, and the flares in order of their `shares`."""

    ts: float
    flares: tuple[Flare, ...] = ()
    shares: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class FlareRatio:
    """The multi-flare likelihood ratio of one sky.

    `elapsed` is the livetime in days before each near event, and `season_sizes` counts all events.
    """

    near: Near
    elapsed: FloatArray
    season_sizes: IntArray
    model: SeasonRates
    spectra: SpectrumFamily
    settings: FlareSettings

    @cached_property
    def best(self) -> FlareFit:
        """The fit. It has no flare if none reaches a positive TS."""
        found = self._maxima(-_LN_4 / 2)
        if not len(found):
            return FlareFit(0.0)
        fit = self._fit_of([found[0, : seeds.SCORE]])
        candidates = found[found[:, seeds.SCORE] >= self._enough]
        if len(chosen := _without_overlaps(candidates, self._enough)) > 1:
            return max(fit, self._fit_of(self._jointly(chosen)), key=lambda one: one.ts)
        return fit

    def with_best_cluster(self) -> FlareFit:
        """Return `best`, or where that has no flare, the one that comes closest, at a TS of 0."""
        if self.best.flares or not len(found := self._maxima(_LOWEST_SCORE)):
            return self.best
        return FlareFit(0.0, (self.flare_at(found[0]),), (0.0,))

    def ts(self, flares: Sequence[Flare]) -> float:
        """Return equation 3's TS for these flares; −∞ if one of them misses all uptime."""
        total, signal_days = np.zeros(self.near.mjd.size), self.model.live.days
        in_season, marginal = np.zeros(signal_days.size), _LN_4
        for flare in flares:
            uptime = gaussian_moments(self.model.live, flare.t0, flare.sigma)[:, 0]
            exposure = self._at(self.model.rate, flare.gamma) * uptime
            if not exposure.any():
                return -math.inf
            total += self._ratios(flare, exposure.sum())
            contained = self._at(self.model.near_rate, flare.gamma) * uptime
            in_season += flare.ns * contained / exposure.sum()
            marginal += 2 * math.log(uptime.sum() / (math.sqrt(2 * math.pi) * signal_days.sum()))
        background = np.maximum(1 - in_season / np.maximum(self.season_sizes, 1), 1e-9)
        near = np.log1p(total / background[self.near.season]).sum()
        return float(2 * (near + self.season_sizes @ np.log(background)) + marginal)

    def weights(self, gamma: float) -> FloatArray:
        """Return each near event's S / B in space and energy, over its season's events a day."""
        node = round(float(self.spectra.position_of(gamma)))
        return seeds.event_weights(self.near, self.model, node)

    def given(self, others: Sequence[Flare]) -> Near:
        """Return the events as one flare sees them, when `others` are part of the background."""
        total = np.ones(self.near.mjd.size)
        for flare in others:
            total += self._ratios(flare, self.exposure(flare))
        return self.near._replace(amplitude=self.near.amplitude / total)

    def weaker_flares(self, listed: Sequence[Flare]) -> list[tuple[Flare, float]]:
        """Return further flares, each with the TS that it adds to `listed` and those before it."""
        found: list[tuple[Flare, float]] = []
        single = replace(self, settings=replace(self.settings, single=True))
        while len(found) < _MOST_WEAKER:
            best = replace(single, near=self.given([*listed, *(flare for flare, _ in found)])).best
            if not best.ts > 0:
                break
            found.append((best.flares[0], best.ts))
        return found

    def exposure(self, flare: Flare) -> float:
        """Return the share of a steady source's events that remain under exp(−(t − t₀)² / 2σ²)."""
        uptime = gaussian_moments(self.model.live, flare.t0, flare.sigma)[:, 0]
        return float(self._at(self.model.rate, flare.gamma) @ uptime)

    @cached_property
    def bounds(self) -> FloatArray:
        """The lower and upper bounds of a point (ln ns, γ in nodes, t₀, ln σ)."""
        live, log_sigma = self.model.live, np.log(self.settings.sigma_range)
        most = math.log(max(int(self.season_sizes.sum()), 1))
        lower = math.log(1e-3), 0, live.start.min(), log_sigma[0]
        return np.array(
            [lower, (most, self.spectra.values.size - 1, live.stop.max(), log_sigma[1])]
        )

    def flare_at(self, point: FloatArray) -> Flare:
        """Return the flare at a point (ln ns, γ in nodes, t₀, ln σ)."""
        log_ns, node, t0, log_sigma = point[:4].tolist()
        sigma = float(np.clip(float(f"{math.exp(log_sigma):.12g}"), *self.settings.sigma_range))
        return Flare(math.exp(log_ns), float(self.spectra.value_at(node)), t0, sigma)

    def point_of(self, flare: Flare) -> FloatArray:
        """Return a flare's point: the inverse of `flare_at`."""
        node = self.spectra.position_of(flare.gamma)
        return np.array([math.log(flare.ns), node, flare.t0, math.log(flare.sigma)])

    @property
    def _enough(self) -> float:
        """The score of a candidate flare."""
        return math.inf if self.settings.single else (self.settings.min_ts - _LN_4) / 2

    def _maxima(self, floor: float) -> FloatArray:
        """The best first."""
        lowest = min(floor, self._enough) - seeds.MARGIN
        starts = seeds.clusters(self.near, self.elapsed, self.model, self.bounds, lowest)
        ranked = _best_first(np.array(starts).reshape(-1, seeds.SCORE + 1))
        return _best_first(
            seeds.maxima(self.near, self.model, self.bounds, ranked, floor, self._enough)
        )

    def _jointly(self, points: list[FloatArray]) -> list[FloatArray]:
        """Climb each flare in turn, given the rest. One that then falls short is dropped."""
        for _ in range(_MOST_ROUNDS):
            scores, before = [], self.ts(list(map(self.flare_at, points)))
            for k in range(len(points)):
                near = self.given([self.flare_at(p) for p in points[:k] + points[k + 1 :]])
                value, points[k] = climb(near, self.model, self.bounds, points[k], -math.inf)
                scores.append(value)
            if len(points) > 1 and min(scores) < self._enough:
                del points[int(np.argmin(scores))]
            elif self.ts(list(map(self.flare_at, points))) < before + 1e-3:
                break
        return points

    def _fit_of(self, points: Sequence[FloatArray]) -> FlareFit:
        flares = [self.flare_at(point) for point in points]
        ts = max(self.ts(flares), 0.0)
        if len(flares) == 1:
            return FlareFit(ts, tuple(flares), (ts,))
        shares = np.array([self.ts([flare]) for flare in flares]) - _LN_4 * (1 - 1 / len(flares))
        order = np.argsort(-shares, kind="stable")
        return FlareFit(ts, tuple(flares[k] for k in order), tuple(shares[order].tolist()))

    def _ratios(self, flare: Flare, exposure: float) -> FloatArray:
        """Each near event's x, as in `climb`."""
        ratios, reach = np.zeros(self.near.mjd.size), CUT_IN_SIGMA * flare.sigma
        own = slice(*np.searchsorted(self.near.mjd, [flare.t0 - reach, flare.t0 + reach]))
        profile = np.exp(-0.5 * ((self.near.mjd[own] - flare.t0) / flare.sigma) ** 2)
        density = self._at(self.near.density[own], flare.gamma).clip(0)
        ratios[own] = flare.ns / exposure * self.near.amplitude[own] * density * profile
        return ratios

    def _at(self, table: FloatArray, gamma: float) -> FloatArray:
        first, weights = cubic_weights(float(self.spectra.position_of(gamma)), table.shape[1])
        return np.asarray(table[:, first : first + 4] @ weights[0])


def _best_first(rows: FloatArray) -> FloatArray:
    return rows[np.argsort(-rows[:, seeds.SCORE], kind="stable")]


def _without_overlaps(candidates: FloatArray, enough: float) -> list[FloatArray]:
    """Points of flares none of whose centres lies within another's cut.

    The better of two that overlap is kept. One wide flare may outscore each of two narrow ones and
    yet not both, so this is tried without the first few too, and the greatest sum wins.
    """
    t0, reach = candidates[:, T0], CUT_IN_SIGMA * np.exp(candidates[:, LOG_SIGMA])
    best, most = [], -math.inf
    for first in range(min(len(candidates), _MOST_LEFT_OUT)):
        free, chosen = np.arange(first, len(candidates)), []
        while free.size:
            chosen.append(top := free[0])
            free = free[abs(t0[free] - t0[top]) > np.maximum(reach[free], reach[top])]
        if (total := (candidates[chosen, seeds.SCORE] - enough).sum()) > most:
            best, most = chosen, total
    return [candidates[k, : seeds.SCORE].copy() for k in best]
