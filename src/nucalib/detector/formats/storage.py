"""A converted detector as one NumPy archive."""

from dataclasses import astuple, fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from numpy.lib.npyio import NpzFile

from nucalib import __version__
from nucalib.detector.events import Events
from nucalib.detector.response import Response
from nucalib.detector.seasons import Detector, Season, Uptime
from nucalib.errors import InputError
from nucalib.io.files import written_whole
from nucalib.site import Site
from nucalib.sky.footprint import Footprint

# Part of every cache key. Raise it when the archive's layout changes.
ARCHIVE_VERSION = 1


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Write arrays atomically as an .npz archive, with the versions of the format and package."""
    with written_whole(path) as partial:
        np.savez(partial, format_version=ARCHIVE_VERSION, nucalib_version=__version__, **arrays)


def save_detector(detector: Detector, path: Path, events: Events | None = None) -> None:
    """Write a detector, and any events, as one archive. A shared response is stored once."""
    arrays: dict[str, Any] = {
        "names": detector.season_names,
        "latitude_deg": detector.site.latitude_deg,
        "response_of_season": detector.response_of_season,
    }
    if detector.footprint is not None:
        arrays["footprint"] = astuple(detector.footprint)
    for number, season in enumerate(detector.seasons):
        arrays |= flatten(season.uptime, f"uptime{number}")
    for number, response in enumerate(detector.responses):
        arrays |= flatten(response, f"response{number}")
    save_arrays(path, arrays | ({} if events is None else flatten(events, "events")))


def load_events(path: Path) -> Events:
    """Return the events stored in an archive."""
    with np.load(path) as archive:
        return rebuild(Events, archive, "events")


def load_detector(path: Path) -> Detector:
    """Return the detector that `save_detector` wrote; raise `InputError` for another format."""
    with np.load(path) as archive:
        if archive["format_version"] != ARCHIVE_VERSION:
            raise InputError(
                f"{path} is not in format {ARCHIVE_VERSION}; convert the release anew."
            )
        used = archive["response_of_season"]
        responses = [rebuild(Response, archive, f"response{n}") for n in range(used.max() + 1)]
        seasons = (
            Season(str(name), rebuild(Uptime, archive, f"uptime{number}"), responses[used[number]])
            for number, name in enumerate(archive["names"])
        )
        footprint = Footprint(*archive["footprint"].tolist()) if "footprint" in archive else None
        return Detector(tuple(seasons), Site(float(archive["latitude_deg"])), footprint)


def flatten(value: Any, prefix: str) -> dict[str, Any]:
    """Return the fields of nested dataclasses under dotted names.

    >>> flatten(Uptime(np.array([1.0]), np.array([3.0])), "uptime")
    {'uptime.start': array([1.]), 'uptime.stop': array([3.])}
    """
    if not is_dataclass(value):
        return {prefix: value}
    parts = (flatten(getattr(value, f.name), f"{prefix}.{f.name}") for f in fields(value))
    return {name: array for part in parts for name, array in part.items()}


def rebuild[T](kind: type[T], archive: NpzFile, prefix: str) -> T:
    """Return the dataclass of this `kind` that `flatten` stored under `prefix`."""
    return kind(
        **{
            name: rebuild(hint, archive, f"{prefix}.{name}")
            if isinstance(hint, type) and is_dataclass(hint)
            else archive[f"{prefix}.{name}"]
            for name, hint in get_type_hints(kind).items()
        }
    )
