"""Two power laws that meet at a break."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, Floats
from nucalib.sky.spectra.base import Spectrum
from nucalib.sky.spectra.parameter import INDEX, Parameter

INDEX_ABOVE = Parameter(
    name="index_above",
    default=3.0,
    bounds=INDEX.bounds,
    prior={"distribution": "uniform", "centre": 3.0, "width": 0.5, "min": 1, "max": 5},
    words="index above the break",
    tex=r"\gamma_2",
)
BREAK_ENERGY = Parameter(
    name="break_energy",
    default=1e5,
    unit="GeV",
    bounds=(100, 1e10),
    prior={"distribution": "loguniform", "centre": 1e5, "width": 2, "min": 1e3, "max": 1e7},
    words="break energy",
    tex=r"E_\mathrm{break}",
)


@dataclass(frozen=True)
class BrokenPowerLaw(Spectrum):
    """dN/dE ∝ E^−index up to `break_energy`, and E^−index_above from there on."""

    name = "broken_power_law"
    declared = (INDEX, INDEX_ABOVE, BREAK_ENERGY)
    index: Floats = INDEX.default
    index_above: Floats = INDEX_ABOVE.default
    break_energy: Floats = BREAK_ENERGY.default

    def log_shape(self, energy: Floats) -> FloatArray:
        above = np.maximum(np.log(energy * self.stretch / self.break_energy), 0)
        steepening = (self.index_above - self.index) * above
        return np.asarray(-self.index * self.log_ratio(energy) - steepening)
