"""Lists of sources: a user's catalogue, and the six sources of Capel et al. (2024)."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from nucalib.arrays import IntArray
from nucalib.errors import InputError
from nucalib.io.columns import Table
from nucalib.io.tables import read_table
from nucalib.sky import positions
from nucalib.sky.model import Source

MAX_SOURCES = 100_000
HEADINGS = positions.HEADINGS | {
    "name": "name sourcename source objectname object mainid srcname target designation "
    "identifier id objid",
    "redshift": "redshift z",
    "luminosity": "luminosity lum",
    "index": "index gamma γ spectralindex",
    "events": "events nevents count counts",
    "weight": "weight weights w",
    "population": "population",
}


@dataclass(frozen=True)
class Entry:
    """A source and whatever else its catalogue states.

    `luminosity` is in erg/s, `index` is γ of E^−γ, and `events` is a fixed number to simulate.
    """

    source: Source
    luminosity: float | None = None
    index: float | None = None
    events: int | None = None
    weight: float | None = None


# Table 3. Its counts are of events with Ê ≥ 300 GeV.
PAPER_SOURCES = tuple(
    Entry(Source(f"source {number}", math.radians(ra), math.radians(dec), redshift), *emission)
    for number, ra, dec, redshift, emission in (
        (1, 183.6, 5.5, 0.04, (5.8e43, 2.05, 14)),
        (2, 56.0, 29.3, 0.43, (5.8e45, 2.30, 7)),
        (3, 273.2, 28.5, 0.13, (5.3e44, 2.52, 5)),
        (4, 23.8, 15.4, 0.06, (6.6e43, 1.99, 4)),
        (5, 179.6, 20.8, 0.17, (1.6e45, 1.62, 2)),
        (6, 325.0, 62.3, 0.12, (1.81e44, 1.81, 1)),
    )
)

_RANGES = {
    "redshift": (0, 20, "a redshift lies between 0 and 20, and is left empty if unknown"),
    "luminosity": (1e20, 1e60, "a luminosity lies between 1e20 and 1e60 erg/s"),
    "index": (0, 10, "the index γ of a spectrum E^-γ lies between 0 and 10"),
    "events": (0, 1e6, "a number of events is whole, and between 0 and 1,000,000"),
    "weight": (0, 1e300, "a weight is finite and not negative"),
}
_UNKNOWN = r"(?i)|-+|—|~|\?|\.\.\.|…|#?n/?a|nan|null|none|-inf"
# Catalogues also write 0, -99 or 999 for an unknown redshift. A limit or a blueshift gives no
# distance either.
_UNKNOWN_REDSHIFT = r"|[-<>≤≥≲≳].*|0+\.?0*|9{2,}(\.[09]*)?"


def read_catalogue(path: Path, used: Collection[str] = tuple(_RANGES)) -> list[Entry]:
    """Return the sources of a table; docs/tables.md lists its formats and columns.

    Besides names and positions, only the fields of `Entry` that are `used` are read and checked.
    """
    return catalogue_entries(read_table(Path(path), HEADINGS), used)


def catalogue_entries(
    table: Table, used: Collection[str] = tuple(_RANGES), population: IntArray | None = None
) -> list[Entry]:
    """Return the sources of a table that was read with `HEADINGS`.

    With each row's `population`, names need only be distinct within one.
    """
    if len(table) > MAX_SOURCES:
        raise InputError(f"{table.name} has more than {MAX_SOURCES:,} sources, the limit.")
    ra, dec = np.radians(positions.positions(table)).tolist()
    if not len(table):
        raise InputError(f"{table.name} lists no sources.")
    lists = np.zeros(len(table), np.intp) if population is None else population
    names, absent = _names(table, lists), [None] * len(table)
    redshift, luminosity, index, events, weight = (
        _values(table, name) if name in used and _has(table, name) else absent for name in _RANGES
    )
    counts = [None if count is None else int(count) for count in events]
    sources = map(Source, names, ra, dec, redshift)
    return list(map(Entry, sources, luminosity, index, counts, weight))


def sources_note(entries: list[Entry], table: Table | None = None) -> str:
    """Return a line on what was read: how many sources, where the first is, and which columns."""
    first = entries[0].source
    place = f"RA {math.degrees(first.ra):.3f}°, Dec {math.degrees(first.dec):+.3f}° (ICRS)"
    if table is None:
        return f"Read 1 source, at {place}."
    count = "1 source" if len(entries) == 1 else f"{len(entries):,} sources"
    return f"Read {count}; the first is {first.name}, at {place}. {table.usage()}"


def _has(table: Table, name: str) -> bool:
    """A z beside other bands, or x and y, is no redshift; pandas' `index` only counts the rows."""
    if name not in table:
        return False
    column, words = table.candidates(name)[0], {column.word for column in table.columns}
    if column.word == "z":
        is_other = len(words & set("ugriy")) > 1 or words >= set("xy")
        return not (is_other or re.search("mag|pc|km", column.unit))
    counting = ([str(first + row) for row in range(len(table))] for first in (0, 1))
    return column.word != "index" or column.text().tolist() not in counting


def _values(table: Table, name: str) -> list[float | None]:
    column, is_redshift = table[name], name == "redshift"
    if is_redshift:  # journals mark an uncertain one with a colon
        column.require(np.full(len(table), "km" not in column.unit), "give z, and no velocity")
        column = replace(column, cells=column.text().str.rstrip(":"))
    unknown = _UNKNOWN + _UNKNOWN_REDSHIFT * is_redshift
    known = ~column.typed().str.fullmatch(unknown).to_numpy(bool)
    for flag in (c for c in table.columns if is_redshift and c.heading == f"l_{column.heading}"):
        known &= ~flag.text().str.contains("[<>]").to_numpy(bool)  # CDS's mark of a limit
    values = column.numbers("erg/s" if name == "luminosity" else "", known)
    low, high, rule = _RANGES[name]
    valid = (values >= low) & (values <= high) & ((values % 1 == 0) | (name != "events"))
    column.require(valid | ~known, rule)
    return [None if math.isnan(value) else value for value in values.tolist()]


def _names(table: Table, population: IntArray) -> list[str]:
    """On one line, and without the apostrophe that keeps a spreadsheet from running them."""
    names = [f"source {n + 1}" for n in pd.Series(population).groupby(population).cumcount()]
    if "name" not in table:
        return names
    column = table["name"]
    for row, cell in enumerate(column.text()):
        printable = "".join(filter(str.isprintable, " ".join(cell.split())))
        names[row] = re.sub(r"^'(?=[=+\-@])", "", printable) or names[row]
    is_repeated = pd.MultiIndex.from_arrays([population, names]).duplicated()
    column.require(~is_repeated, "it is listed twice, and each needs its own name")
    is_sum = pd.Index(names).str.fullmatch("(?i)(total|sum|mean|average):?")
    column.require(~is_sum, "that looks like a sum and no source; remove the row")
    return names
