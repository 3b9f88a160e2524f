"""How well a fit is determined."""

import math

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.tracks.likelihood import module_terms
from nucalib.tracks.line import (
    PARAMETERS,
    Track,
    cosine_between,
    distance_and_delay,
    kernel,
    track_in,
)
from nucalib.tracks.matrices import determinant, solve_lower, squared_length
from nucalib.tracks.model import LightModel
from nucalib.tracks.search import LAYER, VALUE, curvature_factor

DIRECT_WINDOW = (-15.0, 75.0)  # ns about the direct light's time, as in AMANDA's cuts

# Modules count as on a line or plane if their r.m.s. distance from it is under this, in m, plus
# a hundredth of their r.m.s. spread along it: strings in the sea bend with the current.
_THICKNESS = 1.0
_FEWEST_EXPLAINED = PARAMETERS - 1


def layout(model: LightModel, hits: FloatArray, maximum: FloatArray) -> str:
    """The shape of the modules that a fit rests on: volume, plane, string, row or none.

    A track that is free to turn about a string can always reach one stray hit, so the shape is
    the flattest that leaving out one untriggered module gives.
    """
    explained = module_terms(model, hits, int(maximum[LAYER]), track_in(maximum)) > math.log(2)
    if explained.sum() < _FEWEST_EXPLAINED:
        return "none"
    points = hits[explained, :3] - hits[explained, :3].mean(axis=0)
    left_out = np.vstack([np.zeros(3), points[hits[explained, 4] == 0]])
    count = len(points)
    scatter = points.T @ points - left_out[:, :, None] * left_out[:, None] * count / (count - 1)
    variances, axes = np.linalg.eigh(scatter / count)
    thin, middle, long = np.sqrt(variances.clip(0)).T
    if (long < _THICKNESS).any():
        return "none"
    if (straight := middle < _THICKNESS + long / 100).any():
        return "string" if (abs(axes[straight, 2, 2]) > 0.99).any() else "row"
    return "plane" if ((thin < _THICKNESS) & (abs(axes[:, 2, 0]) < 0.1)).any() else "volume"


@kernel
def direct_hits(model: LightModel, hits: FloatArray, track: Track) -> tuple[int, float]:
    """How many triggered modules saw nearly unscattered light, and their span along the track."""
    count, first, last = 0, np.inf, -np.inf
    for i in range(hits.shape[0]):
        x, y, z = hits[i, 0], hits[i, 1], hits[i, 2]
        delay = distance_and_delay(track, x, y, z, hits[i, 3], model.delay_per_metre)[1]
        if hits[i, 4] > 0 and DIRECT_WINDOW[0] < delay < DIRECT_WINDOW[1]:
            along = x * track[0] + y * track[1] + z * track[2]
            count, first, last = count + 1, min(first, along), max(last, along)
    return count, max(last - first, 0.0)


@kernel
def _peak(
    model: LightModel, hits: FloatArray, side: int, maximum: FloatArray
) -> tuple[float, float]:
    """ln of the volume under a Gaussian peak, and its direction's variance per axis."""
    factor = curvature_factor(model, hits, int(maximum[LAYER]), side, track_in(maximum))
    variance = squared_length(solve_lower(factor, (1.0, 0.0, 0.0, 0.0, 0.0)))
    variance += squared_length(solve_lower(factor, (0.0, 1.0, 0.0, 0.0, 0.0)))
    return maximum[VALUE] + math.log((2 * math.pi) ** 2.5 / determinant(factor)), variance / 2


@kernel
def laplace_integral(model: LightModel, hits: FloatArray, side: int, maxima: FloatArray) -> float:
    """ln of a hemisphere's integral, if it were its weightiest Gaussian peak."""
    best = -np.inf
    for i in range(maxima.shape[0]):
        if maxima[i, VALUE] > maxima[0, VALUE] - 8:
            best = max(best, _peak(model, hits, side, maxima[i])[0])
    return best


@kernel
def angular_error(model: LightModel, hits: FloatArray, side: int, maxima: FloatArray) -> float:
    """σ per axis in radians: each maximum's width and its offset from the best, by its weight."""
    total = moment = 0.0
    for i in range(maxima.shape[0]):
        if maxima[i, VALUE] > maxima[0, VALUE] - 8:
            volume, variance = _peak(model, hits, side, maxima[i])
            weight = math.exp(volume - maxima[0, VALUE])
            offset = 1 - cosine_between(track_in(maxima[0]), track_in(maxima[i]))
            total, moment = total + weight, moment + weight * (variance + offset)
    return math.sqrt(moment / total)
