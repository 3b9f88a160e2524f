"""The coordinates of a catalogue's rows, from any of the forms in which astronomers write them."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.errors import InputError
from nucalib.io.columns import NUMBER, Column, Table, listed
from nucalib.sky.angles import separation

_RA, _DEC = "(ra|rightascension)", "(dec?l?|declination)"
HEADINGS = {
    "ra": f"{_RA}h? alpha|α rad",
    "dec": f"{_DEC}d? delta|δ",
    "ra1950": f"{_RA}b?1950",
    "dec1950": f"{_DEC}b?1950",
    "glon": "glon(gitude)?|gal(actic)?l(on(gitude)?)?|lii l",
    "glat": "glat(itude)?|gal(actic)?b|gal(actic)?lat(itude)?|bii b",
}
_FRAMES = {"icrs": ("ra", "dec"), "galactic": ("glon", "glat"), "fk4": ("ra1950", "dec1950")}
# Journals' tables give each part of an angle a column: RAh RAm RAs DE- DEd DEm DEs.
_PARTS = ("(a|arc)?(mm?|min(ute)?s?)", "(a|arc)?(ss?|sec(ond)?s?)")
_SIGNS = {"": 1, "+": 1, "1": 1, "+1": 1, "n": 1, "-": -1, "-1": -1, "s": -1}
_AGREEMENT_DEG, _IMPLAUSIBLE = 0.01, 1e-3


def positions(table: Table) -> tuple[FloatArray, FloatArray]:
    """Return ICRS right ascensions and declinations in degrees, from the best frame there is."""
    frame = next((key for key, pair in _FRAMES.items() if all(n in table for n in pair)), None)
    if frame is None:
        raise InputError(
            f"{table.name} has no header that names both coordinates, such as 'name,ra,dec' or "
            f"'name,glon,glat'; its headings are {listed(table.columns) or 'missing'}."
        )
    (first, lon), (second, lat) = (_coordinate(table, name) for name in _FRAMES[frame])
    if not first.unit:
        _require_degrees(table, first, second, lon, lat)
    stated = f"{first.heading} {first.description}"
    if frame == "icrs" and not re.search("(?i)2000|icrs", stated):
        if re.search("(?i)1950|fk4", stated):
            frame = "fk4"
        elif re.search(r"(?i)B1950|FK4|(equinox|epoch)\W*1950", table.notes):
            raise InputError(
                f"{table.name} mentions the equinox B1950; head the coordinates RAB1950 and "
                "DEB1950, or RAJ2000 and DEJ2000."
            )
    if frame == "icrs":
        return lon, lat
    from astropy.coordinates import SkyCoord

    icrs = SkyCoord(lon, lat, unit="deg", frame=frame).icrs
    return icrs.ra.deg, icrs.dec.deg


def typed_angle(text: str, coordinate: str) -> float:
    """Return degrees from `ra` or `dec` in any form that a catalogue's cell may have."""
    # A pair that was pasted from a paper leaves a comma behind the first.
    cells = pd.Series([text.strip(" ,;")])
    column = replace(Column.headed(coordinate), cells=cells, decimal_comma="." not in text)
    try:
        return float(_degrees(column, coordinate)[0])
    except InputError as error:
        raise InputError(f"--{str(error).partition(': ')[2]}") from None


def _coordinate(table: Table, name: str) -> tuple[Column, FloatArray]:
    """A column of the coordinate and its degrees. If there are several, they must agree."""
    found, is_latitude = table.candidates(name), name.startswith(("dec", "glat"))
    parts = _parts(table, found[0], _DEC if is_latitude else _RA)
    found = [column for column in found if column not in parts]
    table.used.extend([*found, *parts])
    first, *others = (
        _joined(table, c, parts, is_latitude) if parts and c is found[0] else _degrees(c, name)
        for c in found
    )
    if is_latitude:
        found[0].require(abs(first) <= 90, "a declination lies between -90 and 90")
    else:
        rule = "a right ascension lies between 0 and 360 degrees"
        found[0].require(((first >= 0) | (name == "glon")) & (abs(first) <= 360), rule)
    for column, other in zip(found[1:], others, strict=True):
        apart = np.degrees(separation(*np.radians([first, 0 * first, other, 0 * first])))
        column.require(apart <= _AGREEMENT_DEG, f"another column gives another {name}; keep one")
    return replace(found[0], unit="deg") if parts or others else found[0], first


