"""Confidence regions and profile intervals, by Wilks's theorem."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtri

from nucalib.arrays import FloatArray
from nucalib.frequentist import kernels
from nucalib.frequentist.likelihood import LikelihoodRatio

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


class Profile:
    """A likelihood ratio, with its TS maximised over ns at each γ."""

    def __init__(self, ratio: LikelihoodRatio) -> None:
        self.ratio = ratio
        self.gamma = np.union1d(ratio.signal.spectra.values, ratio.best.gamma)
        self.ts = np.array([ratio.fit_at(gamma).ts for gamma in self.gamma])

    def contour(self, level: float, points: int = 101) -> Contour:
        """The joint region of ns and γ, which has two degrees of freedom unless γ is fixed."""
        return self._region(float(chdtri(min(self.gamma.size, 2), 1 - level)), points)

    def intervals(self, level: float) -> Intervals:
        """The extent of the region with one degree of freedom, along ns, γ and flux."""
        region = self._region(float(chdtri(1, 1 - level)), 31)
        ns = np.array([region.ns_lo, region.ns_hi])
        flux = self.ratio.signal.flux(ns, region.gamma)
        ends = (end(x) for x in (ns, region.gamma, flux) for end in (np.nanmin, np.nanmax))
        return Intervals(*map(float, ends))

    def drop_at_gamma(self, gamma: float) -> float:
        """How far TS falls with γ held. An interval holds γ if this is under its χ² quantile."""
        if not self.gamma[0] <= gamma <= self.gamma[-1]:
            return np.inf
        return self.ratio.best.ts - self.ratio.fit_at(gamma).ts

    def drop_at_ns(self, ns: float) -> float:
        """The same with ns held."""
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
        ends = np.empty((2, gamma.size))
        for k, value in enumerate(gamma):
            line = self.ratio.along_ns(value)
            ends[:, k] = kernels.ns_range(line, height / 2)
            if ends[0, k] == ends[1, k] and 2 * kernels.log_ratio(line, ends[0, k]) < height - 0.01:
                ends[:, k] = np.nan
        return Contour(gamma, *ends)

    def _edge(self, node: int, outward: int, height: float) -> float:
        if not 0 <= node + outward < self.gamma.size:
            return float(self.gamma[node])
        bracket = self.gamma[node], self.gamma[node + outward]
        return float(
            brentq(lambda gamma: self.ratio.fit_at(gamma).ts - height, *bracket, xtol=1e-6)
        )
