"""The fit of several sources to the same events, and a further source's TS beside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from nucalib.analysis.neighbours.amplitudes import best_amplitudes, log_likelihoods
from nucalib.arrays import FloatArray
from nucalib.detector import Events, Selection
from nucalib.detector.background.estimate import DataBackground
from nucalib.detector.likelihood.choice import Likelihood, LikelihoodName, summed_terms
from nucalib.simulate.null_skies import NeighbourEvents, NullSkies, SkyBatch, fixed_reach
from nucalib.simulate.real_sky import RealSky
from nucalib.sky import Source
from nucalib.sky.angles import separation

type LightCurve = Callable[[Events], FloatArray]

_LEAST_PROBABILITY = 1e-3
_TRIED_COUNTS = np.geomspace(0.1, 3000, 16)


def ring_background(sky: RealSky, likelihood: LikelihoodName) -> DataBackground:
    """Return the window's background, from all right ascensions and so the same in any scramble."""
    return sky.in_window_of(sky.census.estimate(likelihood))


@dataclass(frozen=True, eq=False)
class SourceDensity:
    """A source's density of selected events, for each spectrum of `cell_flux[spectrum, cell]`.

    `light_curve` gives its rate at the events' times over its mean rate.
    """

    likelihood: Likelihood
    selection: Selection
    source: Source
    cell_flux: FloatArray
    light_curve: LightCurve | None = None

    @cached_property
    def events_per_flux(self) -> FloatArray:
        return self.cell_flux @ self.likelihood.source_exposure(self.selection, self.source)

    def __call__(self, events: Events) -> FloatArray:
        """Per steradian and unit log Ê, for one expected event, as [spectrum, event]."""
        offset = separation(self.source.ra, self.source.dec, events.ra, events.dec)
        row, weight = self.likelihood.source_terms(events, self.source, offset)
        density = np.ascontiguousarray(summed_terms(row, weight, self._table).T)
        return density if self.light_curve is None else density * self.light_curve(events)

    @cached_property
    def _table(self) -> FloatArray:
        flux_per_event = self.cell_flux / np.maximum(self.events_per_flux, 1e-300)[:, None]
        table = self.likelihood.spectrum_table(self.source, flux_per_event)
        return np.ascontiguousarray(np.moveaxis(table, 0, -1))


@dataclass(frozen=True, eq=False)
class Blend:
    """Sources that are fitted together to the events of `skies`, over a `background` without them.

    `amplitudes` are the expected events of each spectrum of each of the `densities` in turn.
    """

    skies: NullSkies
    densities: Sequence[SourceDensity]
    background: DataBackground
    amplitudes: FloatArray

    @classmethod
    def fitted(cls, skies: NullSkies, densities: Sequence[SourceDensity]) -> Self:
        """Return the best fit of the real events. Its own `skies` keep these sources' events."""
        observed, sky = skies.observed(), skies.sky
        signal = np.vstack([density(observed.events) for density in densities])
        amplitudes = np.zeros(len(signal))

        def origins(background: DataBackground) -> FloatArray:
            nonlocal amplitudes
            ratios = signal / sky.in_window_of(background).rate(observed.events)
            amplitudes = best_amplitudes(ratios, np.ones(ratios.shape[1]), amplitudes)[1]
            return np.asarray(amplitudes[:, None] * ratios / (1 + amplitudes @ ratios))

        background = sky.cross_fit.without_sources(
            sky.census.estimate(densities[0].likelihood.name),
            lambda background: (observed.events, origins(background).sum(axis=0)),
        )
        origin = origins(background)
        firsts = np.cumsum([0, *(len(density.cell_flux) for density in densities[:-1])])
        probability = np.add.reduceat(origin, firsts).T
        kept = probability.sum(axis=1) > _LEAST_PROBABILITY
        neighbours = NeighbourEvents(
            [density.source for density in densities],
            observed.row[kept],
            observed.events[kept],
            probability[kept],
            sky.footprint,
        )
        skies = replace(skies, neighbours=neighbours)
        return cls(skies, densities, sky.in_window_of(background), amplitudes)

    def without(self, source: Source) -> Self:
        """Return the same fit with one source left out, whose events then count as background."""
        kept = [density.source is not source for density in self.densities]
        sizes = [len(density.cell_flux) for density in self.densities]
        densities = [density for density in self.densities if density.source is not source]
        amplitudes = self.amplitudes[np.repeat(kept, sizes)]
        assert self.skies.neighbours is not None
        skies = replace(self.skies, neighbours=self.skies.neighbours.only(kept))
        return replace(self, skies=skies, densities=densities, amplitudes=amplitudes)

    def within(self, selection: Selection) -> Self:
        """Return the same fit, with its amplitudes scaled to a smaller region."""
        densities = [replace(density, selection=selection) for density in self.densities]
        now, before = (
            np.concatenate([density.events_per_flux for density in own])
            for own in (densities, self.densities)
        )
        skies = replace(self.skies, reach=fixed_reach(selection.region.radius))
        amplitudes = self.amplitudes * now / np.maximum(before, 1e-300)
        return replace(self, skies=skies, densities=densities, amplitudes=amplitudes)

    def rate(self, events: Events) -> FloatArray:
        """Return the fitted sources' rate at each event, per steradian and unit log Ê."""
        return np.asarray(self.amplitudes @ self._signal(events))

    def ratios(self, target: SourceDensity, events: Events) -> "BlendedRatios":
        """Return the target's and the neighbours' signal over background at these events."""
        rate = self.background.rate(events)
        return BlendedRatios(target(events) / rate, self._signal(events) / rate, self.amplitudes)

    def ts(self, target: SourceDensity, batch: SkyBatch) -> FloatArray:
        """Return the target's TS in each sky, with the neighbours fitted anew to each."""
        every = self.ratios(target, batch.events)
        return np.array([every.part(*ends).peak()[0] for ends in pairwise(batch.starts)])

    def _signal(self, events: Events) -> FloatArray:
        return np.vstack([density(events) for density in self.densities])


