"""A few weighted events whose log likelihood is that of all events, up to a constant.

The log likelihood is a sum of one function of theta for each event, and those functions span a
space of low dimension. Weights may be negative, and the sum is good only where it was probed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.bayes.mixture import Mixture

_FIRST_PROBES = 128
_MOST_PROBES = 4096
# With fewer probes than this for each kept event, the weights would fit the probes alone.
_PROBES_PER_EVENT = 3


@dataclass(frozen=True, eq=False)
class Compressed:
    """Events with `weights` w_i, for which ln L = Σ_i w_i ln Σ_j r_j − n̄_tot."""

    mixture: Mixture
    weights: FloatArray

    @classmethod
    def all_events(cls, mixture: Mixture) -> Self:
        """Return the exact likelihood: every event, with a weight of 1."""
        return cls(mixture, np.ones(mixture.n_events))


def compress(
    mixture: Mixture, owner: IntArray, probes: Callable[[int], FloatArray], tolerance: float
) -> Compressed:
    """Return weighted events whose ln L has a root-mean-square error of `tolerance` at most.

    `probes(n)` gives n values of theta. Events with one `owner` are compressed together: those
    nearest one source depend on few parameters, however many sources there are.
    """
    owners = np.unique(owner)
    weights = np.zeros(mixture.n_events)
    for events in (np.flatnonzero(owner == label) for label in owners):
        weights[events] = _weights(mixture.subset(events), probes, tolerance / np.sqrt(owners.size))
    kept = np.flatnonzero(weights)
    return Compressed(mixture.subset(kept), weights[kept])


def _weights(mixture: Mixture, probes: Callable[[int], FloatArray], tolerance: float) -> FloatArray:
    # Stan's cost for an event is the number of components that can have made it.
    cost = np.bincount(np.concatenate([reach.events for reach in mixture.reaches]))
    n_probes = _FIRST_PROBES
    while n_probes <= _MOST_PROBES and n_probes // _PROBES_PER_EVENT < mixture.n_events:
        terms = mixture.rates(probes(n_probes))
        np.log(terms, out=terms)
        terms -= terms.mean(axis=1, keepdims=True)
        if (
            weights := matching_pursuit(terms, cost, tolerance, n_probes // _PROBES_PER_EVENT)
        ) is not None:
            return weights
        n_probes *= 2
    return np.ones(mixture.n_events)


def matching_pursuit(
    terms: FloatArray, cost: IntArray, tolerance: float, most: int
) -> FloatArray | None:
    """Return weights, at most `most` not zero, for the rows of `terms` that give the sum of all.

    Each step takes the row that lowers the error most for its cost, once all weights are fitted
    anew (order-recursive matching pursuit). None if `most` rows don't reach the tolerance.
    """
    total = terms.sum(axis=0)
    residual, basis, chosen = total.copy(), np.zeros((most, total.size)), list[int]()
    overlap, unexplained = terms @ residual, np.einsum("ij,ij->i", terms, terms)
    # What is left of a row below this is rounding, and would need a huge weight.
    least = 1e-12 * unexplained + 1e-300
    while np.sqrt(np.mean(residual**2)) > tolerance:
        if len(chosen) == most:
            return None
        row = int(
            np.argmax(overlap**2 / np.maximum(unexplained, least) / cost * (unexplained > least))
        )
        direction = terms[row]
        for _ in range(2):  # a second pass restores the orthogonality that rounding takes
            direction = direction - (basis @ direction) @ basis
        if not direction.any():
            return None
        basis[len(chosen)] = direction = direction / np.linalg.norm(direction)
        chosen.append(row)
        projection, step = terms @ direction, direction @ residual
        residual -= step * direction
        overlap -= step * projection
        unexplained -= projection**2
    weights = np.zeros(len(terms))
    weights[chosen] = np.linalg.lstsq(terms[chosen].T, total)[0]
    return weights
