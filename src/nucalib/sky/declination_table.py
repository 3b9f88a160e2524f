"""A quantity known in each cell of true energy, interpolated linearly in sin δ."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, Floats, IntArray, bin_index


@dataclass(frozen=True, eq=False)
class DeclinationTable:
    """`values[node, cell]` at rising `sin_dec`, and constant beyond the first and last node."""

    sin_dec: FloatArray
    values: FloatArray

    def at(self, sin_dec: Floats) -> FloatArray:
        """Every cell's value at each declination, along a new last axis."""
        node, fraction = self._locate(sin_dec)
        rows: FloatArray = np.diff(self.values, axis=0).take(node, axis=0)
        rows *= fraction[..., None]
        rows += self.values.take(node, axis=0)
        return rows

    def at_cells(self, sin_dec: FloatArray, cell: IntArray) -> FloatArray:
        """One cell's value at each declination."""
        node, fraction = self._locate(sin_dec)
        n_cells = self.values.shape[1]
        flat = node * n_cells + cell
        south, north = self.values.take(flat), self.values.take(flat + n_cells)
        return np.asarray(south * (1 - fraction) + north * fraction)

    def _locate(self, sin_dec: Floats) -> tuple[IntArray, FloatArray]:
        node = bin_index(self.sin_dec, sin_dec)
        fraction = (sin_dec - self.sin_dec[node]) / np.diff(self.sin_dec)[node]
        return node, np.asarray(np.clip(fraction, 0, 1))
