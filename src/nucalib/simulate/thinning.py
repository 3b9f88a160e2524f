"""Background events of one response, by thinning a Poisson process that is denser everywhere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, IntArray, midpoints
from nucalib.detector import Response, Selection
from nucalib.detector.events import Columns
from nucalib.errors import InputError
from nucalib.simulate.reconstruction import Reconstruction
from nucalib.sky.angles import displaced
from nucalib.sky.declination_table import DeclinationTable

# Sources are components 0, 1, ...; so these also index arrays that end with the two backgrounds.
DIFFUSE, ATMOSPHERIC = -2, -1
MOST_DRAWS = 30_000_000


@dataclass(frozen=True, eq=False)
class Detections(Columns):
    """Events that have no season or time yet. `cell` is that of the true energy."""

    log_energy_reco: FloatArray
    ang_err: FloatArray
    ra: FloatArray
    dec: FloatArray
    component: IntArray
    cell: IntArray


def require_drawable(expected: float) -> None:
    """Raise `InputError` if a simulation expects more than `MOST_DRAWS` draws."""
    if not expected <= MOST_DRAWS:
        raise InputError(
            f"This simulation needs {expected:.3g} draws, and the limit is {MOST_DRAWS:,}; lower "
            "the flux or the livetime."
        )


@dataclass(frozen=True, eq=False)
class Fluence:
    """Neutrinos /cm²/sr in a livetime: `diffuse[cell]`, and factors on the atmospheric table's."""

    diffuse: FloatArray
    atmospheric: FloatArray


