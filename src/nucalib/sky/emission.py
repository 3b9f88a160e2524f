"""A spectrum whose strength is set by one number: a luminosity, a flux or an expected count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, Floats
from nucalib.sky.spectra import Spectrum, cell_nodes
from nucalib.sky.spectrum_tables import TabulatedSpectrum

FLUX_ENERGY = 1e3


def is_logged(parameter: str) -> bool:
    """Whether fits hold this parameter of a spectrum as its natural logarithm."""
    return parameter.endswith("_energy")


@dataclass(frozen=True, eq=False)
class Measure:
    """Σ weights × dN/dE(energies), with dN/dE in /GeV/cm²/s. Every normalisation is one."""

    energies: FloatArray
    weights: FloatArray

    @classmethod
    def integral(cls, spectrum: Spectrum, power: int, factor: float) -> Self:
        """factor × ∫ E^power dN/dE dE."""
        energies, weights = spectrum.rule()
        return cls(energies, factor * weights * energies**power)

    @classmethod
    def flux(cls) -> Self:
        """dN/dE at 1 TeV, carried on beyond the spectrum's bounds if they leave that out."""
        return cls(np.array([FLUX_ENERGY]), np.ones(1))

    @classmethod
    def count(cls, spectrum: Spectrum, log_edges: FloatArray, exposure: FloatArray) -> Self:
        energies, width = cell_nodes(log_edges, spectrum.energy_min, spectrum.energy_max)
        return cls(energies, width * exposure)


@dataclass(frozen=True, eq=False)
class Emission:
    """A spectrum at a `normalisation` of one. `shape[draw, parameter]` holds its `free` ones."""

    spectrum: Spectrum
    free: tuple[str, ...]
    normalisation: Measure
    log_edges: FloatArray

    @cached_property
    def cells(self) -> tuple[FloatArray, FloatArray]:
        """Each cell's energy and width, in GeV."""
        return cell_nodes(self.log_edges, self.spectrum.energy_min, self.spectrum.energy_max)

    def cell_flux(self, shape: FloatArray) -> FloatArray:
        """Particles /cm²/s, as [draw, cell]."""
        energy, width = self.cells
        return self.flux(energy, shape) * width

    def flux(self, energy: FloatArray, shape: FloatArray) -> FloatArray:
        """dN/dE as [draw, energy], whatever the spectrum's bounds."""
        energies = np.concatenate([energy, self.normalisation.energies])
        flux = np.exp(self.spectrum_at(shape).log_shape(energies))
        flux = flux if flux.ndim == 2 else np.tile(flux, (len(shape), 1))
        integral = flux[:, energy.size :] @ self.normalisation.weights
        return np.asarray(flux[:, : energy.size] / integral[:, None])

    def spectrum_at(self, shape: FloatArray) -> Spectrum:
        """Return the spectrum with its free parameters at `shape`, each as a column [draw, 1]."""
        values = {
            name: np.exp(column) if is_logged(name) else column
            for name, column in zip(self.free, shape.T[..., None], strict=True)
        }
        return self.spectrum.with_values(values)

    def fixed_at(self, shape: FloatArray) -> Spectrum:
        """Return the one spectrum whose free parameters are a single row of `shape`."""
        values = zip(self.free, shape, strict=True)
        return self.spectrum.with_values(
            {name: float(np.exp(value) if is_logged(name) else value) for name, value in values}
        )

    def emits_at(self, energy: Floats) -> BoolArray:
        """Return whether the spectrum reaches these energies, in GeV."""
        if isinstance(self.spectrum, TabulatedSpectrum):
            return self.spectrum.emits_at(energy)
        return self.spectrum.contains(energy)

    def energy_quantiles(self, counts: FloatArray, levels: Floats) -> FloatArray:
        """Return the true energies in GeV below which `levels` of the `counts[cell]` lie."""
        bounds = np.log10([self.spectrum.energy_min, self.spectrum.energy_max])
        below = np.append(0, counts.cumsum()) / counts.sum()
        return np.asarray(10 ** np.interp(levels, below, np.clip(self.log_edges, *bounds)))

    def shape_at(self, index: float) -> FloatArray:
        """A row of `shape` with this index, and the spectrum's own values for the rest."""
        values = {n: index if n == "index" else getattr(self.spectrum, n) for n in self.free}
        return np.array([np.log(v) if is_logged(name) else v for name, v in values.items()])

    def measured(self, measure: Measure, shape: FloatArray) -> FloatArray:
        return self.flux(measure.energies, shape) @ measure.weights
