"""Real events as a background: its density in a region, and skies made by scrambling them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.background.cross_fit import CrossFit
from nucalib.detector.background.estimate import DataBackground, EventCensus
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.detector.seasons import Uptime
from nucalib.errors import InputError
from nucalib.simulate.forward import ATMOSPHERIC, SimulatedEvents
from nucalib.simulate.scramble import RaScrambler, scrambled_ra
from nucalib.sky import Region
from nucalib.sky.footprint import Footprint

# Nearly all of a source's energetic events, which could bend the estimate, lie this close to it.
_HIDDEN_RADIUS = np.radians(3)
# On a short ring, as near a pole, the hidden circle shrinks, but no further than to this.
_LEAST_HIDDEN_RADIUS = np.radians(1)
# A window's own rate of events counts as much as the seasons' mean rate once it holds this many.
_EVENTS_TO_TRUST = 100


@dataclass(frozen=True, eq=False)
class RealSky:
    """Whole seasons of `events`, of which those `in_window` are analysed with `detector`.

    `share` is the part of each season's background that the window is expected to hold.
    """

    detector: Detector
    events: Events
    census: EventCensus
    in_window: BoolArray
    share: FloatArray

    @classmethod
    def of(
        cls, detector: Detector, events: Events, start: float = -np.inf, stop: float = np.inf
    ) -> Self:
        """The window runs from MJD `start` to `stop`. Seasons wholly outside it are left out."""
        if (start, stop) != (-np.inf, np.inf) and np.isnan(events.mjd).any():
            raise InputError("These events have no times, so --mjd-min and --mjd-max can't apply.")
        uptimes = [_during(season.uptime, start, stop) for season in detector.seasons]
        live = np.array([uptime.days > 0 for uptime in uptimes])
        if not live.any():
            first = min(season.uptime.start[0] for season in detector.seasons)
            last = max(season.uptime.stop[-1] for season in detector.seasons)
            raise InputError(
                f"These seasons have no uptime in the window; theirs lies within MJD {first:.1f} "
                f"to {last:.1f}."
            )
        if not live.all():
            events = events[live[events.season]]
            events = replace(events, season=(live.cumsum() - 1)[events.season])
        pairs = [(s, u) for s, u in zip(detector.seasons, uptimes, strict=True) if u.days > 0]
        detector = replace(detector, seasons=tuple(replace(s, uptime=u) for s, u in pairs))
        census = EventCensus.of(detector, events)
        in_window = ~((events.mjd < start) | (events.mjd > stop))
        of_time = np.array([uptime.days / season.uptime.days for season, uptime in pairs])
        seen = np.bincount(events.season[in_window], minlength=len(pairs)).astype(float)
        return cls(detector, events, census, in_window, window_share(of_time, seen, census))

    @property
    def footprint(self) -> Footprint:
        return self.census.footprint

    @cached_property
    def scrambler(self) -> RaScrambler:
        return RaScrambler(self.footprint, self.events.dec)

    @cached_property
    def cross_fit(self) -> CrossFit:
        return CrossFit.of(self.census, self.events)

    def in_window_of(self, background: DataBackground) -> DataBackground:
        """Return a background of the whole seasons, with the counts that the window expects."""
        return replace(background, counts=background.counts * self.share)

    def background(
        self, selection: Selection, likelihood: LikelihoodName, away: bool = True
    ) -> "MeasuredBackground":
        """The background of a selection, estimated `away` from the centres of its region.

        That hides the events within 3° of each centre. On a shorter ring than a circle of that
        radius, the radius is that ring's, and at least 1°. The selection is cut to the footprint.
        """
        selection = selection.within(self.footprint)
        hidden = self._hidden(selection.region) if away else None
        return self._measured(selection, self.census.estimate(likelihood, hidden))

    def background_without(
        self, selection: Selection, likelihood: LikelihoodName, events: Events, weights: FloatArray
    ) -> "MeasuredBackground":
        """The same, where sources on short rings are not hidden, but these `events` leave.

        Each is taken away with its weight in [0, 1].
        """
        selection = selection.within(self.footprint)
        region, hidden = selection.region, None
        if (far := ~self.footprint.has_short_ring(region.dec)).any():
            hidden = self._hidden(replace(region, ra=region.ra[far], dec=region.dec[far]))
            weights = weights * ~hidden[0].contains(events.ra, events.dec)
        estimate = self.cross_fit.without(events, weights).estimate(likelihood, hidden)
        return self._measured(selection, estimate)

    def _hidden(self, region: Region) -> tuple[Region, Events]:
        polar_angle = np.arcsin(self.footprint.ring_length(region.dec).min() / (2 * np.pi))
        radius = np.clip(polar_angle, _LEAST_HIDDEN_RADIUS, _HIDDEN_RADIUS)
        cores = replace(region, radius=min(region.radius, float(radius)))
        band = self.events[self._rows_at(cores)]
        return cores, band[cores.contains(band.ra, band.dec)]

    def _measured(self, selection: Selection, estimate: DataBackground) -> "MeasuredBackground":
        rows = self._rows_at(selection.region)
        return MeasuredBackground(self, selection, self.in_window_of(estimate), rows)

    def _rows_at(self, region: Region) -> IntArray:
        south, north = region.dec_range
        return np.flatnonzero((self.events.dec >= south) & (self.events.dec <= north))


@dataclass(frozen=True, eq=False)
class MeasuredBackground:
    """`rows` are the real sky's events at the declinations of the selection.

    A scramble leaves each of the sky's events out with its probability in `signal`, if any.
    """

    sky: RealSky
    selection: Selection
    estimate: DataBackground
    rows: IntArray
    signal: FloatArray | None = None

    @property
    def likelihood(self) -> LikelihoodName:
        return self.estimate.likelihood

    @cached_property
    def expected(self) -> FloatArray:
        """By season."""
        return self.estimate.expected(self.selection)

    def density(self, events: Events) -> FloatArray:
        """Probability per steradian and unit log Ê, among the selected events of one season."""
        return np.asarray(self.estimate.rate(events) / self.expected[events.season])

    @cached_property
    def observed(self) -> Events:
        return self.sky.events[self._observed_rows]

    def without_signal(self, probability: FloatArray) -> Self:
        """Return the same, where each `observed` event is a source's with this probability."""
        signal = np.zeros(len(self.sky.events))
        signal[self._observed_rows] = probability
        return replace(self, signal=signal)

    @cached_property
    def _observed_rows(self) -> IntArray:
        rows = self.rows[self.sky.in_window[self.rows]]
        return rows[self.selection.passes(self.sky.events[rows])]

    def scramble(self, key: np.uint64) -> Events:
        """The selected events of one scramble, which is the same sky for every selection.

        A window gets its share of its seasons' events at random, so even one with a few events of
        its own has a full range of background skies.
        """
        rows, reach = self._candidates
        ra, region = self.sky.scrambler(key, rows), self.selection.region
        if region.ra.size == 1:
            near = np.flatnonzero(
                abs(abs(ra - region.ra[0] % (2 * np.pi)) - np.pi) >= np.pi - reach
            )
            rows, ra = rows[near], ra[near]
        events = replace(self.sky.events[rows], ra=ra)
        if region.ra.size > 1:
            inside = region.contains(events.ra, events.dec)
            events, rows = events[inside], rows[inside]
        if (self.sky.share < 1).any() or self.signal is not None:
            kept = self.sky.share[events.season] * (
                1 if self.signal is None else 1 - self.signal[rows]
            )
            events = events[scrambled_ra(~key, rows) < 2 * np.pi * kept]
        return events

    def simulate(self, rng: np.random.Generator, scale: float) -> SimulatedEvents:
        """A sky with `scale` times the estimate's events, from as many scrambles as that takes."""
        parts = []
        for used in np.arange(0, scale):
            events = self.scramble(rng.integers(2**64, dtype=np.uint64))
            parts.append(events[rng.random(len(events)) < scale - used])
        events = Events.concatenate(parts)
        unknown = np.full(len(events), np.nan)
        return SimulatedEvents(
            **vars(events), component=np.full(len(events), ATMOSPHERIC), log_energy_true=unknown
        )

    @cached_property
    def _candidates(self) -> tuple[IntArray, FloatArray]:
        """Rows that pass the cut, and the first circle's reach in right ascension at each."""
        events, region = self.sky.events, self.selection.region
        rows = self.rows[events.log_energy_reco[self.rows] >= self.selection.log_energy_min]
        dec, centre = events.dec[rows], region.dec[0]
        across = np.maximum(np.cos(dec) * np.cos(centre), 1e-300)
        cosine = (np.cos(region.radius) - np.sin(dec) * np.sin(centre)) / across
        return rows, np.arccos(np.clip(cosine, -1, 1))


def window_share(of_time: FloatArray, seen: FloatArray, census: EventCensus) -> FloatArray:
    """Return each season's `RealSky.share`, from the window's share of its time and its events."""
    rate = (seen + _EVENTS_TO_TRUST) / (of_time * census.season_sizes + _EVENTS_TO_TRUST)
    return np.asarray(np.minimum(of_time * rate, 1))


def _during(uptime: Uptime, start: float, stop: float) -> Uptime:
    first, last = np.maximum(uptime.start, start), np.minimum(uptime.stop, stop)
    return Uptime(first[last > first], last[last > first])
