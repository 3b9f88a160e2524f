"""One flare's likelihood, with its derivatives, and Newton's climb to the nearest maximum.

A flare adds x_i = ns × amplitude_i × density[i, γ] × G(t_i) / Σ_j rate[j, γ] ∫_j G dt to the
ratio of event i, with G(t) = exp(−(t − t₀)² / 2σ²). What is climbed is its score,

    Σ_i ln(1 + x_i) − C ns + ln(σ I / T_live),

where C is the share of its events that lie within the search radius. That is equation 3's
(TS − 2 ln 2) / 2 up to terms of order ns² / N.
A point is (ln ns, γ counted in nodes, t₀, ln σ). Derivatives by t₀ are in units of σ.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from nucalib.arrays import FloatArray, IntArray
from nucalib.frequentist.flares.live_time import CUT_IN_SIGMA, LiveTime, gaussian_moments
from nucalib.frequentist.kernels import cubic_weights

LOG_NS, NODE, T0, LOG_SIGMA = range(4)
_LONGEST_STEP = np.array([1.5, 15.0, 1.0, 0.6])
_MOST_STEPS, _LEAST_GAIN = 60, 1e-4


class Near(NamedTuple):
    """The events about a source, in order of time.

    `density[event, node]` is the signal's S for each spectrum, and `amplitude` is 1 / (B N).
    """

    mjd: FloatArray
    amplitude: FloatArray
    density: FloatArray
    season: IntArray

    def take(self, rows: IntArray) -> "Near":
        """Return the events at these rows."""
        return Near._make(np.take(column, rows, axis=0) for column in self)


class SeasonRates(NamedTuple):
    """`rate[season, node]` is a season's share of a steady source's events, per day of uptime.

    `near_rate` counts only those within the search radius. There are at least four nodes.
    """

    rate: FloatArray
    near_rate: FloatArray
    live: LiveTime


Model = SeasonRates  # Numba can't open the caches of earlier versions without this name.


@njit(cache=True, inline="always")
def _blend(table: FloatArray, row: int, first: int, weights: FloatArray, order: int) -> float:
    total = 0.0
    for k in range(4):
        total += table[np.uintp(row), np.uintp(first + k)] * weights[order, k]
    return total


@njit(cache=True, error_model="numpy")
def _log_derivatives(sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Gradient and Hessian of the log of `sums[0, 0]`, from `sums[derivative by γ, power of z]`."""
    gradient, hessian = np.zeros(4), np.zeros((4, 4))
    gradient[NODE], gradient[T0], gradient[LOG_SIGMA] = sums[1, 0], sums[0, 1], sums[0, 2]
    hessian[NODE, NODE], hessian[NODE, T0] = sums[2, 0], sums[1, 1]
    hessian[NODE, LOG_SIGMA] = sums[1, 2]
    hessian[T0, T0] = sums[0, 2] - sums[0, 0]
    hessian[T0, LOG_SIGMA] = sums[0, 3] - 2 * sums[0, 1]
    hessian[LOG_SIGMA, LOG_SIGMA] = sums[0, 4] - 2 * sums[0, 2]
    for i in range(3, -1, -1):
        gradient[i] /= sums[0, 0]
        for j in range(i, 4):
            hessian[i, j] = hessian[j, i] = hessian[i, j] / sums[0, 0] - gradient[i] * gradient[j]
    return gradient, hessian


@njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
def _event_sums(
    near: Near, point: FloatArray, scale: float
) -> tuple[float, FloatArray, FloatArray]:
    """Σ ln(1 + x) and its derivatives, for x = `scale` × amplitude × density × G."""
    t0, sigma = point[T0], math.exp(point[LOG_SIGMA])
    mjd, amplitude, table = near.mjd, near.amplitude, near.density
    first, weights = cubic_weights(point[NODE], table.shape[1])
    total, product = 0.0, 1.0
    p0 = p1 = p2 = v0 = v1 = v2 = v3 = v4 = g = g0 = g1 = g2 = gg = 0.0
    for i in range(
        np.searchsorted(mjd, t0 - CUT_IN_SIGMA * sigma),
        np.searchsorted(mjd, t0 + CUT_IN_SIGMA * sigma),
    ):
        z = (mjd[np.uintp(i)] - t0) / sigma
        zz = z * z
        factor = scale * amplitude[np.uintp(i)] * math.exp(-zz / 2)
        x = factor * max(_blend(table, i, first, weights, 0), 0.0)
        product *= 1 + x
        if product > 1e200:  # a logarithm costs as much as dozens of products
            total, product = total + math.log(product), 1.0
        rest = 1 / (1 + x)
        p, slope = x * rest, factor * rest * _blend(table, i, first, weights, 1)
        v, mixed = p * rest, slope * rest
        p0, p1, p2 = p0 + p, p1 + p * z, p2 + p * zz
        v0, v1, v2, v3, v4 = v0 + v, v1 + v * z, v2 + v * zz, v3 + v * zz * z, v4 + v * zz * zz
        g, g0, g1, g2 = g + slope, g0 + mixed, g1 + mixed * z, g2 + mixed * zz
        gg += factor * rest * _blend(table, i, first, weights, 2) - slope * slope
    hessian = np.array(
        (
            (v0, g0, v1, v2),
            (g0, gg, g1, g2),
            (v1, g1, v2 - p0, v3 - 2 * p1),
            (v2, g2, v3 - 2 * p1, v4 - 2 * p2),
        )
    )
    return total + math.log(product), np.array((p0, g, p1, p2)), hessian


