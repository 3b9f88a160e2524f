"""The background's density over log Ê, in bands of declination.

The bins are the usual ones of IceCube's point-source searches: the weight of a rare, energetic
event rests on a handful of others, so other bins would give it another TS. A band is split only
where its spectrum changes enough to fake a source.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import convolve1d
from scipy.special import rel_entr

from nucalib.arrays import FloatArray, bin_index, midpoints
from nucalib.detector.background.shrinkage import smoothed_ratio
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP
from nucalib.detector.likelihood.ang_err_bins import between_groups

FEWEST_IN_BAND = 100
# Stretches of sin δ, and the number of equal bands in each.
_BANDS: dict[str, tuple[list[float], list[int]]] = {
    "IC40": ([-1, -0.25, 0, 1], [10, 10, 10]),
    "IC59": ([-1, -0.95, -0.25, 0.05, 1], [2, 25, 15, 10]),
    "IC79": ([-1, 1], [49]),
    "IC86_I": ([-1, -0.2, np.sin(np.radians(-5)), 0.2, 1], [10, 4, 5, 9]),
}
_OTHER_BANDS: tuple[list[float], list[int]] = ([-1, -0.93, -0.3, 0.05, 1], [4, 10, 9, 18])
_ENERGY_STEP, _BINS_AVERAGED = 0.125, 3
_ENERGY_EDGES = np.arange(RECO_EDGES[0], RECO_EDGES[-1] + _ENERGY_STEP, _ENERGY_STEP)
_EMPTY_BIN_DENSITY = 1e-6
_LONE_EVENT_WIDTH = _ENERGY_STEP * _BINS_AVERAGED

# Spectra are compared in the bins between these quantiles of the band's own.
_QUANTILES = np.array([0.03, 0.125, 0.3, 0.5, 0.7, 0.875, 0.97])
_FEWEST_IN_PART, _EVEN_CUTS = 25, 24
# Chance gives one part of a band this deviance with a probability of 10⁻⁶.
_SIGNIFICANT_DEVIANCE = 40
# A part matters if so much of its deviance falls on a spot of this radius, as on a source's events.
_SPOT_DEVIANCE, _SPOT_RADIUS = 1.0, np.radians(1)
_CORRECTION_ROUNDS = ((0.8, 0.7),) * 2


def usual_edges(season: str, sin_dec: FloatArray, fewest: float = FEWEST_IN_BAND) -> FloatArray:
    """Return the inner edges in sin δ of a season's standard bands.

    Bands are joined, from south to north, until each holds at least `fewest` events.

    >>> sin_dec = np.repeat([-0.61, 0.15, 0.65], 100)
    >>> usual_edges("IC40", sin_dec, fewest=100).round(3)
    array([-0.55,  0.2 ])
    """
    ends, bands = _BANDS.get(season, _OTHER_BANDS)
    usual = np.interp(np.arange(sum(bands) + 1), np.cumsum([0, *bands]), ends)
    edges, held = [], 0
    for edge, count in zip(usual[1:], np.histogram(sin_dec, usual)[0], strict=True):
        held += int(count)
        if held >= fewest:
            edges.append(edge)
            held = 0
    return np.array(edges[:-1])


def split_bands(edges: FloatArray, sin_dec: FloatArray, log_energy: FloatArray) -> FloatArray:
    """Return `edges` in sin δ, with more wherever part of a band has a spectrum of its own.

    The events must be sorted by `sin_dec`.
    """
    added: list[float] = []
    bands = list(pairwise([0, *np.searchsorted(sin_dec, edges[1:-1]), sin_dec.size]))
    while bands:
        start, stop = bands.pop()
        cuts = [start + cut for cut in _odd_part(sin_dec[start:stop], log_energy[start:stop])]
        if cuts:
            added += [(sin_dec[cut - 1] + sin_dec[cut]) / 2 for cut in cuts]
            bands += pairwise([start, *cuts, stop])
    return np.union1d(edges, added)


def _odd_part(sin_dec: FloatArray, log_energy: FloatArray) -> list[int]:
    """Return the indices that cut out the stretch whose spectrum differs most from its band's."""
    size = sin_dec.size
    if size < 2 * _FEWEST_IN_PART:
        return []
    from_ends = _FEWEST_IN_PART * 2 ** np.arange(int(np.log2(size / _FEWEST_IN_PART)))
    cuts = np.r_[np.arange(_EVEN_CUTS) * size // _EVEN_CUTS, from_ends, size - from_ends]
    # Events of one declination stay together.
    cuts = np.searchsorted(sin_dec, sin_dec[cuts])
    cuts = np.union1d(cuts[(cuts >= _FEWEST_IN_PART) & (cuts <= size - _FEWEST_IN_PART)], [0, size])
    bins = _QUANTILES.size + 1
    level = np.searchsorted(np.quantile(log_energy, _QUANTILES), log_energy)
    cell = np.repeat(np.arange(1, cuts.size), np.diff(cuts)) * bins + level
    before = np.bincount(cell, minlength=cuts.size * bins).reshape(-1, bins).cumsum(axis=0)
    first, last = np.triu_indices(cuts.size, 1)
    part, events = before[last] - before[first], cuts[last] - cuts[first]
    deviance = 2 * rel_entr(part, events[:, None] * before[-1] / size).sum(axis=1)
    south, north = sin_dec[cuts[first]], sin_dec[cuts[last] - 1]
    height = np.maximum(np.arcsin(north) - np.arcsin(south), 1e-9)
    spot = _SPOT_RADIUS * np.minimum(np.pi * _SPOT_RADIUS, 2 * height)
    on_spot = deviance * spot / np.maximum(2 * np.pi * (north - south), spot)
    # A part that is most of the band sets the band's spectrum, so the test must see the rest too.
    significant = deviance / np.maximum(1 - events / size, 1e-9) > _SIGNIFICANT_DEVIANCE
    odd = significant & (on_spot > _SPOT_DEVIANCE) & (events >= _FEWEST_IN_PART)
    if not odd.any():
        return []
    best = np.where(odd, deviance, 0).argmax()
    return [int(cut) for cut in cuts[[first[best], last[best]]] if 0 < cut < size]


def energy_histogram(
    edges: FloatArray,
    sin_dec: FloatArray,
    log_energy: FloatArray,
    weights: FloatArray | None = None,
) -> FloatArray:
    """Return counts as [band between `edges` in sin δ, bin of 0.125 in log Ê]."""
    shape = (edges.size - 1, _ENERGY_EDGES.size - 1)
    cell = bin_index(edges, sin_dec) * shape[1] + bin_index(_ENERGY_EDGES, log_energy)
    return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def energy_tables(histogram: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each band's density per unit log Ê, and its fraction of events above each edge.

    Both are on `RECO_EDGES`. The density is a spline through the log of the histogram's running
    mean. No energy gets less than one lone event would give it, so an event that was not in the
    estimate, such as an injected one, weighs about as it would have if it had been. That floor adds
    no events to the fractions, except that no cut leaves less than one.
    """
    lone = 1 / np.maximum(histogram.sum(axis=1, keepdims=True), 1)
    smooth = convolve1d(histogram, np.ones(_BINS_AVERAGED), axis=1) * lone / _LONE_EVENT_WIDTH
    spline = CubicSpline(
        midpoints(_ENERGY_EDGES), np.log(np.maximum(smooth, _EMPTY_BIN_DENSITY)), axis=1
    )
    share = np.exp(spline(midpoints(RECO_EDGES)))
    share /= share.sum(axis=1, keepdims=True)
    above = np.pad(share[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))
    return np.maximum(share / RECO_STEP, lone / _LONE_EVENT_WIDTH), np.maximum(above, lone)


def energy_correction(
    counts: FloatArray, expected: FloatArray, rounds: Sequence[Sequence[float]] = _CORRECTION_ROUNDS
) -> FloatArray:
    """Return a factor on a density in log Ê, as [ring of δ, bin of `RECO_EDGES`].

    It is the `smoothed_ratio` of the `counts[ring, group of Ê]` to those `expected`, and stays near
    1 where events are few. `energy_tables` needs it because its running mean takes a tenth off the
    spectrum's peak, and a band may be 25° wide. Either shifts a soft source's ns and γ.
    """
    lower, share = between_groups(midpoints(RECO_EDGES))
    factor = smoothed_ratio(expected, counts, rounds)
    return np.asarray(factor[:, lower] + share * np.diff(factor, axis=1)[:, lower])
