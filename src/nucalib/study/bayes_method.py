"""The Stan fit of a replicate, as columns of its row."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.special import expit

from nucalib.arrays import FloatArray
from nucalib.bayes import Fit, Model, fit
from nucalib.study.ranks import rank_columns
from nucalib.study.reliability import association_columns
from nucalib.study.skies import Replicate, Skies, reported_quantities


def bayes_method(
    skies: Skies, executable: Path, compressed: bool = True
) -> Callable[[Replicate], dict[str, float]]:
    def method(replicate: Replicate) -> dict[str, float]:
        rng = skies.rng(replicate.number, "bayes")
        result = fit(skies.model, replicate.events, rng, executable, compressed)
        from_prior = skies.scenario.kind == "prior"
        return (
            detection_columns(result)
            | estimate_columns(skies.model, result.theta, replicate.truth)
            | association_columns(result, binned=from_prior)
            | (rank_columns(result, replicate.theta) if from_prior else {})
        )

    return method


def detection_columns(result: Fit) -> dict[str, float]:
    log_odds = float(result.log_odds.max())
    return {
        "statistic": log_odds,
        "p_detect": float(expit(log_odds)),
        "converged": result.diagnostics.converged,
        **asdict(result.diagnostics),
        "attempts": result.attempts,
        "kept_events": result.kept_events,
    }


def estimate_columns(
    model: Model, theta: FloatArray, truth: Mapping[str, float]
) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, draws in reported_quantities(model, theta).items():
        columns |= summary_columns(name, draws, truth[name])
    return columns


def summary_columns(name: str, draws: FloatArray, truth: float) -> dict[str, float]:
    """`*_below` is the posterior probability below the truth, which gives coverage at any level."""
    low, high = np.quantile(draws, [0.05, 0.95])
    below = np.nan if np.isnan(truth) else np.mean(draws < truth)
    summary = {"mean": draws.mean(), "sd": draws.std(), "lo": low, "hi": high, "below": below}
    return {f"{name}_{key}": float(value) for key, value in summary.items()}
