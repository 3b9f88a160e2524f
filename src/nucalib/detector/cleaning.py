"""Real event lists, rid of the entries that no method should count."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, has_sharp_start
from nucalib.detector.events import Events
from nucalib.detector.formats.icecube import read_events
from nucalib.detector.seasons import SECONDS_PER_DAY, Detector, Season
from nucalib.errors import InputError
from nucalib.release_layout import find_tables
from nucalib.sky.angles import separation

# Two unrelated events are this close about once in ten IceCube seasons.
SPLIT_SECONDS = 0.01
SPLIT_ANGLE = np.radians(5)
# A list is cut short if this share of its uptime, and time for so many events, lies beyond an end.
_SILENT_SHARE, _SILENT_EVENTS = 0.05, 30
# 200 GeV. Few of any source's events lie below.
_UNCUT_LOG_ENERGY = 2.3
# In a shorter list, the lowest Ê may be high by chance, and is a cut only if events crowd there.
_SHORT_LIST = 1000


@dataclass(frozen=True)
class EventCounts:
    """How many events were listed, and how many were left out for each cause."""

    listed: int
    outside_uptime: int
    duplicated: int
    split: int

    @property
    def used(self) -> int:
        return self.listed - self.outside_uptime - self.duplicated - self.split

    def __str__(self) -> str:
        return (
            f"{self.used:,} of {self.listed:,} events used; left out: {self.outside_uptime:,} "
            f"outside uptime, {self.duplicated:,} duplicated, {self.split:,} halves of split muons"
        )


def read_clean_events(
    release: Path, seasons: Sequence[str] | None = None
) -> tuple[Detector, Events, EventCounts]:
    """Return a release's detector, its cleaned events, and the counts of those left out."""
    detector, listed = read_events(release, seasons)
    return detector, *cleaned(release, detector, listed)


def cleaned(release: Path, detector: Detector, listed: Events) -> tuple[Events, EventCounts]:
    """Return `clean_events`, or raise `InputError` if a season's list is cut short.

    Of events without times, only duplicates can be told.
    """
    if np.isnan(listed.mjd).any():
        columns = np.column_stack([listed.dec, listed.ra, listed.log_energy_reco, listed.ang_err])
        events = listed[np.unique(columns, axis=0, return_index=True)[1]]
        return events, EventCounts(len(listed), 0, len(listed) - len(events), 0)
    events, counts = clean_events(detector, listed)
    for number, season in enumerate(detector.seasons):
        _require_whole(release, season, events.mjd[events.season == number])
    return events, counts


def listed_cut(events: Events) -> float:
    """Return the cut on log Ê that a list has had: its lowest value, or 0 if that is low anyway."""
    lowest = float(events.log_energy_reco.min(initial=np.inf))
    if not _UNCUT_LOG_ENERGY < lowest < np.inf:
        return 0.0
    if len(events) > _SHORT_LIST:
        return lowest
    return lowest * has_sharp_start(
        np.sort(events.log_energy_reco)[: min(41, 1 + 2 * len(events) // 3)], 3
    )


def _require_whole(release: Path, season: Season, mjd: FloatArray) -> None:
    """A file that lost whole lines looks sound, but every flux from it would be too low."""
    first, last, uptime = mjd.min(), mjd.max(), season.uptime
    for verb, end, when, days in (
        ("end", last, "to come", uptime.stop - np.maximum(uptime.start, last)),
        ("start", first, "gone", np.minimum(uptime.stop, first) - uptime.start),
    ):
        silent = np.maximum(days, 0).sum() / uptime.days
        if silent > _SILENT_SHARE and mjd.size * silent > _SILENT_EVENTS * (1 - silent):
            raise InputError(
                f"{find_tables(release)['events'][season.name]} {verb}s at MJD {end:.2f}, with "
                f"{silent:.0%} of the season's uptime {when}; is it cut short? If you meant that, "
                f"{verb} the uptime there too."
            )


def clean_events(detector: Detector, events: Events) -> tuple[Events, EventCounts]:
    """Return the events inside their season's uptime, each once, and the counts of the rest.

    Their order does not depend on the listing's. Of a muon that was reconstructed as two events,
    the more energetic one stays.
    """
    live = np.zeros(len(events), bool)
    for number, season in enumerate(detector.seasons):
        own = events.season == number
        live[own] = season.uptime.contains(events.mjd[own])
        if not own.any():
            raise InputError(f"{season.name} lists no events; --seasons can leave it out.")
        if not live[own].any():
            raise InputError(f"No event of {season.name} lies within that season's uptime.")
    ordered = _in_order(events[live])
    repeated = _repeats(ordered)
    distinct = ordered[~repeated]
    split = _lesser_halves(distinct)
    counts = EventCounts(len(events), int((~live).sum()), int(repeated.sum()), int(split.sum()))
    return distinct[~split], counts


def _in_order(events: Events) -> Events:
    """By time. Sorting on the other columns is slow, so only events that tie in time get it."""
    order = np.argsort(events.mjd, kind="stable")
    same = np.diff(events.mjd[order]) == 0
    tied = np.append(same, False) | np.append(False, same)
    ties = events[order[tied]]
    keys = (ties.season, ties.ang_err, ties.log_energy_reco, ties.dec, ties.ra, ties.mjd)
    order[tied] = order[tied][np.lexsort(keys)]
    return events[order]


def _repeats(events: Events) -> BoolArray:
    columns = (events.mjd, events.ra, events.dec, events.log_energy_reco)
    return np.append(False, np.all([np.diff(column) == 0 for column in columns], axis=0))


def _lesser_halves(events: Events) -> BoolArray:
    close = np.pad(np.diff(events.mjd) * SECONDS_PER_DAY <= SPLIT_SECONDS, 1)
    # Three or more events at one time mean that the times are coarse, not that a muon was split.
    first = np.flatnonzero(close[1:-1] & ~close[:-2] & ~close[2:])
    one, other = events[first], events[first + 1]
    aligned = separation(one.ra, one.dec, other.ra, other.dec) <= SPLIT_ANGLE
    lesser = np.zeros(len(events), bool)
    lesser[(first + (other.log_energy_reco <= one.log_energy_reco))[aligned]] = True
    return lesser
