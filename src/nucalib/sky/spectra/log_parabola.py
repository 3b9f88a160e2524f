"""A spectrum whose index grows with the logarithm of the energy."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, Floats
from nucalib.sky.spectra.base import Spectrum
from nucalib.sky.spectra.parameter import INDEX, Parameter

CURVATURE = Parameter(
    name="curvature",
    default=0.1,
    bounds=(0, 2),
    prior={"distribution": "uniform", "centre": 0.1, "width": 0.1, "min": 0, "max": 0.5},
    words="curvature",
    tex=r"\beta",
)


@dataclass(frozen=True)
class LogParabola(Spectrum):
    """dN/dE ∝ x^−(index + curvature ln x), with x = E / pivot."""

    name = "log_parabola"
    declared = (INDEX, CURVATURE)
    depends_on_pivot = True
    index: Floats = INDEX.default
    curvature: Floats = CURVATURE.default

    def log_shape(self, energy: Floats) -> FloatArray:
        log_ratio = self.log_ratio(energy)
        return np.asarray(-(self.index + self.curvature * log_ratio) * log_ratio)
