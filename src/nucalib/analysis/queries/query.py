"""What every analysis of a release is asked: which data, which sources, how many scrambles."""

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, cast, get_args

import pandas as pd

from nucalib.analysis.queries import arguments
from nucalib.analysis.significance.p_values import is_excess
from nucalib.config import Config, resolve_config
from nucalib.config.fields import merged
from nucalib.config.loading import read_yaml
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.errors import InputError, naming_arguments
from nucalib.io.columns import Table
from nucalib.io.files import PROJECT
from nucalib.io.tables import read_table
from nucalib.sky import Source
from nucalib.sky.catalogue import HEADINGS, Entry, catalogue_entries, sources_note
from nucalib.sky.spectrum_files import HEADINGS as SPECTRUM
from nucalib.sky.time_profiles import STEADY, Window

MAX_TRIALS, MAX_CORES = 10_000_000, 1024
USUAL_TRIALS, USUAL_CORES = 1000, min(os.cpu_count() or 1, 4)
FEWEST_TRIALS_FOR_LIMITS = 500
# An answer describes so many sources besides any excess. Unasked, they get limits this precise.
MOST_DESCRIBED, QUICK_PRECISION = 3, 0.05


@dataclass(frozen=True, kw_only=True)
class Query:
    """The fields are the commands' shared options, so plain angles are in degrees.

    Each also takes astropy's objects, and `position` takes a SkyCoord; see docs/python.md.
    """

    data: Path
    response: Path | None = None
    cone: tuple[float, float, float] | None = None
    seasons: tuple[str, ...] | None = None
    ra: float | None = None
    dec: float | None = None
    position: Any = None
    catalogue: Path | Table | None = None
    trials: int = cast(int, None)  # `usual_trials` takes its place
    seed: int = 0
    cores: int = USUAL_CORES
    likelihood: LikelihoodName | None = None

    most_fits: ClassVar[int] = 20_000_000

    @naming_arguments()
    def __post_init__(self) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.position is not None:
            if any(values[name] is not None for name in ("ra", "dec", "catalogue")):
                raise InputError("Give only one of position, ra and dec, or catalogue.")
            values["ra"], values["dec"] = arguments.as_position(values.pop("position"))
            values["position"] = None
        if values["trials"] is None:
            values |= self.usual_trials()
        for field in fields(self):
            value, kinds = values[field.name], get_args(field.type) or (field.type,)
            if value is not None or (type(None) not in kinds and field.name != "position"):
                value = _converted(field.name, kinds[0], value)
            object.__setattr__(self, field.name, value)
        self.check()

    def usual_trials(self) -> dict[str, Any]:
        """Return the fields that a query with no stated `trials` gets."""
        return {"trials": USUAL_TRIALS}

    def check(self) -> None:
        """Raise `InputError` for a value out of range, or for fields that contradict each other."""
        if (self.ra is None) != (self.dec is None):
            raise InputError("Give both --ra and --dec, in degrees.")
        if self.ra is not None and self.catalogue is not None:
            raise InputError("Give either --ra and --dec or --catalogue, not both.")
        self.require_between("ra", 0, 360)
        self.require_between("dec", -90, 90)
        self.require_between("trials", 0, MAX_TRIALS)
        self.require_between("seed", 0, 2**63 - 1)
        self.require_between("cores", 1, MAX_CORES)
        if self.likelihood not in (None, *(names := get_args(LikelihoodName.__value__))):
            raise InputError(f"--likelihood is {self.likelihood}; choose {' or '.join(names)}.")

    def require_between(self, field: str, low: float, high: float) -> None:
        value = getattr(self, field)
        if value is not None and not low <= value <= high:
            option, shown = field.replace("_", "-"), str(value).removesuffix(".0")[:40]
            raise InputError(f"--{option} is {shown}; it must lie between {low:,} and {high:,}.")

    @property
    def used_columns(self) -> Sequence[str]:
        """The fields of a catalogue that are read and checked, besides names and positions."""
        return ()

    def require_affordable(self, fits: int) -> None:
        if fits > self.most_fits:
            raise InputError(
                f"This takes {fits:,} fits, and the limit is {self.most_fits:,}; ask for fewer "
                "trials."
            )

    @property
    def time(self) -> Window:
        """When the sources emit."""
        return STEADY

    def entries(self) -> list[Entry]:
        return self._read_sources[0]

    def sources(self) -> list[Source]:
        """Return the sources, once it is clear that their trials are not too many."""
        self.require_affordable(self.fits_of(len(self.entries())))
        return [replace(entry.source, time=self.time) for entry in self.entries()]

    def fits_of(self, sources: int) -> int:
        """Return how many fits the scrambles of so many sources take."""
        return sources * self.trials

    def sources_note(self) -> str:
        """Return the line on what was read."""
        return sources_note(*self._read_sources)

    def study_config(self) -> Config:
        """Return the settings of the analysis: config/fit.yaml, and over it the query's own."""
        return resolve_config(self.settings_over({}))

    def settings_over(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        """Return config/fit.yaml, changed by `stated` and then by `config_options`."""
        if not self.data.exists():
            raise InputError(f"--data names {self.data}, but there is no such file or folder.")
        nested = [
            reduce(lambda inner, key: {key: inner}, reversed(name.split(".")), value)
            for name, value in self.config_options().items()
            if value is not None
        ]
        return reduce(merged, [read_yaml(PROJECT / "config/fit.yaml"), dict(stated), *nested])

    def config_options(self) -> dict[str, Any]:
        """Return the options as config keys, with dots between levels; None leaves one unset."""
        options = {name: getattr(self, name) for name in ("seasons", "seed", "likelihood")}
        return options | {"detector": str(self.data.absolute()), "livetime": "uptime"}

    @cached_property
    def _read_sources(self) -> tuple[list[Entry], Table | None]:
        if (given := self.catalogue) is not None:
            table = read_table(given, HEADINGS) if isinstance(given, Path) else replace(given)
            return catalogue_entries(table, self.used_columns), table
        if self.ra is None or self.dec is None:
            raise InputError("Give a position with --ra and --dec, or sources with --catalogue.")
        return [Entry(Source("source", math.radians(self.ra), math.radians(self.dec)))], None

    def resolved(self) -> dict[str, Any]:
        """Plain data for `nucalib.io.provenance`: every field that a result depends on."""

        def recorded(value: object) -> str:
            is_object = callable(value) or isinstance(value, Table)
            return "given in Python" if is_object else str(value)

        names = (field.name for field in fields(self) if field.name not in ("cores", "position"))
        return dict(json.loads(json.dumps({n: getattr(self, n) for n in names}, default=recorded)))


def _converted(name: str, kind: Any, value: Any) -> Any:
    """A field's value as the type `kind`, or as the other things that it may be."""
    if name in ("catalogue", "spectrum") and not isinstance(value, str | PathLike):
        if isinstance(value, Table) or (name == "spectrum" and callable(value)):
            return value
        return arguments.as_table(name, value, HEADINGS if name == "catalogue" else SPECTRUM)
    if name == "method":
        return tuple(map(str, value if isinstance(value, list | tuple) else [value]))
    if name == "config" and isinstance(value, Mapping):
        return dict(value)
    if name == "spectrum_units" and isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    converters: dict[Any, Callable[[str, Any], Any]] = {
        float: arguments.as_number,
        int: arguments.as_integer,
        bool: arguments.as_flag,
        Path: arguments.as_path,
        tuple[float, float, float]: arguments.as_cone,
        tuple[str, ...]: arguments.as_names,
    }
    return converters[kind](name, value) if kind in converters else str(value)


def best_first(summary: pd.DataFrame, statistic: str) -> pd.DataFrame:
    """A summary's rows by their p-value, and then by a statistic that is greater for a source."""
    ranked = summary.sort_values(statistic, ascending=False, kind="stable")
    return ranked.sort_values("p_value", kind="stable") if "p_value" in ranked else ranked


def needing_limits(query: Query, summary: pd.DataFrame, statistic: str) -> list[int]:
    """The rows of those described sources that show no excess, if the trials allow a limit."""
    if query.trials < FEWEST_TRIALS_FOR_LIMITS:
        return []
    best = best_first(summary, statistic).dropna(subset="p_value")[:MOST_DESCRIBED]
    return [number for number in best.index if not is_excess(best.loc[number].to_dict())]
