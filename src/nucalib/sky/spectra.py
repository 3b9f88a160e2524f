"""Energy spectra at Earth."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, Floats, midpoints

_NODES, _POWER_LAW_NODES = 96, 20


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
class Spectrum(ABC):
    """A shape of dN/dE between two energies at Earth.

    A fit varies the fields named in `parameters`; arrays in them broadcast against energies. They
    and `pivot` hold in a frame whose energies are `stretch` times those at Earth. Methods that take
    an `index` use it in place of the spectrum's own, if it has one.
    """

    energy_min: float
    energy_max: float
    _: KW_ONLY
    pivot: float = 1e3
    stretch: float = 1.0
    parameters: ClassVar[tuple[str, ...]]

    @abstractmethod
    def log_shape(self, energy: Floats) -> FloatArray:
        """ln dN/dE up to a constant, whatever the bounds. stan/parts/component.stan mirrors it."""

    def log_ratio(self, energy: Floats) -> FloatArray:
        return np.asarray(np.log(energy * (self.stretch / self.pivot)))

    def redshifted(self, redshift: float) -> Self:
        """What reaches Earth, if this spectrum holds in a source's frame."""
        low, high = self.energy_min / (1 + redshift), self.energy_max / (1 + redshift)
        return replace(self, energy_min=low, energy_max=high, stretch=1 + redshift)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        return replace(self, **values)

    def first_parameter(self, index: float) -> float:
        """The index; or for a spectrum that has none, its own parameter's value."""
        name = self.parameters[0]
        return index if name == "index" else float(getattr(self, name))

    def contains(self, energy: Floats) -> BoolArray:
        return np.asarray((energy >= self.energy_min) & (energy <= self.energy_max))

    def rule(self) -> tuple[FloatArray, FloatArray]:
        """Energies and weights in GeV that integrate any spectrum of this kind over its bounds."""
        return _gauss_in_log_energy(self.energy_min, self.energy_max, _NODES)

    def density(self, energy: Floats, index: Floats | None = None) -> FloatArray:
        """Fraction of the particles per GeV; zero outside the bounds."""
        shape = np.exp(self._with_index(index).log_shape(energy))
        return np.asarray(self.contains(energy) * shape / self._moment(0, index))

    def mean_energy(self, index: Floats | None = None) -> FloatArray:
        return self._moment(1, index) / self._moment(0, index)

    def cell_fractions(self, log_edges: FloatArray, index: Floats | None = None) -> FloatArray:
        """Weight of each cell of true energy, along a new last axis."""
        energy, width = cell_nodes(log_edges, self.energy_min, self.energy_max)
        return self.density(energy, _column(index)) * width

    def _moment(self, power: int, index: Floats | None) -> FloatArray:
        energy, weight = self.rule()
        shape = np.exp(self._with_index(_column(index)).log_shape(energy))
        return np.asarray(shape @ (weight * energy**power))

    def _with_index(self, index: Floats | None) -> Self:
        has_one = index is not None and "index" in self.parameters
        return self.with_values({"index": index}) if has_one else self


@dataclass(frozen=True)
class PowerLaw(Spectrum):
    """dN/dE ∝ E^−index."""

    index: Floats = 2.0
    parameters = ("index",)

    def log_shape(self, energy: Floats) -> FloatArray:
        return np.asarray(-self.index * self.log_ratio(energy))

    def redshifted(self, redshift: float) -> Self:
        return replace(super().redshifted(redshift), stretch=1.0)  # it has no feature to shift

    def rule(self) -> tuple[FloatArray, FloatArray]:
        return _gauss_in_log_energy(self.energy_min, self.energy_max, _POWER_LAW_NODES)


@dataclass(frozen=True)
class CutoffPowerLaw(Spectrum):
    """dN/dE ∝ E^−index exp(−E / cutoff_energy)."""

    index: Floats = 2.0
    cutoff_energy: Floats = 1e5
    parameters = ("index", "cutoff_energy")

    def log_shape(self, energy: Floats) -> FloatArray:
        fall = energy * self.stretch / self.cutoff_energy
        return np.asarray(-self.index * self.log_ratio(energy) - fall)


@dataclass(frozen=True)
class BrokenPowerLaw(Spectrum):
    """dN/dE ∝ E^−index up to `break_energy`, and E^−index_above from there on."""

    index: Floats = 2.0
    index_above: Floats = 3.0
    break_energy: Floats = 1e5
    parameters = ("index", "index_above", "break_energy")

    def log_shape(self, energy: Floats) -> FloatArray:
        above = np.maximum(np.log(energy * self.stretch / self.break_energy), 0)
        steepening = (self.index_above - self.index) * above
        return np.asarray(-self.index * self.log_ratio(energy) - steepening)


@dataclass(frozen=True)
class LogParabola(Spectrum):
    """dN/dE ∝ x^−(index + curvature ln x), with x = E / pivot."""

    index: Floats = 2.0
    curvature: Floats = 0.1
    parameters = ("index", "curvature")

    def log_shape(self, energy: Floats) -> FloatArray:
        log_ratio = self.log_ratio(energy)
        return np.asarray(-(self.index + self.curvature * log_ratio) * log_ratio)


def _column(values: Floats | None) -> FloatArray | None:
    return None if values is None else np.asarray(values)[..., None]


@lru_cache(maxsize=4096)
def _gauss_in_log_energy(low: float, high: float, size: int) -> tuple[FloatArray, FloatArray]:
    nodes, weights = np.polynomial.legendre.leggauss(size)
    energy = low * (high / low) ** ((nodes + 1) / 2)
    return energy, energy * weights * np.log(high / low) / 2
