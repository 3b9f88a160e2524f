"""The background's density over declination, in thin rings about the poles.

It is the usual spline in sin δ through the counts of wide bands, times a correction whose logarithm
is linear in δ between knots. Knots crowd towards both poles, and others are put wherever the events
depart from the fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import solveh_banded
from scipy.special import kl_div

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.sky.footprint import Footprint

_RINGS_ON_SKY = 1800
_RING_WIDTH = np.pi / _RINGS_ON_SKY
# In rings from a pole, out to 26°. There a ring is so small that a source and a pile-up of the
# background look alike, so even a pile-up of a few events must be followed.
_POLAR_KNOTS = np.append(0, 2 ** np.arange(9))
# The prior's standard deviation for the change in the log correction from one knot to the next.
_KNOT_STEP = 1.0
# Stretches of so many rings get knots if their count is this many σ from the fit's.
_STRETCHES, _SIGMAS, _MOST_STRETCHES = 2 ** np.arange(8), 4.5, 60
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 100, 2.0, 1e-4
# The events reach a pole if, at the density of the nearest ones, few belong beyond the last.
_NEAREST_EVENTS, _EVENTS_BEYOND = 30, 10
_EMPTY_BAND_COUNT = 0.5
# Of a footprint's width, across each ring.
_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Rings:
    """`size` rings of 0.1° in declination, from number `first` north of the south pole.

    `band_edges` are the spline's bands in sin δ, and `knots` the rings at the correction's knots.
    A ring is only its part within the `footprint`.
    """

    first: int
    size: int
    band_edges: FloatArray
    knots: IntArray
    footprint: Footprint

    @classmethod
    def spanning(cls, dec: FloatArray, inner_band_edges: FloatArray, footprint: Footprint) -> Self:
        """Return the rings that hold these sorted declinations, with knots at poles and ends."""
        first, last = _ring_on_sky(dec[[0, -1]])
        first = 0 if _reaches_pole(1 + np.sin(dec[:_NEAREST_EVENTS])) else first
        if _reaches_pole(1 - np.sin(dec[-_NEAREST_EVENTS:])):
            last = _RINGS_ON_SKY - 1
        if footprint.cuts_ra:
            first, last = _ring_on_sky(np.array([footprint.south, footprint.north]))
        south, north = -np.cos(np.array([first, last + 1]) * _RING_WIDTH)
        knots = np.append(_POLAR_KNOTS, _RINGS_ON_SKY - 1 - _POLAR_KNOTS)
        knots = np.unique(np.clip(knots, first, last)) - first
        band_edges = np.unique([south, *inner_band_edges, north])
        return cls(int(first), int(last - first + 1), band_edges, knots, footprint)

    @cached_property
    def edges(self) -> FloatArray:
        """The `size` + 1 declinations that bound the rings, in radians."""
        return (self.first + np.arange(self.size + 1)) * _RING_WIDTH - np.pi / 2

    @cached_property
    def covered(self) -> FloatArray:
        """The share of each whole circle that lies in the footprint."""
        samples = midpoints(np.linspace(self.edges[0], self.edges[-1], _SAMPLES * self.size + 1))
        widths = self.footprint.half_width(samples).reshape(self.size, _SAMPLES)
        return np.asarray(np.maximum(widths.mean(axis=1) / np.pi, 1e-9))

    @cached_property
    def solid_angle(self) -> FloatArray:
        """Each ring's solid angle within the footprint, in steradians."""
        return 2 * np.pi * np.diff(np.sin(self.edges)) * self.covered

    def index(self, dec: FloatArray) -> IntArray:
        """Return the ring of each declination; those beyond the rings get the first or last."""
        return np.clip(_ring_on_sky(dec) - self.first, 0, self.size - 1)

    def count(self, dec: FloatArray, weights: FloatArray | None = None) -> FloatArray:
        """Return the histogram of declinations over the rings."""
        return np.bincount(self.index(dec), weights, self.size).astype(float)

    def density(self, counts: FloatArray, seen: FloatArray) -> FloatArray:
        """Return events per steradian in each ring, from its `counts` in its `seen` fraction.

        The correction maximises the counts' Poisson likelihood times its prior, which leaves its
        level free. So the density gives back the total count.
        """
        spline, area = self._spline(counts, seen), self.solid_angle * seen
        return spline * np.exp(_log_correction(self.knots, counts, spline * area))

    def refined(self, counts: FloatArray, seen: FloatArray) -> Self:
        """Return the rings with knots added about each stretch that is 4.5σ or more off the fit."""
        expected, knots = self._spline(counts, seen) * self.solid_angle * seen, self.knots
        for _ in range(_MOST_STRETCHES):
            fitted = expected * np.exp(_log_correction(knots, counts, expected))
            sigmas, start, stop = _worst_stretch(counts, fitted)
            more = np.union1d(knots, np.clip([start - 1, start, stop - 1, stop], 0, self.size - 1))
            if sigmas < _SIGMAS or more.size == knots.size:
                break
            knots = more
        return replace(self, knots=knots)

    def evenly_refined(self, counts: FloatArray, solid_angle: float) -> Self:
        """Return the rings with a knot for each `solid_angle`, if a stretch is 4.5σ off the fit."""
        fitted = self.density(counts, np.ones(self.size)) * self.solid_angle
        if _worst_stretch(counts, fitted)[0] < _SIGMAS:
            return self
        area = self.solid_angle.cumsum()
        inner = np.linspace(0, area[-1], int(area[-1] / solid_angle) + 1)[1:-1]
        return replace(self, knots=np.union1d(self.knots, np.searchsorted(area, inner)))

    def _spline(self, counts: FloatArray, seen: FloatArray) -> FloatArray:
        sines = np.sin(self.edges)
        in_band, area = (
            np.diff(np.interp(self.band_edges, sines, np.append(0, values.cumsum())))
            for values in (counts, self.solid_angle * seen)
        )
        centres = midpoints(self.band_edges)
        log_density = np.log(np.maximum(in_band, _EMPTY_BAND_COUNT) / area)
        spline = make_interp_spline(centres, log_density, k=min(2, centres.size - 1))
        # Beside a narrow band at a sharp step, the spline would swing by many orders of magnitude.
        bounds = log_density.min() - 1, log_density.max() + 1
        return np.asarray(np.exp(np.clip(spline(midpoints(sines)), *bounds)))


