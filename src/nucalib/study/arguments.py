"""What a notebook has, as the plain values of a query: astropy's objects, tables and functions."""

import math
from collections.abc import Callable, Mapping
from datetime import date
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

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
    if name in _TIMES and (isinstance(value, str | date | np.datetime64) or hasattr(value, "utc")):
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
    if isinstance(value, bool) or not isinstance(value, Real):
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
        raise InputError(f"{name} is {_shown(value)}; give a path.")
    return Path(value).expanduser()


def as_names(name: str, value: Any) -> tuple[str, ...] | None:
    """Return names from a list or from text with commas. None stands for all."""
    names = value.split(",") if isinstance(value, str) else value
    if not (np.iterable(names) and all(isinstance(one, str) for one in names)):
        raise InputError(f"{name} is {_shown(value)}; give names, such as ['IC40', 'IC86_I'].")
    found = tuple(one.strip() for one in names if one.strip())
    return None if found in ((), ("all",)) else found


def as_table(name: str, value: Any, headings: Headings) -> Table:
    """Return the `Table` of a DataFrame, an astropy table, a SkyCoord or a mapping of columns."""
    from astropy.table import QTable

    try:
        if hasattr(value, "icrs"):
            value = {"position": value.reshape(-1)}
        if isinstance(value, Mapping | list) or getattr(getattr(value, "dtype", 0), "names", None):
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

    The function gets a number of GeV, or a Quantity if it can't use that. It gives dN/dE in
    /GeV/cm²/s, or a Quantity of dN/dE or E² dN/dE.
    """
    from astropy.units import GeV, Quantity, Unit

    size = 2 + math.ceil(_ROWS_A_DECADE * math.log10(highest / lowest))
    energy, unit, causes = np.geomspace(lowest, highest, size), Unit("1 / (GeV cm2 s)"), []
    for given in (1.0, GeV):
        try:
            flux = Quantity([Quantity(spectrum(one * given)) for one in energy]).reshape(size)
            if flux.unit.is_equivalent(unit * GeV**2):
                flux = flux / (energy * GeV) ** 2
            values = flux.to_value("" if flux.unit.is_equivalent("") else unit)
        except Exception as error:  # the user's own code may raise anything
            causes.append(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")
            continue
        if not (valid := np.isfinite(values) & (values >= 0)).all():
            row = valid.argmin()
            raise InputError(
                f"spectrum gives {values[row]:g} at {energy[row]:.3g} GeV; give 0 or more."
            )
        return np.column_stack([energy, values, np.zeros(size)])
    raise InputError(f"spectrum gives no dN/dE from {lowest:g} to {highest:g} GeV ({causes[0]}).")


def _mjd(name: str, value: Any) -> Any:
    from astropy.time import Time

    try:
        return Time(value.isoformat()[:10] if type(value) is date else value).utc.mjd
    except ValueError:
        raise InputError(
            f"{name} is {_shown(value)}; give an MJD, a Time or an ISO time."
        ) from None


def _shown(value: Any) -> str:
    text = " ".join((str(value) if hasattr(value, "unit") else repr(value)).split())
    return text if len(text) <= 40 else f"a {type(value).__name__}"
