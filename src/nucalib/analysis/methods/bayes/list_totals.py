"""What a joint fit says of its list as a whole."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nucalib.analysis.significance.p_values import EXCESS_POST_TRIAL
from nucalib.bayes.summary import LIMIT_LEVEL, estimate
from nucalib.config.physics import Normalisation

SHARED_NAME = "each source (shared)"
_SHARED_COLUMNS = {"events": "events", "flux": "flux_1tev", "luminosity": "luminosity"}


def claimed_totals(
    posterior: xr.DataTree, summary: pd.DataFrame, joint: Mapping[str, Any]
) -> dict[str, float]:
    """Return the sources' total n̄, with no signal claimed that the scrambles don't show.

    Every source's n̄ is positive, so a sum over many empty positions is far from zero. Hence only
    detected sources count: all of a pooled list with p < 0.05, or of independent ones those with
    p < 0.05 after trials. The interval's upper end holds all sources.
    """
    draws = posterior["posterior"]["n"].to_numpy().reshape(-1, len(summary))
    detected = np.full(len(summary), joint["p_value"] < EXCESS_POST_TRIAL)
    if joint["pooling"] == "independent" and "p_post_trial" in summary:
        detected = summary["p_post_trial"].to_numpy() < EXCESS_POST_TRIAL
    total = draws[:, detected].sum(axis=1)
    totals = estimate(total) | {"lower_bound": float(np.quantile(total, 1 - LIMIT_LEVEL))}
    if np.isnan(joint["p_value"]):
        totals = dict.fromkeys(totals, np.nan)
    totals["hi"] = estimate(draws.sum(axis=1))["hi"]
    return {f"total_n_{name}": value for name, value in totals.items()}


def shared_estimates(summary: pd.DataFrame) -> dict[str, Any]:
    """The spectrum that the sources have in common, from any one's row of the pooled fit."""
    return dict(summary.filter(regex="^(gamma_|converged)").iloc[0])


def shared_limits(limits: pd.DataFrame, normalisation: Normalisation) -> pd.DataFrame:
    """The limits on the one strength that the sources have in common, from any one's rows."""
    kept = ["quantity", "spectrum", "gamma", "level", _SHARED_COLUMNS[normalisation]]
    return limits[kept].assign(name=SHARED_NAME).reindex(columns=limits.columns)
