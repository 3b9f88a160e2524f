"""The background's density in declination and energy, estimated from the events themselves.

The estimate is the usual one of IceCube's point-source searches, on their usual bins: the weight
of a rare, energetic event rests on a handful of others, so other bins would give it another TS.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import BSpline, CubicSpline, make_interp_spline
from scipy.ndimage import convolve1d

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP, reco_bin
from nucalib.detector.events import Events
from nucalib.detector.folding import Selection, region_strips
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

    def fraction(self, selection: Selection) -> float:
        """The share of all events that a selection takes; there are none beyond the bands."""
        dec, solid_angle = region_strips(selection.region, np.arcsin(self.band_edges))
        sin_dec = np.sin(dec)
        within = np.clip(sin_dec, *self.band_edges[[0, -1]])
        spatial = np.exp(self.log_spatial(within)) * (within == sin_dec)
        passing = self.energy @ np.clip(RECO_EDGES[1:] - selection.log_energy_min, 0, RECO_STEP)
        return float((solid_angle * spatial) @ passing[bin_index(self.band_edges, sin_dec)])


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

    def expected(self, selection: Selection) -> FloatArray:
        """The events that each season is expected to have in a selection."""
        fractions = {shape: shape.fraction(selection) for shape in set(self.shapes)}
        return np.asarray(self.counts * [fractions[shape] for shape in self.shapes])


@dataclass(frozen=True, eq=False)
class EventCensus:
    """Events counted in bands of sin δ and bins of energy, pooled over seasons of one response.

    `pool` numbers each season's pool, which has `band_edges` and a `histogram`.
    """

    pool: IntArray
    band_edges: tuple[FloatArray, ...]
    histograms: tuple[FloatArray, ...]
    season_sizes: FloatArray

    @classmethod
    def of(cls, detector: Detector, events: Events) -> Self:
        responses = [season.response for season in detector.seasons]
        distinct = list(dict.fromkeys(responses))
        pool = np.array([distinct.index(response) for response in responses])
        edges, histograms = [], []
        for number in range(len(distinct)):
            name = detector.season_names[np.flatnonzero(pool == number)[-1]]
            own = np.flatnonzero(pool[events.season] == number)
            sin_dec = np.sin(events.dec[own])
            if own.size < _FEWEST_IN_BAND or np.ptp(sin_dec) == 0:
                raise InputError(
                    f"{name} has {own.size} events to estimate its background from; it needs at "
                    f"least {_FEWEST_IN_BAND}, spread in declination."
                )
            edges.append(_band_edges(name, sin_dec))
            histograms.append(_histogram(edges[-1], sin_dec, events.log_energy_reco[own]))
        sizes = np.bincount(events.season, minlength=pool.size).astype(float)
        return cls(pool, tuple(edges), tuple(histograms), sizes)

    def without(self, events: Events, weights: FloatArray) -> Self:
        """Return the counts less these `events`, each taken away with its weight in [0, 1].

        With each event's probability of coming from a source, what is left is the background.
        """
        histograms = []
        for number, edges in enumerate(self.band_edges):
            own = self.pool[events.season] == number
            taken = _histogram(
                edges, np.sin(events.dec[own]), events.log_energy_reco[own], weights[own]
            )
            histograms.append(np.maximum(self.histograms[number] - taken, 0))
        sizes = self.season_sizes - np.bincount(events.season, weights, self.pool.size)
        return replace(self, histograms=tuple(histograms), season_sizes=sizes)

    def estimate(self, hidden: tuple[Region, Events] | None = None) -> DataBackground:
        """Average over right ascension, but for a `hidden` region, given with the events in it."""
        shapes, counts = [], np.zeros(self.pool.size)
        for number, edges in enumerate(self.band_edges):
            histogram, pooled = self.histograms[number], self.pool == number
            if hidden is not None:
                own = hidden[1][pooled[hidden[1].season]]
                histogram = histogram - _histogram(edges, np.sin(own.dec), own.log_energy_reco)
            shape, total = _shape(edges, histogram, hidden and hidden[0])
            shapes.append(shape)
            counts[pooled] = total * self.season_sizes[pooled] / self.season_sizes[pooled].sum()
        return DataBackground(tuple(shapes[number] for number in self.pool), counts)


def estimate_background(
    detector: Detector, events: Events, away_from: Region | None = None
) -> DataBackground:
    """With no region left out, the estimate is the same for every scramble of the events.

    That makes p-values from scrambles exact.
    """
    census = EventCensus.of(detector, events)
    if away_from is None:
        return census.estimate()
    return census.estimate((away_from, events[away_from.contains(events.ra, events.dec)]))


def _histogram(
    edges: FloatArray,
    sin_dec: FloatArray,
    log_energy: FloatArray,
    weights: FloatArray | None = None,
) -> FloatArray:
    shape = (edges.size - 1, _ENERGY_EDGES.size - 1)
    cell = bin_index(edges, sin_dec) * shape[1] + bin_index(_ENERGY_EDGES, log_energy)
    return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def _shape(
    edges: FloatArray, histogram: FloatArray, away_from: Region | None
) -> tuple[BackgroundShape, float]:
    strips = midpoints(np.linspace(edges[:-1], edges[1:], _STRIPS_IN_BAND + 1, axis=1))
    counts, solid_angle = histogram.sum(axis=1).astype(float), 2 * np.pi * np.diff(edges)
    if away_from is not None:
        hidden = away_from.ring_coverage(0.0, np.pi / 2, np.arccos(strips.ravel()))
        if not counts.all():
            raise InputError("The sources leave no events to estimate the background from.")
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


def _energy_density(histogram: FloatArray) -> FloatArray:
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
