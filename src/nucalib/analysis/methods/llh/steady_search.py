"""The likelihood-ratio search for a source or a stack, alone or beside neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from nucalib.analysis.neighbours.blend import BlendedRatios, SourceDensity
from nucalib.analysis.neighbours.neighbourhood import Neighbourhood
from nucalib.analysis.significance.p_values import ScrambleTest
from nucalib.analysis.significance.rare_trials import rare_trials
from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.background.estimate import DataBackground
from nucalib.frequentist import Injection, Search
from nucalib.frequentist.injection import InjectedSignal
from nucalib.frequentist.likelihood import LikelihoodRatio, Pairs, SteadyFit, event_pairs
from nucalib.frequentist.own_events import OwnEvents
from nucalib.frequentist.signal import SignalModel
from nucalib.simulate.null_skies import Keys, NullSkies, Placed, fixed_reach
from nucalib.simulate.real_sky import RealSky

# A longer stack's TS is a sum of many terms, whose tail a fit describes well.
_MOST_TILTED = 200
# Beside neighbours, TS is the greatest of about so many spectra's.
_TESTED_SPECTRA = 13


@dataclass(frozen=True, eq=False)
class SteadySearch:
    """The search for a source or a stack that has no neighbours.

    `sky` holds the events of the search's sample, in its order. `weights` are a stack's.
    """

    search: Search
    sky: RealSky
    weights: FloatArray | None = None

    def __post_init__(self) -> None:
        assert self.sky.events is self.search.sample.events, "rows must mean the same in both"

    def ratio(self) -> LikelihoodRatio:
        """Return the ratio that estimates come from."""
        return self._own_events.ratio if self._subtracts else self.search.observed()

    def test(self, seed: int, cores: int = 1) -> tuple[float, ScrambleTest]:
        """Return the observed TS, and its distribution in scrambles."""
        sources, rare = self.search.signal.sources, None
        if len(sources) <= _MOST_TILTED:
            skies = NullSkies(self.sky, sources, fixed_reach(0))
            fluxes = np.ones(len(sources)) if self.weights is None else self.weights
            background = self.search.sample.background
            assert isinstance(background, DataBackground)
            rare = rare_trials(self._tilted_ts, skies, background, sources, seed, fluxes)
        return self.search.observed().best.ts, ScrambleTest(
            self.search.background_ts, seed, rare, cores
        )

    def injection(self, cell_flux: FloatArray) -> Injection:
        """Return the injector of a spectrum with `cell_flux` /cm²/s in each cell of true energy."""
        return Injection(self.search, cell_flux)

    def limit_test(self, rng: np.random.Generator) -> tuple[float, Search]:
        """Return the TS that a limit rests on, and the search to inject its trials into.

        Injected events are in neither the background's estimate nor the scrambles. So the source's
        own fitted events must leave both, or its TS would fall short of a like injection's.
        """
        search, own = self.search, self._own_events
        removed = own.rows[rng.random(own.rows.size) < own.probability]
        bands = [band.without(removed) for band in search.bands]
        sample = replace(search.sample, background=own.background)
        return own.ratio.best.ts, replace(search, sample=sample, bands=tuple(bands))

    @property
    def _subtracts(self) -> bool:
        """SkyLLH's likelihood leaves a source in its own background."""
        return self.search.sample.background.likelihood == "table"

    @cached_property
    def _own_events(self) -> OwnEvents:
        return OwnEvents.of(self.search)

    def _tilted_ts(self, keys: Keys, placed: Placed) -> FloatArray:
        search, sample, values = self.search, self.search.sample, []
        moved = replace(sample.events[placed.row], ra=placed.ra, dec=placed.dec)
        added = event_pairs(search.signal, sample.background, moved)
        added, trial_of = replace(added, event=placed.row[added.event]), placed.trial[added.event]
        for trial, key in enumerate(keys):
            pairs = search.pairs(key)
            kept = pairs[~np.isin(pairs.event, placed.row[placed.trial == trial])]
            pairs = Pairs.concatenate([kept, added[trial_of == trial]])
            values.append(LikelihoodRatio(search.signal, pairs, sample.season_sizes).best.ts)
        return np.array(values)


