"""The convergence criteria, and the check of Stan's log density against the exact one."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base.array import array_stats

from nucalib.arrays import FloatArray
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Model
from nucalib.bayes.stan.coordinates import Coordinates
from nucalib.bayes.stan.sampler import CHAINS, Chains

# The criteria of Capel et al. (2024), but for their R̂ < 1.1.
LEAST_ESS, MOST_RHAT = 1000, 1.01
MOST_ERROR_SD, MOST_ERROR = 0.01, 0.05
_CHECKED_DRAWS = 200


@dataclass(frozen=True)
class Diagnostics:
    """The worst bulk ESS and rank-normalised R̂ over all parameters and sources' n̄.

    `error_sd` and `error_max` describe Stan's log density less the exact one, about its mean.
    """

    ess: float
    rhat: float
    divergences: int
    error_sd: float
    error_max: float

    @property
    def exact(self) -> bool:
        """Whether Stan's log density is within 0.01 of the exact one in rms, and 0.05 at worst."""
        return self.error_sd <= MOST_ERROR_SD and self.error_max <= MOST_ERROR

    @property
    def mixed(self) -> bool:
        """Whether ESS > 1000 and R̂ < 1.01, with no divergence."""
        return self.ess > LEAST_ESS and self.rhat < MOST_RHAT and self.divergences == 0

    @property
    def converged(self) -> bool:
        return self.exact and self.mixed


def diagnose(
    coordinates: Coordinates, mixture: Mixture, chains: Chains
) -> tuple[FloatArray, Diagnostics]:
    """Return the parameters' draws as [draw, parameter], and their diagnostics.

    The exact density is Python's, on all events. So the check sees a bad compression, and also any
    disagreement between the two languages on a prior, a spectrum or a Jacobian.
    """
    model = coordinates.model
    theta, log_jacobian = coordinates.theta(chains.z)
    # The most extreme draws are where a compression fails first.
    checked = np.union1d(
        np.arange(0, len(theta), max(len(theta) // _CHECKED_DRAWS, 1)),
        np.argsort(abs(chains.z).max(axis=1))[-10:],
    )
    exact = mixture.log_likelihood(theta[checked]) + model.log_prior(theta[checked])
    error = chains.log_density[checked] - log_jacobian[checked] - exact
    error -= error.mean()
    ess, rhat = worst_mixing(model, theta, CHAINS)
    return theta, Diagnostics(
        ess, rhat, chains.divergences, float(error.std()), float(abs(error).max())
    )


def worst_mixing(model: Model, theta: FloatArray, n_chains: int) -> tuple[float, float]:
    """Return the least bulk ESS and the greatest rank R̂ over the parameters and sources' n̄."""
    counts = [source.log_count(theta) for source in model.components[: len(model.sources)]]
    draws = np.vstack([theta.T, *counts]).reshape(-1, n_chains, len(theta) // n_chains)
    with np.errstate(all="ignore"):  # a stuck chain has no variance, and so does not converge
        ess, rhat = array_stats.ess(draws, method="bulk"), array_stats.rhat(draws, method="rank")
    return float(ess.min()), float(rhat.max())
