"""Background skies made from real events, by drawing every right ascension or time anew.

An event's new value depends only on the scramble's key and the event's row. So each
source can work out just the events near it, and all sources still see one and the same sky.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.detector import Detector, Events
from nucalib.detector.local_frame import TURNS_A_DAY
from nucalib.simulate.seeds import stream
from nucalib.sky.angles import half_width
from nucalib.sky.footprint import Footprint

_GUIDES_A_DAY = 16


def scramble_keys(seed: int, count: int, purpose: str = "background") -> NDArray[np.uint64]:
    """Return a key for each scramble. Asking for more leaves the first ones as they were.

    >>> bool((scramble_keys(0, 5)[:2] == scramble_keys(0, 2)).all())
    True
    """
    return stream(seed, "scramble", purpose).integers(2**64, size=count, dtype=np.uint64)


@njit(cache=True, inline="always")
def _uniform(key: np.uint64, row: int) -> float:
    """A row's number in [0, 1): that output of Steele, Lea and Flood's SplitMix64."""
    bits = key + np.uint64(row + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return float(np.int64(bits >> np.uint64(11)) * 2.0**-53)


@njit(cache=True)
def scrambled_ra(key: np.uint64, rows: IntArray) -> FloatArray:
    """Return these rows' right ascensions in one scramble, uniform from 0 to 2π."""
    ra = np.empty(rows.size)
    for i in range(rows.size):
        ra[i] = 2 * np.pi * _uniform(key, rows[i])
    return ra


@dataclass(frozen=True, eq=False)
class RaScrambler:
    """Spreads the events at declinations `dec` evenly along a footprint's part of their circles."""

    footprint: Footprint
    dec: FloatArray

    def __call__(self, key: np.uint64, rows: IntArray) -> FloatArray:
        """Return the right ascensions of these rows, from 0 to 2π."""
        ra = scrambled_ra(key, rows)
        if self._shares is None:
            return ra
        return np.asarray((self.footprint.ra + (ra - np.pi) * self._shares[rows]) % (2 * np.pi))

    @cached_property
    def _shares(self) -> FloatArray | None:
        return self.footprint.half_width(self.dec) / np.pi if self.footprint.cuts_ra else None


@dataclass(frozen=True, eq=False)
class Band:
    """The `rows` of events that a scramble can bring near a source.

    Each is near while its right ascension lies within `half_width` radians of the source's.
    """

    rows: IntArray
    half_width: NDArray[np.float32]

    @classmethod
    def of(cls, events: Events, radius: FloatArray, dec: float) -> Self:
        """Return the band of a source at `dec`, given each event's search radius in radians."""
        rows = np.flatnonzero(abs(events.dec - dec) < radius)
        return cls(rows, half_width(radius[rows], events.dec[rows], dec).astype(np.float32))

    def without(self, rows: IntArray) -> Self:
        """Return the band less these rows of the events."""
        kept = ~np.isin(self.rows, rows)
        return type(self)(self.rows[kept], self.half_width[kept])


@njit(cache=True)
def within(ra: FloatArray, centre: float, widths: NDArray[np.float32]) -> BoolArray:
    """Return whether each right ascension, from 0 to 2π, is within its half width of `centre`."""
    near, centre = np.empty(ra.size, np.bool_), centre % (2 * np.pi)
    for i in range(ra.size):
        apart = abs(ra[i] - centre)
        near[i] = min(apart, 2 * np.pi - apart) <= widths[i]
    return near


def scrambled[T: Events](events: T, key: np.uint64) -> T:
    """Return all events, with the right ascensions of one scramble."""
    return replace(events, ra=scrambled_ra(key, np.arange(len(events))))


class Calendar(NamedTuple):
    """The seasons' uptime laid end to end, in days of livetime.

    Season j runs from `season_edges[j]` to the next. Interval k ends at `ends[k]`, and its MJD is
    livetime + `shifts[k]`. `guide` names the first interval of each short stretch of livetime.
    """

    season_edges: FloatArray
    ends: FloatArray
    shifts: FloatArray
    guide: NDArray[np.uint32]


def calendar_of(detector: Detector) -> Calendar:
    """Return the detector's uptime as a `Calendar`."""
    uptimes = [season.uptime for season in detector.seasons]
    start, stop = np.hstack([(uptime.start, uptime.stop) for uptime in uptimes])
    ends = np.cumsum(stop - start)
    season_edges = np.append(0, ends[np.cumsum([uptime.start.size for uptime in uptimes]) - 1])
    guide = np.searchsorted(ends, np.arange(int(ends[-1] * _GUIDES_A_DAY) + 1) / _GUIDES_A_DAY)
    return Calendar(
        season_edges, np.append(ends[:-1], np.inf), stop - ends, guide.astype(np.uint32)
    )


@njit(cache=True)
def scrambled_mjd(
    key: np.uint64, rows: IntArray, season: IntArray, calendar: Calendar
) -> FloatArray:
    """Return these rows' MJDs in one scramble, uniform over the uptime of each one's season."""
    edges, ends, shifts, guide = calendar
    live = np.empty(rows.size)
    for i in range(rows.size):
        live[i] = _uniform(key, rows[i])
    for i in range(rows.size):
        own = np.uintp(season[i])
        elapsed = edges[own] + live[i] * (edges[own + np.uintp(1)] - edges[own])
        interval = np.uintp(guide[np.uintp(np.intp(elapsed * _GUIDES_A_DAY))])
        interval += np.uintp(elapsed > ends[interval])  # the usual step, without a branch
        while elapsed > ends[interval]:
            interval += np.uintp(1)
        live[i] = elapsed + shifts[interval]
    return live


def scrambled_in_time[T: Events](detector: Detector, events: T, key: np.uint64) -> T:
    """Return all events with new times. Each keeps its azimuth, so it turns with the Earth.

    It turns about the pole of J2000, which keeps every declination as it was. The true axis lies up
    to 0.1° from there.
    """
    mjd = scrambled_mjd(key, np.arange(len(events)), events.season, calendar_of(detector))
    ra = (events.ra + 2 * np.pi * TURNS_A_DAY * (mjd - events.mjd)) % (2 * np.pi)
    return replace(events, mjd=mjd, ra=ra)
