"""What every spectrum has: bounds, a frame, and integrals over energy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, Floats, midpoints
from nucalib.sky.spectra.parameter import Parameter


def cell_nodes(
    log_edges: FloatArray, energy_min: float, energy_max: float
) -> tuple[FloatArray, FloatArray]:
    """Return the energy and width in GeV of the part of each cell that lies between the bounds.

    Flux × area is far flatter in log E than either factor, so a sum of both at the cell's centre
    is more accurate than one that integrates the flux across the cell.
    """
    inside = np.clip(log_edges, np.log10(energy_min), np.log10(energy_max))
    energy = 10 ** midpoints(inside)
    return energy, energy * np.log(10) * np.diff(inside)


@dataclass(frozen=True)
class Spectrum(ABC):
    """A shape of dN/dE between two energies at Earth, in GeV.

    A subclass gives its `name` in the config, the `declared` parameters, a field for each of them,
    and `log_shape`. `parameters` lists those fields, in which arrays broadcast against energies.
    They and `pivot` hold in a frame whose energies are `stretch` times those at Earth. Only a
    spectrum that `depends_on_pivot` takes the config's. `n_nodes` is the order of its integrals.

    Methods that take an `index` use it in place of the spectrum's own, if it has one.
    """

    energy_min: float
    energy_max: float
    _: KW_ONLY
    pivot: float = 1e3
    stretch: float = 1.0
    name: ClassVar[str]
    declared: ClassVar[tuple[Parameter, ...]]
    parameters: ClassVar[tuple[str, ...]]
    depends_on_pivot: ClassVar[bool] = False
    n_nodes: ClassVar[int] = 96

    def __init_subclass__(cls) -> None:
        cls.parameters = tuple(parameter.name for parameter in cls.declared)

    @abstractmethod
    def log_shape(self, energy: Floats) -> FloatArray:
        """Return ln dN/dE up to a constant, at energies in GeV at Earth, whatever the bounds.

        stan/parts/spectra.stan has the same formula, and every fit checks that the two agree.
        """

    def log_ratio(self, energy: Floats) -> FloatArray:
        """Return ln(E / pivot) in the spectrum's frame, at energies in GeV at Earth."""
        return np.asarray(np.log(energy * (self.stretch / self.pivot)))

    def redshifted(self, redshift: float) -> Self:
        """Return the spectrum at Earth, if this one holds in the frame of a source."""
        low, high = self.energy_min / (1 + redshift), self.energy_max / (1 + redshift)
        return replace(self, energy_min=low, energy_max=high, stretch=1 + redshift)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """Return the spectrum with these values of some of its parameters."""
        return replace(self, **values)

    def first_parameter(self, index: float) -> float:
        """Return the index; or for a spectrum that has none, its own parameter's value."""
        name = self.parameters[0]
        return index if name == "index" else float(getattr(self, name))

    def contains(self, energy: Floats) -> BoolArray:
        """Return whether these energies, in GeV, lie within the bounds."""
        return np.asarray((energy >= self.energy_min) & (energy <= self.energy_max))

    def emits_at(self, energy: Floats) -> BoolArray:
        """Return whether there is any flux at these energies, in GeV."""
        return self.contains(energy)

    def rule(self) -> tuple[FloatArray, FloatArray]:
        """Return Gauss-Legendre energies and weights in GeV, for integrals between the bounds."""
        return _gauss_in_log_energy(self.energy_min, self.energy_max, self.n_nodes)

    def density(self, energy: Floats, index: Floats | None = None) -> FloatArray:
        """Return (dN/dE) / ∫ dN/dE dE in /GeV; zero outside the bounds."""
        shape = np.exp(self._with_index(index).log_shape(energy))
        return np.asarray(self.contains(energy) * shape / self._moment(0, index))

    def mean_energy(self, index: Floats | None = None) -> FloatArray:
        """Return ∫ E dN/dE dE / ∫ dN/dE dE in GeV."""
        return self._moment(1, index) / self._moment(0, index)

    def cell_fractions(self, log_edges: FloatArray, index: Floats | None = None) -> FloatArray:
        """Return the share of the particles in each cell of true energy, along a new last axis."""
        energy, width = cell_nodes(log_edges, self.energy_min, self.energy_max)
        return self.density(energy, _column(index)) * width

    def _moment(self, power: int, index: Floats | None) -> FloatArray:
        energy, weight = self.rule()
        shape = np.exp(self._with_index(_column(index)).log_shape(energy))
        return np.asarray(shape @ (weight * energy**power))

    def _with_index(self, index: Floats | None) -> Self:
        has_one = index is not None and "index" in self.parameters
        return self.with_values({"index": index}) if has_one else self


def _column(values: Floats | None) -> FloatArray | None:
    return None if values is None else np.asarray(values)[..., None]


@lru_cache(maxsize=4096)
def _gauss_in_log_energy(low: float, high: float, size: int) -> tuple[FloatArray, FloatArray]:
    nodes, weights = np.polynomial.legendre.leggauss(size)
    energy = low * (high / low) ** ((nodes + 1) / 2)
    return energy, energy * weights * np.log(high / low) / 2
