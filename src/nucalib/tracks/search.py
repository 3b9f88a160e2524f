"""Finds the maxima of likelihood × prior, of which noise and mirror images make many."""

import math

import numpy as np
from scipy.special import ndtri

from nucalib.arrays import FloatArray
from nucalib.tracks.likelihood import ANYWHERE, DOWN, HARD, UP, expand
from nucalib.tracks.line import (
    PARAMETERS,
    Track,
    coordinates,
    cosine_between,
    distance_and_delay,
    kernel,
    moved,
    store,
    track_in,
    track_through,
)
from nucalib.tracks.matrices import (
    cholesky,
    solve_lower,
    solve_upper,
    squared_length,
)
from nucalib.tracks.model import SINGLE, LightModel

# A row of maxima is a track, then these.
VALUE, LAYER = 7, 8

_HOPELESS = 25.0  # a maximum this far below the best, in ln, is followed no further
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
# Evenly spread normal numbers, so that a fit needs no seed.
_HOPS = ndtri(np.outer(np.arange(1, 257), np.sqrt([2, 3, 5, 7, 11])) % 1)


@kernel
def climb(
    model: LightModel, hits: FloatArray, layer: int, side: int, track: Track, tolerance: float
) -> tuple[Track, float]:
    """The maximum above a track, by Levenberg and Marquardt's method."""
    work = np.empty((3, PARAMETERS, PARAMETERS))
    curvature, trial_curvature, factor = work[0], work[1], work[2]
    value, gradient = expand(model, hits, layer, side, track, curvature)
    damping = 0.01
    for _ in range(int(4 / math.sqrt(tolerance))):
        cholesky(curvature, damping, factor)
        whitened = solve_lower(factor, gradient)
        if not squared_length(whitened) > tolerance:
            break
        trial = moved(track, solve_upper(factor, whitened))
        trial_value, trial_gradient = expand(model, hits, layer, side, trial, trial_curvature)
        if trial_value > value:
            track, value, gradient = trial, trial_value, trial_gradient
            curvature, trial_curvature = trial_curvature, curvature
            damping /= 4
        else:
            damping = 5 * damping + 0.02
    return track, value


@kernel
def curvature_factor(
    model: LightModel, hits: FloatArray, layer: int, side: int, track: Track
) -> FloatArray:
    """Cholesky factor of the inverse covariance about a track."""
    factor = np.empty((PARAMETERS, PARAMETERS))
    expand(model, hits, layer, side, track, factor)
    cholesky(factor, 0.0, factor)
    return factor


@kernel
def line_fit(hits: FloatArray) -> Track:
    """First guess: a point that moves evenly past the triggered hits; outliers count less."""
    misses = np.zeros(hits.shape[0])
    weights, mean, velocity = np.empty(hits.shape[0]), np.empty(4), np.empty(4)
    typical = 1.0
    for _ in range(8):
        total = 0.0
        for i in range(hits.shape[0]):
            weights[i] = math.sqrt(hits[i, 4]) / (1 + (misses[i] / typical) ** 2)
            total += weights[i]
        for k in range(3, -1, -1):
            mean[k] = velocity[k] = 0.0
            for i in range(hits.shape[0]):
                mean[k] += weights[i] * hits[i, k] / total
            for i in range(hits.shape[0]):
                velocity[k] += weights[i] * (hits[i, k] - mean[k]) * (hits[i, 3] - mean[3])
        typical = 1.0
        for i in range(hits.shape[0]):
            elapsed, squares = (hits[i, 3] - mean[3]) / (velocity[3] + 1e-9), 0.0
            for k in range(3):
                squares += (hits[i, k] - mean[k] - velocity[k] * elapsed) ** 2
            misses[i] = math.sqrt(squares)
            typical += weights[i] * misses[i] / total
    direction = (velocity[0], velocity[1], velocity[2] - 1e-9)
    return track_through(direction, (mean[0], mean[1], mean[2]), mean[3])


@kernel
def _start(model: LightModel, hits: FloatArray, number: int, side: int) -> Track:
    """A track with one of the starting directions, past one of the triggered modules."""
    uz = -side * (number + 0.5) / model.starts
    across, turn = math.sqrt(1 - uz * uz), number * _GOLDEN_ANGLE
    direction = (across * math.cos(turn), across * math.sin(turn), uz)
    # Going through the origin suits most events. When two muons cross, it misses both.
    anchor = int((number * 0.381966 % 1) * hits.shape[0])
    while hits[anchor, 4] == 0:
        anchor = (anchor + 1) % hits.shape[0]
    pull = 0.9 * (number % 2)
    point = (pull * hits[anchor, 0], pull * hits[anchor, 1], pull * hits[anchor, 2])
    return _timed(model, hits, track_through(direction, point, 0.0))


@kernel
def _timed(model: LightModel, hits: FloatArray, track: Track) -> Track:
    """The track at the time that suits the nearest hits."""
    shift, width = 0.0, 1e4
    for _ in range(4):
        total = moment = 0.0
        for i in range(hits.shape[0]):
            distance, delay = distance_and_delay(
                track, hits[i, 0], hits[i, 1], hits[i, 2], hits[i, 3], model.delay_per_metre
            )
            weight = hits[i, 4] / (model.reach**2 + distance**2) / (width**2 + (delay - shift) ** 2)
            total += weight
            moment += weight * delay
        shift, width = moment / total, width / 6
    return moved(track, (0.0, 0.0, 0.0, 0.0, shift))


