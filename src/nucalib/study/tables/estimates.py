"""Coverage and bias of each method's estimates, from the table of replicates."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nucalib.calibration import mean_with_error
from nucalib.study.methods.estimate_columns import LEVELS, LIMIT, covered
from nucalib.study.tables.detection import (
    by_scenario,
    labelled,
    own_methods,
    rate_columns,
    scenario_labels,
    source_labels,
)

_LABELS = ["scenario", "truth", "dec_deg", "redshift", "simulator", "n_injected"]
_LABELS += ["gamma_injected", "parameter", "method"]
_COVERAGE = ["level", "n_trials", "n_covered", "coverage", "coverage_lo", "coverage_hi"]
_COVERAGE += ["n_flagged", "coverage_if_flagged_no", "coverage_if_flagged_yes"]
# They follow from the other quantities, so only a user's method has them checked.
_DERIVED = ("flux_1tev", "table_multiple")


def coverage_table(
    fits: pd.DataFrame,
    parameters: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return how often intervals, and upper limits, hold the truth.

    Intervals must do so at their level when the truth is drawn from the prior. At a fixed truth
    they need not, if the prior on the strength is a stated one. By default the `parameters` are all
    that have a truth, and the `methods` are `bayes` and a user's own.
    """
    rows = []
    for labels, skies in _by_estimate(fits, parameters, methods):
        method, name = labels["method"], labels["parameter"]
        stated = (re.fullmatch(rf"{method}_{name}_covered_([\d.]+)", c) for c in skies.columns)
        for level in sorted({*LEVELS, *(round(float(m[1]) / 100, 9) for m in stated if m)}):
            if (hits := covered(skies, name, level, method)) is not None:
                converged = skies[f"{method}_converged"].to_numpy(bool)
                rate = rate_columns("coverage", "n_covered", hits.to_numpy(), converged)
                rows.append(labels | {"level": level} | rate)
    return labelled(fits, rows, [*_LABELS, *_COVERAGE])


def bias_table(
    fits: pd.DataFrame,
    parameters: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return the mean of (estimate − truth), its standard error, and the root-mean-square error.

    The estimate is a posterior's median or a best fit. A best fit with no events has no index.
    """
    rows = []
    for labels, skies in _by_estimate(fits, parameters, methods):
        method, name = labels["method"], labels["parameter"]
        columns = [c for end in ("_median", "", "_mean") if (c := f"{method}_{name}{end}") in skies]
        if not columns or name == LIMIT:
            continue
        if (method, name) == ("llh", "gamma"):
            skies = skies[skies["llh_n"] > 0]
        if (error := (skies[columns[0]] - skies[f"true_{name}"]).dropna().to_numpy()).size:
            bias, bias_error = mean_with_error(error)
            found = {
                "bias": bias,
                "bias_error": bias_error,
                "rms_error": np.sqrt(np.mean(error**2)),
            }
            rows.append(labels | {"n_trials": error.size} | found)
    return labelled(fits, rows, [*_LABELS, "n_trials", "bias", "bias_error", "rms_error"])


def _by_estimate(
    fits: pd.DataFrame, parameters: Sequence[str] | None, methods: Sequence[str] | None
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """The labels and the replicates of each scenario with a source, method and parameter."""
    own, known = (
        own_methods(fits),
        [c.removeprefix("true_") for c in fits.columns if c.startswith("true_")],
    )
    for skies in by_scenario(fits, "injected", "fixed", "prior"):
        truth = "prior" if skies["kind"].iloc[0] == "prior" else "fixed"
        labels = scenario_labels(skies) | source_labels(skies) | {"truth": truth}
        for method in ["bayes", *own] if methods is None else methods:
            usual = [name for name in known if method in own or name not in _DERIVED]
            for name in parameters or [*usual, LIMIT]:
                yield labels | {"parameter": name, "method": method}, skies
