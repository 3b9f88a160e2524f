"""One detector configuration's response, on the grid of true energy that all sums use."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector.angular_resolution import AngErrDistribution, ang_err_distribution
from nucalib.detector.area import AreaTable
from nucalib.detector.categorical import Categorical
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP, smooth_energy_density
from nucalib.detector.smearing import Smearing
from nucalib.sky.declination_table import DeclinationTable

CELLS_PER_DECADE = 10


@dataclass(frozen=True, eq=False)
class Response:
    """The tables as released, and the smooth response that the likelihood uses.

    `area` is in cm². `energy_density[band, bin of RECO_EDGES, cell]` is per unit log Ê.
    """

    log_energy_edges: FloatArray
    area_table: AreaTable
    smearing: Smearing
    area: DeclinationTable
    energy_density: FloatArray
    ang_err: AngErrDistribution

    def draw_reco_bins(self, rng: np.random.Generator, band: IntArray, cell: IntArray) -> IntArray:
        """Return a bin of `RECO_EDGES` for each band and cell, drawn from `energy_density`."""
        return self._reco_bins.draw(rng, band * self.energy_density.shape[2] + cell)

    def reco_probability(self, log_energy_min: float) -> FloatArray:
        """Return the chance of each bin of Ê and of passing the cut, as [band, bin, cell]."""
        passing = np.clip(RECO_EDGES[1:] - log_energy_min, 0, RECO_STEP)
        return self.energy_density * passing[:, None]

    @cached_property
    def _reco_bins(self) -> Categorical:
        return Categorical.from_rows(self.energy_density.transpose(0, 2, 1))


def true_energy_edges(tables: Iterable[tuple[AreaTable, Smearing]]) -> FloatArray:
    """Return cells' edges in log₁₀(E / GeV) that span all energies where a pair of tables holds."""
    spans = np.array([common_span(area, smearing) for area, smearing in tables]) * CELLS_PER_DECADE
    first, last = np.floor(spans.min() + 1e-6), np.ceil(spans.max() - 1e-6)
    return np.asarray(np.arange(first, last + 1) / CELLS_PER_DECADE)


def build_response(
    area_table: AreaTable, smearing: Smearing, log_energy_edges: FloatArray
) -> Response:
    """Return the tables' smooth response on these cells, with no area outside `common_span`."""
    log_energy = midpoints(log_energy_edges)
    lowest, highest = common_span(area_table, smearing)
    area = area_table.interpolated(log_energy)
    area.values[:, (log_energy < lowest) | (log_energy > highest)] = 0
    return Response(
        log_energy_edges,
        area_table,
        smearing,
        area,
        np.ascontiguousarray(smooth_energy_density(smearing, log_energy)),
        ang_err_distribution(smearing, area, log_energy),
    )


def common_span(area: AreaTable, smearing: Smearing) -> tuple[float, float]:
    """Return the range of log₁₀(E / GeV) that both tables cover."""
    first, second = area.log_energy_edges, smearing.log_energy_edges
    return max(first[0], second[0]), min(first[-1], second[-1])
