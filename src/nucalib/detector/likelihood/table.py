"""The smearing table's joint density of Ê, AngErr and offset, at any declination.

A source's rate at an event, per steradian, unit log Ê and bin of AngErr, is

    livetime × Σ_k Σ_b share_b(δ) × density_bk(Ê, AngErr, offset) × Σ_{E in k} area(δ, E) flux(E)

over the table's bins k of true energy and its bands b. A background event is taken to come from
where it was reconstructed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.energy_resolution import reco_bin
from nucalib.detector.events import Events
from nucalib.detector.likelihood.ang_err_bins import ANG_ERR_CENTRES, ang_err_bin
from nucalib.detector.likelihood.band_density import (
    BandDensity,
    add_densities,
    add_marginals,
    band_density,
    passing_density,
)
from nucalib.detector.likelihood.folding import Selection, region_strips
from nucalib.detector.likelihood.offsets import RINGS, ring_weights
from nucalib.detector.response import Response
from nucalib.detector.seasons import Detector
from nucalib.sky import Source
from nucalib.sky.declination_table import DeclinationTable

# For each bin of AngErr. Further out, a source's events are lost in the background; a search counts
# them as such, and allows for their number.
_SEARCH_RADII = np.minimum(np.radians(1.5) + 3 * ANG_ERR_CENTRES, np.radians(10))


@dataclass(frozen=True, eq=False)
class TableLikelihood:
    """The densities are sharpened for a later `blur` of so many dex in Ê.

    In the methods, a `shift` raises every Ê by so many bins of `RECO_EDGES` above the table's, and
    a `stretch` multiplies every offset.
    """

    detector: Detector
    blur: float = 0.0
    name: ClassVar[Literal["table"]] = "table"

    @cached_property
    def in_bin(self) -> FloatArray:
        """1 where a cell of true energy lies in a bin that no table divides, as [cell, bin]."""
        bin_of_cell = np.unique(self._own_bins, axis=1, return_inverse=True)[1]
        return np.eye(bin_of_cell.max() + 1)[bin_of_cell]

    def search_radius(self, ang_err: FloatArray) -> FloatArray:
        """Return how far from a source, in radians, a search looks at events of this AngErr."""
        return np.asarray(_SEARCH_RADII[ang_err_bin(ang_err)])

    def source_terms(
        self, events: Events, source: Source, offset: FloatArray, shift: int = 0, stretch: float = 1
    ) -> tuple[IntArray, FloatArray]:
        """Return each event's response, and its livetime × density in s / sr as [event, bin]."""
        owner = self.detector.response_of_season[events.season]
        weight = self.detector.livetimes[events.season] / stretch**2
        bins = np.array([reco_bin(events.log_energy_reco), ang_err_bin(events.ang_err)])
        total = np.zeros((len(events), self.in_bin.shape[1]))
        for number, response in enumerate(self.detector.responses):
            own = weight * (owner == number)
            for share, density in self._bands(response, source.dec):
                tables = density.reco_and_ang_err, density.offset, self._bins_of[number]
                add_densities(total, share * own, bins, offset / stretch, shift, *tables)
        return owner, total

    def spectrum_table(self, source: Source, cell_flux: FloatArray) -> FloatArray:
        """Return events per second as [spectrum, response, bin]."""
        return np.asarray((cell_flux[:, None] * self.detector.areas_at(source.dec)) @ self.in_bin)

    def source_areas(
        self, selection: Selection, source: Source, shift: int = 0, stretch: float = 1
    ) -> tuple[FloatArray, FloatArray]:
        """Return cm² as [response, cell]: of all selected events, and of the searched ones."""
        covered = selection.region.ring_coverage(
            source.ra, source.dec, np.minimum(stretch * RINGS, RINGS[-1])
        )
        within = np.array([np.inf + _SEARCH_RADII, _SEARCH_RADII])[..., None] > stretch * RINGS
        solid_angles = ((covered * within) @ ring_weights().T).reshape(2, -1)
        selected = np.zeros((2, *self._own_bins.shape))
        for number, response in enumerate(self.detector.responses):
            for share, density in self._bands(response, source.dec):
                passing = passing_density(density, selection.log_energy_min, shift)
                by_bin = solid_angles @ passing.reshape(-1, passing.shape[-1])
                selected[:, number] += share * by_bin[:, self._own_bins[number]]
        selected *= self.detector.areas_at(source.dec)
        return selected[0], selected[1]

    def source_exposure(
        self, selection: Selection, source: Source, shift: int = 0, stretch: float = 1
    ) -> FloatArray:
        """Return cm² s in each cell of true energy, counting the selected events."""
        areas = self.source_areas(selection, source, shift, stretch)[0]
        return np.asarray(self.detector.response_livetimes @ areas)

    def sky_exposure(
        self, selection: Selection, intensity: DeclinationTable | None = None, shift: int = 0
    ) -> FloatArray:
        """Return cm² s sr in each cell of true energy, weighted by `intensity` if one is given."""
        responses, exposure = self.detector.responses, np.zeros(len(self.in_bin))
        breaks = np.concatenate([response.smearing.band_ramps[0] for response in responses])
        dec, solid_angle = region_strips(selection.region, breaks)
        weight = solid_angle[:, None] * (1 if intensity is None else intensity.at(np.sin(dec)))
        for number, response in enumerate(responses):
            strips = (
                self.detector.response_livetimes[number] * response.area.at(np.sin(dec)) * weight
            )
            for shares, density in self._bands(response, dec):
                passing = density.passing(selection.log_energy_min, shift).sum(axis=(0, 1))
                exposure += shares @ strips * passing[self._own_bins[number]]
        return exposure

    def sky_rows(self, events: Events) -> FloatArray:
        """Return each event's rate from a unit intensity in each cell, in cm² s."""
        densities = self.sky_densities(events, [0])[:, 0] @ self.in_bin.T
        return np.asarray(self.local_exposure(events) * densities)

    def sky_densities(self, events: Events, shifts: Sequence[int]) -> FloatArray:
        """Return P(Ê, AngErr | E) at each event's own declination, as [event, shift, bin]."""
        owner = self.detector.response_of_season[events.season]
        reco = reco_bin(events.log_energy_reco)[:, None] - np.array(shifts)
        ang_err = ang_err_bin(events.ang_err)
        total = np.zeros((*reco.shape, self.in_bin.shape[1]))
        for number, response in enumerate(self.detector.responses):
            own = owner == number
            for shares, density in self._bands(response, events.dec):
                tables = density.reco_and_ang_err, self._bins_of[number]
                add_marginals(total, shares * own, reco, ang_err, *tables)
        return total

    def local_exposure(self, events: Events) -> FloatArray:
        """Return livetime × area at each event's season and declination, as [event, cell]."""
        areas = np.empty((len(events), len(self.in_bin)))
        for response, own in self.detector.by_response(events):
            areas[own] = response.area.at(np.sin(events.dec[own]))
        return np.asarray(areas * self.detector.livetimes[events.season, None])

    def _bands(
        self, response: Response, dec: FloatArray | float
    ) -> Iterator[tuple[FloatArray, BandDensity]]:
        """The density of each band with a share at any of these declinations, and that share."""
        position = response.smearing.band_position(dec)
        if position.size:
            for band in range(int(position.min()), int(np.ceil(position.max())) + 1):
                if (shares := np.maximum(1 - abs(position - band), 0)).any():
                    yield shares, band_density(response.smearing, band, self.blur)

    @cached_property
    def _own_bins(self) -> IntArray:
        """Each cell's bin in each response's table, as [response, cell]."""
        cells = midpoints(self.detector.log_energy_edges)
        tables = (response.smearing for response in self.detector.responses)
        return np.array([bin_index(table.log_energy_edges, cells) for table in tables])

    @cached_property
    def _bins_of(self) -> IntArray:
        """The same for the bins of `in_bin`."""
        return np.ascontiguousarray(self._own_bins[:, self.in_bin.argmax(axis=0)])
