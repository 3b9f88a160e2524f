"""What every analysis of a release is asked: which data, which sources, how many scrambles."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from nucalib.analysis.p_values import is_excess
from nucalib.detector.likelihoods import LikelihoodName
from nucalib.errors import InputError
from nucalib.sky import Source
from nucalib.sky.catalogue import Entry, read_catalogue

MAX_TRIALS, MAX_CORES = 10_000_000, 1024
FEWEST_TRIALS_FOR_LIMITS = 500
# An answer describes so many sources besides any excess. Unasked, they get limits this precise.
MOST_DESCRIBED, QUICK_PRECISION = 3, 0.05


@dataclass(frozen=True, kw_only=True)
class Query:
    """The fields are the commands' shared options, so angles are in degrees."""

    data: Path
    seasons: tuple[str, ...] | None = None
    ra: float | None = None
    dec: float | None = None
    catalogue: Path | None = None
    trials: int = 0
    seed: int = 0
    cores: int = 1
    likelihood: LikelihoodName | None = None

    def __post_init__(self) -> None:
        for name in ("data", "catalogue", "config"):  # callers in Python may give text
            if isinstance(path := getattr(self, name, None), str):
                object.__setattr__(self, name, Path(path))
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
            option = field.replace("_", "-")
            raise InputError(f"--{option} is {value}; it must lie between {low:,} and {high:,}.")

    def entries(self) -> list[Entry]:
        if self.catalogue is not None:
            return read_catalogue(self.catalogue)
        if self.ra is None or self.dec is None:
            raise InputError("Give a position with --ra and --dec, or sources with --catalogue.")
        return [Entry(Source("source", math.radians(self.ra), math.radians(self.dec)))]

    def resolved(self) -> dict[str, Any]:
        """Plain data for `nucalib.io.provenance`: every field that a result depends on."""
        fields = asdict(self)
        del fields["cores"]
        return dict(json.loads(json.dumps(fields, default=str)))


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
