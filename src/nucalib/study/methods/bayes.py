"""The Stan fit of a replicate, as columns of its row."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from scipy.special import expit

from nucalib.bayes import Fit, fit
from nucalib.study.methods.estimate_columns import estimate_columns
from nucalib.study.skies import Replicate, Skies
from nucalib.study.tables.ranks import rank_columns
from nucalib.study.tables.reliability import association_columns


def bayes_method(
    skies: Skies, executable: Path, compressed: bool = True
) -> Callable[[Replicate], dict[str, float]]:
    comparable = len(skies.model.priors) == len(skies.world.model.priors)

    def method(replicate: Replicate) -> dict[str, float]:
        rng = skies.rng(replicate.number, "bayes")
        result = fit(skies.model, replicate.events, rng, executable, compressed)
        from_prior, estimates = skies.scenario.kind == "prior", result
        if skies.interval_model is not skies.model:
            estimates = fit(skies.interval_model, replicate.events, rng, executable, odds=False)
        return (
            detection_columns(result)
            | estimate_columns(replicate, estimates.mixture, estimates.theta)
            | {"converged": result.converged and estimates.converged}
            | association_columns(result, binned=from_prior)
            | (rank_columns(result, replicate.theta) if from_prior and comparable else {})
        )

    return method


def detection_columns(result: Fit) -> dict[str, float]:
    log_odds = float(result.log_odds.max())
    return {
        "statistic": log_odds,
        "p_detect": float(expit(log_odds)),
        "converged": result.converged,
        **asdict(result.diagnostics),
        "attempts": result.attempts,
        "kept_events": result.kept_events,
    }