@kernel
def _insert(maxima: FloatArray, track: Track, value: float, layer: int, blurred: bool) -> None:
    """Keep the best distinct maxima, best first."""
    angle, distance = (0.06, 12.0) if blurred else (0.015, 3.0)
    place = maxima.shape[0] - 1
    for i in range(maxima.shape[0]):
        parallel = cosine_between(track, track_in(maxima[i])) > 1 - angle**2 / 2
        if parallel and maxima[i, LAYER] == layer:
            offset = coordinates(track, track_in(maxima[i]))
            if math.hypot(offset[2], offset[3]) < distance and abs(value - maxima[i, VALUE]) < 1:
                place = i
                break
    if not value > maxima[place, VALUE]:
        return
    while place > 0 and maxima[place - 1, VALUE] < value:
        for k in range(LAYER + 1):
            maxima[place, k] = maxima[place - 1, k]
        place -= 1
    store(track, maxima[place])
    maxima[place, VALUE], maxima[place, LAYER] = value, layer


@kernel
def _climb_from(
    model: LightModel,
    hits: FloatArray,
    layer: int,
    side: int,
    track: Track,
    tolerance: float,
    maxima: FloatArray,
) -> None:
    top, value = climb(model, hits, layer, side, track, tolerance)
    _insert(maxima, top, value, layer, layer >= model.hypotheses)


@kernel
def _no_maxima(count: int) -> FloatArray:
    maxima = np.zeros((count, LAYER + 1))
    for i in range(count):
        maxima[i, VALUE] = -np.inf
    return maxima


@kernel
def _promising(maxima: FloatArray, i: int) -> bool:
    return bool(maxima[i, VALUE] > maxima[0, VALUE] - _HOPELESS)


@kernel
def _hop(model: LightModel, hits: FloatArray, side: int, hops: int, maxima: FloatArray) -> None:
    """Climb again from places near the best maxima, and polish the best."""
    sharpest_blur = model.splines.shape[0] - 1
    for hop in range(hops):
        source = maxima[0 if hop % 2 else (hop // 2) % 4]
        if source[VALUE] > -np.inf:
            track, n = track_in(source), _HOPS[hop % _HOPS.shape[0]]
            factor = curvature_factor(model, hits, sharpest_blur, side, track)
            size = 1.0 + hop % 3
            step = (size * n[0], size * n[1], size * n[2], size * n[3], size * n[4])
            track = moved(track, solve_upper(factor, step))
            _climb_from(model, hits, int(source[LAYER]), side, track, 0.05, maxima)
    _climb_from(model, hits, int(maxima[0, LAYER]), side, track_in(maxima[0]), 1e-4, maxima)


@kernel
def search(model: LightModel, hits: FloatArray, side: int) -> FloatArray:
    """Maxima of likelihood × prior in one hemisphere, best first; unused rows have value −∞."""
    blurred = model.hypotheses
    found = _no_maxima(model.starts)
    _climb_from(model, hits, blurred, side, _timed(model, hits, line_fit(hits)), 0.1, found)
    for number in range(model.starts):
        _climb_from(model, hits, blurred, side, _start(model, hits, number, side), 0.1, found)
    for layer in range(blurred + 1, model.splines.shape[0]):
        sharper = _no_maxima(max(found.shape[0] * 2 // 3, 4))
        for i in range(found.shape[0]):
            if _promising(found, i):
                _climb_from(model, hits, layer, side, track_in(found[i]), 0.1, sharper)
        found = sharper
    maxima = _no_maxima(model.starts)
    for i in range(found.shape[0]):
        if _promising(found, i):
            for layer in range(model.hypotheses if side == DOWN else 1):
                _climb_from(model, hits, layer, side, track_in(found[i]), 0.05, maxima)
    _hop(model, hits, side, model.starts * 3 // 4, maxima)
    return _held_to_side(model, hits, side, maxima)


@kernel
def _held_to_side(model: LightModel, hits: FloatArray, side: int, maxima: FloatArray) -> FloatArray:
    """Maxima that leant over the horizon's soft wall, put back on it."""
    held = _no_maxima(maxima.shape[0])
    for i in range(maxima.shape[0]):
        track, value, layer = track_in(maxima[i]), maxima[i, VALUE], int(maxima[i, LAYER])
        if side * track[2] > 0:
            for hardness in (HARD // 10, HARD):
                track, value = climb(model, hits, layer, side * hardness, track, 0.05)
        _insert(held, track, value, layer, layer >= model.hypotheses)
    return held


@kernel
def fit(model: LightModel, hits: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Maxima of likelihood × prior that go up, that go down, and of a single muon's likelihood."""
    # As plain integers, these need one compiled version of each kernel and not one a value.
    sides, single = np.array([UP, DOWN, ANYWHERE]), np.array([SINGLE])[0]
    up, down = search(model, hits, sides[0]), search(model, hits, sides[1])
    plain, best = _no_maxima(model.starts), max(up[0, VALUE], down[0, VALUE])
    for maxima in (up, down):
        for i in range(model.starts // 3):
            if i == 0 or (_promising(maxima, i) and maxima[i, VALUE] > best - _HOPELESS):
                _climb_from(model, hits, single, sides[2], track_in(maxima[i]), 0.05, plain)
    _hop(model, hits, sides[2], model.starts // 3, plain)
    for maxima, side in ((up, sides[0]), (down, sides[1])):
        if side * plain[0, 2] < 0:
            _climb_from(model, hits, single, side * HARD, track_in(plain[0]), 1e-4, maxima)
    return up, down, plain
