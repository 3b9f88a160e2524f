"""The settings of `nucalib calibrate`, which are those of `nucalib fit` and a few more."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.config import Config, resolve_config
from nucalib.config.analysis import AnalysisConfig, checked_methods
from nucalib.config.fields import BUILTIN, merged
from nucalib.errors import InputError

MAX_SOURCES = 1000
# The last three are 3σ, 4σ and 5σ.
_RATES = [0.1, 0.05, 0.01, 1.35e-3, 3.17e-5, 2.87e-7]
# Empty skies by default: the first is shared among a list's sources, each of which gets the second.
_REPLICATES, _FEWEST_REPLICATES = 2000, 200
_FEWEST_WEIGHTED = 300


@dataclass(frozen=True, kw_only=True)
class CalibrationQuery(FitQuery):
    """Each field is the option of that name; docs/calibrate.md describes them."""

    replicates: int | None = None
    method: tuple[str, ...] | None = None
    skies: str | None = None
    profile: str | None = None

    @classmethod
    def of_study(cls, stated: Mapping[str, Any]) -> Self:
        """Return the query of a study's config that has the section `analysis`."""
        section = resolve_config({"analysis": stated["analysis"]}).analysis
        assert section is not None
        if (data := stated.get("detector", BUILTIN)) == BUILTIN:
            raise InputError("Config key analysis needs events; set detector to a release.")
        options = section.model_dump(exclude={"tail_replicates"})
        return cls(data=data, seed=stated.get("seed", 0), config=dict(stated), **options)

    def check(self) -> None:
        super().check()
        self.require_between("replicates", 2, 10_000_000)
        if self.skies not in (None, "scrambled", "simulated"):
            raise InputError(f"--skies is {self.skies}; choose scrambled or simulated.")
        for number, stated in enumerate(methods := self.method or (), start=1):
            try:
                checked_methods(methods[:number])
            except ValueError as error:
                raise InputError(f"--method is {stated}: {error}.") from None

    def study_config(self) -> Config:
        """Return the fit's settings, with as many skies as suit its number of sources."""
        config, size = super().study_config(), len(self.sources())
        if size > MAX_SOURCES:
            raise InputError(f"The catalogue has {size:,} sources; the limit is {MAX_SOURCES:,}.")
        if any(
            source.name.startswith("(") and source.name.endswith(")") for source in self.sources()
        ):
            raise InputError("A name in brackets stands for a whole list here; rename that source.")
        if self.skies == "simulated" and config.background == "data":
            raise InputError("--skies simulated needs --background model.")
        stated = self.stated_config()
        own = stated.get("calibration") or {}
        replicates = self.replicates or max(_REPLICATES // size, _FEWEST_REPLICATES)
        if self.replicates is None and "replicates" in (own.get("background") or {}):
            replicates = config.calibration.background.replicates
        self.require_affordable(replicates * size)
        # A list needs about √N times a single source's events to stand out.
        injected, gain = config.calibration.injected, round(math.sqrt(size)) if self.joint else 1
        is_fixed = config.priors.index.distribution == "fixed"
        usual = {
            "engine": "quadrature",
            "target_rates": _RATES,
            "injected": {
                "replicates": max(replicates // 20, min(replicates, 10)),
                "events": [gain * events for events in injected.events],
                "index": config.priors.index.centre if is_fixed else injected.index,
                "soft_events": [gain * events for events in injected.soft_events] * (not is_fixed),
            },
        }
        section = {name: getattr(self, name, None) for name in AnalysisConfig.model_fields}
        section |= {name: _absolute(section[name]) for name in ("catalogue", "response")}
        tail = {"tail_replicates": max(replicates // 4, _FEWEST_WEIGHTED)}
        if config.analysis and config.analysis.tail_replicates is not None:
            tail = {"tail_replicates": config.analysis.tail_replicates}
        ranks = {"replicates": max(replicates // 10, min(replicates, 10))}
        return resolve_config(
            config.resolved()
            | {
                "analysis": {k: v for k, v in (section | tail).items() if v is not None},
                "name": stated.get("name", "analysis"),
                "methods": [*config.methods, *(self.method or ())],
                "calibration": merged(
                    merged(usual, _filled(own)), {"background": {"replicates": replicates}}
                ),
                "ranks": ranks | (stated.get("ranks") or {}),
                "population": {"draws": 0},
            }
        )


def _absolute(path: Any) -> str | None:
    return str(path.absolute()) if hasattr(path, "absolute") else None


def _filled(section: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if value is not None}
