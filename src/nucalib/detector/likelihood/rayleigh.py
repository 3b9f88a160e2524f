"""The paper's and SkyLLH's likelihood: P(Ê | E), and a Rayleigh offset of width AngErr."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.angular_resolution import RAYLEIGH_CUT, rayleigh_density
from nucalib.detector.energy_resolution import RECO_EDGES, reco_bin
from nucalib.detector.events import Events
from nucalib.detector.likelihood import folding
from nucalib.detector.likelihood.folding import Selection
from nucalib.detector.seasons import Detector
from nucalib.sky import Source
from nucalib.sky.declination_table import DeclinationTable


@dataclass(frozen=True, eq=False)
class RayleighLikelihood:
    """It takes AngErr as given, and P(Ê | E) from the source's band. `folding` has its sums."""

    detector: Detector
    name: ClassVar[Literal["rayleigh"]] = "rayleigh"

    def search_radius(self, ang_err: FloatArray) -> FloatArray:
        """Return how far from a source, in radians, a search looks at events of this AngErr."""
        return RAYLEIGH_CUT * ang_err

    def source_terms(
        self, events: Events, source: Source, offset: FloatArray
    ) -> tuple[IntArray, FloatArray]:
        """Return each event's row of `spectrum_table`, and its one weight in s / sr."""
        response, livetime = self.detector.response_of_season, self.detector.livetimes
        row = response[events.season] * (RECO_EDGES.size - 1) + reco_bin(events.log_energy_reco)
        return row, (livetime[events.season] * rayleigh_density(offset, events.ang_err))[:, None]

    def spectrum_table(self, source: Source, cell_flux: FloatArray) -> FloatArray:
        """Return events per second and unit log Ê, as [spectrum, response × bin of Ê, 1]."""
        areas = folding.source_energy_areas(self.detector, source)
        return (cell_flux @ np.concatenate(areas).T)[..., None]

    def source_areas(self, selection: Selection, source: Source) -> tuple[FloatArray, FloatArray]:
        """Return cm² as [response, cell]: of all selected events, and of the searched ones."""
        areas = folding.source_areas(self.detector, selection, source)
        return areas, areas

    def source_exposure(self, selection: Selection, source: Source) -> FloatArray:
        """Return cm² s in each cell of true energy, counting the selected events."""
        return folding.source_exposure(self.detector, selection, source)

    def sky_exposure(
        self, selection: Selection, intensity: DeclinationTable | None = None
    ) -> FloatArray:
        """Return cm² s sr in each cell of true energy, weighted by `intensity` if one is given."""
        return folding.sky_exposure(self.detector, selection, intensity)

    def sky_rows(self, events: Events) -> FloatArray:
        """Return each event's rate from a unit intensity in each cell, in cm² s."""
        return folding.sky_rows(self.detector, events)
