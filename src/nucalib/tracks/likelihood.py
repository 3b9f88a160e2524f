"""The likelihood of a track, relative to that of noise alone, and its slope and curvature.

`hits[module]` is x, y, z, the first photon's time, and the module's row in the model's tables.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nucalib.arrays import FloatArray
from nucalib.tracks.light import LIGHT_SPEED
from nucalib.tracks.line import (
    PARAMETERS,
    Step,
    Track,
    Vector,
    axes_across,
    distance_and_delay,
    inlined,
    kernel,
)
from nucalib.tracks.matrices import plus
from nucalib.tracks.model import DISTANCE_NODES, DISTANCE_SCALE, TIME_NODES, LightModel

# The hemisphere that a fit is held to, as the sign of cos(zenith). ANYWHERE also drops the prior.
UP, ANYWHERE, DOWN = -1, 0, 1
# The horizon is a wall, soft enough to search along. With side × HARD it is that much thinner.
_WALL_WIDTH, HARD = 0.01, 100

# Curvature of a direction, a position and a time about which the hits say nothing.
_LEAST_CURVATURE = (4.0, 4.0, 1e-4, 1e-4, 1e-5)


@inlined
def _taps(table: NDArray[np.float32], layer: int, row: int, i: int, j: int) -> Vector:
    """Three coefficients along time, the outer ones less the middle one."""
    # Unsigned indices spare the test for negative ones.
    a, b, c = np.uintp(layer), np.uintp(row), np.uintp(i)
    middle = table[a, b, c, np.uintp(j + 1)]
    return table[a, b, c, np.uintp(j)] - middle, middle, table[a, b, c, np.uintp(j + 2)] - middle


@inlined
def _spline(
    table: NDArray[np.float32], layer: int, row: int, distance: float, delay: float, scale: float
) -> tuple[float, float, float, float]:
    """A module's term, its slopes in distance and in delay, and its curvature in delay."""
    near, soon = 1 / (distance + DISTANCE_SCALE), 1 / (abs(delay) + scale)
    across = distance * near * (DISTANCE_NODES - 3) + 0.5
    later = (delay * soon + 1) * ((TIME_NODES - 3) / 2) + 0.5
    # Written so that even NaN can't lead outside the table.
    i = int(across) if across < DISTANCE_NODES - 3 else DISTANCE_NODES - 3
    j = int(later) if later < TIME_NODES - 3 else TIME_NODES - 3
    u, v = across - i, later - j
    u0, u2 = (1 - u) * (1 - u) / 2, u * u / 2
    v0, v2 = (1 - v) * (1 - v) / 2, v * v / 2
    u1 = 1 - u0 - u2
    a0, b0, c0 = _taps(table, layer, row, i, j)
    a1, b1, c1 = _taps(table, layer, row, i + 1, j)
    a2, b2, c2 = _taps(table, layer, row, i + 2, j)
    before, after = u0 * a0 + u1 * a1 + u2 * a2, u0 * c0 + u1 * c1 + u2 * c2
    nearer, here, farther = b0 + v0 * a0 + v2 * c0, b1 + v0 * a1 + v2 * c1, b2 + v0 * a2 + v2 * c2
    value = u0 * nearer + u1 * here + u2 * farther
    by_distance = (u - 1) * (nearer - here) + u * (farther - here)
    by_delay, curvature = (v - 1) * before + v * after, before + after
    stretch = scale * soon * soon * ((TIME_NODES - 3) / 2)
    by_distance *= DISTANCE_SCALE * near * near * (DISTANCE_NODES - 3)
    curvature = stretch * (curvature * stretch - math.copysign(2 * soon, delay) * by_delay)
    return value, by_distance, by_delay * stretch, curvature


@inlined
def _module_term(model: LightModel, hits: FloatArray, i: int, layer: int, track: Track) -> float:
    distance, delay = distance_and_delay(
        track, hits[i, 0], hits[i, 1], hits[i, 2], hits[i, 3], model.delay_per_metre
    )
    return _spline(model.splines, layer, int(hits[i, 4]), distance, delay, model.time_scale)[0]


