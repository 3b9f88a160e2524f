"""Scrambled skies with a simulated signal added."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.events import Columns
from nucalib.errors import InputError
from nucalib.frequentist.likelihood import LikelihoodRatio, Pairs, event_pairs
from nucalib.frequentist.search import Search
from nucalib.simulate import SimulatedEvents, SourceSimulator
from nucalib.simulate.null_skies import Keys
from nucalib.simulate.reconstruction import SimulatorKind


@dataclass(frozen=True, eq=False)
class InjectedSignal:
    """Many trials' scramble `keys` and signal `events`, with the `trial` that each event is in."""

    keys: Keys
    events: SimulatedEvents
    trial: IntArray

    @classmethod
    def drawn(
        cls,
        rng: np.random.Generator,
        counts: IntArray,
        draw: Callable[[np.random.Generator, int], SimulatedEvents],
    ) -> Self:
        """Return a trial for each of `counts`, with so many events of one call of `draw`."""
        keys = rng.integers(2**64, size=counts.size, dtype=np.uint64)
        return cls(keys, draw(rng, int(counts.sum())), np.repeat(np.arange(counts.size), counts))

    def by_trial[T: Columns](
        self, table: T, event: IntArray, seasons: int
    ) -> Iterator[tuple[T, IntArray]]:
        """Yield each trial's rows of `table`, and its number of signal events in each season.

        `event` is the row of `events` that each row of the table is about, in rising order.
        """
        sizes = np.zeros((self.keys.size, seasons), np.intp)
        np.add.at(sizes, (self.trial, self.events.season), 1)
        starts = np.searchsorted(self.trial[event], np.arange(self.keys.size + 1))
        return zip((table[first:stop] for first, stop in pairwise(starts)), sizes, strict=True)


@dataclass(frozen=True, eq=False)
class Injection:
    """Adds a steady signal to scrambles, shared among a stack's sources by their weights.

    `cell_flux` is its spectrum at unit normalisation, in /cm²/s in each cell of true energy. It
    need not be one of the spectra that are fitted.
    """

    search: Search
    cell_flux: FloatArray
    kind: SimulatorKind = "detector"

    @cached_property
    def events_per_flux(self) -> float:
        """The expected number of selected events at unit normalisation."""
        return float(self._source_events.sum())

    def draw(self, rng: np.random.Generator, count: int) -> SimulatedEvents:
        """Return `count` signal events in random order, each of a random source and season."""
        if self.events_per_flux == 0:
            raise InputError("The detector sees no event of the spectrum that is to be injected.")
        counts = rng.multinomial(count, self._source_events / self.events_per_flux)
        parts = [
            self._simulator.fixed_signal(rng, source, self.cell_flux, int(counts[k]), k)
            for k, source in enumerate(self.search.signal.sources)
            if counts[k] or k == 0
        ]
        return SimulatedEvents.concatenate(parts)[rng.permutation(count)]

    def trials(self, rng: np.random.Generator, counts: IntArray) -> Iterator[LikelihoodRatio]:
        """Yield the ratio of a new scramble for each of `counts`, with so many events added."""
        search, sample = self.search, self.search.sample
        signal = InjectedSignal.drawn(rng, counts, self.draw)
        pairs = event_pairs(search.signal, sample.background, signal.events)
        pairs = pairs[np.argsort(pairs.event, kind="stable")]
        renumbered = replace(pairs, event=pairs.event + len(sample.events))
        added = signal.by_trial(renumbered, pairs.event, sample.season_sizes.size)
        for key, (own, sizes) in zip(signal.keys, added, strict=True):
            sky = Pairs.concatenate([search.pairs(key), own])
            yield LikelihoodRatio(search.signal, sky, sample.season_sizes + sizes)

    @cached_property
    def _source_events(self) -> FloatArray:
        return np.asarray(self.search.signal.exposure.sum(axis=1) @ self.cell_flux)

    @cached_property
    def _simulator(self) -> SourceSimulator:
        sample = self.search.sample
        return SourceSimulator(sample.detector, sample.selection, self.kind)
