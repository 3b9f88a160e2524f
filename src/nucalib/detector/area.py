"""Effective area: the release's binned table, and its interpolation."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, bin_index, midpoints
from nucalib.sky.declination_table import DeclinationTable


@dataclass(frozen=True, eq=False)
class AreaTable:
    """`area[declination bin, energy bin]` in cm²."""

    log_energy_edges: FloatArray
    dec_edges: FloatArray
    area: FloatArray

    def interpolated(self, log_energy: FloatArray) -> DeclinationTable:
        """Return the area in cm² at each log₁₀(E / GeV), log-log between the bins' centres.

        Nothing is extrapolated, since the end bins are the noisiest, and empty bins stay empty.
        """
        centres = midpoints(self.log_energy_edges)
        energy_bin = bin_index(self.log_energy_edges, log_energy)
        covered = (log_energy > self.log_energy_edges[0]) & (log_energy < self.log_energy_edges[-1])
        values = self.area[:, energy_bin] * covered
        for row, binned in zip(values, self.area, strict=True):
            if (filled := binned > 0).sum() > 1:
                log_area = np.interp(log_energy, centres[filled], np.log(binned[filled]))
                row[row > 0] = np.exp(log_area[row > 0])
        sin_dec = np.concatenate([[-1], midpoints(np.sin(self.dec_edges)), [1]])
        return DeclinationTable(sin_dec, np.pad(values, ((1, 1), (0, 0)), mode="edge"))
