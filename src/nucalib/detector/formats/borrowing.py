"""Events that come without their response, served by the tables of another release."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nucalib.detector.events import Events
from nucalib.detector.formats.cut_outs import PublishedSample, ngc_1068_samples, txs_samples
from nucalib.detector.formats.icecube import build_responses, listed_events, serving_name
from nucalib.detector.formats.icecube_tables import read_area, read_uptime
from nucalib.detector.seasons import Detector, Season
from nucalib.errors import InputError
from nucalib.release_layout import find_tables
from nucalib.site import read_site

# The release of 2018 has its own names for IceCube's seasons.
_KNOWN_AS = {"IC86a": "IC86_I"}


def lacks_response(release: Path) -> bool:
    """Return whether a release has no smearing table, and so needs another release's."""
    return not find_tables(release)["smearing"]


def read_borrowing(
    release: Path, lender: Detector, seasons: Sequence[str] | None = None
) -> tuple[Detector, Events]:
    """Return the named seasons (by default all) and their events, with the `lender`'s smearing.

    A season keeps any area of its own. It borrows from the lender's season of its name, or else
    from the last.
    """
    samples = _samples(release)
    lent = {season.name: season for season in lender.seasons}
    tables, borrowed = {}, {}
    for sample in samples:
        other = lent.get(sample.name) or lent.get(_KNOWN_AS.get(sample.name, ""))
        other = other or lender.seasons[-1]
        tables[sample.name] = sample.area or other.response.area_table, other.response.smearing
        borrowed[sample.name] = f"{other.name}'s smearing" + " and area" * (sample.area is None)
    responses = build_responses(release, tables)
    found = [Season(s.name, s.uptime, responses[s.name], borrowed[s.name]) for s in samples]
    detector = Detector(tuple(found), read_site(release)).only(seasons or [s.name for s in samples])
    own = [sample.events for sample in samples if sample.name in detector.season_names]
    parts = [replace(events, season=events.season + n) for n, events in enumerate(own)]
    return detector, Events.concatenate(parts)


def _samples(release: Path) -> list[PublishedSample]:
    tables = find_tables(release)
    if tables["samples"]:
        return txs_samples(tables)
    if not tables["uptime"]:
        return ngc_1068_samples(*tables["events"].values())
    if missing := tables["events"].keys() - tables["uptime"].keys():
        raise InputError(f"{release} has events of {min(missing)}, but no uptime for them.")
    if not tables["events"]:
        raise InputError(f"{release} has no events/<season>_exp.csv.")
    areas = {name: read_area(file) for name, file in tables["effectiveArea"].items()}
    samples = [
        PublishedSample(
            name,
            read_uptime(tables["uptime"][name]),
            listed_events(file),
            areas.get(serving_name(name, areas) or ""),
        )
        for name, file in tables["events"].items()
    ]
    return sorted(samples, key=lambda sample: sample.uptime.start[0])
