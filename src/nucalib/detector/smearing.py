"""The smearing table: the joint distribution of what is reconstructed, given the truth."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, Floats, IntArray, bin_index
from nucalib.detector.categorical import Categorical

ENERGY, OFFSET, ANG_ERR = range(3)
# A wide band stands for itself away from its edges: the 10-year release's southern one says nothing
# of the horizon.
_WIDEST_RAMP = np.radians(3)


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
        """Return the table's band for each declination in radians."""
        return bin_index(self.dec_edges, dec)

    def band_shares(self, dec: Floats) -> FloatArray:
        """Return each band's share in the response at these declinations, along a new last axis.

        Two bands have half each on their common edge. A share changes linearly with declination,
        out to half the narrower band's width from that edge, but to no more than 3°.
        """
        return np.maximum(1 - abs(self.band_position(dec)[..., None] - np.arange(self.n_bands)), 0)

    def band_position(self, dec: Floats) -> FloatArray:
        """Return the mean of the bands' numbers, weighted by `band_shares`."""
        return np.asarray(np.interp(dec, *self.band_ramps))

    @cached_property
    def band_ramps(self) -> tuple[FloatArray, FloatArray]:
        """The declinations between which `band_position` is linear, and its values there."""
        widths, inner = np.diff(self.dec_edges), self.dec_edges[1:-1]
        half = np.minimum(np.minimum(widths[1:], widths[:-1]) / 2, _WIDEST_RAMP)
        ends = np.r_[
            self.dec_edges[0], np.ravel([inner - half, inner + half], "F"), self.dec_edges[-1]
        ]
        return np.maximum.accumulate(ends), np.repeat(np.arange(self.n_bands, dtype=float), 2)

    def rows(self, band: int, energy_bin: int) -> slice:
        """Return the rows of the boxes that serve a band and a bin of true energy."""
        block = self.block[band, energy_bin]
        return slice(self.starts[block], self.starts[block + 1])

    def draw(self, rng: np.random.Generator, band: IntArray, log_energy: FloatArray) -> FloatArray:
        """Return neutrinos' log Ê, offset and AngErr (the first axis), uniform within each box."""
        block = self.block[band, bin_index(self.log_energy_edges, log_energy)]
        row = self.starts[block] + self._boxes.draw(rng, block)
        lower, upper = self.lower.take(row, axis=0), self.upper.take(row, axis=0)
        return np.asarray(lower + (upper - lower) * rng.random((row.size, 3)), float).T

    def above(self, log_energy_min: float) -> tuple[Self, FloatArray]:
        """Return the table given that log Ê passes a cut, and that chance as [band, energy bin]."""
        low, high = self.lower[:, ENERGY].astype(float), self.upper[:, ENERGY].astype(float)
        share = np.clip((high - log_energy_min) / np.maximum(high - low, 1e-30), 0, 1)
        passing = self.probability * np.where(low >= log_energy_min, 1, share)
        chance, sizes = np.add.reduceat(passing, self.starts[:-1]), np.diff(self.starts)
        lower, total = self.lower.copy(), np.repeat(chance, sizes)
        lower[:, ENERGY] = np.clip(log_energy_min, low, high)
        # A block in which nothing passes is never drawn from, and stays as it is.
        probability = np.divide(passing, total, out=self.probability.copy(), where=total > 0)
        return replace(self, lower=lower, probability=probability), chance[self.block]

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
