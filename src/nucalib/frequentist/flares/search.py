"""A search of a fixed list of events for the flares of one source: its fit and its scrambles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector import Events
from nucalib.detector.background.azimuth import AzimuthCorrection, estimate_azimuth_correction
from nucalib.detector.cleaning import SPLIT_SECONDS
from nucalib.detector.events import Columns
from nucalib.detector.likelihood.choice import summed_terms
from nucalib.detector.local_frame import TURNS_A_DAY
from nucalib.detector.seasons import SECONDS_PER_DAY
from nucalib.errors import InputError
from nucalib.frequentist.background import Background
from nucalib.frequentist.flares.climb import Near, SeasonRates
from nucalib.frequentist.flares.likelihood import FlareRatio, FlareSettings
from nucalib.frequentist.flares.live_time import LiveTime, elapsed_livetime, live_time
from nucalib.frequentist.search import Sample, Search
from nucalib.frequentist.spectra import SpectrumFamily
from nucalib.simulate.scramble import Calendar, calendar_of, scrambled_mjd
from nucalib.sky import Source
from nucalib.sky.angles import half_width

type Frame = Literal["local", "sky"]


@dataclass(frozen=True, eq=False)
class FlareSample:
    """A sample with what all its flare searches share."""

    steady: Sample

    def __post_init__(self) -> None:
        self.steady.detector.site.require_pole("The flare search")
        if np.isnan(self.steady.events.mjd).any():
            raise InputError("These events have no times, so they can't be searched for flares.")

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
        """Return a source's search. Its least σ_T is no shorter than the rounding of the times."""
        settings = settings or FlareSettings()
        shortest, longest = (max(end, self.time_step) for end in settings.sigma_range)
        settings = replace(settings, sigma_range=(shortest, longest))
        return FlareSearch(self, self.steady.search(source, spectra=spectra), settings)


@dataclass(frozen=True, eq=False)
class Candidates(Columns):
    """Events that a scramble can bring near the source, in order of season.

    `number` is each one's row in its sample. At time t an event lies `turns` + t × the Earth's rate
    from the source in right ascension, and it counts within `half_width` turns. `values` has the
    columns log Ê, AngErr, δ and `Near`'s amplitude.
    """

    number: IntArray
    season: IntArray
    mjd: FloatArray
    turns: FloatArray
    half_width: FloatArray
    values: FloatArray


