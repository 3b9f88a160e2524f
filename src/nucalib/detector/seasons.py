"""A detector is a list of seasons, each with its uptime and its response."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.detector.events import Events
from nucalib.detector.response import Response, build_response
from nucalib.detector.smearing import Smearing
from nucalib.errors import InputError
from nucalib.site import SOUTH_POLE, Site
from nucalib.sky.footprint import Footprint

SECONDS_PER_DAY = 86_400.0
SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY


@dataclass(frozen=True, eq=False)
class Uptime:
    """Disjoint intervals of good data, in MJD and in order."""

    start: FloatArray
    stop: FloatArray

    @classmethod
    def merged(cls, start: FloatArray, stop: FloatArray) -> Self:
        """Return the union of intervals in any order; time that lies in two of them counts once.

        >>> Uptime.merged(np.array([5.0, 0.0, 1.0]), np.array([6.0, 2.0, 3.0])).days
        4.0
        """
        order = np.argsort(start)
        start, reached = start[order], np.maximum.accumulate(stop[order])
        gap = start[1:] > reached[:-1]
        return cls(start[np.append(True, gap)], reached[np.append(gap, True)])

    @property
    def days(self) -> float:
        return float((self.stop - self.start).sum())

    def contains(self, mjd: FloatArray) -> BoolArray:
        """Return whether each MJD lies in an interval, ends included."""
        interval = np.searchsorted(self.start, mjd, side="right") - 1
        return (interval >= 0) & (mjd <= self.stop[interval])

    def draw(self, rng: np.random.Generator, count: int) -> FloatArray:
        """Return `count` MJDs, uniform over the uptime."""
        elapsed = np.cumsum(self.stop - self.start)
        live = rng.random(count) * elapsed[-1]
        interval = np.searchsorted(elapsed, live)
        return np.asarray(self.stop[interval] - (elapsed[interval] - live))


@dataclass(frozen=True, eq=False)
class Season:
    """A period of data taking. `borrowed` names any of its tables that are another release's."""

    name: str
    uptime: Uptime
    response: Response
    borrowed: str = ""

    @property
    def livetime(self) -> float:
        """The season's uptime in seconds."""
        return self.uptime.days * SECONDS_PER_DAY


@dataclass(frozen=True, eq=False)
class Detector:
    """Seasons whose responses share one grid of true energy.

    A `footprint` is the sky that its events are stated to cover; without one it is inferred.
    """

    seasons: tuple[Season, ...]
    site: Site = SOUTH_POLE
    footprint: Footprint | None = None

    @property
    def log_energy_edges(self) -> FloatArray:
        """The edges of the cells of true energy, as log₁₀(E / GeV)."""
        return self.seasons[0].response.log_energy_edges

    @property
    def season_names(self) -> list[str]:
        return [season.name for season in self.seasons]

    @property
    def livetime(self) -> float:
        """The uptime of all seasons together, in seconds."""
        return sum(season.livetime for season in self.seasons)

    @cached_property
    def livetimes(self) -> FloatArray:
        """Each season's livetime in seconds."""
        return np.array([season.livetime for season in self.seasons])

    @cached_property
    def responses(self) -> list[Response]:
        """The distinct responses, in order of their first season."""
        return list(dict.fromkeys(season.response for season in self.seasons))

    @cached_property
    def response_of_season(self) -> IntArray:
        """Each season's place in `responses`."""
        return np.array([self.responses.index(season.response) for season in self.seasons])

    @cached_property
    def response_livetimes(self) -> FloatArray:
        """The seconds for which each of the `responses` holds."""
        return np.asarray(np.bincount(self.response_of_season, self.livetimes), float)

    def areas_at(self, dec: float) -> FloatArray:
        """Return the effective area in cm² at a declination in radians, as [response, cell]."""
        return np.array([response.area.at(np.sin(dec)) for response in self.responses])

    def by_response(self, events: Events) -> Iterator[tuple[Response, IntArray]]:
        """Yield each response that serves any of the events, with the rows of those events."""
        owner = self.response_of_season[events.season]
        for number in np.flatnonzero(np.bincount(owner)):
            yield self.responses[number], np.flatnonzero(owner == number)

    def only(self, names: Sequence[str]) -> Self:
        """Return the detector of the named seasons, in their original order."""
        for name in names:
            if name not in self.season_names:
                raise InputError(
                    f"There is no season {name}; choose from {', '.join(self.season_names)}."
                )
        return replace(self, seasons=tuple(s for s in self.seasons if s.name in names))

    def with_smearing(self, change: Callable[[Smearing], Smearing]) -> Self:
        """Return the same seasons, with `change` applied to each smearing table."""
        changed = {
            old: build_response(old.area_table, change(old.smearing), old.log_energy_edges)
            for old in self.responses
        }
        seasons = (replace(season, response=changed[season.response]) for season in self.seasons)
        return replace(self, seasons=tuple(seasons))

    def with_livetime(self, livetime: float) -> Self:
        """Return the seasons in the same proportions, back to back, for `livetime` seconds."""
        days = [season.uptime.days * livetime / self.livetime for season in self.seasons]
        edges = self.seasons[0].uptime.start[0] + np.cumsum([0, *days])
        seasons = (
            replace(season, uptime=Uptime(edges[i : i + 1], edges[i + 1 : i + 2]))
            for i, season in enumerate(self.seasons)
        )
        return replace(self, seasons=tuple(seasons))
