"""Thresholds, false-detection rates and power of each method, from the table of replicates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from nucalib.arrays import BoolArray, FloatArray
from nucalib.calibration import (
    TooFewTrials,
    binomial_rate,
    calibrated_rate,
    detection_threshold,
    trials_needed,
)

# The study's own model, the paper's, and the own with the priors of `nucalib fit`.
BAYESIAN = ("bayes", "paper", "flat")
_OUR_METHODS = (*BAYESIAN, "bayes_factor", "llh")
THRESHOLD_COLUMNS = [
    *("scenario", "method", "dec_deg", "redshift", "simulator", "target_rate", "threshold"),
    *("statistic_threshold", "n_calibration", "n_trials", "n_false", "rate", "rate_lo", "rate_hi"),
    *("binomial_lo", "binomial_hi", "n_flagged", "rate_if_flagged_no", "rate_if_flagged_yes"),
    *("lowest_resolved_rate", "replicates_needed"),
]
POWER_COLUMNS = [
    *("scenario", "method", "dec_deg", "redshift", "simulator", "n_injected", "gamma_injected"),
    "target_rate",
    *("n_trials", "n_detected", "power", "power_lo", "power_hi"),
    *("n_flagged", "power_if_flagged_no", "power_if_flagged_yes"),
]


def rate_columns(
    name: str, count_name: str, hits: BoolArray, converged: BoolArray
) -> dict[str, Any]:
    """A rate with its count and interval, and with the flagged fits counted both ways."""
    rate = binomial_rate(int(hits.sum()), hits.size)
    return {
        "n_trials": rate.trials,
        count_name: rate.count,
        name: rate.value,
        f"{name}_lo": rate.lo,
        f"{name}_hi": rate.hi,
        "n_flagged": int((~converged).sum()),
        f"{name}_if_flagged_no": np.mean(hits & converged),
        f"{name}_if_flagged_yes": np.mean(hits | ~converged),
    }


def threshold_table(fits: pd.DataFrame, target_rates: Sequence[float]) -> pd.DataFrame:
    """Even replicates choose each threshold, and odd ones measure its rate.

    `threshold` is α for a Bayesian fit; `statistic_threshold` is its log odds. A target below
    `lowest_resolved_rate` gets no threshold, only the number of replicates that it needs.
    """
    rows = []
    for labels, skies, statistic, converged in _by_method(fits, "background"):
        choosing = skies["replicate"].to_numpy() % 2 == 0
        n_calibration = int(choosing.sum())
        for target in target_rates:
            row = labels | {
                "target_rate": target,
                "n_calibration": n_calibration,
                "n_trials": int((~choosing).sum()),
                "lowest_resolved_rate": 1 / (n_calibration + 1),
                "replicates_needed": 2 * trials_needed(target),
            }
            rows.append(row)
            try:
                threshold = detection_threshold(statistic[choosing], target)
            except TooFewTrials:
                continue
            hits = statistic[~choosing] > threshold
            row |= rate_columns("rate", "n_false", hits, converged[~choosing])
            with_threshold_error = calibrated_rate(int(hits.sum()), hits.size, n_calibration)
            row |= {
                "threshold": expit(threshold) if labels["method"] in BAYESIAN else threshold,
                "statistic_threshold": threshold,
                "binomial_lo": row["rate_lo"],
                "binomial_hi": row["rate_hi"],
                "rate_lo": with_threshold_error.lo,
                "rate_hi": with_threshold_error.hi,
            }
    return labelled(fits, rows, THRESHOLD_COLUMNS).astype(
        {"n_false": "Int64", "n_flagged": "Int64"}
    )


def power_table(fits: pd.DataFrame, thresholds: pd.DataFrame) -> pd.DataFrame:
    """How often an injected source passes each threshold of its position."""
    rows, resolved = [], defaultdict(list)
    for row in thresholds.dropna(subset="statistic_threshold").to_dict("records"):
        resolved[row["method"], position_of(row)].append(
            (row["target_rate"], row["statistic_threshold"])
        )
    for labels, skies, statistic, converged in _by_method(fits, "injected"):
        for target, threshold in resolved[labels["method"], position_of(labels)]:
            rate = rate_columns("power", "n_detected", statistic > threshold, converged)
            rows.append(labels | source_labels(skies) | {"target_rate": target} | rate)
    return labelled(fits, rows, POWER_COLUMNS)


def fixed_alpha_table(fits: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """How often Pr(n̄ ≥ 1) > α: the false-detection rate with no source, and the power with one."""
    rows = [
        labels
        | source_labels(skies)
        | {"alpha": alpha}
        | rate_columns("rate", "n_detected", statistic > logit(alpha), converged)
        for kind in ("background", "injected")
        for labels, skies, statistic, converged in _by_method(fits, kind)
        if labels["method"] in BAYESIAN
    ]
    return pd.DataFrame(rows)


def by_scenario(fits: pd.DataFrame, *kinds: str) -> Iterator[pd.DataFrame]:
    """The replicates of each scenario of these kinds. A study's are views, and need no memory."""
    wanted = np.flatnonzero(fits["kind"].isin(kinds))
    scenario = pd.factorize(fits["scenario"].iloc[wanted])[0]
    order = np.argsort(scenario, kind="stable")
    for rows in np.split(wanted[order], np.bincount(scenario).cumsum())[:-1]:
        yield fits.iloc[rows[0] : rows[-1] + 1] if np.ptp(rows) < rows.size else fits.iloc[rows]


def scenario_labels(skies: pd.DataFrame) -> dict[str, Any]:
    """Return the columns that name a scenario's test. Only a user's own sources have a `name`."""
    keys = ("name", "scenario", "dec_deg", "redshift", "simulator")
    return {key: skies[key].iloc[0] for key in keys if key in skies}


def position_of(labels: Mapping[Any, Any]) -> Any:
    """Return what is the same for all scenarios that one threshold serves."""
    return labels["name"] if "name" in labels else (labels["dec_deg"], labels["redshift"])


def labelled(fits: pd.DataFrame, rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    """Return a table of these columns, after the sources' `name` if the fits have one."""
    return pd.DataFrame(rows, columns=["name"] * ("name" in fits) + columns)


def method_names(fits: pd.DataFrame) -> list[str]:
    return [name.removesuffix("_statistic") for name in fits.columns if name.endswith("_statistic")]


def own_methods(fits: pd.DataFrame) -> list[str]:
    """Return the names of the user's methods."""
    return [name for name in method_names(fits) if name not in _OUR_METHODS]


def source_labels(skies: pd.DataFrame) -> dict[str, Any]:
    return {key: skies[key].iloc[0] for key in ("n_injected", "gamma_injected")}


def _by_method(
    fits: pd.DataFrame, kind: str
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, FloatArray, BoolArray]]:
    """Labels, replicates, statistic and convergence for each scenario of a kind and each method."""
    methods = method_names(fits)
    for skies in by_scenario(fits, kind):
        for method in methods:
            yield (
                scenario_labels(skies) | {"method": method},
                skies,
                skies[f"{method}_statistic"].to_numpy(float),
                skies[f"{method}_converged"].to_numpy(bool),
            )