@dataclass(frozen=True, eq=False)
class BlendedSearch:
    """A `SteadySearch` of one source, whose neighbours are fitted along with it in every sky."""

    search: Search
    neighbourhood: Neighbourhood

    def ratio(self) -> "BlendedRatio":
        """Return the ratio that estimates come from, with the neighbours profiled out."""
        signal, beside = self.search.signal, self.neighbourhood.beside
        target = self.neighbourhood.target(signal.spectra.cell_flux)
        ratios = beside.ratios(target, beside.skies.observed().events)
        return BlendedRatio(signal, ratios, target.events_per_flux / signal.events_per_flux)

    def test(self, seed: int, cores: int = 1) -> tuple[float, ScrambleTest]:
        """Return the observed TS, and its distribution in skies that hold only the neighbours."""
        return self.neighbourhood.test(self.tested, seed, cores)

    def injection(self, cell_flux: FloatArray) -> "BlendedInjection":
        """Return the injector of a spectrum into skies that hold the neighbours."""
        return BlendedInjection(self, Injection(self.search, cell_flux))

    @cached_property
    def tested(self) -> SourceDensity:
        """The source's density for the spectra that its TS is maximised over."""
        flux = self.search.signal.spectra.cell_flux
        nodes = np.unique(np.linspace(0, len(flux) - 1, _TESTED_SPECTRA).round().astype(int))
        return self.neighbourhood.target(flux[nodes])


@dataclass(frozen=True, eq=False)
class BlendedRatio:
    """A source's likelihood ratio with its neighbours profiled out, for `Profile`.

    ns counts the source's events on the whole sky, of which `contained[node]` lie in the region.
    """

    signal: SignalModel
    ratios: BlendedRatios
    contained: FloatArray

    @cached_property
    def best(self) -> SteadyFit:
        fits = [self.fit_at(float(gamma)) for gamma in self.signal.spectra.values]
        nearest = fits[int(self.ratios.slopes.argmax())]
        return max([nearest, *fits], key=lambda fit: fit.ts)

    def ts(self, ns: float, gamma: float) -> float:
        ratios, contained = self._at(gamma)
        return self.ratios.ts_at(ratios, ns * contained)

    def fit_at(self, gamma: float) -> SteadyFit:
        ratios, contained = self._at(gamma)
        ts, events = self.ratios.fit(ratios)
        return SteadyFit(ts, events / contained, gamma)

    def ns_range(self, gamma: float, height: float) -> tuple[float, float]:
        top = self.fit_at(gamma)
        if self.ts(top.ns, gamma) <= height:
            return (top.ns, top.ns) if top.ts > height - 0.01 else (np.nan, np.nan)

        def crossing(end: float) -> float:
            return float(brentq(lambda ns: self.ts(ns, gamma) - height, top.ns, end, rtol=1e-3))

        step = 2 + 2 * top.ns**0.5
        while self.ts(top.ns + step, gamma) > height:
            step *= 3
        return crossing(0.0) if height > 0 else 0.0, crossing(top.ns + step)

    def _at(self, gamma: float) -> tuple[FloatArray, float]:
        position = self.signal.spectra.position_of(gamma)
        shares = np.maximum(1 - abs(np.arange(self.contained.size) - position), 0)
        nodes = np.flatnonzero(shares)
        return shares[nodes] @ self.ratios.target[nodes], float(shares @ self.contained)


@dataclass(frozen=True)
class _Trial:
    best: SteadyFit


@dataclass(frozen=True, eq=False)
class BlendedInjection:
    """The signal of `alone`, added to skies that hold the neighbours."""

    search: BlendedSearch
    alone: Injection

    @property
    def events_per_flux(self) -> float:
        return self.alone.events_per_flux

    def trials(self, rng: np.random.Generator, counts: IntArray) -> Iterator[_Trial]:
        """Yield the TS, as `best.ts`, of a new sky for each of `counts` signal events."""
        neighbourhood, first = self.search.neighbourhood, 0
        signal = InjectedSignal.drawn(rng, counts, self.alone.draw)
        selected = neighbourhood.selection.passes(signal.events)
        for batch in neighbourhood.beside.skies.batches(signal.keys):
            trial, first = signal.trial - first, first + batch.size
            own = selected & (trial >= 0) & (trial < batch.size)
            skies = batch.with_added(signal.events[own], trial[own])
            for ts in neighbourhood.null.ts(self.search.tested, skies):
                yield _Trial(SteadyFit(ts, np.nan, np.nan))
