"""The coordinates of a catalogue's rows, from any of the forms in which astronomers write them."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.errors import InputError
from nucalib.io.columns import NUMBER, Column, Table, listed, unit_factor
from nucalib.sky.angles import separation

_RA, _DEC = "(ra|rightascension)", "(dec?l?|declination)"
HEADINGS = {
    "ra": f"{_RA}h? rad",
    "dec": f"{_DEC}d?",
    "glon": "glon(gitude)?|gal(actic)?l(on(gitude)?)?|lii",
    "glat": "glat(itude)?|gal(actic)?b|gal(actic)?lat(itude)?|bii",
    "ra1950": f"{_RA}h?1950",
    "dec1950": f"{_DEC}d?1950",
    "alpha": "alpha|α",
    "delta": "delta|δ",
    "l": "l",
    "b": "b",
}
# The best first. Beside other coordinates, single letters are an index, a magnitude or the like.
_PAIRS = {("ra", "dec"): "icrs", ("glon", "glat"): "galactic", ("ra1950", "dec1950"): "fk4"}
_PAIRS |= dict.fromkeys([("ra", "delta"), ("alpha", "dec"), ("alpha", "delta")], "icrs")
_PAIRS |= {("l", "b"): "galactic"}
# Journals' tables give each part of an angle a column: RAh RAm RAs DE- DEd DEm DEs.
_PARTS = {"(a|arc|d)?(mm?|min(ute)?s?)": "min", "(a|arc|d)?(ss?|sec(ond)?s?)": "s"}
_OLD_EQUINOX = r"(?i)FK4|\bB19[05]0\b(?![-+])|(equinox|epoch)\W*[BJ]?19\d\d|\(19[05]0(\.0)?\)"
_SIGNS = {"": 1, "+": 1, "1": 1, "+1": 1, "n": 1, "-": -1, "-1": -1, "s": -1}
_AGREEMENT_DEG, _IMPLAUSIBLE = 0.01, 1e-3


def positions(table: Table) -> tuple[FloatArray, FloatArray]:
    """Return ICRS right ascensions and declinations in degrees, from the best frame there is."""
    pair = next((pair for pair in _PAIRS if all(name in table for name in pair)), None)
    has_others = any(re.match(r"(?i)_?ra([^a-z]|$)", column.heading) for column in table.columns)
    if pair is None or (pair[0] in ("alpha", "l") and has_others):
        raise InputError(
            f"{table.name} has no header that names both coordinates, such as 'name,ra,dec' or "
            f"'name,glon,glat'; its headings are {listed(table.columns) or 'missing'}."
        )
    frame, has_bare_parts = _PAIRS[pair], all(_parts(table, name, True) for name in pair)
    (first, lon), (second, lat) = (_coordinate(table, name, has_bare_parts) for name in pair)
    _require_degrees(table, first, second, lon, lat)
    if frame == "icrs":
        frame = _equatorial_frame(table, first)
    if frame == "icrs":
        return lon, lat
    from astropy.coordinates import SkyCoord

    icrs = SkyCoord(lon, lat, unit="deg", frame=frame).icrs
    return icrs.ra.deg, icrs.dec.deg


def typed_angle(text: str, coordinate: str) -> float:
    """Return degrees from `ra` or `dec` in any form that a catalogue's cell may have."""
    # A pair that was pasted from a paper leaves a comma behind the first.
    cells = pd.Series([text.strip(" ,;")])
    column = replace(Column.headed(coordinate), cells=cells)
    try:
        return float(_degrees(column, coordinate)[0])
    except InputError as error:
        raise InputError(f"--{str(error).partition(': ')[2]}") from None


def _equatorial_frame(table: Table, ra: Column) -> str:
    """ICRS or FK4. An old equinox that isn't stated of the column itself is refused."""
    own = f"{ra.heading} {ra.description}"
    if re.search("(?i)2000|icrs|1950|fk4", own):
        return "icrs" if re.search("(?i)2000|icrs", own) else "fk4"
    listing = [c for c in table.columns if c.word == "equinox" or c.word.startswith("epoch")]
    is_new = re.search(r"(?i)J2000|(equinox|epoch)\W*2000|ICRS", table.notes)
    old = re.search(_OLD_EQUINOX, own + table.notes * (not is_new))
    if old or any(column.text().str.fullmatch(r"B?19[05]0(\.0*)?").any() for column in listing):
        raise InputError(
            f"{table.name} mentions an equinox such as B1950; head the coordinates RAB1950 and "
            "DEB1950, or RAJ2000 and DEJ2000."
        )
    return "icrs"


