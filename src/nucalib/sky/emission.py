"""A spectrum whose strength is set by one number: a luminosity, a flux or an expected count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, Floats
from nucalib.sky.spectra import Parameter, Spectrum, cell_nodes

FLUX_ENERGY = 1e3


@dataclass(frozen=True, eq=False)
class Measure:
    """Σ weights × dN/dE(energies), with dN/dE in /GeV/cm²/s. Every normalisation is one."""

    energies: FloatArray
    weights: FloatArray

    @classmethod
    def integral(cls, spectrum: Spectrum, power: int, factor: float) -> Self:
        """Return the measure factor × ∫ E^power dN/dE dE."""
        energies, weights = spectrum.rule()
        return cls(energies, factor * weights * energies**power)

    @classmethod
    def flux(cls) -> Self:
        """Return the measure dN/dE at 1 TeV, extrapolated if the bounds leave that out."""
        return cls(np.array([FLUX_ENERGY]), np.ones(1))

    @classmethod
    def count(cls, spectrum: Spectrum, log_edges: FloatArray, exposure: FloatArray) -> Self:
        """Return the measure n̄, from the `exposure` in cm² s of each cell of true energy."""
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
    def _free_parameters(self) -> list[Parameter]:
        return [self.spectrum.declared[self.spectrum.parameters.index(name)] for name in self.free]

    @cached_property
    def cells(self) -> tuple[FloatArray, FloatArray]:
        """Each cell's energy and width, in GeV."""
        return cell_nodes(self.log_edges, self.spectrum.energy_min, self.spectrum.energy_max)

    def cell_flux(self, shape: FloatArray) -> FloatArray:
        """Return the particles /cm²/s in each cell of true energy, as [draw, cell]."""
        energy, width = self.cells
        return self.flux(energy, shape) * width

    def flux(self, energy: FloatArray, shape: FloatArray) -> FloatArray:
        """Return dN/dE in /GeV/cm²/s as [draw, energy], whatever the spectrum's bounds."""
        energies = np.concatenate([energy, self.normalisation.energies])
        flux = np.exp(self.spectrum_at(shape).log_shape(energies))
        flux = flux if flux.ndim == 2 else np.tile(flux, (len(shape), 1))
        integral = flux[:, energy.size :] @ self.normalisation.weights
        return np.asarray(flux[:, : energy.size] / integral[:, None])

    def spectrum_at(self, shape: FloatArray) -> Spectrum:
        """Return the spectrum with its free parameters at `shape`, each as a column [draw, 1]."""
        columns = zip(self._free_parameters, shape.T[..., None], strict=True)
        return self.spectrum.with_values({p.name: p.from_theta(column) for p, column in columns})

    def fixed_at(self, shape: FloatArray) -> Spectrum:
        """Return the one spectrum whose free parameters are a single row of `shape`."""
        values = zip(self._free_parameters, shape, strict=True)
        return self.spectrum.with_values({p.name: float(p.from_theta(x)) for p, x in values})

    def emits_at(self, energy: Floats) -> BoolArray:
        """Return whether there is any flux at these energies, in GeV."""
        return self.spectrum.emits_at(energy)

    def energy_quantiles(self, counts: FloatArray, levels: Floats) -> FloatArray:
        """Return the true energies in GeV below which `levels` of the `counts[cell]` lie."""
        bounds = np.log10([self.spectrum.energy_min, self.spectrum.energy_max])
        below = np.append(0, counts.cumsum()) / counts.sum()
        return np.asarray(10 ** np.interp(levels, below, np.clip(self.log_edges, *bounds)))

    def shape_at(self, index: float) -> FloatArray:
        """Return a row of `shape` with this index, and the spectrum's own values for the rest."""
        values = vars(self.spectrum) | {"index": index}
        return np.array([p.to_theta(values[p.name]) for p in self._free_parameters])

    def measured(self, measure: Measure, shape: FloatArray) -> FloatArray:
        """Return another `measure` of the flux at a normalisation of one, as [draw]."""
        return self.flux(measure.energies, shape) @ measure.weights
