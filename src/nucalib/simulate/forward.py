"""Events drawn forward, through a true energy and direction, with none of the likelihood's sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector import Detector, Events, Response, Selection
from nucalib.errors import InputError
from nucalib.simulate.reconstruction import SimulatorKind, reconstruct
from nucalib.sky import Backgrounds, SkyModel, Source
from nucalib.sky.angles import displaced
from nucalib.sky.declination_table import DeclinationTable

# Sources are components 0, 1, ...; so these also index arrays that end with the two backgrounds.
DIFFUSE, ATMOSPHERIC = -2, -1
_MOST_TRIES_PER_EVENT = 100_000
_LARGEST_ROUND = 1_000_000


@dataclass(frozen=True, eq=False)
class SimulatedEvents(Events):
    """Events with their truth. `component` is a source's number, `DIFFUSE` or `ATMOSPHERIC`."""

    component: IntArray
    log_energy_true: FloatArray


@dataclass(frozen=True, eq=False)
class SourceSimulator:
    """Draws the events of point sources that pass a selection."""

    detector: Detector
    selection: Selection
    kind: SimulatorKind

    def poisson_signal(
        self, rng: np.random.Generator, source: Source, cell_flux: FloatArray, component: int = 0
    ) -> SimulatedEvents:
        """Events from a flux of `cell_flux` /cm²/s in each cell of true energy."""
        counts = rng.poisson(self._detected(source, cell_flux))
        return self._signal(rng, source, counts, component)

    def fixed_signal(
        self,
        rng: np.random.Generator,
        source: Source,
        cell_flux: FloatArray,
        count: int,
        component: int = 0,
    ) -> SimulatedEvents:
        """Exactly `count` selected events; only the shape of `cell_flux` matters."""
        expected = self._detected(source, cell_flux)
        parts = [self._signal(rng, source, np.zeros(expected.shape, np.intp), component)]
        tried = 0
        while sum(map(len, parts)) < count:
            if not expected.any() or tried > _MOST_TRIES_PER_EVENT * count:
                raise InputError(f"Almost no event of {source.name} passes the selection.")
            size = min(2 * count + 16 + tried, _LARGEST_ROUND)
            counts = rng.multinomial(size, expected.ravel() / expected.sum())
            parts.append(self._signal(rng, source, counts.reshape(expected.shape), component))
            tried += size
        events = SimulatedEvents.concatenate(parts)
        return events[rng.permutation(len(events))[:count]]

    def _detected(self, source: Source, cell_flux: FloatArray) -> FloatArray:
        """Expected events before any cut, as [season, cell]."""
        seasons = self.detector.seasons
        exposure = [s.livetime * s.response.area.at(np.sin(source.dec)) for s in seasons]
        return np.asarray(np.array(exposure) * cell_flux)

    def _signal(
        self, rng: np.random.Generator, source: Source, counts: IntArray, component: int
    ) -> SimulatedEvents:
        parts: list[SimulatedEvents] = []
        for number, season in enumerate(self.detector.seasons):
            if parts and not counts[number].any():
                continue
            cell = np.repeat(np.arange(counts.shape[1]), counts[number])
            band = np.full(cell.size, season.response.smearing.band(source.dec))
            log_energy, offset, ang_err = reconstruct(rng, self.kind, season.response, band, cell)
            ra, dec = displaced(source.ra, source.dec, offset, rng.uniform(0, 2 * np.pi, cell.size))
            observed = np.array([log_energy, ang_err, ra, dec])
            events = self._events(rng, number, observed, np.full(cell.size, component), cell)
            parts.append(events[self.selection.passes(events) & (offset <= np.pi)])
        return SimulatedEvents.concatenate(parts)

    def _events(
        self,
        rng: np.random.Generator,
        season: int,
        observed: FloatArray,
        component: IntArray,
        cell: IntArray,
    ) -> SimulatedEvents:
        edges = self.detector.log_energy_edges
        log_energy_reco, ang_err, ra, dec = observed
        return SimulatedEvents(
            season=np.full(cell.size, season),
            mjd=self.detector.seasons[season].uptime.draw(rng, cell.size),
            log_energy_reco=log_energy_reco,
            ang_err=ang_err,
            ra=ra,
            dec=dec,
            component=component,
            log_energy_true=edges[cell] + (edges[1] - edges[0]) * rng.random(cell.size),
        )


