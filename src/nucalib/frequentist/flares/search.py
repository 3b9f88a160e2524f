"""A search of a fixed list of events for the flares of one source: its fit and its scrambles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Events
from nucalib.detector.azimuth import AzimuthCorrection, estimate_azimuth_correction
from nucalib.detector.cleaning import SPLIT_SECONDS
from nucalib.detector.events import Columns
from nucalib.detector.local_frame import TURNS_A_DAY
from nucalib.detector.seasons import SECONDS_PER_DAY
from nucalib.frequentist.flares.climb import Model, Near
from nucalib.frequentist.flares.likelihood import FlareRatio, FlareSettings
from nucalib.frequentist.flares.live_time import LiveTime, elapsed_livetime, live_time
from nucalib.frequentist.search import Sample, Search
from nucalib.frequentist.signal import REACH_IN_ANG_ERR
from nucalib.frequentist.spectra import SpectrumFamily
from nucalib.simulate.scramble import Calendar, calendar_of, half_width, scrambled_mjd
from nucalib.sky import Source

# An event that weighs less under every spectrum, in days, is taken for background.
LEAST_WEIGHT = 1e-3

type Frame = Literal["local", "sky"]


@dataclass(frozen=True, eq=False)
class FlareSample:
    """A sample with what all its flare searches share."""

    steady: Sample

    def __post_init__(self) -> None:
        self.steady.detector.site.require_pole("The flare search")

    @cached_property
    def azimuth(self) -> AzimuthCorrection:
        return estimate_azimuth_correction(self.steady.detector, self.steady.events)

    @cached_property
    def live(self) -> LiveTime:
        return live_time(self.steady.detector)

    @cached_property
    def elapsed(self) -> tuple[FloatArray, FloatArray]:
        return elapsed_livetime(self.live)

    @cached_property
    def calendar(self) -> Calendar:
        return calendar_of(self.steady.detector)

    @cached_property
    def time_step(self) -> float:
        """The days to which some season's times are rounded, or 0 if that is under a second."""
        events = self.steady.events
        seasons = [events.mjd[events.season == j] for j in np.flatnonzero(self.steady.season_sizes)]
        for places in range(5):
            if any((abs(mjd - mjd.round(places)) < 1e-9).all() for mjd in seasons):
                return 10.0**-places
        return 0.0

    def search(
        self,
        source: Source,
        settings: FlareSettings | None = None,
        spectra: SpectrumFamily | None = None,
    ) -> "FlareSearch":
        """No flare is fitted shorter than the times' rounding, which puts events at one instant."""
        settings = settings or FlareSettings()
        shortest, longest = (max(end, self.time_step) for end in settings.sigma_range)
        settings = replace(settings, sigma_range=(shortest, longest))
        return FlareSearch(self, self.steady.search(source, spectra=spectra), settings)


@dataclass(frozen=True, eq=False)
class Candidates(Columns):
    """Events that can reach the source, by season. `number` is each one's row in its sample.

    At time t an event lies `turns` + t × the Earth's rate from the source in right ascension, and
    it counts within `half_width` turns. `values` holds what `_near` needs of those that do.
    """

    number: IntArray
    season: IntArray
    mjd: FloatArray
    turns: FloatArray
    half_width: FloatArray
    values: FloatArray


