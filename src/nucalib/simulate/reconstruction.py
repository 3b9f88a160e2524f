"""What each simulator reconstructs of a neutrino."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray, Floats, IntArray, bin_index, midpoints
from nucalib.detector import Detector, Response
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP, reco_bin
from nucalib.detector.likelihood.band_density import band_density
from nucalib.detector.likelihood.choice import Likelihood, LikelihoodName, likelihood_of
from nucalib.detector.smearing import Smearing

# `detector` draws from the smearing table's boxes. The others draw from just the density of the
# likelihood of that name, and are what a config calls `matched`.
type SimulatorKind = Literal["detector"] | LikelihoodName


@dataclass(frozen=True)
class Miscalibration:
    """Factors by which every Ê, and a source's every offset, exceed the response's."""

    energy_scale: float = 1.0
    angular_scale: float = 1.0


CALIBRATED = Miscalibration()
# Less than this is only the floor that keeps the table likelihood finite.
_LEAST_CHANCE = 1e-15


def closest_likelihood(detector: Detector, kind: SimulatorKind) -> Likelihood:
    """Return the likelihood whose expected counts are a simulator's."""
    return likelihood_of(detector, "table" if kind == "detector" else kind)


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Draws from one response, given that log Ê is near or above `log_energy_min`.

    Under a hard cut, nearly every draw from the whole response would be thrown away.
    """

    kind: SimulatorKind
    response: Response
    log_energy_min: float

    def band_shares(self, dec: Floats) -> FloatArray:
        """Return the chance that each band serves these declinations, along a new last axis."""
        smearing = self.response.smearing
        if self.kind == "rayleigh":
            return np.eye(smearing.n_bands)[smearing.band(dec)]
        return smearing.band_shares(dec)

    def draw_bands(self, rng: np.random.Generator, dec: FloatArray) -> IntArray:
        """Return a band for each declination, by `band_shares`."""
        smearing = self.response.smearing
        if self.kind == "rayleigh":
            return smearing.band(dec)
        return (smearing.band_position(dec) + rng.random(dec.size)).astype(np.intp)

    def chance(self, band: int) -> FloatArray:
        """Return the share of all events that `draw` stands for, in each cell of true energy."""
        if self.kind == "detector":
            return np.asarray(self._boxes[1][band, self._true_bins])
        if self.kind == "rayleigh":
            return np.asarray(self._energies[1][band])
        passing = band_density(self.response.smearing, band).passing(RECO_EDGES[self._first_bin])
        chance = passing.sum(axis=(0, 1))[self._true_bins]
        return np.where(chance > _LEAST_CHANCE, chance, 0)

    def draw(self, rng: np.random.Generator, band: IntArray, cell: IntArray) -> FloatArray:
        """Return log Ê, offset and AngErr (the first axis) for these bands and cells."""
        if self.kind == "detector":
            return self._boxes[0].draw(rng, band, midpoints(self.response.log_energy_edges)[cell])
        if self.kind == "rayleigh":
            bins = self._energies[0].draw_reco_bins(rng, band, cell)
            ang_err = self.response.ang_err.draw(rng, bins)
            log_energy = RECO_EDGES[bins] + RECO_STEP * rng.random(cell.size)
            return np.array([log_energy, rng.rayleigh(ang_err), ang_err])
        drawn = np.empty((3, cell.size))
        for number in np.unique(band).tolist():
            density, own = band_density(self.response.smearing, number), band == number
            drawn[:, own] = density.draw(rng, self._true_bins[cell[own]], self._first_bin)
        return drawn

    @cached_property
    def _first_bin(self) -> int:
        return int(reco_bin(self.log_energy_min))

    @cached_property
    def _true_bins(self) -> IntArray:
        cells = midpoints(self.response.log_energy_edges)
        return bin_index(self.response.smearing.log_energy_edges, cells)

    @cached_property
    def _boxes(self) -> tuple[Smearing, FloatArray]:
        smearing = self.response.smearing
        if self.log_energy_min == -np.inf:
            return smearing, np.ones(smearing.block.shape)
        return smearing.above(self.log_energy_min)

    @cached_property
    def _energies(self) -> tuple[Response, FloatArray]:
        whole = self.response.energy_density
        kept = whole * (self.log_energy_min < RECO_EDGES[1:])[:, None]
        chance = kept.sum(axis=1) / whole.sum(axis=1)
        density = np.where(chance[:, None] > 0, kept, whole)
        return replace(self.response, energy_density=density), chance


@lru_cache(maxsize=16)
def reconstruction(
    kind: SimulatorKind, response: Response, log_energy_min: float = -np.inf
) -> Reconstruction:
    """Return the `Reconstruction` that all simulators share, as its tables are slow to make."""
    return Reconstruction(kind, response, log_energy_min)
