"""A stored calibration, which gives a later fit its p-value."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

from nucalib.analysis.methods.bayes.fits import BLENDED, WHOLE_LIST
from nucalib.arrays import FloatArray
from nucalib.bayes import Fit
from nucalib.bayes.conditions import Conditions, differing_conditions, fit_conditions
from nucalib.calibration.importance import LEAST_EFFECTIVE_TRIALS, WeightedTail
from nucalib.calibration.population import significance
from nucalib.errors import InputError
from nucalib.io.files import written_whole
from nucalib.io.outputs import file_stems
from nucalib.io.provenance import READABLE_VERSIONS, netcdf_stamp

_STATISTICS = ("log_bayes_factor", "log_odds")
_BLENDED = (
    "It has neighbours, which emit nothing in a calibration's skies; take its p_value from "
    "`nucalib fit`, which tests it beside them."
)


@dataclass(frozen=True)
class Significance:
    """How often background alone gives such odds, with a 95% interval, and as a one-sided σ.

    With `is_bound`, the odds lie beyond the calibration's reach: the p-value is less than
    `p_value`, and the significance greater than `sigma`. `is_simulated` says that the background
    skies came from a model, and not from the fit's own events.
    """

    p_value: float
    p_lo: float
    p_hi: float
    sigma: float
    is_bound: bool
    is_simulated: bool = False


@dataclass(frozen=True, eq=False)
class NullTrials:
    """Weighted `values` of a statistic in background skies, and the conditions of their fits.

    `statistic` is `log_odds` or `log_bayes_factor`. `log_variance` is that of `WeightedTrials`.
    """

    scenario: str
    conditions: Conditions
    values: FloatArray
    log_weight: FloatArray
    statistic: str = "log_odds"
    log_variance: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    trials: Sequence[NullTrials]

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Open the calibration.nc of `nucalib calibrate` or of the target `tail`."""
        tree = _read_tree(Path(path), ["calibration"], "a calibration.nc")
        return cls(
            [
                NullTrials(
                    node.attrs.get("name", name),
                    json.loads(node.attrs["conditions"]),
                    node[statistic].to_numpy(),
                    node["log_weight"].to_numpy(),
                    statistic,
                    node["log_variance"].to_numpy() if "log_variance" in node else None,
                )
                for name, node in tree["calibration"].children.items()
                for statistic in _STATISTICS
                if statistic in node
            ]
        )

    def write(self, path: Path, config: Mapping[str, Any]) -> None:
        groups = {}
        for stem, own in zip(file_stems(t.scenario for t in self.trials), self.trials, strict=True):
            columns = {
                own.statistic: own.values,
                "log_weight": own.log_weight,
                "log_variance": own.log_variance,
            }
            groups[f"calibration/{own.scenario if config.get('analysis') is None else stem}"] = (
                xr.Dataset(
                    {
                        name: ("trial", values)
                        for name, values in columns.items()
                        if values is not None
                    },
                    attrs={"name": own.scenario, "conditions": json.dumps(own.conditions)},
                )
            )
        tree = xr.DataTree.from_dict(groups | {"/": xr.Dataset(attrs=netcdf_stamp(config))})
        with written_whole(path) as partial:
            tree.to_netcdf(partial, engine="netcdf4")

    def significance(self, fit: Fit | Path | str) -> Significance:
        """Return that of a fit's source, or of a joint fit's list. Other settings are refused."""
        found = self.significances(fit)
        if len(found) > 1 and WHOLE_LIST not in found:
            raise InputError("This fit has several sources; use significances.")
        if isinstance(first := next(iter(found.values())), str):
            raise InputError(first)
        return first

    def significances(self, fit: Fit | Path | str) -> dict[str, Significance | str]:
        """Return by name each test's significance before trials, or else why there is none.

        `fit` may be a stored posterior. A statistic is looked up only among trials of its own
        conditions: the Bayes factor among scrambles, and the log odds among simulated skies.
        """
        found: dict[str, Significance | str] = {}
        for name, statistic, value, conditions in _tests(fit):
            trials = [own for own in self.trials if own.statistic == statistic]
            if statistic == BLENDED:
                found[name] = _BLENDED
            if not trials:
                found.setdefault(name, "This calibration does not hold the statistic of this fit.")
                continue
            differences = [differing_conditions(own.conditions, conditions) for own in trials]
            if matching := [own for own, d in zip(trials, differences, strict=True) if not d]:
                tails = (WeightedTail.of(t.values, t.log_weight, t.log_variance) for t in matching)
                best = min((_significance(tail, value) for tail in tails), key=_vagueness)
                found[name] = replace(best, is_simulated=statistic == "log_odds")
                continue
            nearest = min(range(len(trials)), key=lambda number: len(differences[number]))
            found[name] = (
                f"This calibration does not hold for this fit: its nearest, "
                f"{trials[nearest].scenario}, differs in {'; '.join(differences[nearest])}. Run "
                "`nucalib calibrate` with the fit's options."
            )
        if not found:
            raise InputError("This fit has no statistic that this calibration holds.")
        return found


def _tests(fit: Fit | Path | str) -> list[tuple[str, str, float, Conditions]]:
    """Each test's name, the name and the value of a statistic, and its conditions."""
    if isinstance(fit, Fit):
        return [(fit.model.sources[0].name, "log_odds", fit.log_odds[0], fit_conditions(fit.model))]
    tree = _read_tree(Path(fit), ["tests", "summary"], "the posterior.nc of a fit")
    if "tests" in tree:
        columns = (
            tree["tests"][key].to_numpy().tolist()
            for key in ("name", "statistic", "value", "conditions")
        )
        return [(*row[:3], json.loads(row[3])) for row in zip(*columns, strict=True)]
    summary = tree["summary"]
    name, value = (summary[key].to_numpy()[0] for key in ("source", "log_odds"))
    return [(str(name), "log_odds", float(value), json.loads(summary.attrs["conditions"]))]


def _significance(tail: WeightedTail, value: float) -> Significance:
    rate = tail.rate(float(np.nextafter(value, -np.inf)))
    if rate.effective_trials >= LEAST_EFFECTIVE_TRIALS:
        return Significance(rate.value, rate.lo, rate.hi, float(significance(rate.value)), False)
    bound = tail.bound(value)
    return Significance(bound, 0.0, bound, float(significance(bound)), True)


def _vagueness(found: Significance) -> tuple[bool, float]:
    return found.is_bound, found.p_hi if found.is_bound else found.p_hi / found.p_lo


def _read_tree(path: Path, groups: Sequence[str], expected: str) -> xr.DataTree:
    try:
        tree = xr.load_datatree(path, engine="netcdf4")
    except OSError:
        raise InputError(f"{path} can't be read as netCDF; name {expected}.") from None
    if (
        not tree.children.keys() & set(groups)
        or tree.attrs.get("format_version") not in READABLE_VERSIONS
    ):
        raise InputError(f"{path} is not {expected}, or needs a newer nucalib.")
    return tree