@kernel
def log_likelihood(model: LightModel, hits: FloatArray, layer: int, track: Track) -> float:
    total = 0.0
    for i in range(hits.shape[0]):
        total += _module_term(model, hits, i, layer, track)
    return total


@inlined
def log_prior(model: LightModel, layer: int, track: Track) -> tuple[float, float]:
    """The log prior of a direction, and its slope in cos(zenith)."""
    steps = model.log_prior.shape[1] - 1
    position = (1 - track[2]) / 2 * steps
    i = min(max(int(position), 0), steps - 1)
    rise = model.log_prior[layer, i + 1] - model.log_prior[layer, i]
    return model.log_prior[layer, i] + rise * (position - i), rise * steps / 2


@kernel
def expand(
    model: LightModel, hits: FloatArray, layer: int, side: int, track: Track, curvature: FloatArray
) -> tuple[float, Step]:
    """ln(likelihood × prior) and its gradient. Fills the lower triangle of `curvature`.

    That is Gauss and Newton's approximation of minus the Hessian, which is always positive.
    """
    e, f = axes_across(track)
    table, slowness = model.splines, model.delay_per_metre
    total = 0.0
    gradient = r0 = r1 = r2 = r3 = r4 = (0.0, 0.0, 0.0, 0.0, 0.0)
    for i in range(hits.shape[0]):
        x, y, z = hits[i, 0] - track[3], hits[i, 1] - track[4], hits[i, 2] - track[5]
        s = x * track[0] + y * track[1] + z * track[2]
        p, q = x * e[0] + y * e[1] + z * e[2], x * f[0] + y * f[1] + z * f[2]
        distance = math.sqrt(p * p + q * q) + 1e-9
        delay = hits[i, 3] - track[6] - s / LIGHT_SPEED - distance * slowness
        value, by_distance, by_delay, bend = _spline(
            table, layer, int(hits[i, 4]), distance, delay, model.time_scale
        )
        total += value
        dp, dq = -p / distance, -q / distance
        farther = (dp * s, dq * s, dp, dq, 0.0)
        later = (
            -p / LIGHT_SPEED - slowness * dp * s,
            -q / LIGHT_SPEED - slowness * dq * s,
            -slowness * dp,
            -slowness * dq,
            -1.0,
        )
        gradient = plus(plus(gradient, by_delay, later), by_distance, farther)
        timing, nearness = max(-bend, 0.5 * by_delay * by_delay), by_distance * by_distance
        r0 = plus(plus(r0, timing * later[0], later), nearness * farther[0], farther)
        r1 = plus(plus(r1, timing * later[1], later), nearness * farther[1], farther)
        r2 = plus(plus(r2, timing * later[2], later), nearness * farther[2], farther)
        r3 = plus(plus(r3, timing * later[3], later), nearness * farther[3], farther)
        r4 = plus(r4, -timing, later)
    curvature[0, 0] = r0[0]
    curvature[1, 0], curvature[1, 1] = r1[:2]
    curvature[2, 0], curvature[2, 1], curvature[2, 2] = r2[:3]
    curvature[3, 0], curvature[3, 1], curvature[3, 2], curvature[3, 3] = r3[:4]
    for j in range(PARAMETERS):
        curvature[4, j] = r4[j]
        curvature[j, j] += _LEAST_CURVATURE[j]
    if side != ANYWHERE:
        value, slope = log_prior(model, layer, track)
        total += value
        if side * track[2] > 0:
            stiffness = (side / _WALL_WIDTH) ** 2
            total -= stiffness * track[2] ** 2 / 2
            slope += stiffness * track[2]
            curvature[0, 0] += stiffness * e[2] * e[2]
            curvature[1, 0] += stiffness * e[2] * f[2]
            curvature[1, 1] += stiffness * f[2] * f[2]
        gradient = plus(gradient, -slope, (e[2], f[2], 0.0, 0.0, 0.0))
    return total, gradient


@kernel
def module_terms(model: LightModel, hits: FloatArray, layer: int, track: Track) -> FloatArray:
    """Each module's ln(1 + light / noise). Above ln 2, the track explains it better than noise."""
    terms = np.empty(hits.shape[0])
    for i in range(hits.shape[0]):
        terms[i] = _module_term(model, hits, i, layer, track)
    return terms
