"""The events near some sources in many scrambles at once, with their neighbours' events kept.

A neighbour's events are symmetric about it, whatever its point-spread function. So a null sky draws
each event's origin, turns a neighbour's events about that neighbour, and scrambles the others.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Events
from nucalib.detector.events import Columns
from nucalib.detector.local_frame import TURNS_A_DAY
from nucalib.simulate.real_sky import RealSky
from nucalib.simulate.scramble import Band, Calendar, scrambled_mjd, scrambled_ra, within
from nucalib.sky import Source
from nucalib.sky.angles import displaced, separation
from nucalib.sky.footprint import Footprint

type Keys = NDArray[np.uint64]

_EVENTS_IN_BATCH = 10_000


def fixed_reach(radius: float) -> Callable[[FloatArray], FloatArray]:
    """Return the function that gives `NullSkies` a radius in radians, whatever the AngErr."""
    return lambda ang_err: np.full(ang_err.size, radius)


@dataclass(frozen=True, eq=False)
class Placed(Columns):
    """Directions that these rows of the real events take in these trials, whatever the scramble."""

    trial: IntArray
    row: IntArray
    ra: FloatArray
    dec: FloatArray

    def of_trials(self, first: int, stop: int) -> Self:
        """Return the part for the trials from `first` to `stop`, numbered from 0 again."""
        own = self[(self.trial >= first) & (self.trial < stop)]
        return replace(own, trial=own.trial - first)


@dataclass(frozen=True, eq=False)
class SkyBatch:
    """The events of `size` skies, in order of `trial`, with their `row` in the real events."""

    events: Events
    trial: IntArray
    row: IntArray
    size: int

    @classmethod
    def ordered(cls, events: Events, trial: IntArray, row: IntArray, size: int) -> Self:
        """Return the batch of events that come in any order."""
        order = np.argsort(trial, kind="stable")
        return cls(events[order], trial[order], row[order], size)

    @property
    def starts(self) -> IntArray:
        """Sky t has the events from `starts[t]` to `starts[t + 1]`."""
        return np.searchsorted(self.trial, np.arange(self.size + 1))

    def with_added(self, events: Events, trial: IntArray) -> Self:
        """Return these skies with further events, each in its `trial` and with a row of −1."""
        trial = np.append(self.trial, trial)
        row = np.append(self.row, np.full(len(events), -1))
        return self.ordered(Events.concatenate([self.events, events]), trial, row, self.size)


@dataclass(frozen=True, eq=False)
class NeighbourEvents:
    """Real events at `rows`, with the `probability[event, source]` that each source made them."""

    sources: Sequence[Source]
    rows: IntArray
    events: Events
    probability: FloatArray
    footprint: Footprint

    @cached_property
    def centres(self) -> FloatArray:
        """Right ascensions and declinations, as [coordinate, source]."""
        return np.array([(source.ra, source.dec) for source in self.sources]).T

    @cached_property
    def offsets(self) -> FloatArray:
        """Angles to the sources, as [event, source]."""
        return separation(self.events.ra[:, None], self.events.dec[:, None], *self.centres)

    def turned(self, keys: Keys) -> Placed:
        """Return the events that each scramble gives to a source, at random angles about it."""
        parts = [self._turned(trial, np.random.default_rng(key)) for trial, key in enumerate(keys)]
        return Placed.concatenate(parts)

    def _turned(self, trial: int, rng: np.random.Generator) -> Placed:
        origin = (rng.random(self.rows.size)[:, None] >= self._cumulative).sum(axis=1)
        own = np.flatnonzero(origin < len(self.sources))
        (ra, dec), offset = self.centres[:, origin[own]], self.offsets[own, origin[own]]

        def draw(k: IntArray) -> tuple[FloatArray, FloatArray]:
            return displaced(ra[k], dec[k], offset[k], 2 * np.pi * rng.random(k.size))

        places = self.footprint.drawn_inside(own.size, draw)
        return Placed(np.full(own.size, trial), self.rows[own], *places)

    @cached_property
    def _cumulative(self) -> FloatArray:
        return self.probability.cumsum(axis=1)

    def only(self, kept: Sequence[bool]) -> Self:
        """Return the `kept` sources' events, with the others' left to the background."""
        sources = list(compress(self.sources, kept))
        return replace(self, sources=sources, probability=self.probability[:, kept])


@dataclass(frozen=True, eq=False)
class NullSkies:
    """The events above a cut on log Ê that lie within `reach(AngErr)` radians of a source.

    A key gives the same sky for all sources. It redraws right ascensions, or with a `calendar` the
    times. A time window gets its share of its seasons' events at random.
    """

    sky: RealSky
    sources: Sequence[Source]
    reach: Callable[[FloatArray], FloatArray]
    log_energy_min: float = 0.0
    neighbours: NeighbourEvents | None = None
    calendar: Calendar | None = None

    def observed(self) -> SkyBatch:
        """Return the real sky, as a batch of one."""
        rows = np.unique(np.concatenate([band.rows for band in self._bands]))
        rows = rows[self.sky.in_window[rows]]
        rows = rows[self._are_near(self.sky.events[rows])]
        return SkyBatch(self.sky.events[rows], np.zeros(rows.size, np.intp), rows, 1)

    def draw(self, keys: Keys, placed: Placed | None = None) -> SkyBatch:
        """Return a sky for each key. What is `placed` overrides the scramble and the neighbours."""
        rows, ra, mjd = zip(*map(self._scramble, keys), strict=True)
        trial = np.repeat(np.arange(keys.size), list(map(len, rows)))
        row = np.concatenate(rows)
        events = replace(self.sky.events[row], ra=np.concatenate(ra), mjd=np.concatenate(mjd))
        batch = SkyBatch(events, trial, row, keys.size)
        if self.neighbours is not None:
            batch = self._with_placed(batch, self.neighbours.turned(keys))
        return batch if placed is None else self._with_placed(batch, placed)

    def batches(self, keys: Keys, placed: Placed | None = None) -> Iterator[SkyBatch]:
        """Yield the skies of `draw` a few at a time, so that memory stays bounded."""
        expected: float = self.neighbours.rows.size if self.neighbours else 0
        for band in self._bands:
            span = self.sky.footprint.half_width(self.sky.events.dec[band.rows])
            expected += float(np.minimum(band.half_width / span, 1).sum())
        step = int(np.clip(_EVENTS_IN_BATCH // (expected + 1), 1, 250))
        for first in range(0, keys.size, step):
            own = None if placed is None else placed.of_trials(first, first + step)
            yield self.draw(keys[first : first + step], own)

    def evaluate(
        self, statistic: Callable[[SkyBatch], FloatArray], keys: Keys, placed: Placed | None = None
    ) -> FloatArray:
        """Return a statistic of each key's sky, along the first axis."""
        return np.concatenate([statistic(batch) for batch in self.batches(keys, placed)])

    @cached_property
    def _bands(self) -> list[Band]:
        events = self.sky.events
        passes = events.log_energy_reco >= self.log_energy_min
        radius = np.where(passes, self.reach(events.ang_err), 0)
        return [Band.of(events, radius, source.dec) for source in self.sources]

    def _scramble(self, key: np.uint64) -> tuple[IntArray, FloatArray, FloatArray]:
        """The rows near a source in one scramble, with their right ascensions and times."""
        events, found = self.sky.events, []
        for source, band in zip(self.sources, self._bands, strict=True):
            ra = self._moved(key, band.rows)[0]
            found.append(band.rows[within(ra, source.ra, band.half_width)])
        rows = found[0] if len(found) == 1 else np.unique(np.concatenate(found))
        if (self.sky.share < 1).any():
            rows = rows[scrambled_ra(~key, rows) < 2 * np.pi * self.sky.share[events.season[rows]]]
        ra, mjd = self._moved(key, rows)
        return rows, ra, events.mjd[rows] if mjd is None else mjd

    def _moved(self, key: np.uint64, rows: IntArray) -> tuple[FloatArray, FloatArray | None]:
        if self.calendar is None:
            return self.sky.scrambler(key, rows), None
        events = self.sky.events
        mjd = scrambled_mjd(key, rows, events.season[rows], self.calendar)
        if self.sky.footprint.cuts_ra:
            return self.sky.scrambler(~key, rows), mjd
        turn = 2 * np.pi * TURNS_A_DAY * (mjd - events.mjd[rows])
        return (events.ra[rows] + turn) % (2 * np.pi), mjd

    def _with_placed(self, batch: SkyBatch, placed: Placed) -> SkyBatch:
        stride = len(self.sky.events)
        kept = ~np.isin(batch.trial * stride + batch.row, placed.trial * stride + placed.row)
        moved = replace(self.sky.events[placed.row], ra=placed.ra, dec=placed.dec)
        near = self._are_near(moved) & (moved.log_energy_reco >= self.log_energy_min)
        return SkyBatch.ordered(
            Events.concatenate([batch.events[kept], moved[near]]),
            np.append(batch.trial[kept], placed.trial[near]),
            np.append(batch.row[kept], placed.row[near]),
            batch.size,
        )

    def _are_near(self, events: Events) -> NDArray[np.bool_]:
        reach, near = self.reach(events.ang_err), np.zeros(len(events), bool)
        for source in self.sources:
            own = np.flatnonzero(abs(events.dec - source.dec) < reach)
            offset = separation(source.ra, source.dec, events.ra[own], events.dec[own])
            near[own] |= offset < reach[own]
        return near
