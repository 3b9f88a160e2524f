"""The settings of `nucalib fit`, and what it finds."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import pandas as pd
import xarray as xr

from nucalib.analysis.queries.model_query import ModelQuery
from nucalib.analysis.result import Result
from nucalib.bayes.model import Pooling
from nucalib.config import Config
from nucalib.errors import InputError
from nucalib.sky import Source

MAX_SOURCES, MAX_JOINT_SOURCES, MAX_SCRAMBLED_FITS = 10_000, 200, 20_000_000
USUAL_TRIALS = 1000


@dataclass(frozen=True, kw_only=True)
class FitQuery(ModelQuery):
    """Each field is the option of that name; docs/your_data.md describes them.

    With `stop_early`, a source gets only as many of the `trials` as its p-value needs.
    """

    trials: int = USUAL_TRIALS
    stop_early: bool = True
    redshift: float | None = None
    radius: float | None = None
    min_energy: float | None = None
    background: str | None = None
    systematic: float | None = None
    mjd_min: float | None = None
    mjd_max: float | None = None
    joint: Pooling | None = None
    level: float = 0.9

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

    def sources(self) -> list[Source]:
        sources = [entry.source for entry in self.entries()]
        most = MAX_JOINT_SOURCES if self.joint else MAX_SOURCES
        if len(sources) > most:
            raise InputError(f"The catalogue has {len(sources):,} sources; the limit is {most:,}.")
        if (fits := len(sources) * self.trials) > MAX_SCRAMBLED_FITS:
            raise InputError(
                f"This takes {fits:,} fits, and the limit is {MAX_SCRAMBLED_FITS:,}; ask for fewer "
                "trials."
            )
        return sources if self.catalogue else [replace(sources[0], redshift=self.redshift)]

    def study_config(self) -> Config:
        def with_unit(value: float | None, unit: str) -> str | None:
            return None if value is None else f"{value} {unit}"

        options = {
            "seasons": self.seasons,
            "seed": self.seed,
            "background": self.background,
            "likelihood": self.likelihood,
            "ang_err_systematic": with_unit(self.systematic, "deg"),
            "selection.radius": with_unit(self.radius, "deg"),
            "selection.min_energy_reco": with_unit(self.min_energy, "GeV"),
        }
        return self.full_config(options)


@dataclass(frozen=True, eq=False)
class FitResult(Result):
    """`tables` by the names of their CSV files, and `notes` on the events and the priors.

    `details` has, for the clearest sources, the tree of their fit and their place in it.
    """

    settings: dict[str, Any]
    notes: list[str]
    tables: dict[str, pd.DataFrame]
    posterior: xr.DataTree
    details: dict[str, tuple[xr.DataTree, int]]
