"""The likelihood of one group's parameters while all others are held, on whole grids at once.

With n the group's expected count and r_i the ratio of its density at event i to the rate of
everything else, the log likelihood is Σ log(1 + n r_i) − n. That is a smooth function of each
log r_i, so spreading the events over a lattice of log r by cubic interpolation replaces thousands
of events by about a hundred lattice points, with an error below 10⁻⁴ for each event that matters.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from nucalib.arrays import FloatArray, IntArray
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Group

_STEP = 0.25
# An event with log(n r) below this adds under 10⁻⁶ to the log likelihood.
_NEGLIGIBLE = -14.0
_LARGEST_LOG = 300.0


@dataclass(frozen=True, eq=False)
class Conditional:
    """`log_rest[draw, event]` is the log rate of all other groups at the group's `events`."""

    mixture: Mixture
    group: Group
    events: IntArray
    log_rest: FloatArray

    @classmethod
    def given(cls, mixture: Mixture, group: Group, theta: FloatArray) -> Self:
        """The group's likelihood with the other parameters at each draw of `theta`."""
        reached = np.zeros(mixture.n_events, bool)
        for member in group.members:
            reached[mixture.reaches[member].events] = True
        events = np.flatnonzero(reached)
        others = [n for n in range(len(mixture.components)) if n not in group.members]
        rest = mixture.only(others).subset(events).rates(theta)
        return cls(mixture, group, events, np.log(np.maximum(rest.T, 1e-300), order="C"))

    def log_likelihood(self, shape: FloatArray, log_norm: FloatArray) -> FloatArray:
        """As [draw, node, column], at `shape[node]` and `log_norm[node, column]`; zero at n = 0."""
        density, count_per_norm = self._density(shape)
        log_count = np.minimum(log_norm + np.log(count_per_norm)[:, None], _LARGEST_LOG)
        log_density = np.log(np.maximum(density, 1e-300, out=density), out=density)
        weights, first = _spread(log_density, self.log_rest, _NEGLIGIBLE - log_count.max())
        ratio = np.exp(np.minimum(first + _STEP * np.arange(weights.shape[2]), _LARGEST_LOG))
        count = np.exp(log_count)
        terms = ratio[:, None] * count[:, None, :]
        return np.asarray((weights @ np.log1p(terms, out=terms)).transpose(1, 0, 2) - count)

    def _density(self, shape: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The group's rate per expected event as [node, event], and its count per normalisation."""
        members = [self.mixture.components[member] for member in self.group.members]
        fluxes = [component.cell_flux(shape) for component in members]
        count = np.sum([f @ c.exposure for f, c in zip(fluxes, members, strict=True)], axis=0)
        if len(members) == 1:
            rows = self.mixture.reaches[self.group.members[0]].rows
            return (fluxes[0] / count[:, None]) @ rows.T, count
        density = np.zeros((len(shape), self.events.size))
        for member, flux in zip(self.group.members, fluxes, strict=True):
            reach = self.mixture.reaches[member]
            own = np.searchsorted(self.events, reach.events)
            density[:, own] += (flux / count[:, None]) @ reach.rows.T
        return density, count


@njit(cache=True)
def _spread(
    log_density: FloatArray, log_rest: FloatArray, floor: float
) -> tuple[FloatArray, float]:
    """Lattice weights [node, draw, point] of the log ratios above `floor`, and the first point."""
    n_nodes, n_events = log_density.shape
    n_draws = log_rest.shape[0]
    least_rest = np.full(n_events, np.inf)
    for draw in range(n_draws):
        least_rest = np.minimum(least_rest, log_rest[draw])
    highest = floor
    for node in range(n_nodes):
        for event in range(n_events):
            highest = max(highest, log_density[node, event] - least_rest[event])
    weights = np.zeros((n_nodes, n_draws, int((highest - floor) / _STEP) + 4))
    for node in range(n_nodes):
        near = np.flatnonzero(log_density[node] - least_rest > floor)
        for draw in range(n_draws):
            lattice = weights[node, draw]
            for i in near:
                position = (log_density[node, i] - log_rest[draw, i] - floor) / _STEP
                if position > 0:
                    point = int(position)
                    t = position - point
                    outer, inner = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
                    lattice[point] -= outer * (t - 2)
                    lattice[point + 1] += inner * (t - 1)
                    lattice[point + 2] -= inner * t
                    lattice[point + 3] += outer * (t + 1)
    return weights, floor - _STEP
