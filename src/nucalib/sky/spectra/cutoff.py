"""A power law with an exponential cutoff."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, Floats
from nucalib.sky.spectra.base import Spectrum
from nucalib.sky.spectra.parameter import INDEX, Parameter

CUTOFF_ENERGY = Parameter(
    name="cutoff_energy",
    default=1e5,
    unit="GeV",
    bounds=(100, 1e10),
    prior={"distribution": "loguniform", "centre": 1e5, "width": 2, "min": 1e3, "max": 1e8},
    words="cutoff energy",
    tex=r"E_\mathrm{cut}",
)


@dataclass(frozen=True)
class CutoffPowerLaw(Spectrum):
    """dN/dE ∝ E^−index exp(−E / cutoff_energy)."""

    name = "cutoff"
    declared = (INDEX, CUTOFF_ENERGY)
    index: Floats = INDEX.default
    cutoff_energy: Floats = CUTOFF_ENERGY.default

    def log_shape(self, energy: Floats) -> FloatArray:
        fall = energy * self.stretch / self.cutoff_energy
        return np.asarray(-self.index * self.log_ratio(energy) - fall)
