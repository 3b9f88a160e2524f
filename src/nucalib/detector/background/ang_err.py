"""P(AngErr | Ê, δ) of the background, estimated from the events.

A source's events have smaller AngErr than the background's. A likelihood that takes AngErr as given
then counts too many of them (Punzi 2003), so the table likelihood has this factor.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, bin_index
from nucalib.detector.background.shrinkage import refined
from nucalib.detector.energy_resolution import RECO_EDGES, reco_bin
from nucalib.detector.events import Events
from nucalib.detector.likelihood.ang_err_bins import (
    ANG_ERR_CENTRES,
    RECO_GROUP_EDGES,
    ang_err_bin,
    between_groups,
)

DEC_EDGES = np.radians(np.linspace(-90, 90, 61))
_SHAPE = (DEC_EDGES.size - 1, RECO_GROUP_EDGES.size - 1, ANG_ERR_CENTRES.size)
# The smoothing of each correction, in bins of δ, Ê and AngErr; and the prior's worth in events.
_WIDTHS, _PRIOR_EVENTS = ((4, 4, 1), (2, 1.5, 0.7), (0.7, 1.5, 0)), 20


def ang_err_histogram(events: Events, weights: FloatArray | None = None) -> FloatArray:
    """Return counts as [3° of declination, group of Ê, bin of AngErr]."""
    group = reco_bin(events.log_energy_reco) * _SHAPE[1] // (RECO_EDGES.size - 1)
    bins = bin_index(DEC_EDGES, events.dec), group, ang_err_bin(events.ang_err)
    counts = np.bincount(np.ravel_multi_index(bins, _SHAPE), weights, int(np.prod(_SHAPE)))
    return counts.reshape(_SHAPE).astype(float)


@dataclass(frozen=True, eq=False)
class AngErrBackground:
    """P(bin of AngErr | Ê, δ), as a `table` with the shape of `ang_err_histogram`."""

    table: FloatArray

    @classmethod
    def fitted(cls, counts: FloatArray) -> Self:
        """Return the estimate from an `ang_err_histogram`; sparse bins follow their neighbours."""
        filled = np.flatnonzero(counts.any(axis=(0, 2)))
        first, last = filled[[0, -1]] if filled.size else (0, 0)
        counts, table = counts[:, first : last + 1], np.full(_SHAPE[-1], 1 / _SHAPE[-1])
        table = refined(table, counts.sum(axis=(0, 1), keepdims=True), (), _PRIOR_EVENTS)
        for widths in _WIDTHS:
            table = refined(table, counts, widths, _PRIOR_EVENTS)
        return cls(table.take(np.arange(_SHAPE[1]) - first, axis=1, mode="clip"))

    def probability(self, events: Events) -> FloatArray:
        """Return the probability of each event's bin of AngErr, given its Ê and δ."""
        group, share = between_groups(events.log_energy_reco)
        ring, own = bin_index(DEC_EDGES, events.dec), ang_err_bin(events.ang_err)
        lower, upper = self.table[ring, group, own], self.table[ring, group + 1, own]
        return np.asarray(lower + share * (upper - lower))
