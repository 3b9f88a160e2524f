"""The fit of a replicate by quadrature, and its check against Stan."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import expit

from nucalib.bayes import Fit, fit
from nucalib.bayes.quadrature import QuadratureFit, fit_by_quadrature
from nucalib.bayes.stan.diagnostics import LEAST_ESS
from nucalib.calibration.thresholds import tied
from nucalib.errors import InputError
from nucalib.study.methods.estimate_columns import estimate_columns
from nucalib.study.replicates import Replicate

# Stan fits the first few replicates of every scenario too, and one in every thousand after them.
_FIRST_CHECKED, _CHECKED_EVERY = 3, 1000
_SIGMAS = 6
_DRAWS = 2000


def quadrature_method(
    executable: Path | None, with_estimates: bool = True
) -> Callable[[Replicate], dict[str, float]]:
    """Return the method. With an `executable`, Stan checks a few of its fits."""

    def method(replicate: Replicate) -> dict[str, float]:
        analysis, mixture, number = replicate.analysis, replicate.mixture, replicate.number
        result = estimates = fit_by_quadrature(analysis.model, mixture)
        log_odds = float(tied(result.log_odds))
        columns = {"statistic": log_odds, "p_detect": float(expit(log_odds))}
        if with_estimates and replicate.has_source:
            if replicate.checks_intervals and analysis.interval_model is not analysis.model:
                mixture = analysis.interval_model.mixture(replicate.events)
                estimates = fit_by_quadrature(analysis.interval_model, mixture)
            draws = estimates.draws(replicate.rng("quadrature"), _DRAWS)
            columns |= estimate_columns(replicate, estimates.model, mixture, draws)
        if executable is not None:
            is_due = number < _FIRST_CHECKED or number % _CHECKED_EVERY == 0
            columns["stan_checked"] = is_due and _agrees_with_stan(replicate, result, executable)
        return columns | {"converged": result.settled and estimates.settled}

    return method


def _agrees_with_stan(replicate: Replicate, result: QuadratureFit, executable: Path) -> bool:
    """False if Stan did not converge; a disagreement stops the study."""
    sampled = fit(result.model, replicate.events, replicate.rng("bayes"), executable)
    if sampled.diagnostics.converged and (sigmas := disagreement(result, sampled)) > _SIGMAS:
        raise InputError(
            f"Quadrature and Stan disagree by {sigmas:.0f} standard errors on replicate "
            f"{replicate.number} of {replicate.scenario.name}; quadrature can't be trusted with "
            "these settings, so set the engine to stan."
        )
    return sampled.diagnostics.converged


def disagreement(result: QuadratureFit, sampled: Fit) -> float:
    """The worst difference, in Monte Carlo errors, in Pr(n̄ ≥ 1) and in the means of log n̄ and γ.

    The probability is counted from Stan's draws, so no quadrature enters that side.
    """
    source = sampled.model.components[0]
    draws = result.draws(np.random.default_rng(0), 10 * _DRAWS)
    ours, stans = (
        np.column_stack([source.log_count(t), t[:, source.shape]]) for t in (draws, sampled.theta)
    )
    # Indicators and means mix somewhat more slowly than the ranks that the criterion is set on.
    effective = LEAST_ESS * 0.8
    means = abs(ours.mean(axis=0) - stans.mean(axis=0)) / ours.std(axis=0) * np.sqrt(effective)
    probability = expit(result.log_odds)
    error = np.sqrt(probability * (1 - probability) / effective) + 2 / effective
    return float(max(means.max(), abs(np.mean(stans[:, 0] >= 0) - probability) / error))
