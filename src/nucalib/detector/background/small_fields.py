"""The background's density in Ê and AngErr in a small cut-out: the response's, fitted to events.

A few hundred events can't show how rare an energetic one is, and most of those may be a source's.
So the density is what the response makes of atmospheric and diffuse neutrinos, times a smooth
factor that follows the events where they are many and stays near 1 where they are few.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, bin_index, midpoints
from nucalib.detector.background.ang_err import DEC_EDGES, AngErrBackground
from nucalib.detector.background.energy_bands import energy_correction
from nucalib.detector.background.shrinkage import smoothed_ratio
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP
from nucalib.detector.events import Events
from nucalib.detector.likelihood.ang_err_bins import ANG_ERR_CENTRES
from nucalib.detector.likelihood.table import TableLikelihood
from nucalib.detector.seasons import Detector, Season
from nucalib.site import SOUTH_POLE, Site
from nucalib.sky import PowerLaw
from nucalib.sky.builtin_atmosphere import builtin_atmosphere
from nucalib.sky.footprint import Footprint

_BOUNDS = PowerLaw(1e2, 1e9)
# A study's default diffuse flux: /GeV/cm²/s/sr at an energy in GeV, and its index.
_DIFFUSE = 1.8e-18, 1e5, 2.5
# Each correction's smoothing, in rings of 3°, groups of 0.1 in log Ê and bins of AngErr.
_ENERGY_WIDTHS = (*[(3, 3)] * 2, (1, 3), (1, 1.2))
_ANG_ERR_WIDTHS = (*[(3, 5, 2)] * 2, (2, 2, 0.8))
# No kind of event is taken to be rarer than this in its ring, or than this among those of its Ê.
_LEAST_SHARE, _LEAST_ANG_ERR_SHARE = 1e-6, 2e-3


@dataclass(frozen=True, eq=False)
class Prediction:
    """The background's distribution in Ê and AngErr, as the response predicts it.

    `shares[ring, bin of Ê, bin of AngErr]` sums to 1 in each of the `rings` of `DEC_EDGES`. It is
    before the events' cut on log Ê, which is `log_energy_min`.
    """

    rings: slice
    shares: FloatArray
    log_energy_min: float

    @classmethod
    def of(cls, season: Season, site: Site, footprint: Footprint, log_energy_min: float) -> Self:
        """Return a season's prediction for the rings that the footprint touches."""
        first, last = bin_index(DEC_EDGES, np.array([footprint.south, footprint.north])).tolist()
        return cls(slice(first, last + 1), _shares(season, site, first, last + 1), log_energy_min)

    @property
    def band_edges(self) -> FloatArray:
        """The edges of the rings, in sin δ."""
        return np.asarray(np.sin(DEC_EDGES[self.rings.start : self.rings.stop + 1]))

    def corrected(self, histogram: FloatArray) -> tuple[FloatArray, FloatArray, AngErrBackground]:
        """Return each ring's density in log Ê, its share above each edge, and P(AngErr | Ê, δ).

        Each is the prediction times a `smoothed_ratio` to the events' `ang_err_histogram`.
        """
        counts, spectrum = histogram[self.rings], self.shares.sum(axis=2) + _LEAST_SHARE
        passing = np.clip((RECO_EDGES[1:] - self.log_energy_min) / RECO_STEP, 0, 1)
        grouped = (spectrum * passing).reshape(*counts.shape[:2], -1).sum(axis=2)
        spectrum *= energy_correction(counts.sum(axis=2), grouped, _ENERGY_WIDTHS)
        spectrum /= (spectrum * passing).sum(axis=1, keepdims=True)
        above = np.pad((spectrum * passing)[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))
        ang_err = self.shares.reshape(*counts.shape[:2], -1, counts.shape[2]).sum(axis=2)
        ang_err = _normalised(ang_err) + _LEAST_ANG_ERR_SHARE
        ang_err = _normalised(ang_err * smoothed_ratio(ang_err, counts, _ANG_ERR_WIDTHS))
        everywhere = ang_err.take(np.arange(len(histogram)) - self.rings.start, axis=0, mode="clip")
        return spectrum / RECO_STEP, np.maximum(above, _LEAST_SHARE), AngErrBackground(everywhere)


@lru_cache(maxsize=16)
def _shares(season: Season, site: Site, first: int, stop: int) -> FloatArray:
    """At an unknown latitude the atmosphere is the South Pole's; the events correct that too."""
    likelihood = TableLikelihood(Detector((season,)))
    edges, (intensity, energy, index) = season.response.log_energy_edges, _DIFFUSE
    site = SOUTH_POLE if math.isnan(site.latitude_deg) else site
    atmosphere = replace(builtin_atmosphere(), site=site).cell_intensity(edges, _BOUNDS)
    diffuse = _BOUNDS.cell_fractions(edges, index) * intensity / _BOUNDS.density(energy, index)
    reco, ang_err = np.meshgrid(midpoints(RECO_EDGES), ANG_ERR_CENTRES, indexing="ij")
    rings, zeros = [], np.zeros(reco.size)
    for dec in midpoints(DEC_EDGES)[first:stop]:
        grid = Events(
            season=zeros.astype(int),
            mjd=zeros,
            log_energy_reco=reco.ravel(),
            ang_err=ang_err.ravel(),
            ra=zeros,
            dec=zeros + dec,
        )
        flux = season.response.area.at(np.sin(dec)) * (atmosphere.at(np.sin(dec)) + diffuse)
        rates = likelihood.sky_densities(grid, [0])[:, 0] @ (flux @ likelihood.in_bin) + 1e-300
        rings.append(rates.reshape(reco.shape) / rates.sum())
    return np.array(rings)


def _normalised(values: FloatArray) -> FloatArray:
    return np.asarray(values / values.sum(axis=-1, keepdims=True))
