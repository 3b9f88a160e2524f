"""The fit of one source with no sampling, on the routine that gives Stan's fits their log odds.

The backgrounds' parameters get Gauss-Hermite nodes about their joint mode. Their posterior is so
nearly normal that, along its principal axes, the integral is the product of one integral an axis.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.backgrounds import BackgroundPosterior, is_stuck
from nucalib.bayes.detection import Side, integrate_sides
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Model
from nucalib.errors import InputError

_MOST_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class QuadratureFit:
    """The source's posterior, with the backgrounds integrated out, below and above n̄ = 1.

    `settled` says that the backgrounds' nodes lie about the mode of their posterior.
    """

    model: Model
    mixture: Mixture
    sides: tuple[Side, Side]
    settled: bool = False

    @property
    def log_odds(self) -> float:
        """ln[Pr(n̄ ≥ 1) / Pr(n̄ < 1)]."""
        return float(self.sides[1].log_mass[0] - self.sides[0].log_mass[0])

    def probabilities(self) -> list[FloatArray]:
        """Return each node's share of the posterior, as [node, column] on each side of n̄ = 1."""
        total = np.logaddexp(*(side.log_mass[0] for side in self.sides))
        return [np.exp(side.log_weight[0] - total) for side in self.sides]

    def draws(self, rng: np.random.Generator, count: int) -> FloatArray:
        """Return rows of theta with the source's columns from its posterior, and the rest NaN.

        They are stratified, and each is spread over the cell that its node stands for.
        """
        source, theta = self.model.components[0], np.full((count, len(self.model.priors)), np.nan)
        probability = np.concatenate([share.ravel() for share in self.probabilities()])
        chosen = np.searchsorted(probability.cumsum(), (np.arange(count) + rng.random()) / count)
        low, high = np.concatenate([side.cells() for side in self.sides], axis=1)
        chosen = np.minimum(chosen, probability.size - 1)
        points = low[chosen] + (high - low)[chosen] * rng.random((count, low.shape[1]))
        theta[:, source.shape] = points[:, :-1]
        theta[:, source.norm] = points[:, -1] - np.log(source.count_per_norm(points[:, :-1]))
        return theta


def fit_by_quadrature(model: Model, mixture: Mixture, refinement: int = 1) -> QuadratureFit:
    """Fit one source with no sampling. `refinement` multiplies the nodes along every axis."""
    if len(model.sources) != 1 or model.pools:
        raise InputError("Quadrature fits one source; fit several with Stan.")
    backgrounds = BackgroundPosterior(model, mixture)
    size, (nodes, weights) = len(backgrounds.columns), _hermite(4 * refinement - 1)
    stencil = np.vstack([np.zeros(size), np.kron(np.eye(size), nodes[:, None])])
    centre, axes = backgrounds.laplace()
    for _ in range(_MOST_ROUNDS):
        scores = centre + stencil @ axes.T
        sides = integrate_sides(model, mixture, 0, backgrounds.theta(scores), refinement)
        without_source = backgrounds.log_density(scores) + 0.5 * (stencil**2).sum(axis=1)
        below, above = (_marginal(side, without_source, weights) for side in sides)
        result = QuadratureFit(model, mixture, (below, above))
        # A bright source takes events from the backgrounds, which moves their mode.
        total = without_source + np.logaddexp(*(side.log_mass for side in sides))
        pull = total[1:].reshape(size, -1) @ nodes / (nodes @ nodes)
        if abs(pull).max() < 1 and not is_stuck(centre):
            return replace(result, settled=True)
        with_source = replace(backgrounds, sources=result.draws(np.random.default_rng(0), 16))
        centre, axes = with_source.laplace((centre, axes))
    return result


def _marginal(side: Side, without_source: FloatArray, weights: FloatArray) -> Side:
    """Integrate over the stencil: the centre's value times one factor for each axis."""
    values = side.log_weight + without_source[:, None, None]
    with np.errstate(invalid="ignore"):  # a node outside the prior's bounds is −∞ at every draw
        relative = np.nan_to_num(np.minimum(values[1:] - values[0], 300))
    along = np.exp(relative).reshape(len(relative) // weights.size, weights.size, *values.shape[1:])
    factors = 1 - weights.sum() + np.einsum("w,awnc->anc", weights, along)
    return replace(side, log_weight=values[:1] + np.log(factors).sum(axis=0))


@cache
def _hermite(size: int) -> tuple[FloatArray, FloatArray]:
    """An odd Gauss-Hermite rule for the standard normal, without its node at the centre."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(size)
    return np.delete(nodes, size // 2), np.delete(weights / weights.sum(), size // 2)