@njit(cache=True, error_model="numpy")
def score(
    near: Near, model: SeasonRates, point: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    """Return the score, its gradient and its Hessian; −∞ for a flare that misses all uptime."""
    ns, sigma = math.exp(point[LOG_NS]), math.exp(point[LOG_SIGMA])
    moments = gaussian_moments(model.live, point[T0], sigma)
    first, weights = cubic_weights(point[NODE], model.rate.shape[1])
    exposure, contained = np.zeros((3, 5)), np.zeros((3, 5))
    uptime, days = np.zeros((3, 5)), 0.0
    for season in range(len(moments)):
        days += model.live.days[season]
        for power in range(5):
            uptime[0, power] += moments[season, power]
            for order in range(3):
                rate = _blend(model.rate, season, first, weights, order)
                exposure[order, power] += rate * moments[season, power]
                rate = _blend(model.near_rate, season, first, weights, order)
                contained[order, power] += rate * moments[season, power]
    if not contained[0, 0] > 0:
        return -np.inf, np.zeros(4), np.zeros((4, 4))
    value, plain, plain_curve = _event_sums(near, point, ns / exposure[0, 0])
    shift, shift_curve = _log_derivatives(exposure)
    gradient, hessian = _log_derivatives(uptime)
    # The chain rule, for ln x = ln ns − ln exposure + what `_event_sums` has differentiated.
    for i in range(4):
        gradient[i] += plain[i] - plain[0] * shift[i]
        for j in range(4):
            hessian[i, j] += plain_curve[i, j] - plain[0] * shift_curve[i, j]
            hessian[i, j] -= plain_curve[i, 0] * shift[j] + shift[i] * plain_curve[0, j]
            hessian[i, j] += plain_curve[0, 0] * shift[i] * shift[j]
    # C ns, through the derivatives of its logarithm.
    expected = ns * contained[0, 0] / exposure[0, 0]
    slope, curve = _log_derivatives(contained)
    slope -= shift
    slope[LOG_NS] = 1.0
    for i in range(4):
        gradient[i] -= expected * slope[i]
        for j in range(4):
            hessian[i, j] -= expected * (slope[i] * slope[j] + curve[i, j] - shift_curve[i, j])
    return (
        value - expected + math.log(uptime[0, 0] / (math.sqrt(2 * np.pi) * days)),
        gradient,
        hessian,
    )


@njit(cache=True, error_model="numpy")
def _ascent(
    point: FloatArray, bounds: FloatArray, gradient: FloatArray, hessian: FloatArray, damping: float
) -> FloatArray:
    """Newton's step within `_LONGEST_STEP`, damped further until the surface looks concave."""
    system, step = np.empty((4, 5)), np.zeros(4)
    for _ in range(_MOST_STEPS):
        for i in range(4):
            for j in range(4):
                system[i, j] = -hessian[i, j]
            system[i, i] += damping / _LONGEST_STEP[i] ** 2
            system[i, 4] = gradient[i]
        for i in range(4):
            if point[i] <= bounds[0, i] if gradient[i] <= 0 else point[i] >= bounds[1, i]:
                for j in range(4):
                    system[i, j] = system[j, i] = i == j
                system[i, 4] = 0.0
        usable = True
        for i in range(4):
            usable &= system[i, i] > 0
            for below in range(i + 1, 4):
                for j in range(4, i - 1, -1):
                    system[below, j] -= system[i, j] * system[below, i] / system[i, i]
        for i in range(3, -1, -1):
            for j in range(i + 1, 4):
                system[i, 4] -= system[i, j] * step[j]
            step[i] = system[i, 4] / system[i, i]
            usable &= abs(step[i]) <= _LONGEST_STEP[i]
        if usable:
            return step
        damping = max(2 * damping, 0.02)
    return np.zeros(4)


@njit(cache=True, error_model="numpy")
def climb(
    near: Near, model: SeasonRates, bounds: FloatArray, start: FloatArray, wanted: float
) -> tuple[float, FloatArray]:
    """Return the score and point of the maximum uphill of `start`, within `bounds[lower or upper]`.

    The climb ends early once it is plainly going to stay below `wanted`.
    """
    point = np.empty(4)
    for i in range(4):
        point[i] = min(max(start[i], bounds[0, i]), bounds[1, i])
    value, gradient, hessian = score(near, model, point)
    damping = 0.0
    for _ in range(_MOST_STEPS):
        step, moved, gain = _ascent(point, bounds, gradient, hessian, damping), np.empty(4), 0.0
        for i in range(4):
            unit = math.exp(point[LOG_SIGMA]) if i == T0 else 1.0
            moved[i] = min(max(point[i] + unit * step[i], bounds[0, i]), bounds[1, i])
            gain += gradient[i] * step[i]
        if gain < _LEAST_GAIN or (damping == 0 and value + 3 * gain + 0.3 < wanted):
            break
        new_value, new_gradient, new_hessian = score(near, model, moved)
        if new_value > value:
            point, value, gradient, hessian = moved, new_value, new_gradient, new_hessian
            damping = damping / 4 if damping > 0.1 else 0.0
        else:
            damping = max(6 * damping, 1.0)
    return value, point
