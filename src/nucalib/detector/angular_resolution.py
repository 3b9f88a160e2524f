"""The paper's angular model: a Rayleigh offset whose width is the event's AngErr."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.categorical import Categorical
from nucalib.detector.energy_resolution import RECO_EDGES
from nucalib.detector.smearing import Smearing
from nucalib.sky.declination_table import DeclinationTable

# A Rayleigh offset is cut at this many σ. Beyond lie 1.5 × 10⁻⁸ of a source's events.
# At 5, a bright source's TS is off by up to 0.06. A trial's time grows with the cut.
RAYLEIGH_CUT = 6.0
_RECO_BINS_POOLED = 10
_WIDTH_BINS = 48
_TABULATING_DRAWS = 400_000


def rayleigh_density(offset: FloatArray, ang_err: FloatArray) -> FloatArray:
    """Return ψ / (2π σ² sin ψ) × exp(−ψ² / 2σ²) per steradian, for ψ and σ in radians.

    >>> (2 * np.pi * rayleigh_density(np.zeros(1), np.array([0.1]))).round(6).tolist()
    [100.0]
    """
    curvature = np.maximum(np.sinc(offset / np.pi), 1e-12)
    return np.exp(-0.5 * (offset / ang_err) ** 2) / (2 * np.pi * ang_err**2 * curvature)


@dataclass(frozen=True, eq=False)
class AngErrDistribution:
    """P(AngErr | Ê) as `probability[bin of RECO_EDGES, bin of log_edges]`.

    The paper's likelihood has no factor for AngErr. That is exact when, given Ê, every component
    has this same distribution, so it depends on neither the true energy nor the declination.
    """

    log_edges: FloatArray
    probability: FloatArray

    def draw(self, rng: np.random.Generator, reco_bin: IntArray) -> FloatArray:
        """Return an AngErr in radians for each of these bins of `RECO_EDGES`."""
        width_bin = self._bins.draw(rng, reco_bin)
        return np.exp(rng.uniform(self.log_edges[width_bin], self.log_edges[width_bin + 1]))

    def ring_probabilities(self, offset_edges: FloatArray) -> FloatArray:
        """Return the chance of an offset between each pair of edges, as [bin of Ê, ring]."""
        steps = np.linspace(self.log_edges[:-1], self.log_edges[1:], 9, axis=1)
        ang_err = np.exp(midpoints(steps))[..., None]
        beyond = np.exp(-0.5 * (offset_edges / ang_err) ** 2).mean(axis=1)
        return np.asarray(self.probability @ -np.diff(beyond))

    @cached_property
    def _bins(self) -> Categorical:
        return Categorical.from_rows(self.probability)


def ang_err_distribution(
    smearing: Smearing, area: DeclinationTable, log_energy_true: FloatArray
) -> AngErrDistribution:
    """Return the table's P(AngErr | Ê) for an isotropic E⁻² flux, for which it is calibrated."""
    rng = np.random.default_rng(0)  # a fixed sample: the same tables give the same distribution
    cell = rng.integers(log_energy_true.size, size=_TABULATING_DRAWS)
    sin_dec = rng.uniform(-1, 1, cell.size)
    weight = area.at_cells(sin_dec, cell) / 10 ** log_energy_true[cell]
    reco, _, ang_err = smearing.draw(rng, smearing.band(np.arcsin(sin_dec)), log_energy_true[cell])
    log_width = np.log(np.maximum(ang_err, 1e-6))
    log_edges = np.linspace(log_width.min(), log_width.max() + 1e-6, _WIDTH_BINS + 1)
    pooled_edges = RECO_EDGES[::_RECO_BINS_POOLED]
    counts = np.zeros((pooled_edges.size - 1, _WIDTH_BINS))
    np.add.at(counts, (bin_index(pooled_edges, reco), bin_index(log_edges, log_width)), weight)
    filled = np.flatnonzero(counts.any(axis=1))
    pooled = np.arange(RECO_EDGES.size - 1) // _RECO_BINS_POOLED
    counts = counts[filled[abs(pooled[:, None] - filled).argmin(axis=1)]]
    return AngErrDistribution(log_edges, counts / counts.sum(axis=1, keepdims=True))
