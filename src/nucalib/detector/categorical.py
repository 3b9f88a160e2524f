"""Draws from many discrete distributions at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Categorical:
    """Distribution k's cumulative probabilities run from k to k + 1, so one search serves all."""

    cumulative: FloatArray
    starts: IntArray

    @classmethod
    def from_ragged(cls, weights: FloatArray, starts: IntArray) -> Self:
        """Return distributions, the k-th of `weights[starts[k]:starts[k + 1]]`, not all 0."""
        sums = [np.cumsum(part, dtype=float) for part in np.split(weights, starts[1:-1])]
        return cls(np.concatenate([k + part / part[-1] for k, part in enumerate(sums)]), starts)

    @classmethod
    def from_rows(cls, weights: FloatArray) -> Self:
        """Return a distribution along the last axis for each of the others, in C order."""
        return cls.from_ragged(weights.ravel(), np.arange(0, weights.size + 1, weights.shape[-1]))

    def draw(self, rng: np.random.Generator, distribution: IntArray) -> IntArray:
        """Return an outcome of each of the numbered distributions, counted from its own first."""
        position = distribution + rng.random(distribution.size)
        # Searching in order stays in the processor's cache, which more than pays for the sort.
        order, found = np.argsort(position), np.empty(position.size, np.intp)
        found[order] = np.searchsorted(self.cumulative, position[order], side="right")
        return np.minimum(found, self.starts[distribution + 1] - 1) - self.starts[distribution]
