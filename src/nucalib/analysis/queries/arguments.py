"""What a notebook has, as the plain values of a query: astropy's objects, tables and functions."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.errors import InputError
from nucalib.io.columns import Headings, Table
from nucalib.io.tables import table_of
from nucalib.sky.positions import typed_angle

UNITS = dict.fromkeys(["ra", "dec", "radius", "systematic", "min_dec"], "deg")
UNITS |= dict.fromkeys(["sigma_min", "sigma_max", "inject_sigma"], "d") | {"min_energy": "GeV"}
_TIMES = ("mjd_min", "mjd_max", "inject_t0")
_ROWS_A_DECADE = 50


def as_number(name: str, value: Any) -> float:
    """Return a number in the argument's unit, from a number, a Quantity, a Time or text."""
    if name in _TIMES and (isinstance(value, str | date | np.datetime64) or hasattr(value, "jd1")):
        value = _mjd(name, value)
    elif name in ("ra", "dec") and isinstance(value, str):
        value = typed_angle(value, name)
    elif hasattr(value, "to_value"):
        try:
            value = value.to_value("d" if name in _TIMES else UNITS.get(name, ""))
        except (TypeError, ValueError):
            unit = "a Time or an MJD" if name in _TIMES else UNITS.get(name, "a plain number")
            raise InputError(
                f"{name} is {_shown(value)}, which does not convert to {unit}."
            ) from None
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not -1e300 < cast(float, value) < 1e300
    ):
        raise InputError(f"{name} is {_shown(value)}; give one number.")
    return float(value)


def as_integer(name: str, value: Any) -> int:
    if isinstance(value, bool) or not (
        isinstance(value, Integral) or as_number(name, value) % 1 == 0
    ):
        raise InputError(f"{name} is {_shown(value)}; give a whole number.")
    return int(value)


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {_shown(value)}; give True or False.")
    return bool(value)


def as_path(name: str, value: Any) -> Path:
    if not isinstance(value, str | PathLike):
        raise InputError(
            f"{name} is {_shown(value)}; give a path{' or a dict' * (name == 'config')}."
        )
    return Path(value).expanduser()


def as_names(name: str, value: Any) -> tuple[str, ...] | None:
    """Return names from a list or from text with commas. None stands for all."""
    listed = value.split(",") if isinstance(value, str) else value
    names: list[Any] = list(listed) if np.iterable(listed) else [None]
    if not all(isinstance(one, str) for one in names):
        raise InputError(f"{name} is {_shown(value)}; give names, such as ['IC40', 'IC86_I'].")
    found = tuple(one.strip() for one in names if one.strip())
    return None if found in ((), ("all",)) else found


def as_cone(name: str, value: Any) -> tuple[float, float, float]:
    """Return a right ascension, a declination and a radius in degrees, from three or from text."""
    rule = "give a right ascension, a declination and a radius of up to 90°, as in 77.36,5.69,3"
    try:
        parts: list[Any] = value.split(",") if isinstance(value, str) else list(value)
        if len(parts) == 2 and hasattr(parts[0], "icrs"):
            parts[:1] = as_position(parts[0])
        ra, dec, radius = (
            as_number(*pair) for pair in zip(("ra", "dec", "dec"), parts, strict=True)
        )
    except (TypeError, ValueError):
        ra = dec = radius = math.nan
    if not (0 <= ra <= 360 and abs(dec) <= 90 and 0 < radius <= 90):
        raise InputError(f"--{name} is {_shown(value)}; {rule}.")
    return ra, dec, radius


def as_table(name: str, value: Any, headings: Headings) -> Table:
    """Return the `Table` of a DataFrame, an astropy table, a SkyCoord or a mapping of columns."""
    from astropy.coordinates import SkyCoord
    from astropy.io.fits import BinTableHDU, FITS_rec
    from astropy.table import QTable

    try:
        if isinstance(value, list) and value and hasattr(value[0], "icrs"):
            value = SkyCoord([one.icrs for one in value])
        if hasattr(value, "icrs"):
            value = {"position": value.reshape(-1)}
        if isinstance(value, FITS_rec):
            value = QTable.read(BinTableHDU(value))
        elif isinstance(value, Mapping | list) or getattr(
            getattr(value, "dtype", 0), "names", None
        ):
            value = QTable(value)
        if isinstance(value, pd.DataFrame) or hasattr(value, "itercols"):
            return table_of(value, name, headings)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is no table: {' '.join(str(error).split())[:200]}") from None
    raise InputError(f"{name} is {_shown(value)}; give a file's path or a table.")


def as_position(value: Any) -> tuple[float, float]:
    """Return the ICRS right ascension and declination of one SkyCoord, in degrees."""
    if not hasattr(value, "icrs") or value.size != 1:
        raise InputError(
            f"position is {_shown(value)}; give one SkyCoord, or several as catalogue."
        )
    angles = value.icrs.reshape(()).spherical
    return float(angles.lon.deg), float(angles.lat.deg)


def tabulated(spectrum: Callable[[Any], Any], lowest: float, highest: float) -> FloatArray:
    """Return rows of energy, dN/dE and 0, between two energies in GeV.

    A function that needs or gives a Quantity gets one, and any other a number of GeV. It gives
    dN/dE in /GeV/cm²/s, or a Quantity of dN/dE or E² dN/dE.
    """
    from astropy.units import GeV, Quantity, Unit

    size = 2 + math.ceil(_ROWS_A_DECADE * math.log10(highest / lowest))
    energy, unit, causes = np.geomspace(lowest, highest, size), Unit("1 / (GeV cm2 s)"), []
    # Given a bare number, (E / TeV)⁻² would have the unit of E², and pass for E² dN/dE.
    units = [GeV, 1.0]
    with suppress(Exception):
        units = units if isinstance(spectrum(energy[0]), Quantity) else [1.0]
    for given in units:
        try:
            flux = Quantity([Quantity(spectrum(one * given)) for one in energy]).reshape(size)
            if flux.unit.is_equivalent(unit * GeV**2):
                flux = flux / (energy * GeV) ** 2
            values = flux.to_value("" if flux.unit.is_equivalent("") else unit)
        except Exception as error:  # the user's own code may raise anything
            causes.append(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")
            continue
        if not (valid := np.isfinite(values) & (values >= 0)).all() or not values.any():
            found = f"{values[valid.argmin()]:g} at {energy[valid.argmin()]:.3g} GeV"
            raise InputError(f"spectrum gives {found}; give some flux, and none that is negative.")
        return np.column_stack([energy, values, np.zeros(size)])
    raise InputError(f"spectrum gives no dN/dE from {lowest:g} to {highest:g} GeV ({causes[0]}).")


def require_query(query: object, kind: type) -> None:
    if not isinstance(query, kind):
        raise InputError(f"query is {_shown(query)}; give a {kind.__name__}.")


def _mjd(name: str, value: Any) -> Any:
    from astropy.time import Time

    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
        return Time(value if hasattr(value, "jd1") else pd.Timestamp(value)).utc.mjd
    except Exception:  # astropy has several errors for a time that is no date in UTC
        raise InputError(f"{name} is {_shown(value)}; give an MJD, a Time or ISO text.") from None


def _shown(value: Any) -> str:
    text = " ".join((str(value) if hasattr(value, "unit") else repr(value)).split())
    return text if len(text) <= 40 else f"a {type(value).__name__}"
