"""The fit of a replicate by quadrature, and its check against Stan."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import expit

from nucalib.bayes import Fit, fit
from nucalib.bayes.quadrature import QuadratureFit, fit_by_quadrature
from nucalib.bayes.stan.diagnostics import LEAST_ESS
from nucalib.errors import InputError
from nucalib.study.methods.estimate_columns import estimate_columns
from nucalib.study.skies import Replicate, Skies

# Stan fits the first few replicates of every scenario too, and one in every thousand after them.
_FIRST_CHECKED, _CHECKED_EVERY = 3, 1000
_SIGMAS = 6
_DRAWS = 2000


def quadrature_method(
    skies: Skies, executable: Path, with_estimates: bool = True
) -> Callable[[Replicate], dict[str, float]]:
    """Skies with no fixed or prior-drawn source get only the statistic, which is all they serve."""

    def method(replicate: Replicate) -> dict[str, float]:
        model, number = skies.model, replicate.number
        result = fit_by_quadrature(model, replicate.mixture)
        columns = {
            "statistic": result.log_odds,
            "p_detect": float(expit(result.log_odds)),
            "converged": result.settled,
            "stan_checked": False,
        }
        if with_estimates and skies.scenario.kind in ("injected", "prior"):
            estimates, mixture = result, replicate.mixture
            if skies.interval_model is not model:
                mixture = skies.interval_model.mixture(replicate.events)
                estimates = fit_by_quadrature(skies.interval_model, mixture)
            draws = estimates.draws(skies.rng(number, "quadrature"), _DRAWS)
            columns |= estimate_columns(replicate, mixture, draws)
            columns["converged"] = result.settled and estimates.settled
        if number < _FIRST_CHECKED or number % _CHECKED_EVERY == 0:
            sampled = fit(model, replicate.events, skies.rng(number, "bayes"), executable)
            columns["stan_checked"] = sampled.diagnostics.converged
            if (
                sampled.diagnostics.converged
                and (sigmas := disagreement(result, sampled)) > _SIGMAS
            ):
                raise InputError(
                    f"Quadrature and Stan disagree by {sigmas:.0f} standard errors on replicate "
                    f"{number} of {skies.scenario.name}; quadrature can't be trusted with these "
                    "settings, so set the engine to stan."
                )
        return columns

    return method


def disagreement(result: QuadratureFit, sampled: Fit) -> float:
    """The worst difference, in Monte Carlo errors, in Pr(n̄ ≥ 1) and in the means of log n̄ and γ.

    The probability is counted from Stan's draws, so no quadrature enters that side.
    """
    source = sampled.model.components[0]
    draws = result.draws(np.random.default_rng(0), 10 * _DRAWS)
    ours, stans = (
        np.column_stack([source.log_count(t), t[:, source.shape]]) for t in (draws, sampled.theta)
    )
    # Indicators and means mix somewhat more slowly than the ranks that the bar is set on.
    effective = LEAST_ESS * 0.8
    means = abs(ours.mean(axis=0) - stans.mean(axis=0)) / ours.std(axis=0) * np.sqrt(effective)
    probability = expit(result.log_odds)
    error = np.sqrt(probability * (1 - probability) / effective) + 2 / effective
    return float(max(means.max(), abs(np.mean(stans[:, 0] >= 0) - probability) / error))
