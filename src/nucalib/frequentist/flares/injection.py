"""Scrambled skies with flares added: simulated events, or a source's own events moved in time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Detector, Selection
from nucalib.errors import InputError
from nucalib.frequentist.flares.climb import Near
from nucalib.frequentist.flares.likelihood import Flare, FlareRatio
from nucalib.frequentist.flares.live_time import LiveTime, draw_flare_times, flare_shares, live_time
from nucalib.frequentist.flares.search import FlareSearch, in_order
from nucalib.frequentist.injection import InjectedSignal
from nucalib.frequentist.spectra import unit_flux
from nucalib.simulate import SimulatedEvents, SourceSimulator
from nucalib.simulate.reconstruction import SimulatorKind, closest_likelihood
from nucalib.simulate.scramble import scrambled_mjd
from nucalib.sky import Source
from nucalib.sky.emission import FLUX_ENERGY


@dataclass(frozen=True, eq=False)
class FlareSimulator:
    """Draws the events of flares that all have one fluence. Their `ns` is not used."""

    detector: Detector
    selection: Selection
    source: Source
    flares: Sequence[Flare]
    kind: SimulatorKind = "detector"

    @cached_property
    def expected(self) -> FloatArray:
        """Events as [flare, interval of uptime], when each has an F₀ of 1 TeV/cm².

        F₀ is E² dN/dE at 1 TeV, summed over the whole Gaussian: equations A1 and A2.
        """
        likelihood = closest_likelihood(self.detector, self.kind)
        areas = likelihood.source_areas(self.selection, self.source)[0]
        areas = areas[self.detector.response_of_season]
        by_flare = [
            (areas @ self._cell_flux(flare))[self._season_of_interval]
            * flare_shares(self.live, flare.t0, flare.sigma)
            for flare in self.flares
        ]
        return np.asarray(np.array(by_flare) / FLUX_ENERGY)

    def draw(self, rng: np.random.Generator, count: int) -> SimulatedEvents:
        """Return `count` events in random order. `component` is the number of each one's flare."""
        if not self.expected.any():
            raise InputError(f"The detector sees no event of the flares of {self.source.name}.")
        counts = rng.multinomial(count, self.expected.ravel() / self.expected.sum())
        parts: list[SimulatedEvents] = []
        for number, in_interval in enumerate(counts.reshape(self.expected.shape)):
            flare = self.flares[number]
            intervals = np.repeat(np.arange(in_interval.size), in_interval)
            mjd = draw_flare_times(rng, self.live, flare.t0, flare.sigma, intervals)
            seasons = self._season_of_interval[intervals]
            for season in np.unique(seasons) if mjd.size else [0]:
                simulator = SourceSimulator(
                    Detector((self.detector.seasons[season],)), self.selection, self.kind
                )
                own = mjd[seasons == season]
                events = simulator.fixed_signal(
                    rng, self.source, self._cell_flux(flare), own.size, number
                )
                parts.append(replace(events, season=events.season + season, mjd=own))
        return SimulatedEvents.concatenate(parts)[rng.permutation(count)]

    @cached_property
    def live(self) -> LiveTime:
        return live_time(self.detector)

    @cached_property
    def _season_of_interval(self) -> IntArray:
        return np.repeat(np.arange(self.live.days.size), np.diff(self.live.first))

    def _cell_flux(self, flare: Flare) -> FloatArray:
        return unit_flux(self.detector.log_energy_edges, flare.gamma)


@dataclass(frozen=True, eq=False)
class FlareInjection:
    """Simulated flares for `SignalTrials`, whose flux is then each flare's F₀ in TeV/cm²."""

    search: FlareSearch
    flares: Sequence[Flare]
    kind: SimulatorKind = "detector"

    @cached_property
    def simulator(self) -> FlareSimulator:
        sample, (source,) = self.search.sample.steady, self.search.steady.signal.sources
        return FlareSimulator(sample.detector, sample.selection, source, self.flares, self.kind)

    @property
    def events_per_flux(self) -> float:
        return float(self.simulator.expected.sum())

    def trials(self, rng: np.random.Generator, counts: IntArray) -> Iterator[FlareRatio]:
        """Yield the ratio of a new scramble for each of `counts`, shared among the flares."""
        search, sample = self.search, self.search.sample.steady
        signal = InjectedSignal.drawn(rng, counts, self.simulator.draw)
        density = sample.background.density(signal.events)
        found = search.candidates_among(signal.events, density, np.arange(density.size))
        added = signal.by_trial(found, found.number, sample.season_sizes.size)
        for near, (own, sizes) in zip(search.scrambled_near(signal.keys), added, strict=True):
            yield search.ratio(in_order(near, search.near(own, own.mjd)), sizes)


@dataclass(frozen=True, eq=False)
class MovedEvents:
    """The time-variability test's signal: a source's own events, gathered into `flare`.

    They are picked among the 2 ns most signal-like ones of the steady fit, so no more than that
    can be moved. `injection` gives the search, on a fixed sky, the flare and its events per F₀.
    """

    injection: FlareInjection

    @property
    def events_per_flux(self) -> float:
        return self.injection.events_per_flux

    @cached_property
    def pool(self) -> IntArray:
        """The rows of the 2 ns most signal-like events, among the observed near ones."""
        search = self.injection.search
        steady = search.steady.observed().best
        weights = search.ratio(self._near).weights(steady.gamma)
        return np.argsort(-weights, kind="stable")[: round(2 * steady.ns)]

    def trials(self, rng: np.random.Generator, counts: IntArray) -> Iterator[FlareRatio]:
        """Yield the ratio of new times for each of `counts`, with so many inside the flare."""
        search, simulator, near = self.injection.search, self.injection.simulator, self._near
        (flare,), (expected,) = simulator.flares, simulator.expected
        for count in np.minimum(counts, self.pool.size):
            key = rng.integers(2**64, dtype=np.uint64)
            mjd = scrambled_mjd(key, np.arange(near.mjd.size), near.season, search.sample.calendar)
            intervals = rng.choice(expected.size, count, p=expected / expected.sum())
            moved = rng.choice(self.pool, count, replace=False)
            mjd[moved] = draw_flare_times(rng, simulator.live, flare.t0, flare.sigma, intervals)
            yield search.ratio(in_order(near._replace(mjd=mjd)))

    @cached_property
    def _near(self) -> Near:
        return self.injection.search.observed().near
