"""Each event's origin and true energy, whose distributions given theta are exact."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.fitting import Fit

_DRAWS_AT_ONCE = 128
_HOPELESS = 1e-3


@dataclass(frozen=True, eq=False)
class Associations:
    """Posterior probabilities of `origin[event, component]` and `energy[event, cell]`."""

    origin: FloatArray
    energy: FloatArray


def associations(fit: Fit, most_draws: int = 2000) -> Associations:
    return Associations(
        origin_probabilities(fit, most_draws), _energy_probabilities(fit, most_draws)
    )


def origin_probabilities(fit: Fit, most_draws: int) -> FloatArray:
    """Equation 6 of Capel et al. (2024), averaged over the posterior, as [event, component]."""
    mixture = fit.mixture
    origin = np.zeros((mixture.n_events, len(mixture.components)))
    for theta, weight in _weighted_draws(fit, most_draws):
        for number, reach in enumerate(mixture.reaches):
            rates = mixture.component_rates(number, theta)
            origin[reach.events, number] += np.vecdot(rates, weight[reach.events])
    return origin


def source_probabilities(fit: Fit, most_draws: int) -> FloatArray:
    """The first source's column of `origin_probabilities`, with zero for hopeless events.

    Those stay below `_HOPELESS` even with the greatest flux that any draw has at each energy.
    """
    mixture, source = fit.mixture, fit.model.components[0]
    brightest = source.flux(fit.theta[:: -(-len(fit.theta) // most_draws)]).max(axis=0)
    rest = mixture.only([len(mixture.components) - 1]).rates(fit.theta[:1])[:, 0]
    reach = mixture.reaches[0]
    hopeful = reach.events[reach.rows @ brightest > _HOPELESS * rest[reach.events]]
    probability = np.zeros(mixture.n_events)
    fewer = replace(fit, mixture=mixture.subset(hopeful))
    probability[hopeful] = origin_probabilities(fewer, most_draws)[:, 0]
    return probability


def _energy_probabilities(fit: Fit, most_draws: int) -> FloatArray:
    mixture = fit.mixture
    rows = [reach.rows for reach in mixture.reaches[:-1]]
    # A background estimated from data has no spectrum, so its events count as atmospheric here.
    last = fit.model.atmospheric_rows(fit.events, fit.model.likelihood.sky_rows(fit.events))
    rows.append(
        last / np.maximum(last.sum(axis=1, keepdims=True), 1e-300) * mixture.reaches[-1].rows
    )
    energy = np.zeros(rows[-1].shape)
    for theta, weight in _weighted_draws(fit, most_draws):
        for own, component, reach in zip(rows, mixture.components, mixture.reaches, strict=True):
            energy[reach.events] += own * (weight[reach.events] @ component.flux(theta))
    return energy


def _weighted_draws(fit: Fit, most_draws: int) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Blocks of draws, each with 1 / (number of draws × total rate) as [event, draw]."""
    theta = fit.theta[:: -(-len(fit.theta) // most_draws)]
    for block in np.array_split(theta, -(-len(theta) // _DRAWS_AT_ONCE)):
        yield block, 1 / (len(theta) * fit.mixture.rates(block))