def _parts(table: Table, lead: Column, prefix: str) -> list[Column]:
    """The minutes and seconds, if they stand apart. In `ra, ra_min, ra_max` they don't."""
    parts: list[Column] = []
    following = table.columns[table.columns.index(lead) + 1 :]
    if any(re.fullmatch(f"{prefix}max", column.word) for column in table.columns):
        return parts
    for number, part in enumerate(_PARTS):
        named = [c for c in table.columns if re.fullmatch(prefix + part, c.word)]
        named += [c for c in following[number : number + 1] if re.fullmatch(f"{part}|", c.word)]
        if not named or not named[0].text().any():
            break
        parts.append(named[0])
    return [part for part in parts if part is not lead]


def _joined(table: Table, lead: Column, parts: list[Column], is_latitude: bool) -> FloatArray:
    """Whole hours or degrees, with minutes and seconds. A minus on any part is the angle's."""
    values = [column.numbers() for column in (lead, *parts)]
    lead.require(values[0] % 1 == 0, f"it must be whole, since {listed(parts)} hold its fractions")
    for part, value in zip(parts, values[1:], strict=True):
        part.require(abs(value) <= 60, "minutes and seconds lie between 0 and 60")
    total = sum(abs(value) / 60**power for power, value in enumerate(values))
    negative = np.signbit(values).any(axis=0)
    if not is_latitude:
        is_degrees = lead.word == "rad" or (lead.unit and lead.factor("deg") == 1)
        return np.asarray(np.where(negative, -1, 1) * total * (1 if is_degrees else 15))
    before = table.columns[: table.columns.index(lead)][-1:]
    signs = [c for c in table.columns if re.fullmatch(f"{_DEC}?(sign|sgn|-)", c.word)]
    signs += [c for c in before if c.typed().isin(["+", "-", ""]).all()]
    if not signs:
        is_bare = lead.text().isin(["0", "0.0"]).to_numpy() & ~negative & (total > 0)
        lead.require(~is_bare, "a spreadsheet drops the sign of -00; write +00 or -00")
    for column in signs[:1]:
        table.used.append(column)
        sign = column.typed().str.lower().str.removesuffix(".0").map(_SIGNS)
        column.require(sign.notna().to_numpy(), "a sign is + or -")
        negative |= sign.to_numpy() < 0
    return np.where(negative, -1, 1) * total


def _degrees(column: Column, name: str) -> FloatArray:
    """Decimal cells are in the stated unit or degrees; a sexagesimal right ascension in hours."""
    if column.word == "rah" and not column.unit:
        column = replace(column, unit="h")
    cells = column.typed()
    is_decimal = cells.str.fullmatch(NUMBER).to_numpy(bool)
    degrees, written = column.numbers("deg", is_decimal), cells[~is_decimal]
    if name.startswith("ra") and column.unit and column.factor("deg") == 1:
        rule = "this looks like hours; write 12h14m24s, or name the column ra"
        column.require(~cells.str.match(r"\d\d?[: ]+\d").to_numpy(bool), rule)
    degrees[~is_decimal] = [_sexagesimal(cell, name.startswith("ra")) for cell in written]
    column.require(np.isfinite(degrees), "give degrees or sexagesimal, such as 5.5 or 05:30:00")
    return degrees


def _sexagesimal(cell: str, is_hours: bool) -> float:
    from astropy.coordinates import Angle

    # Papers set the unit above the decimal point, as in 40s.7.
    cell = re.sub(r"([^\d\s:+-])(\.\d+)$", r"\2\1", cell.replace("''", '"'))
    try:
        with warnings.catch_warnings(action="ignore"):  # about 60 seconds, from rounding
            return float(Angle(cell, unit="hourangle" if is_hours else "deg").deg)
    except (TypeError, ValueError):
        return np.nan


def _require_degrees(
    table: Table, first: Column, second: Column, lon: FloatArray, lat: FloatArray
) -> None:
    """Refuse decimals with no unit if real sources would rarely all lie where they do."""
    if not lon.size or first.word == "rah" or not first.typed().str.fullmatch(NUMBER).all():
        return
    sources = np.unique(lon[lon % 1 != 0]).size
    in_radians = lon.max() <= 2 * np.pi and (bool(second.unit) or abs(lat).max() <= np.pi / 2)
    box = np.pi / 180 * (1 if second.unit else np.sin(np.radians(np.pi / 2)))
    for unit, fits, share in (("rad", in_radians, box), ("hours", lon.max() <= 24, 1 / 15)):
        if fits and share**sources < _IMPLAUSIBLE:
            raise InputError(
                f"{table.name}: {first.heading} is at most {lon.max():g}, which looks like "
                f"{'radians' if unit == 'rad' else unit}; state the unit, as in '{first.heading} "
                f"[{unit}]' or '{first.heading} [deg]'"
                + (f", for {second.heading} too." if unit == "rad" else ".")
            )
