"""The settings of `nucalib flares`, and what it finds."""

from dataclasses import dataclass

import pandas as pd

from nucalib.analysis.queries.ignored import ignored_options
from nucalib.analysis.queries.query import MAX_TRIALS
from nucalib.analysis.queries.ratio_query import RatioQuery
from nucalib.analysis.result import Result
from nucalib.arrays import FloatArray, IntArray
from nucalib.errors import InputError
from nucalib.frequentist import spectrum_family
from nucalib.frequentist.flares import Flare, FlareSample, FlareSearch, FlareSettings
from nucalib.frequentist.flares.likelihood import MIN_TS, SIGMA_RANGE
from nucalib.simulate.reconstruction import SimulatorKind
from nucalib.sky import Source

_SIGMA_LIMITS = (1e-5, 1000)


@dataclass(frozen=True, kw_only=True)
class FlareQuery(RatioQuery):
    """Each field but the last two is the option of that name; docs/flares.md describes them."""

    sigma_min: float = SIGMA_RANGE[0]
    sigma_max: float = SIGMA_RANGE[1]
    min_ts: float = MIN_TS
    single_flare: bool = False
    inject_t0: float | None = None
    inject_sigma: float | None = None
    precision: float = 0.05
    variability: int = 0
    posterior_trials: int = 0
    simulator: SimulatorKind = "detector"
    # As in the paper's Table 2: no sensitivity, and no limit for a source without an excess.
    only_limits_of_excesses: bool = False

    def check(self) -> None:
        super().check()
        self.require_between("sigma_min", *_SIGMA_LIMITS)
        self.require_between("sigma_max", self.sigma_min, _SIGMA_LIMITS[1])
        self.require_between("inject_sigma", *_SIGMA_LIMITS)
        self.require_between("inject_t0", 0, 1_000_000)
        self.require_between("min_ts", 0, 1000)
        self.require_between("variability", 0, MAX_TRIALS)
        self.require_between("posterior_trials", 0, MAX_TRIALS)
        if self.simulator not in ("detector", "table", "rayleigh"):
            raise InputError(f"simulator is {self.simulator}; choose detector, table or rayleigh.")
        if (self.inject_t0 is None) != (self.inject_sigma is None):
            raise InputError("Give both --inject-t0 and --inject-sigma, or neither.")
        if self.inject_t0 is not None and not self.limits:
            raise InputError("--inject-t0 and --inject-sigma belong to --limits.")
        if (self.variability or self.posterior_trials) and not self.trials:
            raise InputError("--variability and --posterior-trials need --trials too.")
        if self.posterior_trials and self.catalogue is None:
            raise InputError("--posterior-trials needs a --catalogue.")

    def fits_of(self, sources: int) -> int:
        tested = min(self.variability, sources)
        return sources * (self.trials + self.posterior_trials) + tested * self.trials

    def ignored(self) -> list[str]:
        """A note on the options that this query has and does not use."""
        unused = self.unused() + ["min_ts"] * self.single_flare
        return ignored_options(self, unused)

    def stated_flare(self) -> list[Flare]:
        """The flare to inject in place of the fitted ones, if there is one."""
        if self.inject_t0 is None or self.inject_sigma is None:
            return []
        return [Flare(0.0, self.inject_gamma, self.inject_t0, self.inject_sigma)]

    def search(self, sample: FlareSample, source: Source) -> FlareSearch:
        settings = FlareSettings((self.sigma_min, self.sigma_max), self.min_ts, self.single_flare)
        edges = sample.steady.detector.log_energy_edges
        return sample.search(source, settings, spectrum_family(edges, self.index_range))


@dataclass(frozen=True, eq=False)
class FlareResult(Result[FlareQuery]):
    """`trials` and `flare_counts` hold TS and the number of flares, as [source, scramble]."""

    trials: FloatArray
    flare_counts: IntArray


def by_source(summary: pd.DataFrame) -> pd.DataFrame:
    """A row a source, in the catalogue's order, with its best flare and its whole TS as `ts`."""
    first = summary.drop_duplicates("name").reset_index(drop=True)
    return first.assign(ts=first["source_ts"])
