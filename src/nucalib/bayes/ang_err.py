"""What an event's AngErr says of its origin, where the background is estimated from the data.

That estimate is a density in direction and Ê alone. But a source's events have smaller AngErr than
the background's, and a likelihood that takes AngErr as given then counts too many of them (Punzi's
effect: up to a fifth too many, in IceCube's southern sky). So a source's rate is multiplied by

    P(AngErr | Ê, E, source) / P(AngErr | Ê, background).

The first is the smearing table's, and the second a histogram of real events at like declinations.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from nucalib.arrays import FloatArray, bin_index, midpoints
from nucalib.detector import Detector, Events, Response
from nucalib.detector.energy_resolution import RECO_EDGES, reco_bin
from nucalib.detector.joint_angles import RECO_POOLED, JointAngles, joint_angles
from nucalib.sky import Region, Source

# The histogram holds so many events of each response: those nearest to the source in sin δ.
_EVENTS = 4000
# Events this near to a source might be its own.
_HIDDEN_RADIUS = np.radians(3)
# The smearing table's histogram is smoothed over half a bin, so this one is too.
_SMOOTHING, _WIDE_SMOOTHING = 0.5, 2.5
# A histogram of this many events counts as much as the coarser one that it shrinks towards.
_SHRINKAGE = 20.0


@dataclass(frozen=True, eq=False)
class AngErrRatio:
    """For each response, the source's `angles` and the `background[bin of Ê, bin of AngErr]`."""

    detector: Detector
    angles: dict[Response, JointAngles]
    background: dict[Response, FloatArray]

    @classmethod
    def of(cls, detector: Detector, events: Events, source: Source, region: Region) -> Self:
        """`events` are all of the detector's. Those about the region's centres are left out."""
        cores = Region(region.ra, region.dec, min(region.radius, float(_HIDDEN_RADIUS)))
        responses = np.array([season.response for season in detector.seasons])
        distance = abs(np.sin(events.dec) - np.sin(source.dec))
        angles, background = {}, {}
        for response in dict.fromkeys(responses):
            rows = np.flatnonzero((responses == response)[events.season])
            if rows.size > _EVENTS:
                rows = rows[np.argpartition(distance[rows], _EVENTS)[:_EVENTS]]
            near = events[rows]
            near = near[~cores.contains(near.ra, near.dec)]
            angles[response] = joint_angles(response, int(response.smearing.band(source.dec)))
            background[response] = _histogram(near, angles[response].log_width_edges)
        return cls(detector, angles, background)

    def __call__(self, events: Events) -> FloatArray:
        """Return the ratio as [event, cell of true energy]."""
        cells = midpoints(self.detector.log_energy_edges)
        ratio = np.empty((len(events), cells.size))
        for number in np.unique(events.season):
            response, own = self.detector.seasons[number].response, events.season == number
            angles = self.angles[response]
            energy, ang_err = events.log_energy_reco[own], events.ang_err[own]
            bins = (
                reco_bin(energy) // RECO_POOLED,
                bin_index(angles.log_width_edges, np.log(ang_err)),
            )
            by_true_bin = angles.width_probability(energy, ang_err)
            by_true_bin = by_true_bin / self.background[response][bins][:, None]
            ratio[own] = by_true_bin[:, bin_index(response.smearing.log_energy_edges, cells)]
        return ratio


def _histogram(events: Events, log_edges: FloatArray) -> FloatArray:
    """P(AngErr's bin | Ê's bin). Where events are few, it is that of a wider range of Ê."""
    counts = np.zeros(((RECO_EDGES.size - 1) // RECO_POOLED, log_edges.size - 1))
    energy = reco_bin(events.log_energy_reco) // RECO_POOLED
    np.add.at(counts, (energy, bin_index(log_edges, np.log(events.ang_err))), 1)
    fine = gaussian_filter(counts, _SMOOTHING)
    # The kernel's peak is 1, so that a row still counts the events that it rests on.
    wide = gaussian_filter1d(fine, _WIDE_SMOOTHING, axis=0) * _WIDE_SMOOTHING * np.sqrt(2 * np.pi)
    probability = np.full(counts.shape[1], 1 / counts.shape[1])
    for finer in (fine.sum(axis=0), wide, fine):
        total = finer.sum(axis=-1, keepdims=True) + _SHRINKAGE
        probability = (finer + _SHRINKAGE * probability) / total
    return probability