def _coordinate(table: Table, name: str, has_bare_parts: bool) -> tuple[Column, FloatArray]:
    """A column of the coordinate and its degrees. If there are several, they must agree."""
    parts, is_latitude = _parts(table, name, has_bare_parts), _is_latitude(name)
    found = [column for column in table.candidates(name) if column not in parts]
    before = table.columns[: table.columns.index(parts[0])] if parts else []
    lead = next((column for column in reversed(before) if column in found), found[0])
    table.used.extend([*found, *parts])
    first, *others = (
        _joined(table, c, parts, is_latitude) if parts and c is lead else _degrees(c, name)
        for c in found
    )
    if is_latitude:
        found[0].require(abs(first) <= 90, "a declination lies between -90 and 90")
    else:
        rule = "a right ascension lies between 0 and 360 degrees"
        found[0].require(((first >= 0) | (name in ("glon", "l"))) & (abs(first) <= 360), rule)
    for column, other in zip(found[1:], others, strict=True):
        apart = np.degrees(separation(*np.radians([first, 0 * first, other, 0 * first])))
        column.require(apart <= _AGREEMENT_DEG, f"another column gives another {name}; keep one")
    return replace(found[0], unit="deg") if parts or others else found[0], first


def _is_latitude(name: str) -> bool:
    return any(name == second for _, second in _PAIRS)


def _parts(table: Table, name: str, bare: bool) -> list[Column]:
    """The minutes and seconds, if they stand apart. In `ra, ra_min, ra_max` they don't.

    With `bare`, they may be headed just m and s, or nothing, if they follow whole numbers.
    """
    prefix, lead = _DEC if _is_latitude(name) else _RA, table.candidates(name)[0]
    following = table.columns[table.columns.index(lead) + 1 :]
    if not (bare and lead.typed().str.fullmatch(r"[-+]?\d+(\.0)?").all()):
        following = []
    parts: list[Column] = []
    for number, part in enumerate(_PARTS):
        named = [c for c in table.columns if re.fullmatch(f"{prefix}{part}(1950)?", c.word)]
        named = [c for c in named if ("1950" in c.word) == ("1950" in name) and c is not lead]
        named += [c for c in following[number:][:1] if re.fullmatch(f"{part}|", c.heading.lower())]
        if not (named and named[0].text().any()):
            break
        parts.append(named[0])
    return [] if any(re.fullmatch(f"{prefix}max", c.word) for c in table.columns) else parts


def _joined(table: Table, lead: Column, parts: list[Column], is_latitude: bool) -> FloatArray:
    """Whole hours or degrees, with minutes and seconds. A minus on any part is the angle's."""
    values = [lead.numbers()]
    lead.require(values[0] % 1 == 0, f"it must be whole, since {listed(parts)} hold its fractions")
    for part, unit in zip(parts, _PARTS.values(), strict=False):
        factor = unit_factor(part.unit.replace("arc", "").replace("sec", "s"), unit) or 1
        values.append(factor * np.nan_to_num(part.numbers(known=part.text().to_numpy() != "")))
        part.require(abs(values[-1]) <= 60, "minutes and seconds lie between 0 and 60")
    total = sum(abs(value) / 60**power for power, value in enumerate(values))
    negative = np.signbit(values).any(axis=0)
    if not is_latitude:
        is_arc = lead.word == "rad" or "arc" in parts[0].word + parts[0].unit
        is_degrees = lead.factor("deg") == 1 if lead.unit else is_arc and lead.word != "rah"
        return np.asarray(np.where(negative, -1, 1) * total * (1 if is_degrees else 15))
    before = table.columns[: table.columns.index(lead)][-1:]
    signs = [c for c in table.columns if re.fullmatch(f"{_DEC}?(sign|sgn|-)", c.word)]
    signs += [c for c in before if c.typed().isin(["+", "-", ""]).all() and c.text().any()]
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
    unit, is_hours = column.unit or "h" * (column.word == "rah"), name.startswith(("ra", "alpha"))
    column = replace(column, unit=unit, decimal_comma=True)  # no angle reaches a thousand
    cells = column.typed()
    is_decimal = cells.str.fullmatch(NUMBER).to_numpy(bool)
    degrees, written = column.numbers("deg", is_decimal), cells[~is_decimal]
    if is_hours and column.unit and column.factor("deg") == 1:
        rule = "this looks like hours; write 12h14m24s, or name the column ra"
        column.require(~cells.str.match(r"\d\d?[: ]+\d").to_numpy(bool), rule)
    degrees[~is_decimal] = [_sexagesimal(cell, is_hours) for cell in written]
    column.require(np.isfinite(degrees), "give degrees or sexagesimal, such as 5.5 or 05:30:00")
    return degrees


def _sexagesimal(cell: str, is_hours: bool) -> float:
    from astropy.coordinates import Angle

    if "h" in cell and not is_hours:
        return np.nan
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
    if first.unit and not second.unit and abs(lat).max(initial=0) <= np.pi / 2:
        is_radians = np.isclose(first.factor("deg"), np.degrees(1))
        second.require(np.full(lat.size, not is_radians), f"state its unit, as for {first.heading}")
    if (
        first.unit
        or not lon.size
        or first.word == "rah"
        or not first.typed().str.fullmatch(NUMBER).all()
    ):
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
