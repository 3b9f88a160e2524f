"""Scrambled skies with a simulated signal added."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.errors import InputError
from nucalib.frequentist.likelihood import LikelihoodRatio, Pairs, event_pairs
from nucalib.frequentist.search import Search
from nucalib.simulate import SimulatedEvents, SourceSimulator
from nucalib.simulate.reconstruction import SimulatorKind


@dataclass(frozen=True, eq=False)
class Injection:
    """A signal of one spectrum: `cell_flux` at unit normalisation, shared as the search's weights.

    It need not be one of the spectra that are fitted.
    """

    search: Search
    cell_flux: FloatArray
    kind: SimulatorKind = "detector"

    @cached_property
    def events_per_flux(self) -> float:
        return float(self._source_events.sum())

    def draw(self, rng: np.random.Generator, count: int) -> SimulatedEvents:
        """Signal events in random order, each from a source and season picked at random."""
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
        """A new scramble for each of `counts`, with so many signal events added."""
        search, sample = self.search, self.search.sample
        keys = rng.integers(2**64, size=counts.size, dtype=np.uint64)
        events = self.draw(rng, int(counts.sum()))
        added = event_pairs(search.signal, sample.background, events)
        added = added[np.argsort(added.event, kind="stable")]
        starts = np.append(0, np.cumsum(counts))
        first_pair = np.searchsorted(added.event, starts)
        added = replace(added, event=added.event + len(sample.events))
        for trial, key in enumerate(keys):
            own = added[first_pair[trial] : first_pair[trial + 1]]
            seasons = events.season[starts[trial] : starts[trial + 1]]
            sizes = sample.season_sizes + np.bincount(seasons, minlength=sample.season_sizes.size)
            yield LikelihoodRatio(search.signal, Pairs.concatenate([search.pairs(key), own]), sizes)

    @cached_property
    def _source_events(self) -> FloatArray:
        return np.asarray(self.search.signal.exposure.sum(axis=1) @ self.cell_flux)

    @cached_property
    def _simulator(self) -> SourceSimulator:
        sample = self.search.sample
        return SourceSimulator(sample.detector, sample.selection, self.kind)
