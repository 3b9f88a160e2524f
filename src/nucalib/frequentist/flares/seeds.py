"""Clusters of signal-like events, and the maxima of the likelihood that they lead to.

A flare of constant rate ρ and one spectrum has ln Λ = Σ ln(1 + ρ w_i) − ρ × livetime, where w_i is
the event's weight: the days of background that hold one event as signal-like as it. Its best
windows are the peaks of a running sum that restarts at zero, which one pass finds. A ladder of
rates and a few spectra then cover every duration.
"""

import math

import numpy as np
from numba import njit

from nucalib.arrays import FloatArray, IntArray
from nucalib.frequentist.flares.climb import LOG_NS, LOG_SIGMA, NODE, T0, Near, SeasonRates, climb

SCORE = 4
_SPECTRA = np.array([0.15, 0.37, 0.6, 0.9])  # as fractions of the range of γ
# ln(1 + ρ w) is looked up, at steps in ln ρ w. A rung of the ladder is a whole number of them.
_STEP, _RUNG, _UNITY = 0.05, 18, 400
_GAIN = np.log1p(np.exp(_STEP * (np.arange(1400) - _UNITY)))
# A cluster ends once its sum has fallen so far below its peak, so that a second can start.
_DROP = 4.0
# A maximum's score is hardly ever so far above that of its cluster.
MARGIN = 1.5

type Seed = tuple[float, float, float, float, float]


@njit(cache=True, error_model="numpy")
def event_weights(near: Near, model: SeasonRates, node: int) -> FloatArray:
    """Return each event's S / B over its season's events a day, for the spectrum of one node."""
    weights = np.empty(near.mjd.size)
    for i in range(weights.size):
        rate = model.near_rate[np.uintp(near.season[i]), node]
        weights[i] = near.amplitude[i] * near.density[i, node] / max(rate, 1e-99)
    return weights


@njit(cache=True, error_model="numpy")
def clusters(
    near: Near, elapsed: FloatArray, model: SeasonRates, bounds: FloatArray, floor: float
) -> list[Seed]:
    """Return starting points for climbs, each followed by a rough score above about `floor`.

    `elapsed` is the livetime before each event.
    """
    seeds = [(0.0, 0.0, 0.0, 0.0, 0.0)][:0]  # empty, and of a type that numba can tell
    days, previous, size = model.live.days.sum(), -1, near.mjd.size
    shortest, longest = math.exp(bounds[0, LOG_SIGMA]), math.exp(bounds[1, LOG_SIGMA])
    members, levels, times = np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size + 1)
    for fraction in _SPECTRA:
        node = round(fraction * bounds[1, NODE])
        if node == previous:
            continue
        previous, weights, count = node, event_weights(near, model, node), size
        for i in range(size):
            members[i], times[i] = i, elapsed[i]
            levels[i] = int(math.log(max(weights[i], 1e-30)) / _STEP + _UNITY + 0.5)
        rung = int(math.log(2 / min(2.5 * longest, days)) / _STEP)
        while count > 0 and _STEP * rung < math.log(4 / shortest):
            rate = math.exp(_STEP * rung)
            times[count], first, kept = np.inf, 0, 0
            while first < count:
                peak, last, stop = _excursion(levels, times, first, rung, rate)
                width = max((times[last] - times[first]) / 2, 1 / rate)
                if peak > floor - 1 and peak + math.log(min(width, longest) / days) > floor:
                    own = members[first : last + 1]
                    _add_seeds(seeds, near.mjd, weights, own, rate, node, peak, bounds, days)
                # An event that stands alone at this rate does so at every higher one.
                if stop - first > 1:
                    for i in range(first, stop):
                        members[kept], levels[kept], times[kept] = members[i], levels[i], times[i]
                        kept += 1
                first = stop
            count, rung = kept, rung + _RUNG
    return seeds


@njit(cache=True)
def _excursion(
    levels: IntArray, times: FloatArray, first: int, rung: int, rate: float
) -> tuple[float, int, int]:
    """The running sum from one event on: its peak, the event there, and the first one after it."""
    total, peak, last, i = 0.0, -1.0, first, first
    while True:
        total += _GAIN[np.uintp(min(max(levels[np.uintp(i)] + rung, 0), _GAIN.size - 1))]
        last = i if total > peak else last
        peak = max(peak, total)
        total -= rate * (times[np.uintp(i + 1)] - times[np.uintp(i)])
        i += 1
        if total <= max(peak - _DROP, 0.0):
            return peak, last, i


@njit(cache=True, error_model="numpy")
def _add_seeds(
    seeds: list[Seed],
    mjd: FloatArray,
    weights: FloatArray,
    members: IntArray,
    rate: float,
    node: int,
    log_ratio: float,
    bounds: FloatArray,
    days: float,
) -> None:
    """The Gaussian with a cluster's moments, or several along one that is too long for that."""
    origin, longest = mjd[members[0]], math.exp(bounds[1, LOG_SIGMA])
    ns = mean = square = 0.0
    for i in members:
        share, time = rate * weights[i] / (1 + rate * weights[i]), mjd[i] - origin
        ns, mean, square = ns + share, mean + share * time, square + share * time * time
    if ns == 0:
        return
    mean /= ns
    sigma = max(math.sqrt(max(square / ns - mean * mean, 0.0) * (1 + 1 / ns)), 0.3 / rate)
    rough = log_ratio + math.log(min(sigma, longest) / days)
    if sigma < 1.3 * longest:
        seeds.append((math.log(ns), float(node), origin + mean, math.log(sigma), rough))
        return
    span = mjd[members[-1]] - origin
    pieces = int(span / (2 * longest)) + 1
    for piece in range(pieces):
        t0 = origin + span * (piece + 0.5) / pieces
        seeds.append((math.log(ns / pieces), float(node), t0, math.log(longest), rough))


@njit(cache=True)
def _is_close(one: FloatArray, others: FloatArray, nodes: float, reach: float) -> bool:
    for other in others:
        apart = abs(one[T0] - other[T0]) * math.exp(-min(one[LOG_SIGMA], other[LOG_SIGMA]))
        alike = abs(one[NODE] - other[NODE]) <= reach * nodes
        if apart < reach and abs(one[LOG_SIGMA] - other[LOG_SIGMA]) < reach and alike:
            return True
    return False


@njit(cache=True)
def maxima(
    near: Near,
    model: SeasonRates,
    bounds: FloatArray,
    seeds: FloatArray,
    floor: float,
    enough: float,
) -> FloatArray:
    """Return the points and scores of maxima above `floor`: the best, and all of at least `enough`.

    `seeds` come with the most promising first.
    """
    tried, found = np.empty((len(seeds), 5)), np.empty((len(seeds), 5))
    n_tried, n_found, best = 0, 0, floor
    for seed in seeds:
        wanted = min(best, enough)
        if seed[SCORE] < wanted - MARGIN:
            break
        if _is_close(seed, tried[:n_tried], bounds[1, NODE], 0.25):
            continue
        if _is_close(seed, found[:n_found], bounds[1, NODE], 0.25):
            continue
        value, point = climb(near, model, bounds, seed[:SCORE], wanted)
        for k in range(LOG_NS, SCORE):
            tried[n_tried, k], found[n_found, k] = seed[k], point[k]
        found[n_found, SCORE] = value
        n_tried += 1
        if value > wanted and not _is_close(point, found[:n_found], bounds[1, NODE], 0.05):
            n_found, best = n_found + 1, max(best, value)
    return found[:n_found]
