"""The settings of `nucalib fit`, and what it finds."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import xarray as xr

from nucalib.analysis.queries.model_query import ModelQuery
from nucalib.analysis.result import Result
from nucalib.bayes.model import Pooling
from nucalib.errors import InputError
from nucalib.sky import Source
from nucalib.sky.time_profiles import STEADY, Window

MAX_SOURCES, MAX_JOINT_SOURCES = 10_000, 200


@dataclass(frozen=True, kw_only=True)
class FitQuery(ModelQuery):
    """Each field is the option of that name; docs/your_data.md describes them.

    With `stop_early`, a source gets only as many of the `trials` as its p-value needs. That is
    so by default if no `trials` are stated.
    """

    stop_early: bool | None = None
    redshift: float | None = None
    radius: float | None = None
    min_energy: float | None = None
    background: str | None = None
    systematic: float | None = None
    mjd_min: float | None = None
    mjd_max: float | None = None
    joint: Pooling | None = None
    level: float = 0.9

    def usual_trials(self) -> dict[str, Any]:
        early = True if self.stop_early is None else self.stop_early
        return super().usual_trials() | {"stop_early": early}

    def check(self) -> None:
        super().check()
        self.require_between("redshift", 1e-9, 20)
        self.require_between("radius", 0.1, 30)
        self.require_between("min_energy", 1, 1e8)
        self.require_between("systematic", 0, 10)
        self.require_between("mjd_min", 0, 1_000_000)
        self.require_between("mjd_max", self.mjd_min or 0, 1_000_000)
        if not 0.5 <= self.level <= 0.9999:
            raise InputError(f"--level is {self.level:g}; give a fraction from 0.5 to 0.9999.")
        if self.redshift is not None and self.catalogue is not None:
            raise InputError("--redshift belongs to --ra and --dec; a catalogue has a column.")
        if self.joint not in (None, *(poolings := get_args(Pooling.__value__))):
            raise InputError(f"--joint is {self.joint}; choose from {', '.join(poolings)}.")
        if self.joint and self.catalogue is None:
            raise InputError("--joint needs a --catalogue.")

    @property
    def used_columns(self) -> tuple[str, ...]:
        return ("redshift",)

    @property
    def time(self) -> Window:
        start = STEADY.start if self.mjd_min is None else self.mjd_min
        return Window(start, STEADY.stop if self.mjd_max is None else self.mjd_max)

    def sources(self) -> list[Source]:
        size, most = len(self.entries()), MAX_JOINT_SOURCES if self.joint else MAX_SOURCES
        if size > most:
            raise InputError(f"The catalogue has {size:,} sources; the limit is {most:,}.")
        sources = super().sources()
        return sources if self.catalogue else [replace(sources[0], redshift=self.redshift)]

    def config_options(self) -> dict[str, Any]:
        def with_unit(value: float | None, unit: str) -> str | None:
            return None if value is None else f"{value} {unit}"

        return super().config_options() | {
            "background": self.background,
            "ang_err_systematic": with_unit(self.systematic, "deg"),
            "selection.radius": with_unit(self.radius, "deg"),
            "selection.min_energy_reco": with_unit(self.min_energy, "GeV"),
        }


@dataclass(frozen=True, eq=False)
class FitResult(Result[FitQuery]):
    """`details` has, for the clearest sources, the tree of their fit and their place in it."""

    posterior: xr.DataTree
    details: dict[str, tuple[xr.DataTree, int]]
