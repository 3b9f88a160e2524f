"""How the background varies with azimuth, as it does where the detector's strings line up."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, IntArray, bin_index
from nucalib.detector.events import Events
from nucalib.detector.local_frame import TURNS_A_DAY
from nucalib.detector.seasons import Detector

_BANDS, _MOST_BINS, _EVENTS_A_BIN = 6, 90, 200


@dataclass(frozen=True, eq=False)
class AzimuthShape:
    """The rate as `relative[band, bin of azimuth]`, with a mean of 1 in each band of δ."""

    band_edges: FloatArray
    relative: FloatArray


@dataclass(frozen=True, eq=False)
class AzimuthCorrection:
    """A factor on the background's density. It averages out over a day."""

    shapes: tuple[AzimuthShape, ...]

    def factor(self, events: Events) -> FloatArray:
        """Return the rate at each event's azimuth over the mean of its band and season."""
        factor = np.empty(len(events))
        for number, shape in enumerate(self.shapes):
            own = np.flatnonzero(events.season == number)
            cells = _cells(events[own], shape.band_edges, shape.relative.shape[1])
            factor[own] = shape.relative[cells]
        return factor


def estimate_azimuth_correction(detector: Detector, events: Events) -> AzimuthCorrection:
    """Return the correction from histograms of azimuth in six equally filled bands of δ.

    A band has one bin for every 200 events, up to 90. Seasons that share a response are pooled.
    Scrambles in time keep each event's azimuth, so all of them give this same estimate.
    """
    responses, shapes = [season.response for season in detector.seasons], {}
    for response in dict.fromkeys(responses):
        own = events[np.array([other is response for other in responses])[events.season]]
        edges = np.quantile(own.dec, np.linspace(0, 1, _BANDS + 1))
        bins = int(np.clip(len(own) // (_BANDS * _EVENTS_A_BIN), 1, _MOST_BINS))
        counts = np.ones((_BANDS, bins))  # so that no azimuth is impossible
        np.add.at(counts, _cells(own, edges, bins), 1)
        shapes[response] = AzimuthShape(edges, counts / counts.mean(axis=1, keepdims=True))
    return AzimuthCorrection(tuple(shapes[response] for response in responses))


def _cells(events: Events, band_edges: FloatArray, bins: int) -> tuple[IntArray, IntArray]:
    """Azimuth is counted from an arbitrary direction, which a histogram does not mind."""
    turns = (TURNS_A_DAY * events.mjd - events.ra / (2 * np.pi)) % 1
    return bin_index(band_edges, events.dec), np.minimum(turns * bins, bins - 1).astype(np.intp)
