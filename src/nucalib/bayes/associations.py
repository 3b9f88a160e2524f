"""Each event's origin and true energy, whose distributions given theta are exact."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.fitting import Fit

_DRAWS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Associations:
    """Posterior probabilities of `origin[event, component]` and `energy[event, cell]`."""

    origin: FloatArray
    energy: FloatArray


def associations(fit: Fit, most_draws: int = 2000) -> Associations:
    """Equation 6 of Capel et al. (2024), averaged over the posterior, and likewise the energies."""
    mixture, theta = fit.mixture, fit.theta[:: -(-len(fit.theta) // most_draws)]
    # For each component, the mean over draws of its cell flux divided by the event's total rate.
    shares = [np.zeros(reach.rows.shape) for reach in mixture.reaches]
    for part in np.array_split(theta, -(-len(theta) // _DRAWS_AT_ONCE)):
        weight = 1 / (len(theta) * mixture.rates(part))
        for share, component, reach in zip(
            shares, mixture.components, mixture.reaches, strict=True
        ):
            share += weight[reach.events] @ component.flux(part)
    rows = [reach.rows for reach in mixture.reaches[:-1]]
    rows.append(fit.model.atmospheric_rows(fit.events, rows[-1]))
    origin, energy = np.zeros((mixture.n_events, len(rows))), np.zeros(rows[-1].shape)
    for number, reach in enumerate(mixture.reaches):
        joint = rows[number] * shares[number]
        origin[reach.events, number] = joint.sum(axis=1)
        energy[reach.events] += joint
    return Associations(origin, energy)
