"""One telescope's one kind of event: its seasons and responses, and any events."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from nucalib import frequentist
from nucalib.analysis.borrowed import borrowed_notes, lender_of, with_matched_energies
from nucalib.analysis.queries.query import Query
from nucalib.analysis.response_check import response_notes, response_table
from nucalib.analysis.window import LiveWindow
from nucalib.config import Config
from nucalib.detector import Detector, Events
from nucalib.detector.background.estimate import DataBackground, EventCensus
from nucalib.detector.cleaning import EventCounts, cleaned, listed_cut, read_clean_events
from nucalib.detector.formats.borrowing import lacks_response, read_borrowing
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.detector.systematic import widened_detector, widened_events
from nucalib.errors import InputError
from nucalib.simulate.real_sky import RealSky
from nucalib.sky.footprint import Footprint
from nucalib.sky.time_profiles import STEADY, Window

# All scrambles of a sample share one estimate.
_estimate = lru_cache(maxsize=4)(EventCensus.estimate)


class Account(NamedTuple):
    """The part of a `Result` that is the same for every command."""

    settings: dict[str, Any]
    notes: list[str]
    tables: dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Sample:
    """The whole `seasons` of a detector, and their events (`observed`) if there are any.

    Only what lies in the `window` is analysed. `counts` say what became of the listed events, and
    `reading_notes` what was borrowed or cut.
    """

    seasons: Detector
    observed: RealSky | None = None
    window: Window = STEADY
    counts: EventCounts | None = None
    reading_notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, detector: Detector, events: Events, window: Window = STEADY) -> Self:
        """Return the sample of those seasons that have uptime in the window."""
        sky = RealSky.of(detector, events, window.start, window.stop)
        return cls(detector.only(sky.detector.season_names), sky, window)

    @classmethod
    def read(cls, query: Query, config: Config) -> Self:
        """Return the query's events, with the config's systematic error added to each AngErr."""
        detector, events, counts, notes = _read(query, config.seasons)
        systematic = math.radians(config.ang_err_systematic)
        widened = widened_detector(detector, systematic), widened_events(events, systematic)
        sample = cls.of(*widened, query.time)
        if (used := sample.seasons.season_names) != detector.season_names:
            *_, counts, notes = _read(query, tuple(used))
        return replace(sample, counts=counts, reading_notes=tuple(notes))

    @property
    def real_sky(self) -> RealSky:
        assert self.observed is not None, "only simulated skies can be drawn of this sample"
        return self.observed

    @property
    def detector(self) -> Detector:
        """The seasons with only the uptime that is analysed."""
        return self.observed.detector if self.observed else self.seasons

    @property
    def footprint(self) -> Footprint:
        """The sky that the sample covers."""
        return self.observed.footprint if self.observed else Footprint()

    @cached_property
    def live_window(self) -> LiveWindow | None:
        return None if self.window == STEADY else LiveWindow.of(self.detector, self.window)

    def ring_background(self, likelihood: LikelihoodName) -> DataBackground:
        """Return the background from all right ascensions, which no scramble changes."""
        return self.real_sky.in_window_of(_estimate(self.real_sky.census, likelihood))

    def for_ratios(self, likelihood: LikelihoodName) -> tuple[frequentist.Sample, RealSky]:
        """Return the events in order of declination: for likelihood ratios, and for null skies."""
        sky = self.real_sky
        ordered = frequentist.Sample.from_data(sky.detector, sky.events, likelihood, sky.census)
        return ordered, replace(sky, events=ordered.events)

    def account(self, query: Query, config: Config) -> Account:
        """Return what every command's result says of its events and sources."""
        assert self.counts is not None
        modelled = config if config.background == "model" else None
        check = response_table(self.seasons, self.real_sky.events, modelled, self.footprint)
        events = vars(self.counts) | {"used": self.counts.used}
        used = {
            "seasons": self.seasons.season_names,
            "events": events,
            "likelihood": config.likelihood,
        }
        notes = [
            *self._event_notes(),
            *self.reading_notes,
            *self._cut_notes(),
            *response_notes(check),
        ]
        notes[0] += f" The likelihood is {config.likelihood}."
        if query.ra is not None or query.catalogue is not None:
            notes.append(query.sources_note())
        return Account(query.resolved() | used, notes, {"response_check": check})

    def _event_notes(self) -> list[str]:
        notes = [f"{', '.join(self.seasons.season_names)}: {self.counts}."]
        if cut := listed_cut(self.real_sky.events):
            notes[0] += f" None lies below {10**cut:,.0f} GeV, which is taken as their cut."
        if self.live_window:
            notes[0] += f" The time window holds {int(self.real_sky.in_window.sum()):,} of them."
            notes.append(str(self.live_window))
        return notes

    def _cut_notes(self) -> list[str]:
        footprint = self.footprint
        note = f"The events cover only {footprint}, and numbers of events count only those inside."
        if footprint.cuts_ra:
            note += (
                " Background and scrambles come from within that. A source is part of its own "
                "scrambles, so a small field gives it less significance than the whole sky would."
            )
        if footprint.cuts_ra and self.seasons.footprint is None:
            note += (
                " The shape was inferred, and p-values rest on it; if the events were cut "
                "otherwise, name a cone that they fill with --cone."
            )
        return [note] * footprint.is_cut


def _read(
    query: Query, seasons: tuple[str, ...] | None
) -> tuple[Detector, Events, EventCounts, list[str]]:
    if lacks_response(query.data):
        detector, listed = read_borrowing(query.data, lender_of(query), seasons)
        events, counts = cleaned(query.data, detector, listed)
        detector, events = _in_cone(query, detector, events)
        detector, matched = with_matched_energies(detector, events)
        notes = borrowed_notes(query, detector, events, matched)
    else:
        detector, events, counts = read_clean_events(query.data, seasons)
        detector, events = _in_cone(query, detector, events)
        unused = "Ignored options: --response, since the events have tables of their own."
        notes = [unused] * (query.response is not None)
    notes += [f"--cone holds {len(events):,} of those events."] * (query.cone is not None)
    return detector, events, counts, notes


def _in_cone(query: Query, detector: Detector, events: Events) -> tuple[Detector, Events]:
    if query.cone is None:
        return detector, events
    ra, dec, radius = map(math.radians, query.cone)
    ends = max(dec - radius, -np.pi / 2), min(dec + radius, np.pi / 2)
    cone = Footprint(ra, dec, radius, np.pi, *ends)
    if not (inside := cone.contains(events.ra, events.dec)).any():
        raise InputError("No event lies within --cone.")
    return replace(detector, footprint=cone), events[inside]
