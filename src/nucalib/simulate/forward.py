"""Events drawn forward, through a true energy and direction, with none of the likelihood's sums."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector import Detector, Events, Response, Selection
from nucalib.errors import InputError
from nucalib.simulate.reconstruction import (
    CALIBRATED,
    Miscalibration,
    Reconstruction,
    SimulatorKind,
    reconstruction,
)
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

# Below this log Ê a cut saves too few draws to be worth its tables. The tables for a higher cut
# reach down to a multiple of the step, so that skies of many energy scales share a few.
_LOWEST_USEFUL_CUT, _CUT_STEP = 2.6, 0.2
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
    _: KW_ONLY
    scales: Miscalibration = CALIBRATED

    def poisson_signal(
        self, rng: np.random.Generator, source: Source, cell_flux: FloatArray, component: int = 0
    ) -> SimulatedEvents:
        """Return the selected events of a flux of `cell_flux` /cm²/s per cell of true energy."""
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
        """Return exactly `count` selected events; only the shape of `cell_flux` matters."""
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

    def _detected(self, source: Source, cell_flux: FloatArray) -> FloatArray:
        """Expected events that may pass the cut on Ê, in any direction, as [response, 2, cell].

        The second axis runs over the `_bands` about the source.
        """
        detector = self.detector
        exposures = detector.response_livetimes[:, None] * detector.areas_at(source.dec)
        expected = np.zeros((len(exposures), 2, cell_flux.size))
        for own, response, exposure in zip(expected, detector.responses, exposures, strict=True):
            for place, (band, share) in enumerate(self._bands(response, source).items()):
                own[place] = share * exposure * self._reconstruction(response).chance(band)
        return np.asarray(expected * cell_flux)

    def _bands(self, response: Response, source: Source) -> dict[int, float]:
        shares = self._reconstruction(response).band_shares(source.dec)
        return {int(band): float(shares[band]) for band in np.flatnonzero(shares)}

    def _reconstruction(self, response: Response) -> Reconstruction:
        cut = self.selection.log_energy_min - np.log10(self.scales.energy_scale)
        if cut < _LOWEST_USEFUL_CUT:
            return reconstruction(self.kind, response)
        return reconstruction(self.kind, response, float(cut // _CUT_STEP * _CUT_STEP))

    def _signal(
        self, rng: np.random.Generator, source: Source, counts: IntArray, component: int
    ) -> SimulatedEvents:
        parts: list[SimulatedEvents] = []
        for response, own in zip(self.detector.responses, counts, strict=True):
            if parts and not own.any():
                continue
            place, cell = np.divmod(np.repeat(np.arange(own.size), own.ravel()), own.shape[1])
            band = min(self._bands(response, source)) + place
            log_energy, offset, ang_err = self._reconstruction(response).draw(rng, band, cell)
            log_energy += np.log10(self.scales.energy_scale)
            offset *= self.scales.angular_scale
            ra, dec = displaced(source.ra, source.dec, offset, rng.uniform(0, 2 * np.pi, cell.size))
            found = Detections(log_energy, ang_err, ra, dec, np.full(cell.size, component), cell)
            events = self._events(rng, response, found)
            parts.append(events[self.selection.passes(events) & (offset <= np.pi)])
        return SimulatedEvents.concatenate(parts)

    def _events(
        self, rng: np.random.Generator, response: Response, found: Detections
    ) -> SimulatedEvents:
        """Spread a response's detections over its seasons' uptime."""
        detector, edges = self.detector, self.detector.log_energy_edges
        livetimes = detector.livetimes * [
            season.response is response for season in detector.seasons
        ]
        season = rng.choice(livetimes.size, len(found), p=livetimes / livetimes.sum())
        mjd = np.empty(len(found))
        for number in np.flatnonzero(np.bincount(season)):
            own = np.flatnonzero(season == number)
            mjd[own] = detector.seasons[number].uptime.draw(rng, own.size)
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
        """Return one sky's background. Under `detector`, events scatter in from the whole sky."""
        edges, shift = self.detector.log_energy_edges, np.log10(self.scales.energy_scale)
        diffuse = backgrounds.diffuse_flux * self.sky.diffuse_cell_intensity(
            edges, backgrounds.diffuse_index
        )
        atmospheric = backgrounds.atmospheric_flux * backgrounds.tilted(10 ** midpoints(edges))
        parts = []
        livetimes = self.detector.response_livetimes
        for (response, thinning), livetime in zip(self._thinnings.items(), livetimes, strict=True):
            found = thinning.draw(rng, Fluence(livetime * diffuse, livetime * atmospheric))
            found = replace(found, log_energy_reco=found.log_energy_reco + shift)
            parts.append(self._events(rng, response, found))
        return SimulatedEvents.concatenate(parts)

    @cached_property
    def _thinnings(self) -> dict[Response, BackgroundThinning]:
        atmosphere = self.sky.atmospheric_cell_intensity(self.detector.log_energy_edges)
        cut = self.selection.log_energy_min - np.log10(self.scales.energy_scale)
        selection = replace(self.selection, log_energy_min=cut)
        return {
            response: BackgroundThinning(reconstruction(self.kind, response), selection, atmosphere)
            for response in self.detector.responses
        }
