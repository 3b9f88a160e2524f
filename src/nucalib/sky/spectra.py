"""Energy spectra at Earth."""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from nucalib.arrays import FloatArray, Floats, midpoints


def cell_nodes(
    log_edges: FloatArray, energy_min: float, energy_max: float
) -> tuple[FloatArray, FloatArray]:
    """Energy and width in GeV of the part of each cell that lies between the bounds.

    Flux × area is far flatter in log E than either factor, so a sum of both at the cell's centre
    is more accurate than one that integrates the flux across the cell.
    """
    inside = np.clip(log_edges, np.log10(energy_min), np.log10(energy_max))
    energy = 10 ** midpoints(inside)
    return energy, energy * np.log(10) * np.diff(inside)


@dataclass(frozen=True)
class PowerLaw:
    """dN/dE ∝ E^−index between two energies at Earth, normalised to one particle.

    The index is the parameter that fits vary, so every method takes it, as a number or an array.
    """

    energy_min: float
    energy_max: float

    def density(self, energy: Floats, index: Floats) -> FloatArray:
        """Fraction of the particles per GeV; zero outside the bounds."""
        inside = (energy >= self.energy_min) & (energy <= self.energy_max)
        shape = np.exp(-index * np.log(energy / self.energy_min))
        return np.asarray(inside * shape / (self.energy_min * self._moment(1 - index)))

    def mean_energy(self, index: Floats) -> FloatArray:
        return self.energy_min * self._moment(2 - index) / self._moment(1 - index)

    def cell_fractions(self, log_edges: FloatArray, index: Floats) -> FloatArray:
        """Weight of each cell of true energy, along a new last axis."""
        energy, width = cell_nodes(log_edges, self.energy_min, self.energy_max)
        return self.density(energy, np.asarray(index)[..., None]) * width

    def _moment(self, power: Floats) -> FloatArray:
        """∫ x^(power − 1) dx from 1 to energy_max / energy_min, continuous at power 0."""
        span = np.log(self.energy_max / self.energy_min)
        return np.asarray(span * exprel(power * span))
