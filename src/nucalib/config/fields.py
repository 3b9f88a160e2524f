"""The kinds of value that a config holds. A quantity is text with a unit, kept as a number."""

import math
import os
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
)

BUILTIN = "builtin"
_IN_GEV = {"TeV": 1e3, "PeV": 1e6}


class Section(BaseModel):
    """A mapping in the config, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@cache
def _converted(text: str, unit: str) -> float:
    number, _, given = text.strip().partition(" ")
    try:
        if given == unit:  # spares every job the import of astropy
            return float(number)
        if unit == "GeV" and given in _IN_GEV:
            return float(number) * _IN_GEV[given]
        from astropy.units import Quantity

        target = f"1 {unit}" if unit.startswith("/") else unit
        return float(Quantity(text.replace("°", " deg")).to_value(target))
    except (TypeError, ValueError):
        raise ValueError(
            f"give a number with a unit that converts to {unit}, such as '1 {unit}'"
        ) from None


def _parse(value: object, unit: str) -> float:
    if hasattr(value, "unit") and hasattr(value, "value"):  # an Angle would print as 3d00m00s
        value = f"{value.value} {value.unit}"
    return _converted(str(value), unit)


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def _distinct[T](values: tuple[T, ...]) -> tuple[T, ...]:
    if len(set(values)) < len(values):
        raise ValueError("list each entry once")
    return values


def _builtin_or_path(value: str) -> str:
    if value == BUILTIN:
        return value
    path = Path(value).expanduser()
    if not value or not path.exists():
        raise ValueError(f"there is no such file or folder; give a path that exists, or {BUILTIN}")
    return str(path)


def in_unit(unit: str) -> tuple[Any, ...]:
    """Annotations for a float that is written with any unit and held in `unit`."""
    return (
        BeforeValidator(partial(_parse, unit=unit)),
        PlainSerializer(lambda value: f"{value!r} {unit}"),
        WithJsonSchema({"type": "string", "description": f"A quantity that converts to {unit}."}),
    )


def between(low: float, high: float = math.inf, unit: str = "", *, closed: bool = False) -> Any:
    """Annotation for a number above `low` (or at it, if `closed`) and at most `high`."""

    def check(value: float) -> float:
        if value > high or value < low or (value == low and not closed):
            start = f"at least {low:g}" if closed else f"above {low:g}"
            end = f" and at most {high:g}" if high < math.inf else ""
            raise ValueError(f"it must be {start}{end} {unit}".rstrip())
        return value

    return AfterValidator(check)


_DEGREES, _GEV, _YEARS = in_unit("deg"), in_unit("GeV"), in_unit("yr")
_ERG_S, _FLUX = in_unit("erg / s"), in_unit("/ (cm2 s)")
_INTENSITY, _HUBBLE = in_unit("/ (GeV cm2 s sr)"), in_unit("km / (s Mpc)")
_DIFFERENTIAL_FLUX = in_unit("/ (GeV cm2 s)")

BUILTIN_OR_PATH = AfterValidator(_builtin_or_path)
DISTINCT = AfterValidator(_distinct)

Number = Annotated[float, BeforeValidator(_not_a_flag)]
Integer = Annotated[int, BeforeValidator(_not_a_flag)]
Positive = Annotated[Number, between(0)]
Probability = Annotated[Number, Field(gt=0, lt=1)]
Replicates = Annotated[Integer, between(0, 10**7, closed=True)]
SpectralIndex = Annotated[Number, between(0, 6, closed=True)]
Redshift = Annotated[Number, between(0, 20)]
Degrees = Annotated[float, *_DEGREES]
Declination = Annotated[Degrees, between(-90, 90, "deg", closed=True)]
Energy = Annotated[float, *_GEV, between(1, 1e12, "GeV", closed=True)]
Years = Annotated[float, *_YEARS, between(0, 1000, "yr")]
Luminosity = Annotated[float, *_ERG_S, between(0, closed=True)]
Flux = Annotated[float, *_FLUX, between(0, closed=True)]
DifferentialFlux = Annotated[float, *_DIFFERENTIAL_FLUX, between(0, closed=True)]
Intensity = Annotated[float, *_INTENSITY, between(0)]
HubbleConstant = Annotated[float, *_HUBBLE, between(0)]


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings are merged key by key; anything else replaces what was there."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        result[key] = merged(result[key], value) if nested else value
    return result
