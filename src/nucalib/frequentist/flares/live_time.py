"""Integrals of a Gaussian flare over the seasons' real uptime."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import ndtr, ndtri

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Detector
from nucalib.detector.seasons import Uptime

CUT_IN_SIGMA = 4.0
# A flare that spans more intervals is summed over bins of at most σ / 16, to a part in 10⁴.
_MOST_INTERVALS, _BINS_A_SIGMA = 24, 16
_BIN_DAYS = 2.0 ** np.arange(-4, 4)


class LiveTime(NamedTuple):
    """Season j has the intervals `first[j]:first[j + 1]` of `start` and `stop`, and `days[j]`.

    Its bins of width `_BIN_DAYS[level]` count from its start, and are the rows of `bins` from
    `first_bin[j × levels + level]`. Each holds its days of uptime and their mean MJD.
    """

    start: FloatArray
    stop: FloatArray
    first: IntArray
    days: FloatArray
    bins: FloatArray
    first_bin: IntArray


@lru_cache(maxsize=1)
def live_time(detector: Detector) -> LiveTime:
    """Return a detector's uptime in the form that the compiled integrals read."""
    uptimes = [season.uptime for season in detector.seasons]
    bins = [_binned(uptime, width) for uptime in uptimes for width in _BIN_DAYS]
    return LiveTime(
        np.concatenate([uptime.start for uptime in uptimes]),
        np.concatenate([uptime.stop for uptime in uptimes]),
        np.cumsum([0, *(uptime.start.size for uptime in uptimes)]),
        np.array([uptime.days for uptime in uptimes]),
        np.concatenate(bins),
        np.cumsum([0, *map(len, bins)]),
    )


def _binned(uptime: Uptime, width: float) -> FloatArray:
    edges = np.arange(uptime.start[0], uptime.stop[-1], width)
    cuts = np.unique(np.concatenate([edges, uptime.start, uptime.stop]))
    middle = (cuts[1:] + cuts[:-1]) / 2
    days, number = np.diff(cuts) * uptime.contains(middle), np.searchsorted(edges, cuts[1:]) - 1
    total = np.bincount(number, days, edges.size)
    moment = np.bincount(number, days * (middle - edges[number]), edges.size)
    return np.column_stack([total, edges + moment / np.maximum(total, 1e-300)])


def elapsed_livetime(live: LiveTime) -> tuple[FloatArray, FloatArray]:
    """Return MJDs and the days of uptime before each, between which `numpy.interp` is exact."""
    knots = np.append(live.start, live.stop)
    order = np.argsort(knots, kind="stable")
    running = np.cumsum(np.where(order < live.start.size, 1, -1))[:-1]
    return knots[order], np.append(0, np.cumsum(running * np.diff(knots[order])))


@njit(cache=True)
def gaussian_moments(live: LiveTime, t0: float, sigma: float) -> FloatArray:
    """Return ∫ z^k exp(−z² / 2) dt in days over each season's uptime, as [season, k up to 4].

    Here z = (t − t₀) / σ, and the Gaussian is cut at |z| = `CUT_IN_SIGMA`.
    """
    moments = np.zeros((live.days.size, 5))
    early, late = t0 - CUT_IN_SIGMA * sigma, t0 + CUT_IN_SIGMA * sigma
    level = min(int(np.floor(np.log2(sigma / _BINS_A_SIGMA / _BIN_DAYS[0]))), _BIN_DAYS.size - 1)
    for season in range(live.days.size):
        first, last = live.first[season], live.first[season + 1]
        if late <= live.start[first] or early >= live.stop[last - 1]:
            continue
        low = first + np.searchsorted(live.stop[first:last], early)
        high = first + np.searchsorted(live.start[first:last], late)
        whole = moments[season]
        if level < 0 or high - low <= _MOST_INTERVALS:
            for k in range(low, high):
                _add_antiderivative(whole, (min(live.stop[k], late) - t0) / sigma, sigma)
                _add_antiderivative(whole, (max(live.start[k], early) - t0) / sigma, -sigma)
            continue
        table = season * _BIN_DAYS.size + level
        bins = live.bins[live.first_bin[table] : live.first_bin[table + 1]]
        low = max(int((early - live.start[first]) / _BIN_DAYS[level]), 0)
        high = min(int((late - live.start[first]) / _BIN_DAYS[level]) + 1, len(bins))
        for k in range(low, high):
            z = (bins[k, 1] - t0) / sigma
            term = bins[k, 0] * math.exp(-z * z / 2) * (abs(z) <= CUT_IN_SIGMA)
            for power in range(5):
                whole[power] += term
                term *= z
    return moments


@njit(cache=True)
def _add_antiderivative(moments: FloatArray, z: float, factor: float) -> None:
    height, area = math.exp(-z * z / 2), math.sqrt(np.pi / 2) * math.erf(z / math.sqrt(2))
    moments[0] += factor * area
    moments[1] -= factor * height
    moments[2] += factor * (area - z * height)
    moments[3] -= factor * (z * z + 2) * height
    moments[4] += factor * (3 * area - z * (z * z + 3) * height)


def flare_shares(live: LiveTime, t0: float, sigma: float) -> FloatArray:
    """Return the fraction of a whole Gaussian in each interval of uptime, within the cut."""
    below = _below(live, t0, sigma)
    return np.asarray(below[1] - below[0])


def draw_flare_times(
    rng: np.random.Generator, live: LiveTime, t0: float, sigma: float, intervals: IntArray
) -> FloatArray:
    """Return an MJD drawn from the flare within each of these intervals of uptime."""
    return np.asarray(t0 + sigma * ndtri(rng.uniform(*_below(live, t0, sigma)[:, intervals])))


def _below(live: LiveTime, t0: float, sigma: float) -> FloatArray:
    z = (np.array([live.start, live.stop]) - t0) / sigma
    return np.asarray(ndtr(z.clip(-CUT_IN_SIGMA, CUT_IN_SIGMA)))
