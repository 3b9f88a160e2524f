"""Lists of sources: a user's catalogue, and the six sources of Capel et al. (2024)."""

import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

from nucalib.errors import InputError
from nucalib.sky.catalogue_files import Column, Row, read_cells
from nucalib.sky.model import Source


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
    "ra": (0, 360, "a right ascension lies between 0 and 360 degrees"),
    "dec": (-90, 90, "a declination lies between -90 and 90"),
    "redshift": (0, 20, "a redshift lies between 0 and 20, and is left empty if unknown"),
    "luminosity": (1e20, 1e60, "a luminosity lies between 1e20 and 1e60 erg/s"),
    "index": (0, 6, "the index γ of a spectrum E^-γ lies between 0 and 6"),
    "events": (0, 1e6, "a number of events is whole, and between 0 and 1,000,000"),
    "weight": (0, 1e300, "a weight is finite and not negative"),
}
_UNKNOWN = {"", "-", "--", "---", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "-inf"}
_TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’”ºʰᵐˢ", "--   '\"°hms")


def read_catalogue(path: Path) -> list[Entry]:
    """The sources of a CSV, TSV, ECSV or FITS table. docs/your_data.md lists its columns."""
    columns, rows = read_cells(Path(path))
    if not rows:
        raise InputError(f"{path} lists no sources.")
    return catalogue_entries(columns, rows)


def catalogue_entries(columns: list[Column], rows: list[Row]) -> list[Entry]:
    """The entries of rows that `read_cells` found."""
    numeric = [c for c in columns if c.field in _RANGES and not _counts_rows(c, rows)]
    naming = next((column for column in columns if column.field == "name"), None)
    angles = "".join(c.text(r) for c in numeric if c.field in ("ra", "dec") for r in rows)
    decimal_comma = "," in angles or "." not in angles
    entries: dict[str, Entry] = {}
    for number, row in enumerate(rows, start=1):
        name = _name(row.cells[naming.position]) if naming else ""
        name = name or f"source {number}"
        if name in entries:
            raise InputError(f"{row.place}: {name} is listed twice; give each source its own name.")
        if name.lower().rstrip(":") in ("total", "sum", "mean", "average"):
            raise InputError(
                f"{row.place}: {name} looks like a sum, not a source; remove that row."
            )
        values = _values(row, numeric, decimal_comma)
        # Catalogues write a redshift of 0 for an unknown one.
        redshift = values.get("redshift") or None
        source = Source(name, math.radians(values["ra"]), math.radians(values["dec"]), redshift)
        events = int(values["events"]) if "events" in values else None
        entries[name] = Entry(
            source, values.get("luminosity"), values.get("index"), events, values.get("weight")
        )
    return list(entries.values())


def typed_angle(text: str, coordinate: str) -> float:
    """Degrees from the option `ra` or `dec`, in any form that a catalogue's cell may have."""
    # A pair that was pasted from a paper leaves a comma behind the first.
    cell = text.translate(_TYPOGRAPHY).strip(" ,;")
    try:
        return _number(cell, Column(coordinate, coordinate, "", 0), decimal_comma=True)
    except ValueError as error:
        raise InputError(f"--{coordinate} is {text or 'empty'}; {error}.") from None


def _name(cell: str) -> str:
    """On one line, and without the apostrophe that keeps a spreadsheet from running it."""
    printable = "".join(letter for letter in " ".join(cell.split()) if letter.isprintable())
    return re.sub(r"^'(?=[=+\-@])", "", printable)


def _counts_rows(column: Column, rows: list[Row]) -> bool:
    """Whether a column called `index` only numbers the rows, as pandas writes it."""
    cells = [row.cells[column.position] for row in rows]
    counting = ([str(first + n) for n in range(len(rows))] for first in (0, 1))
    return column.heading.lower() == "index" and cells in counting


def _values(row: Row, columns: list[Column], decimal_comma: bool) -> dict[str, float]:
    values: dict[str, float] = {}
    for column in columns:
        cell = column.text(row)
        if column.field not in ("ra", "dec") and cell.lower() in _UNKNOWN:
            continue
        problem = f"{row.place}: {column.heading} is {' '.join(cell.split())[:40] or 'empty'}"
        try:
            value = _number(cell.translate(_TYPOGRAPHY), column, decimal_comma)
        except ValueError as error:
            raise InputError(f"{problem}; {error}.") from None
        low, high, rule = _RANGES[column.field]
        if not low <= value <= high or (column.field == "events" and not value.is_integer()):
            raise InputError(f"{problem}; {rule}.")
        if not math.isclose(values.setdefault(column.field, value), value, abs_tol=0.01):
            raise InputError(
                f"{problem}, but another column gives another {column.field}; keep one."
            )
    return values


def _number(cell: str, column: Column, decimal_comma: bool) -> float:
    """Angles come back in degrees, and luminosities in erg/s."""
    if decimal_comma and "." not in cell:
        cell = cell.replace(",", ".")
    is_angle = column.field in ("ra", "dec")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell):
        if column.field == "ra" and column.unit == "deg" and re.match(r"\d\d?[: ]+\d", cell):
            raise ValueError("this looks like hours; write 12h14m24s, or name the column ra")
        if is_angle:
            return _sexagesimal(
                cell, column.unit or ("hourangle" if column.field == "ra" else "deg")
            )
        raise ValueError("give a plain number, such as 0.04 or 5.8e43")
    unit = "deg" if is_angle else "erg/s"
    if column.unit in ("", unit) or not (is_angle or column.field == "luminosity"):
        return float(cell)
    from astropy.units import Quantity

    try:
        return float(Quantity(float(cell), column.unit).to_value(unit))
    except (TypeError, ValueError):
        raise ValueError(f"its unit, {column.unit}, does not convert to {unit}") from None


def _sexagesimal(cell: str, unit: str) -> float:
    from astropy.coordinates import Angle

    # Papers set the unit above the decimal point, as in 40s.7.
    cell = re.sub(r"([^\d\s:+-])(\.\d+)$", r"\2\1", cell.replace("''", '"'))
    try:
        with warnings.catch_warnings(action="ignore"):  # about 60 seconds, from rounding
            return float(Angle(cell, unit=unit).deg)
    except (TypeError, ValueError):
        raise ValueError("give degrees or sexagesimal, such as 5.5 or 05:30:00") from None