def _ring_on_sky(dec: FloatArray) -> IntArray:
    """Releases round declinations, so values on an edge must fall one way."""
    position = (dec + np.pi / 2) / _RING_WIDTH + 1e-6
    return np.clip(position, 0, _RINGS_ON_SKY - 1).astype(np.intp)


def _reaches_pole(cap_areas: FloatArray) -> bool:
    """Return whether events extend to a pole, from the polar caps that end at the nearest ones."""
    return bool(cap_areas.min() * cap_areas.size <= _EVENTS_BEYOND * np.ptp(cap_areas))


def _log_correction(knots: IntArray, counts: FloatArray, expected: FloatArray) -> FloatArray:
    """Each ring's log factor on `expected`, by Newton's method; the Hessian is tridiagonal."""
    level = np.log(max(counts.sum(), _EMPTY_BAND_COUNT) / expected.sum())
    if knots.size == 1 or counts.sum() < _EMPTY_BAND_COUNT:
        return np.full(counts.size, level)
    rings, values = np.arange(counts.size), np.full(knots.size, level)
    position = np.interp(rings, knots, np.arange(knots.size))
    below = np.minimum(position.astype(np.intp), knots.size - 2)
    upper = position - below
    lower, stiffness = 1 - upper, _KNOT_STEP**-2

    def at_knots(to_lower: FloatArray, to_upper: FloatArray) -> FloatArray:
        size = knots.size
        return np.asarray(
            np.bincount(below, to_lower, size) + np.bincount(below + 1, to_upper, size)
        )

    neighbours = np.r_[1, np.full(knots.size - 2, 2), 1]
    for _ in range(_MOST_STEPS):
        fitted = expected * np.exp(np.interp(rings, knots, values))
        gradient = at_knots((counts - fitted) * lower, (counts - fitted) * upper)
        gradient += stiffness * np.diff(np.diff(values), prepend=0, append=0)
        diagonal = at_knots(fitted * lower**2, fitted * upper**2) + stiffness * neighbours
        beside = np.bincount(below + 1, fitted * lower * upper, knots.size) - stiffness
        step = solveh_banded(np.array([beside, diagonal]), gradient, check_finite=False)
        values += step / max(1, abs(step).max() / _LONGEST_STEP)
        if abs(step).max() < _SETTLED:
            break
    return np.asarray(np.interp(rings, knots, values))


def _worst_stretch(counts: FloatArray, fitted: FloatArray) -> tuple[float, int, int]:
    """Return √deviance, first ring and end of the stretch with the greatest Poisson deviance."""
    totals = np.pad(np.cumsum([counts, fitted], axis=1), ((0, 0), (1, 0)))
    found = []
    for length in _STRETCHES[counts.size >= _STRETCHES]:
        seen, expected = totals[:, length:] - totals[:, :-length]
        deviance = 2 * np.asarray(kl_div(seen, np.maximum(expected, 1e-9)))
        start = int(deviance.argmax())
        found.append((float(np.sqrt(abs(deviance[start]))), start, start + int(length)))
    return max(found)
