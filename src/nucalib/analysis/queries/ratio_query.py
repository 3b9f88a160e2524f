"""What the likelihood-ratio searches for steady sources and for flares are both asked."""

from dataclasses import dataclass

from nucalib.analysis.queries.query import FEWEST_TRIALS_FOR_LIMITS, Query
from nucalib.errors import InputError
from nucalib.frequentist.spectra import INDEX_RANGE


@dataclass(frozen=True, kw_only=True)
class RatioQuery(Query):
    gamma: float | None = None
    gamma_min: float = INDEX_RANGE[0]
    gamma_max: float = INDEX_RANGE[1]
    limits: bool = False
    inject_gamma: float = 2.0
    precision: float = 0.03

    def check(self) -> None:
        super().check()
        for name in ("gamma", "gamma_min", "inject_gamma"):
            self.require_between(name, 0, 6)
        self.require_between("gamma_max", self.gamma_min, 6)
        self.require_between("precision", 0.005, 0.5)
        if self.injects and self.trials < FEWEST_TRIALS_FOR_LIMITS:
            option = "--limits" if self.limits else "--differential"
            raise InputError(f"{option} needs --trials of {FEWEST_TRIALS_FOR_LIMITS} or more.")

    @property
    def injects(self) -> bool:
        """Whether signal is injected, for sensitivities and limits."""
        return self.limits

    @property
    def index_range(self) -> tuple[float, float]:
        return (self.gamma_min, self.gamma_max) if self.gamma is None else (self.gamma,) * 2

    def unused(self) -> list[str]:
        """Return the fields that others make irrelevant."""
        unused = ["precision"] * (not self.injects)
        return unused + ["gamma_min", "gamma_max"] * (self.gamma is not None)
