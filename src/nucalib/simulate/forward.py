"""Events drawn forward, through a true energy and direction, with none of the likelihood's sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Detector, Events, Response, Selection
from nucalib.errors import InputError
from nucalib.simulate.reconstruction import SimulatorKind, above_cut, reconstruct
from nucalib.simulate.thinning import (
    ATMOSPHERIC,
    DIFFUSE,
    BackgroundThinning,
    Detections,
    Fluence,
    require_drawable,
)
from nucalib.sky import Backgrounds, SkyModel, Source
from nucalib.sky.angles import displaced

__all__ = ["ATMOSPHERIC", "DIFFUSE", "SimulatedEvents", "Simulator", "SourceSimulator"]

_MOST_TRIES_PER_EVENT = 100_000
_LARGEST_ROUND = 1_000_000


@dataclass(frozen=True, eq=False)
class SimulatedEvents(Events):
    """Events with their truth. `component` is a source's number, `DIFFUSE` or `ATMOSPHERIC`."""

    component: IntArray
    log_energy_true: FloatArray


@dataclass(frozen=True, eq=False)
class SourceSimulator:
    """Draws the events of point sources that pass a selection.

    Seasons that share a response are drawn together, so events come in no order of season or time.
    """

    detector: Detector
    selection: Selection
    kind: SimulatorKind

    def poisson_signal(
        self, rng: np.random.Generator, source: Source, cell_flux: FloatArray, component: int = 0
    ) -> SimulatedEvents:
        """Events from a flux of `cell_flux` /cm²/s in each cell of true energy."""
        expected = self._detected(source, cell_flux)
        require_drawable(expected.sum())
        return self._signal(rng, source, rng.poisson(expected), component)

    def fixed_signal(
        self,
        rng: np.random.Generator,
        source: Source,
        cell_flux: FloatArray,
        count: int,
        component: int = 0,
    ) -> SimulatedEvents:
        """Exactly `count` selected events; only the shape of `cell_flux` matters."""
        require_drawable(count)
        expected = self._detected(source, cell_flux)
        if count == 0:
            return self._signal(rng, source, np.zeros(expected.shape, np.intp), component)
        parts: list[SimulatedEvents] = []
        tried = 0
        while (found := sum(map(len, parts))) < count:
            if not expected.any() or tried > _MOST_TRIES_PER_EVENT * (found + 1):
                raise InputError(f"Almost no event of {source.name} passes the selection.")
            size = min(2 * count + 16 + tried, _LARGEST_ROUND)
            counts = rng.multinomial(size, expected.ravel() / expected.sum())
            parts.append(self._signal(rng, source, counts.reshape(expected.shape), component))
            tried += size
        return SimulatedEvents.concatenate(parts)[rng.permutation(found)[:count]]

    @cached_property
    def _livetimes(self) -> dict[Response, FloatArray]:
        """For each response, the seconds of every season that it serves."""
        seasons = self.detector.seasons
        livetimes = np.array([season.livetime for season in seasons])
        responses = np.array([season.response for season in seasons])
        return {response: livetimes * (responses == response) for response in responses}

    def _detected(self, source: Source, cell_flux: FloatArray) -> FloatArray:
        """Expected events that may pass the cut on Ê, in any direction, as [response, cell]."""
        exposure = [
            livetimes.sum()
            * response.area.at(np.sin(source.dec))
            * self._above_cut(response)[1][response.smearing.band(source.dec)]
            for response, livetimes in self._livetimes.items()
        ]
        return np.asarray(np.array(exposure) * cell_flux)

    def _above_cut(self, response: Response) -> tuple[Response, FloatArray]:
        return above_cut(self.kind, response, self.selection.log_energy_min)

    def _signal(
        self, rng: np.random.Generator, source: Source, counts: IntArray, component: int
    ) -> SimulatedEvents:
        parts: list[SimulatedEvents] = []
        for response, in_cell in zip(self._livetimes, counts, strict=True):
            if parts and not in_cell.any():
                continue
            cell = np.repeat(np.arange(in_cell.size), in_cell)
            band = np.full(cell.size, response.smearing.band(source.dec))
            cut = self._above_cut(response)[0]
            log_energy, offset, ang_err = reconstruct(rng, self.kind, cut, band, cell)
            ra, dec = displaced(source.ra, source.dec, offset, rng.uniform(0, 2 * np.pi, cell.size))
            found = Detections(log_energy, ang_err, ra, dec, np.full(cell.size, component), cell)
            events = self._events(rng, response, found)
            parts.append(events[self.selection.passes(events) & (offset <= np.pi)])
        return SimulatedEvents.concatenate(parts)

    def _events(
        self, rng: np.random.Generator, response: Response, found: Detections
    ) -> SimulatedEvents:
        """Spread a response's detections over its seasons' uptime."""
        livetimes, edges = self._livetimes[response], self.detector.log_energy_edges
        season = rng.choice(livetimes.size, len(found), p=livetimes / livetimes.sum())
        mjd = np.empty(len(found))
        for number in np.flatnonzero(np.bincount(season)):
            own = np.flatnonzero(season == number)
            mjd[own] = self.detector.seasons[number].uptime.draw(rng, own.size)
        return SimulatedEvents(
            season=season,
            mjd=mjd,
            log_energy_reco=found.log_energy_reco,
            ang_err=found.ang_err,
            ra=found.ra,
            dec=found.dec,
            component=found.component,
            log_energy_true=edges[found.cell] + (edges[1] - edges[0]) * rng.random(len(found)),
        )


@dataclass(frozen=True, eq=False)
class Simulator(SourceSimulator):
    """Draws the diffuse and atmospheric backgrounds too."""

    sky: SkyModel

    def background(self, rng: np.random.Generator, backgrounds: Backgrounds) -> SimulatedEvents:
        """Background events. With the `detector` simulator they scatter in from the whole sky."""
        diffuse = backgrounds.diffuse_flux * self.sky.diffuse_cell_intensity(
            self.detector.log_energy_edges, backgrounds.diffuse_index
        )
        parts = []
        for response, thinning in self._thinnings.items():
            livetime = self._livetimes[response].sum()
            fluence = Fluence(livetime * diffuse, livetime * backgrounds.atmospheric_flux)
            parts.append(self._events(rng, response, thinning.draw(rng, fluence)))
        return SimulatedEvents.concatenate(parts)

    @cached_property
    def _thinnings(self) -> dict[Response, BackgroundThinning]:
        atmosphere = self.sky.atmospheric_cell_intensity(self.detector.log_energy_edges)
        return {
            response: BackgroundThinning(response, self.selection, self.kind, atmosphere)
            for response in self._livetimes
        }