@dataclass(frozen=True, eq=False)
class FlareSearch:
    """The flare likelihood ratio of one source, on the observed sky and on time scrambles.

    `frame` is what a scramble keeps of each event: its local direction, or that on the sky. An
    event that turned with the Earth would leave a cut-out, so there `local` draws its right
    ascension anew. Only scrambles that keep the azimuth have the background's correction for it. A
    `steady_background` takes the place of the sample's.
    """

    sample: FlareSample
    steady: Search
    settings: FlareSettings
    frame: Frame = "local"
    steady_background: Background | None = None

    def observed(self) -> FlareRatio:
        """Return the observed sky's ratio. Events within milliseconds, a split muon, count once."""
        near = self.near(self.candidates, self.candidates.mjd)
        if self.sample.time_step == 0 and near.mjd.size:
            group = np.append(0, np.cumsum(np.diff(near.mjd) * SECONDS_PER_DAY > SPLIT_SECONDS))
            order = np.lexsort((-near.amplitude * near.density.max(axis=1), group))
            kept = order[np.unique(group, return_index=True)[1]]
            near = near.take(kept)
        return self.ratio(near)

    def scrambled(self, key: np.uint64) -> FlareRatio:
        """Return one scramble's ratio; in the local frame, that of the sky `scrambled_in_time`."""
        return self.ratio(next(self.scrambled_near(np.array([key]))))

    def scrambled_near(self, keys: NDArray[np.uint64]) -> Iterator[Near]:
        """Yield the events within the search radius in each key's scramble."""
        sample, own = self.sample.steady, self.candidates
        for key in keys:
            if self.frame == "local" and sample.footprint.cuts_ra:
                ra = sample.scrambler(~key, own.number) - self.steady.signal.sources[0].ra
                own = replace(own, turns=ra / (2 * np.pi))
            yield self.near(own, self.scrambled_times(key))

    def background(self, keys: NDArray[np.uint64]) -> tuple[FloatArray, IntArray]:
        """Return the TS and the number of flares in each key's scramble."""
        fits = [self.ratio(near).best for near in self.scrambled_near(keys)]
        return np.array([fit.ts for fit in fits]), np.array([len(f.flares) for f in fits], np.intp)

    def on_fixed_sky(self, shortest: float = 0.0) -> Self:
        """Return the search whose scrambles keep any steady excess, with σ_T ≥ `shortest` days."""
        low, high = (max(end, shortest) for end in self.settings.sigma_range)
        return replace(self, settings=replace(self.settings, sigma_range=(low, high)), frame="sky")

    def scrambled_times(self, key: np.uint64) -> FloatArray:
        """Return the candidates' MJDs in one scramble."""
        own = self.candidates
        return scrambled_mjd(key, own.number, own.season, self.sample.calendar)

    def near(self, candidates: Candidates, mjd: FloatArray) -> Near:
        """Return the candidates that lie within the search radius at these times."""
        signal, rate = self.steady.signal, self._turns_a_day
        rows, turns = _within(mjd, candidates.turns, candidates.half_width, rate)
        order = np.argsort(mjd[rows])
        rows, ra = rows[order], signal.sources[0].ra + 2 * np.pi * turns[order]
        log_energy, ang_err, dec, amplitude = candidates.values.take(rows, axis=0).T.copy()
        events = Events(candidates.season[rows], mjd[rows], log_energy, ang_err, ra, dec)
        row, weight = signal.terms(0, events, signal.offsets(0, events))
        return Near(events.mjd, amplitude, summed_terms(row, weight, self._table), events.season)

    def ratio(self, near: Near, added: IntArray | None = None) -> FlareRatio:
        """Return the ratio of these events. `added` counts each season's injected ones."""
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
    def model(self) -> SeasonRates:
        signal, live = self.steady.signal, self.sample.live
        rate, near_rate = (
            _with_four_nodes(fractions.T / live.days[:, None])
            for fractions in (signal.season_fractions, signal.near_fractions)
        )
        return SeasonRates(rate, near_rate, live)

    @cached_property
    def _table(self) -> FloatArray:
        return _with_four_nodes(np.moveaxis(self.steady.signal.table, 0, -1).astype(float))

    @cached_property
    def candidates(self) -> Candidates:
        sample, rows = self.sample.steady, self.steady.bands[0].rows
        rows = rows[np.argsort(sample.events.season[rows], kind="stable")]
        found = self.candidates_among(*sample.take(rows, sample.events.ra[rows]), rows)
        if self.frame == "local":
            return found
        return found[abs(found.turns - found.turns.round()) <= found.half_width]

    def candidates_among(self, events: Events, density: FloatArray, number: IntArray) -> Candidates:
        """Return those of the events that can come near. `density` is the steady background's."""
        signal = self.steady.signal
        (source,) = signal.sources
        sizes = np.maximum(self.sample.steady.season_sizes, 1)
        amplitude = 1 / (self.density(events, density) * sizes[events.season])
        radius = signal.likelihood.search_radius(events.ang_err)
        turns = (events.ra - source.ra) / (2 * np.pi) - self._turns_a_day * events.mjd
        values = np.column_stack([events.log_energy_reco, events.ang_err, events.dec, amplitude])
        width = half_width(radius, events.dec, source.dec) / (2 * np.pi)
        found = Candidates(number, events.season, events.mjd, turns % 1, width, values)
        return found[abs(events.dec - source.dec) < radius]

    def density(self, events: Events, steady: FloatArray) -> FloatArray:
        """Return the density of all but the source at these events, given the `steady` one."""
        if self.steady_background is not None:
            steady = self.steady_background.density(events)
        return steady * self.sample.azimuth.factor(events) if self._turns_a_day else steady

    @cached_property
    def _turns_a_day(self) -> float:
        return TURNS_A_DAY * (self.frame == "local" and not self.sample.steady.footprint.cuts_ra)


def in_order(*parts: Near) -> Near:
    """Return the events of all parts, in order of time."""
    near = (
        parts[0] if len(parts) == 1 else Near._make(map(np.concatenate, zip(*parts, strict=True)))
    )
    return near.take(np.argsort(near.mjd))


def _with_four_nodes(values: FloatArray) -> FloatArray:
    """Cubic interpolation needs so many along the last axis, even of a fixed spectrum."""
    return np.ascontiguousarray(values.repeat(4 if values.shape[-1] == 1 else 1, axis=-1), float)


@njit(cache=True)
def _within(
    mjd: FloatArray, turns: FloatArray, widths: FloatArray, rate: float
) -> tuple[IntArray, FloatArray]:
    """The candidates that count at these times, and their turns from the source."""
    chosen, count = np.empty(mjd.size + 1, np.intp), 0
    for i in range(mjd.size):
        apart = turns[i] + rate * mjd[i]
        chosen[np.uintp(count)] = i
        count += abs(apart - np.rint(apart)) <= widths[i]
    rows = chosen[:count]
    apart_turns = turns[rows] + rate * mjd[rows]
    return rows, apart_turns - np.rint(apart_turns)
