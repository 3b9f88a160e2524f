"""Which events lie near an obvious point source, and so say nothing of the background's shape."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import bdtrc

from nucalib.arrays import BoolArray, FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.events import Events
from nucalib.sky import Region

# A cell holds the core of a source.
_SMALLEST_CELL, _LARGEST_CELL, _CELL_IN_ANG_ERR = np.radians(2), np.radians(15), 3
# A cell is compared with those so many cells to its east, and with those to its west.
_FLANK = np.arange(2, 6)
_FEWEST_CELLS = 12
_PEAK_CHANCE = 1e-6
_MASK_IN_CELLS = 4
# A source has at most so many events beyond the mask for each one in its fullest cell.
_TAIL_OVER_PEAK = 0.3


@dataclass(frozen=True, eq=False)
class SkyCells:
    """Strips of declination between `edges`, each cut into so many equal `cells`.

    Cells are numbered eastwards, strip after strip. `of_event` gives each event's.
    """

    edges: FloatArray
    cells: IntArray
    of_event: IntArray

    @classmethod
    def of(cls, ra: FloatArray, dec: FloatArray, size: float) -> Self:
        """Return nearly square cells of `size` radians, which narrow next to the poles."""
        edges = np.linspace(-np.pi / 2, np.pi / 2, max(round(np.pi / size), 1) + 1)
        cells = np.maximum(2 * np.pi * np.cos(midpoints(edges)) / size, _FEWEST_CELLS).astype(int)
        strip = bin_index(edges, dec)
        column = np.floor(ra / (2 * np.pi) * cells[strip]).astype(int) % cells[strip]
        return cls(edges, cells, (cells.cumsum() - cells)[strip] + column)

    @property
    def strip(self) -> IntArray:
        """The strip of each cell."""
        return np.repeat(np.arange(self.cells.size), self.cells)

    @property
    def counts(self) -> IntArray:
        """The number of events in each cell."""
        return np.bincount(self.of_event, minlength=self.cells.sum())


@dataclass(frozen=True, eq=False)
class PeakMask:
    """The sky about every cell that holds far more events than the cells east and west of it.

    `masked` marks the events there. `share` is the masked part of each strip of declination
    between `strip_edges`, in radians. `tail` bounds the brightest source's events beyond the mask.
    A sky with no bright source has nothing masked.
    """

    masked: BoolArray
    strip_edges: FloatArray
    share: FloatArray
    tail: float

    @classmethod
    def of(cls, events: Events) -> Self:
        """Return the mask about cells whose excess has a binomial p-value below 10⁻⁶."""
        size = np.clip(_CELL_IN_ANG_ERR * np.median(events.ang_err), _SMALLEST_CELL, _LARGEST_CELL)
        grid = SkyCells.of(events.ra, events.dec, size)
        counts, strip = grid.counts, grid.strip
        first, around = (grid.cells.cumsum() - grid.cells)[strip], grid.cells[strip]
        column = np.arange(strip.size) - first
        east, west = (
            counts[first + (column + side * _FLANK[:, None]) % around].sum(axis=0)
            for side in (1, -1)
        )
        total = counts + np.maximum(east, west)
        peak = bdtrc(counts - 1, total, 1 / (1 + _FLANK.size)) < _PEAK_CHANCE
        near = np.zeros(strip.size, bool)
        if peak.any():
            ra, dec = 2 * np.pi * (column + 0.5) / around, midpoints(grid.edges)[strip]
            near = Region(ra[peak], dec[peak], _MASK_IN_CELLS * size).contains(ra, dec)
        tail = _TAIL_OVER_PEAK * float(counts[peak].max(initial=0))
        return cls(near[grid.of_event], grid.edges, np.bincount(strip, near) / grid.cells, tail)

    @classmethod
    def none(cls, size: int) -> Self:
        """Return the mask that hides none of so many events."""
        return cls(np.zeros(size, bool), np.array([-np.pi / 2, np.pi / 2]), np.zeros(1), 0.0)

    def of_rows(self, rows: IntArray) -> Self:
        """Return the same mask for the events at these indices."""
        return replace(self, masked=self.masked[rows])

    def share_at(self, dec: FloatArray) -> FloatArray:
        """Return the masked fraction of the circle at each declination, given in radians."""
        return self.share[bin_index(self.strip_edges, dec)]
