"""The smearing table: the joint distribution of what is reconstructed, given the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, Floats, IntArray, bin_index
from nucalib.detector.categorical import Categorical

ENERGY, OFFSET, ANG_ERR = range(3)


@dataclass(frozen=True, eq=False)
class Smearing:
    """Boxes in (log Ê, offset, AngErr), each with a probability, in blocks of true energy and band.

    A box runs from `lower[row]` to `upper[row]`; edges may differ between any two rows, and boxes
    may have no width. Only boxes with a probability are kept. Block b has the rows
    `starts[b]:starts[b + 1]`. `block[band, energy bin]` names the block to use, which for an empty
    one is the nearest filled block of the same band, or else of the nearest band.
    """

    log_energy_edges: FloatArray
    dec_edges: FloatArray
    block: IntArray
    starts: IntArray
    lower: NDArray[np.float32]
    upper: NDArray[np.float32]
    probability: FloatArray

    @property
    def n_bands(self) -> int:
        return self.dec_edges.size - 1

    def band(self, dec: Floats) -> IntArray:
        return bin_index(self.dec_edges, dec)

    def rows(self, band: int, energy_bin: int) -> slice:
        block = self.block[band, energy_bin]
        return slice(self.starts[block], self.starts[block + 1])

    def draw(self, rng: np.random.Generator, band: IntArray, log_energy: FloatArray) -> FloatArray:
        """log Ê, offset and AngErr (the first axis) of neutrinos, uniform within each box."""
        block = self.block[band, bin_index(self.log_energy_edges, log_energy)]
        row = self.starts[block] + self._boxes.draw(rng, block)
        lower, upper = self.lower.take(row, axis=0), self.upper.take(row, axis=0)
        return np.asarray(lower + (upper - lower) * rng.random((row.size, 3)), float).T

    @cached_property
    def _boxes(self) -> Categorical:
        return Categorical.from_ragged(self.probability, self.starts)


def smearing_from_boxes(
    log_energy_edges: FloatArray,
    dec_edges: FloatArray,
    cell: IntArray,
    lower: NDArray[np.float32],
    upper: NDArray[np.float32],
    weight: FloatArray,
) -> Smearing:
    """Arrange boxes of positive weight, each in `cell` = band × energy bins + energy bin.

    There must be at least one box.
    """
    n_energies = log_energy_edges.size - 1
    order = np.argsort(cell, kind="stable")
    filled, starts = np.unique(cell[order], return_index=True)
    band, energy_bin = np.divmod(np.arange((dec_edges.size - 1) * n_energies), n_energies)
    bands_apart = abs(band[:, None] - filled // n_energies)
    distance = n_energies * bands_apart + abs(energy_bin[:, None] - filled % n_energies)
    return Smearing(
        log_energy_edges,
        dec_edges,
        block=distance.argmin(axis=1).reshape(-1, n_energies),
        starts=np.append(starts, cell.size),
        lower=lower[order],
        upper=upper[order],
        probability=(weight / np.bincount(cell, weight)[cell])[order],
    )
