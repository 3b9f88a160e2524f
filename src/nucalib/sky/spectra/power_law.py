"""The power law: equation 1 of Capel et al. (2024)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, Floats
from nucalib.sky.spectra.base import Spectrum
from nucalib.sky.spectra.parameter import INDEX


@dataclass(frozen=True)
class PowerLaw(Spectrum):
    """dN/dE ∝ E^−index.

    >>> float(PowerLaw(1.0, 2.0, index=2.0).density(1.0).round(6))
    2.0
    """

    name = "power_law"
    declared = (INDEX,)
    n_nodes = 20
    index: Floats = INDEX.default

    def log_shape(self, energy: Floats) -> FloatArray:
        return np.asarray(-self.index * self.log_ratio(energy))

    def redshifted(self, redshift: float) -> Self:
        return replace(super().redshifted(redshift), stretch=1.0)  # it has no feature to shift
