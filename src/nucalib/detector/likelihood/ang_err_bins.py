"""The bins in which the table likelihood counts AngErr, for signal and background alike."""

import numpy as np

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector.energy_resolution import RECO_EDGES

# Steps of 0.1 dex from IceCube's floor of 0.2°; the first and the last bin are open. Real events
# pile up on that floor, and a smearing table spreads them over its first bin: here both share one.
ANG_ERR_EDGES = np.radians(0.2) * 10 ** (np.arange(21) / 10)
ANG_ERR_CENTRES = np.exp(midpoints(np.log(ANG_ERR_EDGES)))
# P(AngErr | Ê) is estimated between these edges of log Ê, and interpolated between their centres.
RECO_GROUP_EDGES = RECO_EDGES[::5]


def ang_err_bin(ang_err: FloatArray) -> IntArray:
    """Return the bin of `ANG_ERR_EDGES` for each AngErr in radians."""
    position = 10 * np.log10(np.maximum(ang_err / ANG_ERR_EDGES[0], 1))
    return np.asarray(np.minimum(position, ANG_ERR_CENTRES.size - 1).astype(np.intp))


def between_groups(log_energy_reco: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the group of Ê whose centre lies below each value, and the share of the next one."""
    centres = midpoints(RECO_GROUP_EDGES)
    position = np.clip(
        (log_energy_reco - centres[0]) / (centres[1] - centres[0]), 0, centres.size - 1
    )
    lower = np.minimum(position.astype(np.intp), centres.size - 2)
    return lower, position - lower
