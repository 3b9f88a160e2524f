"""IceCube's public point-source releases, converted once and cached by content."""

import zipfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nucalib.detector.area import AreaTable
from nucalib.detector.events import Events
from nucalib.detector.formats.digests import content_digest
from nucalib.detector.formats.icecube_tables import (
    read_area,
    read_season_events,
    read_smearing,
    read_uptime,
)
from nucalib.detector.formats.storage import (
    ARCHIVE_VERSION,
    flatten,
    load_detector,
    load_events,
    save_arrays,
    save_detector,
)
from nucalib.detector.response import Response, build_response, common_span, true_energy_edges
from nucalib.detector.seasons import Detector, Season
from nucalib.detector.smearing import Smearing
from nucalib.errors import InputError
from nucalib.io.files import cache_folder
from nucalib.release_layout import TableFile, find_tables
from nucalib.site import read_site

# Part of every cache key. Raise it when the same files would convert to other numbers.
_CONVERSION_VERSION = 3


def read_detector(release: Path) -> Detector:
    """Return a release's detector, with every season that has an uptime file, in order of time."""
    return _cached(
        _cache_path("detector", _detector_files(release)),
        lambda path: save_detector(_convert(release), path),
        load_detector,
    )


def read_events(release: Path, seasons: Sequence[str] | None = None) -> tuple[Detector, Events]:
    """Return the named seasons (by default all that have events) and their events, uncleaned."""
    files = find_tables(release)["events"]
    if not files:
        raise InputError(f"{release} has no events/<season>_exp.csv.")
    detector = read_detector(release).only(seasons or list(files))
    parts = []
    for number, name in enumerate(detector.season_names):
        if name not in files:
            raise InputError(f"{release} has no events of {name}; it has {', '.join(files)}.")
        events = listed_events(files[name])
        parts.append(replace(events, season=events.season + number))
    return detector, Events.concatenate(parts)


def _detector_files(release: Path) -> list[TableFile]:
    tables = find_tables(release)
    return [file for kind in tables if kind != "events" for file in tables[kind].values()]


def listed_events(file: TableFile) -> Events:
    """Return the events of one season's file, as season 0."""
    return _cached(
        _cache_path("events", [file]),
        lambda path: save_arrays(path, flatten(read_season_events(file), "events")),
        load_events,
    )


def _cached[T](path: Path, convert: Callable[[Path], None], load: Callable[[Path], T]) -> T:
    """Load from the cache. An entry that is missing or damaged is made first."""
    with suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return load(path)
    try:
        convert(path)
    except OSError as error:
        raise InputError(
            f"The cache {path.parent} can't be written: {error.strerror}; set NUCALIB_CACHE to "
            "another folder."
        ) from error
    return load(path)


def _cache_path(kind: str, files: list[TableFile]) -> Path:
    return (
        cache_folder()
        / f"{kind}-v{ARCHIVE_VERSION}.{_CONVERSION_VERSION}-{content_digest(files)}.npz"
    )


def _convert(release: Path) -> Detector:
    files, site = find_tables(release), read_site(release)
    if not files["smearing"]:
        raise InputError(
            f"{release} has no irfs/<season>_smearing.csv, so it holds no response; only fit, llh "
            "and flares can borrow one for its events."
        )
    complete = files["effectiveArea"].keys() & files["smearing"].keys()
    response_of = {name: response_name(release, name, complete) for name in files["uptime"]}
    tables = {}
    for name in dict.fromkeys(response_of.values()):
        area = read_area(files["effectiveArea"][name])
        tables[name] = area, read_smearing(files["smearing"][name], area)
    responses = build_responses(release, tables)
    seasons = [
        Season(name, read_uptime(file), responses[response_of[name]])
        for name, file in files["uptime"].items()
    ]
    return Detector(tuple(sorted(seasons, key=lambda season: season.uptime.start[0])), site)


def build_responses(
    release: Path, tables: dict[str, tuple[AreaTable, Smearing]]
) -> dict[str, Response]:
    """Return each name's response, on one grid of true energy. Shared tables share a response."""
    for name, (area, smearing) in tables.items():
        lowest, highest = common_span(area, smearing)
        if highest <= lowest:
            raise InputError(f"{release}: {name}'s area and smearing share no true energy.")
    edges = true_energy_edges(tables.values())
    built = {pair: build_response(*pair, edges) for pair in dict.fromkeys(tables.values())}
    return {name: built[pair] for name, pair in tables.items()}


def serving_name(season: str, available: Collection[str]) -> str | None:
    """Return the name of the `available` tables that serve a season, or None.

    That is its own name, or else that name up to its last `_`. Failing both, IC86_II's tables serve
    the later seasons, as in the 10-year release.

    >>> serving_name("IC86_V", {"IC79", "IC86"})
    'IC86'
    >>> serving_name("IC86_V", {"IC86_I", "IC86_II"})
    'IC86_II'
    """
    candidates = [season, season.rpartition("_")[0]]
    if season.startswith("IC86_") and season != "IC86_I":
        candidates.append("IC86_II")
    return next((name for name in candidates if name in available), None)


def response_name(release: Path, season: str, available: set[str]) -> str:
    """Return `serving_name`, or raise `InputError` if the season has none."""
    if (name := serving_name(season, available)) is None:
        raise InputError(
            f"{release} has uptime for {season}, but not both irfs/{season}_effectiveArea.csv and "
            f"irfs/{season}_smearing.csv."
        )
    return name
