"""A quantity known in each cell of true energy, interpolated linearly in sin δ."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from nucalib.arrays import FloatArray, Floats, IntArray, bin_index


@dataclass(frozen=True, eq=False)
class DeclinationTable:
    """`values[node, cell]` at rising `sin_dec`, and constant beyond the first and last node."""

    sin_dec: FloatArray
    values: FloatArray

    def at(self, sin_dec: Floats) -> FloatArray:
        """Every cell's value at each declination, along a new last axis."""
        node, fraction = self.locate(sin_dec)
        rows = _interpolated(self.values, node.ravel(), fraction.ravel())
        return rows.reshape(*node.shape, self.values.shape[1])

    def at_cells(self, sin_dec: FloatArray, cell: IntArray) -> FloatArray:
        """One cell's value at each declination."""
        node, fraction = self.locate(sin_dec)
        n_cells = self.values.shape[1]
        flat = node * n_cells + cell
        south, north = self.values.take(flat), self.values.take(flat + n_cells)
        return np.asarray(south * (1 - fraction) + north * fraction)

    def locate(self, sin_dec: Floats) -> tuple[IntArray, FloatArray]:
        """The node below each declination, and the fraction of the way to the next."""
        node = bin_index(self.sin_dec, sin_dec)
        fraction = (sin_dec - self.sin_dec[node]) / np.diff(self.sin_dec)[node]
        return node, np.asarray(np.clip(fraction, 0, 1))


@njit(cache=True)
def _interpolated(values: FloatArray, node: IntArray, fraction: FloatArray) -> FloatArray:
    """One pass over the result, where NumPy would need four."""
    rows = np.empty((node.size, values.shape[1]))
    for i in range(node.size):
        below, above, row = values[node[i]], values[node[i] + 1], rows[i]
        for cell in range(row.size):
            row[cell] = below[cell] + (above[cell] - below[cell]) * fraction[i]
    return rows
