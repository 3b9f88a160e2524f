"""The likelihood ratio of one sky, and its maximum.

Λ(ns, γ) = Π_j Π_i [1 + ns / N_j × (S_i(γ) / B_i − f_j(γ))] over seasons j and their N_j events.
S is the density of one signal event within the search radius, and f_j its integral in season j.
That is equation 2 of Abbasi et al. (2021) without its time term. TS = 2 ln Λ at the maximum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Events
from nucalib.detector.events import Columns
from nucalib.frequentist import kernels
from nucalib.frequentist.background import Background
from nucalib.frequentist.signal import SignalModel


@dataclass(frozen=True, eq=False)
class Pairs(Columns):
    """Events near a source, once for each such source. `event` tells them apart.

    The signal's density over the background's is `weight[pair, k]` summed with `row` of the
    signal's table.
    """

    event: IntArray
    season: IntArray
    row: IntArray
    weight: FloatArray


@dataclass(frozen=True)
class SteadyFit:
    """A maximum of the likelihood ratio: TS = 2 ln Λ, the signal events and the spectral index.

    At ns = 0 the data say nothing of γ, and `gamma` is the one closest to an excess.
    """

    ts: float
    ns: float
    gamma: float


@dataclass(frozen=True, eq=False)
class LikelihoodRatio:
    """Λ(ns, γ) of one sky. `season_sizes` are the N_j: all events, near a source or not."""

    signal: SignalModel
    pairs: Pairs
    season_sizes: IntArray

    @cached_property
    def best(self) -> SteadyFit:
        """The maximum over ns ≥ 0 and γ."""
        log_ratio, ns, position = kernels.maximise(self._terms)
        return SteadyFit(2 * log_ratio, ns, float(self.signal.spectra.value_at(position)))

    def ts(self, ns: float, gamma: float) -> float:
        """Return 2 ln Λ(ns, γ), or −∞ where a season would hold more signal than events."""
        line = self.along_ns(gamma)
        return 2 * kernels.log_ratio(line, float(ns)) if ns <= line.most_ns else -np.inf

    def fit_at(self, gamma: float) -> SteadyFit:
        """Return the maximum over ns ≥ 0 at a fixed γ."""
        ns, score = kernels.best_ns(self.along_ns(gamma), 0.0)
        return SteadyFit(2 * max(score, 0.0), ns, gamma)

    def ns_range(self, gamma: float, height: float) -> tuple[float, float]:
        """Return the least and the greatest ns with TS ≥ `height` at this γ; NaN if none has."""
        line = self.along_ns(gamma)
        low, high = kernels.ns_range(line, height / 2)
        if low == high and 2 * kernels.log_ratio(line, low) < height - 0.01:
            return np.nan, np.nan
        return low, high

    def signal_probabilities(self) -> tuple[IntArray, FloatArray]:
        """Return the near events' numbers, and the chance at the best fit that each is signal."""
        line, ns = self.along_ns(self.best.gamma), self.best.ns
        background = 1 + ns * line.far_x[self._terms.season]
        events = np.empty(line.near_x.size, np.intp)
        events[self._terms.event] = self.pairs.event
        return events, 1 - background / (1 + ns * line.near_x)

    def along_ns(self, gamma: float) -> kernels.Slice:
        """Return ln Λ as a function of ns at this γ, in the form that `kernels` evaluates."""
        return kernels.slice_at(self._terms, float(self.signal.spectra.position_of(gamma)))

    @cached_property
    def _terms(self) -> kernels.Terms:
        pairs, sizes = self.pairs, self.season_sizes
        event, season = np.arange(len(pairs)), pairs.season
        if len(self.signal.sources) > 1:
            _, first, event = np.unique(pairs.event, return_index=True, return_inverse=True)
            season = season[first]
        per_event = (sizes > 0) / np.maximum(sizes, 1)
        return kernels.Terms(
            event=event,
            row=pairs.row,
            weight=pairs.weight,
            per_event=per_event,
            table=self.signal.table,
            season=season,
            far=(sizes - np.bincount(season, minlength=sizes.size)).astype(float),
            deficit=self.signal.near_fractions * per_event,
        )


def event_pairs(signal: SignalModel, background: Background, events: Events) -> Pairs:
    """Return every pair of a source and an event within its search radius."""
    parts, radius = [], signal.likelihood.search_radius(events.ang_err)
    for source in range(len(signal.sources)):
        offset = signal.offsets(source, events)
        near = np.flatnonzero(offset < radius)
        row, weight = signal.terms(source, own := events[near], offset[near])
        parts.append(Pairs(near, own.season, row, weight / background.density(own)[:, None]))
    return joined(parts)


def joined(parts: Sequence[Pairs]) -> Pairs:
    return parts[0] if len(parts) == 1 else Pairs.concatenate(parts)


def likelihood_ratio(
    signal: SignalModel, background: Background, events: Events
) -> LikelihoodRatio:
    """Return Λ(ns, γ) of `events`: all that pass the selection of `signal` and `background`."""
    sizes = np.bincount(events.season, minlength=signal.season_fractions.shape[1])
    return LikelihoodRatio(signal, event_pairs(signal, background, events), sizes)
