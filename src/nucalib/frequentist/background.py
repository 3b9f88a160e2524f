"""The background density of a simulated study, where the true one is known."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.likelihood.choice import Likelihood, LikelihoodName, likelihood_of
from nucalib.sky import Backgrounds, SkyModel
from nucalib.sky.declination_table import DeclinationTable

_EVENTS_AT_ONCE = 4096


class Background(Protocol):
    """The density B of background events, from a model or from the data."""

    @property
    def likelihood(self) -> LikelihoodName:
        """The likelihood that it goes with; that of the table has a factor for AngErr too."""

    def density(self, events: Events) -> FloatArray:
        """Return the probability per steradian and unit log Ê, among a season's selected events."""


@dataclass(frozen=True, eq=False)
class ModelBackground:
    """Atmospheric plus diffuse `intensity`, folded through the response.

    `counts[season]` are the expected selected events, which normalise the density.
    """

    detector: Detector
    likelihood: LikelihoodName
    intensity: DeclinationTable
    counts: FloatArray

    def density(self, events: Events) -> FloatArray:
        rate, response = np.empty(len(events)), likelihood_of(self.detector, self.likelihood)
        for start in range(0, len(events), _EVENTS_AT_ONCE):
            rows = slice(start, start + _EVENTS_AT_ONCE)
            part = events[rows]
            intensity = self.intensity.at(np.sin(part.dec))
            rate[rows] = np.vecdot(response.sky_rows(part), intensity)
        # An event that the model can't make at all must not make the likelihood infinite.
        return np.asarray(np.maximum(rate / self.counts[events.season], 1e-20))


def model_background(
    likelihood: Likelihood, selection: Selection, sky: SkyModel, backgrounds: Backgrounds
) -> ModelBackground:
    """Return the density of the atmospheric and diffuse events that pass `selection`."""
    detector = likelihood.detector
    edges = detector.log_energy_edges
    atmosphere = sky.atmospheric_cell_intensity(edges)
    diffuse = backgrounds.diffuse_flux * sky.diffuse_cell_intensity(
        edges, backgrounds.diffuse_index
    )
    values = backgrounds.atmospheric_flux * atmosphere.values + diffuse
    intensity = DeclinationTable(atmosphere.sin_dec, values)
    seasons = (replace(likelihood, detector=Detector((season,))) for season in detector.seasons)
    counts = [season.sky_exposure(selection, intensity).sum() for season in seasons]
    return ModelBackground(detector, likelihood.name, intensity, np.array(counts))
