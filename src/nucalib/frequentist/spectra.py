"""The spectra that a fit chooses among, as a table: the likelihood knows no formula for them."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, Floats
from nucalib.sky import PowerLaw, Spectrum
from nucalib.sky.emission import Emission, Measure
from nucalib.sky.spectra import TabulatedSpectrum

INDEX_RANGE = (1.0, 4.0)
_INDEX_STEP, _TABLE_NODES = 0.05, 61


@dataclass(frozen=True, eq=False)
class SpectrumFamily:
    """`cell_flux[node, cell]` in /cm²/s at unit normalisation, at evenly spaced `values` of γ.

    γ stands for the family's one shape parameter. A fixed spectrum has a single node; any other
    family needs at least four, close enough for cubic interpolation.
    """

    values: FloatArray
    cell_flux: FloatArray

    def value_at(self, position: Floats) -> FloatArray:
        """Return γ at a position counted in nodes."""
        return np.asarray(np.interp(position, np.arange(self.values.size), self.values))

    def position_of(self, value: Floats) -> FloatArray:
        """Return the position of γ, counted in nodes: the inverse of `value_at`."""
        return np.asarray(np.interp(value, self.values, np.arange(self.values.size)))


def unit_emission(log_edges: FloatArray, spectrum: Spectrum | None = None) -> Emission:
    """Return a spectrum that is 1 /GeV/cm²/s at 1 TeV, with its first parameter free."""
    spectrum = spectrum or PowerLaw(10 ** log_edges[0], 10 ** log_edges[-1])
    return Emission(spectrum, spectrum.parameters[:1], Measure.flux(), log_edges)


def unit_flux(log_edges: FloatArray, index: Floats, spectrum: Spectrum | None = None) -> FloatArray:
    """Return the flux in /cm²/s in each cell, where dN/dE is 1 /GeV/cm²/s at 1 TeV.

    That is dN/dE × E ln 10 × Δlog₁₀ E at the cell's centre, with `log_edges` in log₁₀(E / GeV). The
    spectrum is (E / TeV)^−index by default; for another, `index` is its first parameter and the
    others keep their values.

    >>> unit_flux(np.array([2.5, 3.5, 4.5]), 2.0).round().tolist()
    [2303.0, 230.0]
    """
    emission = unit_emission(log_edges, spectrum)
    return emission.cell_flux(np.reshape(index, (-1, 1))).reshape(*np.shape(index), -1)


def spectrum_family(
    log_edges: FloatArray,
    index_range: tuple[float, float] = INDEX_RANGE,
    spectrum: Spectrum | None = None,
) -> SpectrumFamily:
    """Return `unit_flux` over a range of indices, or a table's own. Equal ends fix the index."""
    low, high = index_range
    nodes = max(round((high - low) / _INDEX_STEP), 4) + 1
    if isinstance(spectrum, TabulatedSpectrum):
        (low, high), nodes = spectrum.values[[0, -1]], _TABLE_NODES
    indices = np.linspace(low, high, 1 if low == high else nodes)
    return SpectrumFamily(indices, unit_flux(log_edges, indices, spectrum))
