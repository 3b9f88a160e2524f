"""The background's density in declination and energy, estimated from the events themselves.

The estimate is the usual one of IceCube's point-source searches, on their usual bins: the weight
of a rare, energetic event rests on a handful of others, so other bins would give it another TS.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline, CubicSpline, make_interp_spline
from scipy.ndimage import convolve1d

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP, reco_bin
from nucalib.detector.events import Events
from nucalib.detector.seasons import Detector
from nucalib.errors import InputError
from nucalib.sky import Region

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
_FEWEST_IN_BAND = 100
_STRIPS_IN_BAND = 32


@dataclass(frozen=True, eq=False)
class BackgroundShape:
    """A density per steradian over sin δ, times one per unit log Ê in each band of sin δ."""

    band_edges: FloatArray
    log_spatial: BSpline[np.float64]
    energy: FloatArray

    def density(self, events: Events) -> FloatArray:
        sin_dec = np.clip(np.sin(events.dec), *self.band_edges[[0, -1]])
        energy = self.energy[bin_index(self.band_edges, sin_dec), reco_bin(events.log_energy_reco)]
        return np.asarray(np.exp(self.log_spatial(sin_dec)) * energy)


@dataclass(frozen=True, eq=False)
class DataBackground:
    """Each season's shape, and its expected `counts` over the whole sky."""

    shapes: tuple[BackgroundShape, ...]
    counts: FloatArray

    def density(self, events: Events) -> FloatArray:
        """Probability per steradian and unit log Ê, among the events of each event's season."""
        density = np.empty(len(events))
        for number, shape in enumerate(self.shapes):
            own = np.flatnonzero(events.season == number)
            density[own] = shape.density(events[own])
        return density

    def rate(self, events: Events) -> FloatArray:
        """Expected events of each event's season, per steradian and unit log Ê."""
        return np.asarray(self.density(events) * self.counts[events.season])


def estimate_background(
    detector: Detector, events: Events, away_from: Region | None = None
) -> DataBackground:
    """Average the events over right ascension. Seasons that share a response share a shape.

    With no region left out, the estimate is the same for every scramble of the events, which
    makes p-values from scrambles exact.
    """
    responses = [season.response for season in detector.seasons]
    counted = np.ones(len(events), bool)
    if away_from is not None:
        counted = ~away_from.contains(events.ra, events.dec)
    sizes = np.bincount(events.season[counted], minlength=len(responses))
    shapes, counts = {}, np.zeros(len(responses))
    for response in dict.fromkeys(responses):
        pooled = np.array([other is response for other in responses])
        name = detector.season_names[np.flatnonzero(pooled)[-1]]
        own = events[pooled[events.season] & counted]
        if len(own) < _FEWEST_IN_BAND or np.ptp(own.dec) == 0:
            raise InputError(
                f"{name} has {len(own)} events to estimate its background from; it needs at least "
                f"{_FEWEST_IN_BAND}, spread in declination."
            )
        shapes[response], total = _shape(own, name, away_from)
        counts[pooled] = total * sizes[pooled] / len(own)
    return DataBackground(tuple(shapes[response] for response in responses), counts)


def _shape(events: Events, season: str, away_from: Region | None) -> tuple[BackgroundShape, float]:
    sin_dec = np.sin(events.dec)
    edges = _band_edges(season, sin_dec)
    shape = (edges.size - 1, _ENERGY_EDGES.size - 1)
    cell = bin_index(edges, sin_dec) * shape[1] + bin_index(_ENERGY_EDGES, events.log_energy_reco)
    histogram = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)
    strips = midpoints(np.linspace(edges[:-1], edges[1:], _STRIPS_IN_BAND + 1, axis=1))
    counts, solid_angle = histogram.sum(axis=1).astype(float), 2 * np.pi * np.diff(edges)
    if away_from is not None:
        hidden = away_from.ring_coverage(0.0, np.pi / 2, np.arccos(strips.ravel()))
        counts /= 1 - hidden.reshape(strips.shape).mean(axis=1)
    log_spatial = make_interp_spline(
        midpoints(edges), np.log(counts / solid_angle), k=min(2, counts.size - 1)
    )
    log_spatial.c[:] -= np.log(np.exp(log_spatial(strips)).mean(axis=1) @ solid_angle)
    return BackgroundShape(edges, log_spatial, _energy_density(histogram)), float(counts.sum())


def _band_edges(season: str, sin_dec: FloatArray) -> FloatArray:
    """The season's bands where it has events, each joined to the next until it has enough."""
    ends, bands = _BANDS.get(season, _OTHER_BANDS)
    usual = np.interp(np.arange(sum(bands) + 1), np.cumsum([0, *bands]), ends)
    edges, held = [sin_dec.min()], 0
    for edge, count in zip(usual[1:], np.histogram(sin_dec, usual)[0], strict=True):
        held += int(count)
        if held >= _FEWEST_IN_BAND:
            edges.append(edge)
            held = 0
    return np.array([*edges[:-1], sin_dec.max()])


def _energy_density(histogram: IntArray) -> FloatArray:
    """A spline through the log of each band's running mean, as [band, bin of RECO_EDGES].

    No energy gets less than one lone event would give it. So an event that was not in the
    estimate, such as an injected one, weighs about as it would have if it had been.
    """
    per_event = 1 / (histogram.sum(axis=1, keepdims=True) * _ENERGY_STEP * _BINS_AVERAGED)
    smooth = convolve1d(histogram, np.ones(_BINS_AVERAGED), axis=1) * per_event
    spline = CubicSpline(
        midpoints(_ENERGY_EDGES), np.log(np.maximum(smooth, _EMPTY_BIN_DENSITY)), axis=1
    )
    density = np.exp(spline(midpoints(RECO_EDGES)))
    return np.asarray(np.maximum(density / density.sum(axis=1)[:, None] / RECO_STEP, per_event))
