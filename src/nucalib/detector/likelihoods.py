"""The two densities of reconstructed events that a Bayesian fit can assume."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import ClassVar, Literal

import numpy as np

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector import folding
from nucalib.detector.energy_resolution import reco_bin, smooth_energy_density
from nucalib.detector.events import Events
from nucalib.detector.folding import Selection
from nucalib.detector.joint_angles import joint_angles
from nucalib.detector.response import Response
from nucalib.detector.seasons import Detector
from nucalib.sky import Source
from nucalib.sky.angles import separation
from nucalib.sky.declination_table import DeclinationTable

type LikelihoodName = Literal["rayleigh", "table"]

# Tails further out than this are far below the background's density.
_TABLE_REACH = np.radians(15)


@dataclass(frozen=True, eq=False)
class RayleighLikelihood:
    """The paper's: smooth P(Ê | E), and a Rayleigh offset of width AngErr. See `folding`."""

    detector: Detector
    name: ClassVar[LikelihoodName] = "rayleigh"

    def source_exposure(self, selection: Selection, source: Source) -> FloatArray:
        return folding.source_exposure(self.detector, selection, source)

    def sky_exposure(
        self, selection: Selection, flux: DeclinationTable | None = None
    ) -> FloatArray:
        return folding.sky_exposure(self.detector, selection, flux)

    def source_rows(self, events: Events, source: Source) -> tuple[IntArray, FloatArray]:
        return folding.source_rows(self.detector, events, source)

    def sky_rows(self, events: Events) -> FloatArray:
        return folding.sky_rows(self.detector, events)


@dataclass(frozen=True, eq=False)
class TableLikelihood:
    """The smearing table's joint density of Ê, AngErr and offset, in its own bins of true energy.

    Rows are per bin of AngErr, besides what they are in `folding`. A background estimated from data
    has no density in AngErr; so without `with_ang_err`, AngErr is taken as given, as in the paper.
    """

    detector: Detector
    with_ang_err: bool = True
    name: ClassVar[LikelihoodName] = "table"

    def source_exposure(self, selection: Selection, source: Source) -> FloatArray:
        edges, covered = folding.covered_rings(selection.region, source)
        exposure = np.zeros(self.detector.log_energy_edges.size - 1)
        for season, blocked in zip(self.detector.seasons, self._blocked.seasons, strict=True):
            response, band = season.response, int(season.response.smearing.band(source.dec))
            contained = joint_angles(response, band).containment(edges, covered)[
                _true_bins(response)
            ]
            passing = blocked.response.reco_probability(selection.log_energy_min)[band]
            selected = (contained.T * passing).sum(axis=0)
            exposure += season.livetime * response.area.at(np.sin(source.dec)) * selected
        return exposure

    def sky_exposure(
        self, selection: Selection, flux: DeclinationTable | None = None
    ) -> FloatArray:
        return folding.sky_exposure(self._blocked, selection, flux)

    def source_rows(self, events: Events, source: Source) -> tuple[IntArray, FloatArray]:
        offset = separation(source.ra, source.dec, events.ra, events.dec)
        reach = np.maximum(folding.REACH_IN_ANG_ERR * events.ang_err, _TABLE_REACH)
        near = np.flatnonzero(offset < np.minimum(reach, 3.0))
        rows = np.empty((near.size, self.detector.log_energy_edges.size - 1))
        for number in np.unique(events.season[near]):
            season, own = self.detector.seasons[number], events.season[near] == number
            response, band = season.response, int(season.response.smearing.band(source.dec))
            energy, ang_err = events.log_energy_reco[near[own]], events.ang_err[near[own]]
            angles = joint_angles(response, band)
            angular = angles.offset_density(energy, ang_err, offset[near[own]])
            if self.with_ang_err:
                angular *= angles.width_probability(energy, ang_err)
            exposure = season.livetime * response.area.at(np.sin(source.dec))
            density = self._blocked.seasons[number].response.energy_density[band] * exposure
            rows[own] = density[reco_bin(energy)] * angular.take(_true_bins(response), axis=1)
        return near, rows

    def sky_rows(self, events: Events) -> FloatArray:
        rows = folding.sky_rows(self._blocked, events)
        for number in np.unique(events.season) if self.with_ang_err else []:
            response, own = self.detector.seasons[number].response, events.season == number
            bands = response.smearing.band(events.dec)
            for band in np.unique(bands[own]):
                these = np.flatnonzero(own & (bands == band))
                width = joint_angles(response, int(band)).width_probability(
                    events.log_energy_reco[these], events.ang_err[these]
                )
                rows[these] *= width.take(_true_bins(response), axis=1)
        return rows

    @cached_property
    def _blocked(self) -> Detector:
        """The detector with each cell's P(Ê | E) that of its own bin, not interpolated."""
        seasons = (
            replace(s, response=_blocked_response(s.response)) for s in self.detector.seasons
        )
        return replace(self.detector, seasons=tuple(seasons))


type Likelihood = RayleighLikelihood | TableLikelihood


@lru_cache(maxsize=4)
def likelihood_of(
    detector: Detector, name: LikelihoodName, with_ang_err: bool = True
) -> Likelihood:
    if name == "table":
        return TableLikelihood(detector, with_ang_err)
    return RayleighLikelihood(detector)


@lru_cache(maxsize=32)
def _blocked_response(response: Response) -> Response:
    centres = midpoints(response.smearing.log_energy_edges)
    density = smooth_energy_density(response.smearing, centres)
    return replace(response, energy_density=density.take(_true_bins(response), axis=2))


def _true_bins(response: Response) -> IntArray:
    return bin_index(response.smearing.log_energy_edges, midpoints(response.log_energy_edges))