@dataclass(frozen=True, eq=False)
class FlareSearch:
    """`frame` is what a scramble keeps of each event: its local direction, or that on the sky.

    Only scrambles that keep the azimuth have the background's correction for it.
    """

    sample: FlareSample
    steady: Search
    settings: FlareSettings
    frame: Frame = "local"

    def observed(self) -> FlareRatio:
        """Of events that come within milliseconds, as the pieces of one muon do, one counts."""
        near = self.near(self.candidates, self.candidates.mjd)
        if self.sample.time_step == 0 and near.mjd.size:
            group = np.append(0, np.cumsum(np.diff(near.mjd) * SECONDS_PER_DAY > SPLIT_SECONDS))
            order = np.lexsort((-near.amplitude * self.model.table[near.row].max(axis=1), group))
            kept = order[np.unique(group, return_index=True)[1]]
            near = near.take(kept)
        return self.ratio(near)

    def scrambled(self, key: np.uint64) -> FlareRatio:
        """In the local frame, the ratio of the whole `simulate.scramble.scrambled_in_time`."""
        return self.ratio(next(self.scrambled_near(np.array([key]))))

    def scrambled_near(self, keys: NDArray[np.uint64]) -> Iterator[Near]:
        """The events within reach in each scramble."""
        return (self.near(self.candidates, self.scrambled_times(key)) for key in keys)

    def background(self, keys: NDArray[np.uint64]) -> tuple[FloatArray, IntArray]:
        """The TS and the number of flares in each scramble."""
        fits = [self.ratio(near).best for near in self.scrambled_near(keys)]
        return np.array([fit.ts for fit in fits]), np.array([len(f.flares) for f in fits], np.intp)

    def on_fixed_sky(self, shortest: float = 0.0) -> Self:
        """The search whose scrambles keep any steady excess, with σ_T of at least so many days."""
        low, high = (max(end, shortest) for end in self.settings.sigma_range)
        return replace(self, settings=replace(self.settings, sigma_range=(low, high)), frame="sky")

    def scrambled_times(self, key: np.uint64) -> FloatArray:
        own = self.candidates
        return scrambled_mjd(key, own.number, own.season, self.sample.calendar)

    def near(self, candidates: Candidates, mjd: FloatArray) -> Near:
        """Those of the candidates that are within reach at these times."""
        c = candidates
        found = _near(mjd, c.turns, c.half_width, c.values, self._turns_a_day)
        return in_order(Near(*found))

    def ratio(self, near: Near, added: IntArray | None = None) -> FlareRatio:
        """`added` counts the events of each season that the sample doesn't hold."""
        sizes = self.sample.steady.season_sizes
        if added is not None:
            fewer = sizes / np.maximum(sizes + added, 1)
            near, sizes = (
                near._replace(amplitude=near.amplitude * fewer[near.season]),
                sizes + added,
            )
        elapsed = np.interp(near.mjd, *self.sample.elapsed)
        return FlareRatio(
            near, elapsed, sizes, self.model, self.steady.signal.spectra, self.settings
        )

    @cached_property
    def model(self) -> Model:
        signal, live = self.steady.signal, self.sample.live
        table, rate = signal.table.T, signal.season_fractions.T / live.days[:, None]
        copies = 4 if signal.spectra.values.size == 1 else 1
        wide = [np.ascontiguousarray(x.repeat(copies, axis=1), float) for x in (table, rate)]
        return Model(wide[0], wide[1], live)

    @cached_property
    def candidates(self) -> Candidates:
        sample, rows = self.sample.steady, self.steady.bands[0].rows
        rows = rows[np.argsort(sample.events.season[rows], kind="stable")]
        found = self.candidates_among(*sample.take(rows, sample.events.ra[rows]), rows)
        if self.frame == "local":
            return found
        return found[abs(found.turns - found.turns.round()) <= found.half_width]

    def candidates_among(self, events: Events, density: FloatArray, number: IntArray) -> Candidates:
        """`density` is the steady background's."""
        signal, model = self.steady.signal, self.model
        (source,) = signal.sources
        density = self.density(events, density)
        sizes = np.maximum(self.sample.steady.season_sizes, 1)
        row, spatial = signal.peak_factors(events)
        peak = spatial / (density * sizes[events.season])
        most = (model.table / np.maximum(model.rate, 1e-99)[:, None]).max(axis=2)
        headroom = np.log(np.maximum(peak * most[events.season, row] / LEAST_WEIGHT, 1))
        reach = events.ang_err * np.minimum(np.sqrt(2 * headroom), REACH_IN_ANG_ERR)
        turns = (events.ra - source.ra) / (2 * np.pi) - self._turns_a_day * events.mjd
        apart, across = np.sin((events.dec - source.dec) / 2), np.cos(events.dec)
        values = peak, events.ang_err, apart**2, across * math.cos(source.dec), row, events.season
        width = half_width(reach, events.dec, source.dec) / (2 * np.pi)
        found = Candidates(
            number, events.season, events.mjd, turns % 1, width, np.column_stack(values)
        )
        return found[abs(events.dec - source.dec) < reach]

    def density(self, events: Events, steady: FloatArray) -> FloatArray:
        """The density of all but the source at these events, given the `steady` background's."""
        return steady * self.sample.azimuth.factor(events) if self.frame == "local" else steady

    @property
    def _turns_a_day(self) -> float:
        return TURNS_A_DAY if self.frame == "local" else 0.0


def in_order(*parts: Near) -> Near:
    """The events of all parts, by time."""
    near = (
        parts[0] if len(parts) == 1 else Near._make(map(np.concatenate, zip(*parts, strict=True)))
    )
    return near.take(np.argsort(near.mjd))


@njit(cache=True, error_model="numpy")
def _near(
    mjd: FloatArray, turns: FloatArray, widths: FloatArray, values: FloatArray, rate: float
) -> tuple[FloatArray, FloatArray, IntArray, IntArray]:
    """The columns of `Near`. An amplitude is its peak times `rayleigh_density`'s fall."""
    chosen, count = np.empty(mjd.size + 1, np.intp), 0
    for i in range(mjd.size):
        apart = turns[i] + rate * mjd[i]
        chosen[np.uintp(count)] = i
        count += abs(apart - np.rint(apart)) <= widths[i]
    times, amplitudes = np.empty(count), np.empty(count)
    rows, seasons = np.empty(count, np.intp), np.empty(count, np.intp)
    for k in range(count):
        own = np.uintp(chosen[k])
        apart = turns[own] + rate * mjd[own]
        across = math.sin(np.pi * (apart - np.rint(apart)))
        haversine = min(max(values[own, 2] + values[own, 3] * across**2, 1e-30), 1 - 1e-12)
        half = math.asin(math.sqrt(haversine))
        fall = math.exp(-2 * (half / values[own, 1]) ** 2)
        amplitudes[k] = values[own, 0] * fall * half / math.sqrt(haversine * (1 - haversine))
        times[k], rows[k], seasons[k] = mjd[own], values[own, 4], values[own, 5]
    return times, amplitudes, rows, seasons