@dataclass(frozen=True, eq=False)
class Simulator(SourceSimulator):
    """Draws the diffuse and atmospheric backgrounds too."""

    sky: SkyModel

    def background(self, rng: np.random.Generator, backgrounds: Backgrounds) -> SimulatedEvents:
        """Background events, by thinning a Poisson process that is uniform over the region.

        The `detector` simulator steps back from each reconstructed direction by a drawn offset to
        find the true one, so events scatter into the region from the whole sky.
        """
        diffuse = backgrounds.diffuse_flux * self.sky.diffuse_cell_intensity(
            self.detector.log_energy_edges, backgrounds.diffuse_index
        )
        seasons = range(len(self.detector.seasons))
        return SimulatedEvents.concatenate(
            [self._background(rng, n, diffuse, backgrounds.atmospheric_flux) for n in seasons]
        )

    def _background(
        self, rng: np.random.Generator, number: int, diffuse: FloatArray, atmospheric_flux: float
    ) -> SimulatedEvents:
        season = self.detector.seasons[number]
        response = season.response
        most_area, most_atmospheric = self._ceilings[response]
        ceiling = diffuse * most_area + atmospheric_flux * most_atmospheric
        ra, dec = self.selection.region.scatter(rng, season.livetime * ceiling.sum())
        counts = rng.multinomial(ra.size, ceiling.ravel() / max(ceiling.sum(), 1e-300))
        band, cell = np.divmod(np.repeat(np.arange(counts.size), counts), diffuse.size)
        log_energy, offset, ang_err = reconstruct(rng, self.kind, response, band, cell)
        dec_true = dec
        if self.kind == "detector":
            dec_true = displaced(ra, dec, offset, rng.uniform(0, 2 * np.pi, ra.size))[1]
        sin_dec = np.sin(dec_true)
        area = response.area.at_cells(sin_dec, cell)
        diffuse_rate = area * diffuse[cell]
        rate = diffuse_rate + area * atmospheric_flux * self._atmosphere.at_cells(sin_dec, cell)
        height = rng.random(ra.size) * ceiling[band, cell]
        kept = np.flatnonzero(
            (height < rate)
            & (response.smearing.band(dec_true) == band)
            & (log_energy >= self.selection.log_energy_min)
        )
        component = np.where(height[kept] < diffuse_rate[kept], DIFFUSE, ATMOSPHERIC)
        observed = np.array([log_energy[kept], ang_err[kept], ra[kept], dec[kept]])
        return self._events(rng, number, observed, component, cell[kept])

    @cached_property
    def _atmosphere(self) -> DeclinationTable:
        return self.sky.atmospheric_cell_intensity(self.detector.log_energy_edges)

    @cached_property
    def _ceilings(self) -> dict[Response, FloatArray]:
        return {s.response: self._ceiling(s.response) for s in self.detector.seasons}

    def _ceiling(self, response: Response) -> FloatArray:
        """Upper bounds on area and on area × atmospheric intensity, each as [band, cell]."""
        reach = np.sin(self.selection.region.dec_range) if self.kind == "matched" else (-1, 1)
        nodes = [
            response.area.sin_dec,
            self._atmosphere.sin_dec,
            np.sin(response.smearing.dec_edges),
        ]
        edges = np.unique(np.clip(np.concatenate(nodes), *reach))
        # Both factors are linear between these edges, so each is greatest at one of them.
        area, intensity = (
            np.maximum(values[1:], values[:-1])
            for values in (response.area.at(edges), self._atmosphere.at(edges))
        )
        band = response.smearing.band(np.arcsin(midpoints(edges)))
        ceiling = np.zeros((2, response.smearing.n_bands, area.shape[1]))
        np.maximum.at(ceiling[0], band, area)
        np.maximum.at(ceiling[1], band, area * intensity)
        return ceiling
