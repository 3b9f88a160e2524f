"""The Bayesian fit of a replicate, as columns of its row."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.special import expit

from nucalib.arrays import FloatArray
from nucalib.bayes import Fit, Model, fit
from nucalib.bayes.quantities import source_quantities
from nucalib.study.skies import Replicate, Skies


def bayes_method(
    skies: Skies, executable: Path, compressed: bool = True
) -> Callable[[Replicate], dict[str, float]]:
    def method(replicate: Replicate) -> dict[str, float]:
        rng = skies.rng(replicate.number, "bayes")
        result = fit(skies.model, replicate.events, rng, executable, compressed)
        return bayes_columns(result, replicate.theta)

    return method


def bayes_columns(result: Fit, truth: FloatArray) -> dict[str, float]:
    """`*_below` is the posterior probability below the truth, which gives coverage at any level."""
    log_odds = float(result.log_odds.max())
    columns = {
        "statistic": log_odds,
        "p_detect": float(expit(log_odds)),
        "converged": result.diagnostics.converged,
        **asdict(result.diagnostics),
        "attempts": result.attempts,
        "kept_events": result.kept_events,
    }
    true = reported_quantities(result.model, truth[None])
    for name, draws in reported_quantities(result.model, result.theta).items():
        columns[f"{name}_mean"], columns[f"{name}_sd"] = draws.mean(), draws.std()
        columns[f"{name}_lo"], columns[f"{name}_hi"] = np.quantile(draws, [0.05, 0.95])
        columns[f"{name}_below"] = (
            np.nan if np.isnan(true[name][0]) else np.mean(draws < true[name])
        )
    return columns


def reported_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    return {name: values[:, 0] for name, values in source_quantities(model, theta).items()}