@dataclass(frozen=True, eq=False)
class BackgroundThinning:
    """Draws one response's background, by thinning a Poisson process of a higher rate.

    Each of the three ways to propose events is exact; `draw` takes the one that needs fewest.
    """

    reconstruction: Reconstruction
    selection: Selection
    atmosphere: DeclinationTable

    @property
    def response(self) -> Response:
        return self.reconstruction.response

    @property
    def scatters(self) -> bool:
        """Whether background events have an offset, which the likelihoods neglect."""
        return self.reconstruction.kind == "detector"

    def draw(self, rng: np.random.Generator, fluence: Fluence) -> Detections:
        """Return the selected events of one Poisson realisation of the fluence."""
        most_area, most_atmospheric = self._ceilings
        ceiling = fluence.diffuse * most_area + fluence.atmospheric * most_atmospheric
        if self.scatters:
            peak = np.array([ceiling[strips].max(axis=0) for strips in self._strips_of_bands])
            in_region = self._landing_in_region
        else:
            in_region, peak = self._arriving_in_region, ceiling.max(axis=0)
        region_draws = self.selection.region.summed_solid_angle * peak.sum()
        strip_draws = 2 * np.pi * np.diff(self._strip_edges) @ ceiling.sum(axis=1)
        require_drawable(min(float(region_draws), float(strip_draws)))
        if region_draws < strip_draws:
            return in_region(rng, fluence, peak)
        return self._arriving_in_strips(rng, fluence, ceiling)

    def _arriving_in_strips(
        self, rng: np.random.Generator, fluence: Fluence, ceiling: FloatArray
    ) -> Detections:
        """For a large region: neutrinos at all right ascensions, of which some land in it."""
        edges = self._strip_edges
        strip, cell = _poisson_indices(rng, 2 * np.pi * np.diff(edges)[:, None] * ceiling)
        sin_dec = edges[strip] + np.diff(edges)[strip] * rng.random(cell.size)
        kept, component = self._thin(rng, fluence, sin_dec, cell, ceiling[strip, cell])
        cell, dec = cell[kept], np.arcsin(sin_dec[kept])
        ra, angle = rng.uniform(0, 2 * np.pi, (2, cell.size))
        band = self.reconstruction.draw_bands(rng, dec)
        log_energy, offset, ang_err = self.reconstruction.draw(rng, band, cell)
        if self.scatters:
            ra, dec = displaced(ra, dec, offset, angle)
        selected = self.selection.region.contains(ra, dec) & self._energetic(log_energy)
        return Detections(log_energy, ang_err, ra, dec, component[kept], cell)[selected]

    def _arriving_in_region(
        self, rng: np.random.Generator, fluence: Fluence, peak: FloatArray
    ) -> Detections:
        """For events that are reconstructed where they arrive."""
        (cell,) = _poisson_indices(rng, self.selection.region.summed_solid_angle * peak)
        ra, dec, own = self.selection.region.propose(rng, cell.size)
        kept, component = self._thin(rng, fluence, np.sin(dec), cell, peak[cell])
        rows = np.flatnonzero(kept & own)
        ra, dec, component, cell = ra[rows], dec[rows], component[rows], cell[rows]
        band = self.reconstruction.draw_bands(rng, dec)
        log_energy, _, ang_err = self.reconstruction.draw(rng, band, cell)
        events = Detections(log_energy, ang_err, ra, dec, component, cell)
        return events[np.flatnonzero(self._energetic(log_energy))]

    def _landing_in_region(
        self, rng: np.random.Generator, fluence: Fluence, peak: FloatArray
    ) -> Detections:
        """Step back from each reconstructed direction by its offset, to any part of the sky."""
        region, edges = self.selection.region, np.arcsin(self._strip_edges)
        band, cell = _poisson_indices(rng, region.summed_solid_angle * peak)
        drawn = self.reconstruction.draw(rng, band, cell)
        south, north = region.dec_range
        ends = edges[np.array([(own.start, own.stop) for own in self._strips_of_bands]).T]
        gap = np.maximum(ends[0] - north, south - ends[1])
        able = np.flatnonzero((drawn[1] >= gap[band]) & self._energetic(drawn[0]))
        band, cell, (log_energy, offset, ang_err) = band[able], cell[able], drawn[:, able]
        ra, dec, own = region.propose(rng, cell.size)
        northward = np.sin(offset) * np.cos(rng.uniform(0, np.pi, cell.size))
        sin_dec = np.cos(offset) * np.sin(dec) + northward * np.cos(dec)
        kept, component = self._thin(rng, fluence, sin_dec, cell, peak[band, cell])
        in_band = self.reconstruction.draw_bands(rng, np.arcsin(sin_dec.clip(-1, 1))) == band
        events = Detections(log_energy, ang_err, ra, dec, component, cell)
        return events[np.flatnonzero(kept & own & in_band)]

    def _thin(
        self,
        rng: np.random.Generator,
        fluence: Fluence,
        sin_dec: FloatArray,
        cell: IntArray,
        ceiling: FloatArray,
    ) -> tuple[BoolArray, IntArray]:
        """Which proposals, made at `ceiling` per steradian, are events; and their components."""
        area = self.response.area.at_cells(sin_dec, cell)
        diffuse = area * fluence.diffuse[cell]
        atmospheric = area * fluence.atmospheric[cell] * self.atmosphere.at_cells(sin_dec, cell)
        height = rng.random(cell.size) * ceiling
        return height < diffuse + atmospheric, np.where(height < diffuse, DIFFUSE, ATMOSPHERIC)

    def _energetic(self, log_energy_reco: FloatArray) -> BoolArray:
        return log_energy_reco >= self.selection.log_energy_min

    @cached_property
    def _strip_edges(self) -> FloatArray:
        """Strips of sin δ, over all sky that events can come from, in which no table bends."""
        reach = (-1, 1) if self.scatters else np.sin(self.selection.region.dec_range)
        bands = np.sin(self.response.smearing.band_ramps[0])
        nodes = np.concatenate([reach, bands, self.response.area.sin_dec, self.atmosphere.sin_dec])
        return np.unique(np.clip(nodes, *reach))

    @cached_property
    def _strips_of_bands(self) -> list[slice]:
        """The strips in which each band has a share."""
        shares = self.reconstruction.band_shares(np.arcsin(midpoints(self._strip_edges)))
        return [slice(own[0], own[-1] + 1) for own in map(np.flatnonzero, shares.T)]

    @cached_property
    def _ceilings(self) -> tuple[FloatArray, FloatArray]:
        """Upper bounds on area and on area × atmospheric intensity, each as [strip, cell]."""
        # Both factors are linear across a strip, so each is greatest at one of its edges.
        ends = (table.at(self._strip_edges) for table in (self.response.area, self.atmosphere))
        area, intensity = (np.maximum(values[1:], values[:-1]) for values in ends)
        return area, area * intensity


def _poisson_indices(rng: np.random.Generator, expected: FloatArray) -> tuple[IntArray, ...]:
    """The indices of each entry, repeated a Poisson number of times."""
    counts = rng.poisson(expected).ravel()
    return tuple(np.repeat(axis, counts) for axis in np.indices(expected.shape))
