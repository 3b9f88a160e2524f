"""Confidence regions and profile intervals, by Wilks's theorem."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtri

from nucalib.arrays import FloatArray
from nucalib.frequentist.likelihood import SteadyFit
from nucalib.frequentist.signal import SignalModel

CONTOUR_LEVELS = (0.68, 0.9, 0.99)


@dataclass(frozen=True, eq=False)
class Contour:
    """The region lies between `ns_lo` and `ns_hi` at each `gamma`; both are NaN in its gaps."""

    gamma: FloatArray
    ns_lo: FloatArray
    ns_hi: FloatArray


@dataclass(frozen=True)
class Intervals:
    """Each parameter's interval, with the other one profiled out."""

    ns_lo: float
    ns_hi: float
    gamma_lo: float
    gamma_hi: float
    flux_lo: float
    flux_hi: float


class Ratio(Protocol):
    """A likelihood ratio in ns and γ, with the methods of `LikelihoodRatio`."""

    @property
    def signal(self) -> SignalModel: ...

    @property
    def best(self) -> SteadyFit: ...

    def ts(self, ns: float, gamma: float) -> float: ...

    def fit_at(self, gamma: float) -> SteadyFit: ...

    def ns_range(self, gamma: float, height: float) -> tuple[float, float]: ...


class Profile:
    """A likelihood ratio, with its TS maximised over ns at each γ."""

    def __init__(self, ratio: Ratio) -> None:
        self.ratio = ratio
        self.gamma = np.union1d(ratio.signal.spectra.values, ratio.best.gamma)
        self.ts = np.array([ratio.fit_at(gamma).ts for gamma in self.gamma])

    def contour(self, level: float, points: int = 101) -> Contour:
        """Return the joint region of ns and γ: TS within χ²'s `level` quantile of its maximum.

        That χ² has two degrees of freedom, or one if γ is fixed.
        """
        return self._region(float(chdtri(min(self.gamma.size, 2), 1 - level)), points)

    def interval_region(self, level: float) -> Contour:
        """Return the region of one degree of freedom, whose extents are the profile intervals."""
        return self._region(float(chdtri(1, 1 - level)), 31)

    def intervals(self, level: float) -> Intervals:
        """Return the profile intervals of ns, γ and the flux normalisation at this level."""
        return self.extent(self.interval_region(level))

    def extent(self, region: Contour) -> Intervals:
        """Return the least and the greatest ns, γ and flux normalisation in a region."""
        ns = np.array([region.ns_lo, region.ns_hi])
        flux = self.ratio.signal.flux(ns, region.gamma)
        ends = (end(x) for x in (ns, region.gamma, flux) for end in (np.nanmin, np.nanmax))
        return Intervals(*map(float, ends))

    def drop_at_gamma(self, gamma: float) -> float:
        """Return how far TS falls with γ held. An interval holds γ if this is below its χ²."""
        if not self.gamma[0] <= gamma <= self.gamma[-1]:
            return np.inf
        return self.ratio.best.ts - self.ratio.fit_at(gamma).ts

    def drop_at_ns(self, ns: float) -> float:
        """Return how far TS falls with ns held and γ fitted."""
        ts = np.array([self.ratio.ts(ns, gamma) for gamma in self.gamma])
        top, most = int(ts.argmax()), float(ts.max())
        about = max(top - 1, 0), min(top + 1, ts.size - 1)
        if np.isfinite(ts[list(about)]).all():
            bounds = self.gamma[about[0]], self.gamma[about[1]]
            most = max(most, -minimize_scalar(lambda g: -self.ratio.ts(ns, g), bounds=bounds).fun)
        return self.ratio.best.ts - most

    def _region(self, drop: float, points: int) -> Contour:
        height = self.ratio.best.ts - drop
        inside = np.flatnonzero(self.ts >= height)
        low, high = self._edge(inside[0], -1, height), self._edge(inside[-1], 1, height)
        # The outline turns fastest at its ends, so the points crowd there.
        spread = (1 - np.cos(np.linspace(0, np.pi, points))) / 2
        gamma = np.union1d(low + (high - low) * spread, self.ratio.best.gamma)
        return Contour(gamma, *np.array([self.ratio.ns_range(value, height) for value in gamma]).T)

    def _edge(self, node: int, outward: int, height: float) -> float:
        if not 0 <= node + outward < self.gamma.size:
            return float(self.gamma[node])
        bracket = self.gamma[node], self.gamma[node + outward]
        return float(
            brentq(lambda gamma: self.ratio.fit_at(gamma).ts - height, *bracket, xtol=1e-6)
        )
