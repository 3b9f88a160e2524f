"""A stored calibration, which turns a later fit's Pr(n̄ ≥ 1) into a p-value."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import ndtri

from nucalib.arrays import FloatArray
from nucalib.bayes import Fit
from nucalib.bayes.conditions import Conditions, differing_conditions, fit_conditions
from nucalib.calibration.importance import LEAST_EFFECTIVE_TRIALS, WeightedTail
from nucalib.errors import InputError
from nucalib.io.files import written_whole
from nucalib.io.provenance import READABLE_VERSIONS, netcdf_stamp


@dataclass(frozen=True)
class Significance:
    """How often background alone gives such odds, with a 95% interval, and as a one-sided σ.

    With `is_bound`, the odds lie beyond the calibration's reach: the p-value is less than
    `p_value`, and the significance greater than `sigma`.
    """

    p_value: float
    p_lo: float
    p_hi: float
    sigma: float
    is_bound: bool


@dataclass(frozen=True, eq=False)
class NullTrials:
    """Weighted log odds of background skies, and the conditions of their fits."""

    scenario: str
    conditions: Conditions
    log_odds: FloatArray
    log_weight: FloatArray


@dataclass(frozen=True, eq=False)
class Calibration:
    trials: Sequence[NullTrials]

    @classmethod
    def read(cls, path: Path | str) -> Self:
        tree = _read_tree(Path(path), "calibration", "a calibration.nc of the target `tail`")
        return cls(
            [
                NullTrials(
                    name,
                    json.loads(node.attrs["conditions"]),
                    node["log_odds"].to_numpy(),
                    node["log_weight"].to_numpy(),
                )
                for name, node in tree["calibration"].children.items()
            ]
        )

    def write(self, path: Path, config: Mapping[str, Any]) -> None:
        groups = {
            f"calibration/{own.scenario}": xr.Dataset(
                {"log_odds": ("trial", own.log_odds), "log_weight": ("trial", own.log_weight)},
                attrs={"conditions": json.dumps(own.conditions)},
            )
            for own in self.trials
        }
        tree = xr.DataTree.from_dict(groups | {"/": xr.Dataset(attrs=netcdf_stamp(config))})
        with written_whole(path) as partial:
            tree.to_netcdf(partial, engine="netcdf4")

    def significance(self, fit: Fit | Path | str) -> Significance:
        """Of a fit, or of its stored posterior. One made with other settings is refused."""
        if isinstance(fit, Fit):
            conditions, log_odds = fit_conditions(fit.model), fit.log_odds[0]
        else:
            summary = _read_tree(Path(fit), "summary", "the posterior.nc of a fit")["summary"]
            conditions = json.loads(summary.attrs["conditions"])
            log_odds = summary["log_odds"].to_numpy()[0]
        differences = [differing_conditions(own.conditions, conditions) for own in self.trials]
        nearest = min(range(len(differences)), key=lambda number: len(differences[number]))
        own = self.trials[nearest]
        if differences[nearest]:
            raise InputError(
                f"This calibration does not hold for this fit: its nearest, {own.scenario}, "
                f"differs in {'; '.join(differences[nearest])}. Run the target `tail` with the "
                "fit's settings."
            )
        return _significance(WeightedTail.of(own.log_odds, own.log_weight), float(log_odds))


def _significance(tail: WeightedTail, log_odds: float) -> Significance:
    rate = tail.rate(log_odds)
    if rate.effective_trials >= LEAST_EFFECTIVE_TRIALS:
        return Significance(rate.value, rate.lo, rate.hi, float(-ndtri(rate.value)), False)
    bound = tail.bound(log_odds)
    return Significance(bound, 0.0, bound, float(-ndtri(np.float64(bound))), True)


def _read_tree(path: Path, group: str, expected: str) -> xr.DataTree:
    try:
        tree = xr.load_datatree(path, engine="netcdf4")
    except OSError:
        raise InputError(f"{path} can't be read as netCDF; name {expected}.") from None
    if group not in tree.children or tree.attrs.get("format_version") not in READABLE_VERSIONS:
        raise InputError(f"{path} is not {expected}, or needs a newer nucalib.")
    return tree