@dataclass(frozen=True, eq=False)
class BlendedRatios:
    """One sky's signal over background, as [spectrum, event]: the `target`'s and its neighbours'.

    TS = 2 ln(L(target and neighbours) / L(neighbours alone)), with each at its own best fit. Fits
    of the neighbours begin at `start`.
    """

    target: FloatArray
    neighbours: FloatArray
    start: FloatArray

    @classmethod
    def alone(cls, target: FloatArray) -> Self:
        """Return the ratios of a target without neighbours."""
        return cls(target, np.zeros((1, target.shape[1])), np.zeros(1))

    def part(self, first: int, stop: int) -> Self:
        """Return the ratios of the events from `first` to `stop`."""
        neighbours = np.ascontiguousarray(self.neighbours[:, first:stop])
        return replace(self, target=self.target[:, first:stop], neighbours=neighbours)

    def peak(self) -> tuple[float, float]:
        """Return the greatest TS over the target's spectra, and the number of events there."""
        rising = self.target[self.slopes > 0]
        if not len(rising):
            return 0.0, 0.0
        # TS changes smoothly with the spectrum, so it is enough to climb from the spectrum that
        # is best while the neighbours stay as they are.
        held = rising / (1 + self._null[1] @ self.neighbours)
        counts = np.tile(_TRIED_COUNTS, (len(held), 1))
        best = int(log_likelihoods(held, np.array([0, held.shape[1]]), counts).max(axis=2).argmax())
        fits = {best: self.fit(rising[best])}
        for step in (-1, 1):
            while 0 <= (node := best + step) < len(rising) and node not in fits:
                fits[node] = self.fit(rising[node])
                best = max(best, node, key=fits.__getitem__)
        return fits[best]

    @property
    def slopes(self) -> FloatArray:
        """How fast ln Λ rises with the target's first events, for each of its spectra."""
        return np.asarray(self.target @ (1 / (1 + self._null[1] @ self.neighbours)) - 1)

    def fit(self, ratios: FloatArray) -> tuple[float, float]:
        """Return TS and the best number of events, for a target with these ratios."""
        both, start = np.vstack([ratios, self.neighbours]), np.append(0.0, self._null[1])
        value, amplitudes = best_amplitudes(both, np.ones(ratios.size), start)
        return max(2 * (value - self._null[0]), 0.0) * bool(amplitudes[0]), float(amplitudes[0])

    def ts_at(self, ratios: FloatArray, events: float) -> float:
        """Return TS with the target held at so many events and the neighbours fitted."""
        value = best_amplitudes(self.neighbours, 1 + events * ratios, self._null[1])[0]
        return 2 * (value - events - self._null[0])

    @cached_property
    def _null(self) -> tuple[float, FloatArray]:
        return best_amplitudes(self.neighbours, np.ones(self.neighbours.shape[1]), self.start)
