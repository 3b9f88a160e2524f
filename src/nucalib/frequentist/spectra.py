"""The spectra that a fit chooses among, as a table: the likelihood knows no formula for them."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, Floats
from nucalib.sky import PowerLaw

PIVOT_ENERGY = 1e3
INDEX_RANGE = (1.0, 4.0)
_INDEX_STEP = 0.05


@dataclass(frozen=True, eq=False)
class SpectrumFamily:
    """`cell_flux[node, cell]` in /cm²/s at unit normalisation, at evenly spaced `values` of γ.

    γ stands for the family's one shape parameter. A fixed spectrum has a single node; any other
    family needs at least four, close enough for cubic interpolation.
    """

    values: FloatArray
    cell_flux: FloatArray

    def value_at(self, position: Floats) -> FloatArray:
        """γ at a position counted in nodes."""
        return np.asarray(np.interp(position, np.arange(self.values.size), self.values))

    def position_of(self, value: Floats) -> FloatArray:
        return np.asarray(np.interp(value, self.values, np.arange(self.values.size)))


def power_law_flux(
    log_edges: FloatArray, index: Floats, bounds: PowerLaw | None = None
) -> FloatArray:
    """Flux in each cell from (E / 1 TeV)^−index /GeV/cm²/s, within `bounds` if there are any."""
    bounds = bounds or PowerLaw(10 ** log_edges[0], 10 ** log_edges[-1])
    slope = np.asarray(index)
    at_pivot = (
        bounds.density(bounds.energy_min, slope) * (bounds.energy_min / PIVOT_ENERGY) ** slope
    )
    return np.asarray(bounds.cell_fractions(log_edges, slope) / at_pivot[..., None])


def power_laws(
    log_edges: FloatArray,
    index_range: tuple[float, float] = INDEX_RANGE,
    bounds: PowerLaw | None = None,
) -> SpectrumFamily:
    """Power laws normalised at 1 TeV. A range with equal ends fixes the index."""
    low, high = index_range
    nodes = 1 if low == high else max(round((high - low) / _INDEX_STEP), 4) + 1
    indices = np.linspace(low, high, nodes)
    return SpectrumFamily(indices, power_law_flux(log_edges, indices, bounds))
