"""IceCube's releases about single sources: TXS 0506+056 of 2018, and NGC 1068 of 2022.

Neither has a smearing table or a list of uptime, and that of NGC 1068 has no area and no times.
"""

import math
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from nucalib.detector.area import AreaTable
from nucalib.detector.events import Events
from nucalib.detector.formats.icecube_tables import EVENT_HEADINGS, checked_events
from nucalib.detector.seasons import Uptime
from nucalib.errors import InputError
from nucalib.io.tables import read_table
from nucalib.release_layout import TableFile
from nucalib.sky.angles import separation

# doi:10.21234/03fq-rh11 covers IC86 from May 2011 on; only the length of this uptime is used.
NGC_1068_DAYS, _NGC_1068_START = 3186.105, 55694.0
_NGC_1068, _NGC_1068_RADIUS = (math.radians(40.67), math.radians(-0.01)), math.radians(15.1)
_AREA = {"lowest": "log10emin", "highest": "log10emax", "area": "aeff"}
_MJD_ZERO = datetime(1858, 11, 17)


@dataclass(frozen=True, eq=False)
class PublishedSample:
    """A sample's events as season 0, and what its release states of their exposure."""

    name: str
    uptime: Uptime
    events: Events
    area: AreaTable | None = None


def ngc_1068_samples(file: TableFile) -> list[PublishedSample]:
    """Return the one sample of event_list.txt. Its times are NaN."""
    uptime = Uptime(np.array([_NGC_1068_START]), np.array([_NGC_1068_START + NGC_1068_DAYS]))
    events = _events(file, "rad", has_times=False)
    if not len(events) or separation(*_NGC_1068, events.ra, events.dec).max() > _NGC_1068_RADIUS:
        raise InputError(
            f"{file} has events far from NGC 1068, or none, so it is not that release and its "
            "livetime is unknown; give events/<season>_exp.csv and uptime/<season>_exp.csv."
        )
    return [PublishedSample("IC86", uptime, events)]


def txs_samples(tables: dict[str, dict[str, TableFile]]) -> list[PublishedSample]:
    """Return the samples of list_of_samples.txt that have events, each live on all its days."""
    (listing,), samples = tables["samples"].values(), []
    dates = _dates(listing)
    for name, file in tables["events"].items():
        if name not in dates or name not in tables["effectiveArea"]:
            raise InputError(f"{file} needs a line in {listing.member}, and Aeff_{name}.txt.")
        events, (start, stop) = _events(file, "deg", has_times=True), dates[name]
        if stop < start:
            raise InputError(f"{listing}: {name} ends before it starts.")
        # A sample ends during its last day, on which the next one starts.
        stop = max(stop, min(events.mjd.max(initial=0), stop + 1))
        uptime = Uptime(np.array([start]), np.array([stop]))
        samples.append(PublishedSample(name, uptime, events, _area(tables["effectiveArea"][name])))
    if missing := dates.keys() - tables["events"].keys():
        raise InputError(
            f"{listing} lists {min(missing)}, but events_{min(missing)}.txt is absent."
        )
    return sorted(samples, key=lambda sample: sample.uptime.start[0])


def _events(file: TableFile, unit: str, has_times: bool) -> Events:
    """Return a file's events. Its angles are in `unit` unless their headings state another."""
    table = read_table(file, EVENT_HEADINGS)
    energy, ang_err, ra, dec = (table[name] for name in EVENT_HEADINGS if name != "MJD")
    if unit == "rad" and not ra.unit:
        ra.require(
            ra.numbers() <= 2 * np.pi, "this file is in radians, unless its headings say [deg]"
        )
    angles = [replace(column, unit=column.unit or unit) for column in (ang_err, ra, dec)]
    mjd = table["MJD"].numbers("d") if has_times else np.full(len(table), np.nan)
    values = np.array([mjd, energy.numbers(), *(column.numbers("deg") for column in angles)])
    return checked_events([energy, *angles], values)


def _dates(file: TableFile) -> dict[str, tuple[float, float]]:
    """Return each sample's first and last MJD. Dates hold spaces, so the file is read as text."""
    with file.open() as stream:
        text = stream.read().decode("utf-8-sig", errors="replace")
    date = r"[\s,;]+(\d{4} +[A-Z][a-z]{2} +\d\d?)"
    try:
        return {
            name: (_mjd(start), _mjd(end))
            for name, start, end in re.findall(rf"(?m)^\s*(\w+){date}{date}", text)
        }
    except ValueError as error:
        raise InputError(f"{file} has a date that can't be: {error}.") from None


def _mjd(date: str) -> float:
    return (datetime.strptime(date, "%Y %b %d") - _MJD_ZERO) / timedelta(days=1)


def _area(file: TableFile) -> AreaTable:
    """Return the effective area towards the source, taken to hold at every declination."""
    table = read_table(file, _AREA)
    lowest, highest, area = (
        table[name].numbers(unit) for name, unit in zip(_AREA, ("", "", "cm2"), strict=True)
    )
    table["area"].require(area >= 0, "an effective area can't be negative")
    if not (area.any() and table["area"].unit and np.allclose(lowest[1:], highest[:-1])):
        raise InputError(f"{file} needs areas with their unit, in adjoining bins of log10(E/GeV).")
    return AreaTable(np.append(lowest, highest[-1]), np.radians([-90.0, 90.0]), area[None])
