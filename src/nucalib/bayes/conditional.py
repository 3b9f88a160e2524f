"""The likelihood of one group's parameters while all others are held, on whole grids at once.

With n the group's expected count and r_i the ratio of its density at event i to the rate of
everything else, the log likelihood is Σ log(1 + n r_i) − n. That is a smooth function of each
log r_i, so spreading the events over a lattice of log r by cubic interpolation replaces thousands
of events by about a hundred lattice points, with an error below 10⁻⁴ for each event that matters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from nucalib.arrays import FloatArray, IntArray
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Group

_STEP = 0.25
# Where log(n r) is below this, log(1 + n r) is n r to 3 × 10⁻⁶.
_LINEAR = -6.0
_LARGEST_LOG = 300.0


@dataclass(frozen=True, eq=False)
class Conditional:
    """`rest[event, draw]` is the rate of all other groups at the group's `events`."""

    mixture: Mixture
    group: Group
    events: IntArray
    rest: FloatArray

    @classmethod
    def given(cls, mixture: Mixture, group: Group, theta: FloatArray) -> Self:
        """The group's likelihood with the other parameters at each draw of `theta`."""
        reached = np.zeros(mixture.n_events, bool)
        for member in group.members:
            reached[mixture.reaches[member].events] = True
        events = np.flatnonzero(reached)
        others = mixture.only([n for n in range(len(mixture.components)) if n not in group.members])
        if 2 * events.size > mixture.n_events:  # cheaper than copying the events' rows
            rest = others.rates(theta)[events]
        else:
            rest = others.subset(events).rates(theta)
        return cls(mixture, group, events, np.maximum(rest, 1e-150))

    def log_likelihood(self, shape: FloatArray, log_norm: FloatArray) -> FloatArray:
        """As [draw, node, column], at `shape[node]` and `log_norm[node, column]`; zero at n = 0."""
        density, count_per_norm = self._density(shape)
        log_count = np.minimum(log_norm + np.log(count_per_norm)[:, None], _LARGEST_LOG)
        floor = _LINEAR - log_count.max()
        # Most events are too far from a source to need more than the linear term.
        is_near = density.max(axis=0) > np.exp(min(floor, _LARGEST_LOG)) * self._least_rest
        near = np.flatnonzero(is_near)
        close, rest = density.take(near, axis=1) + 1e-300, self.rest.take(near, axis=0)
        weights, linear = _spread(close, np.log(close), 1 / rest, np.log(rest), floor)
        linear += density @ (~is_near[:, None] / self.rest)
        lattice = floor + _STEP * np.arange(-1, weights.shape[2] - 1)
        count = np.exp(log_count)[:, None, :]
        terms = np.exp(np.minimum(lattice, _LARGEST_LOG))[:, None] * count
        values = weights @ np.log1p(terms, out=terms) + (linear[:, :, None] - 1) * count
        return np.asarray(values.transpose(1, 0, 2))

    @cached_property
    def _least_rest(self) -> FloatArray:
        return np.asarray(np.ascontiguousarray(self.rest.T).min(axis=0))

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
    density: FloatArray,
    log_density: FloatArray,
    inverse_rest: FloatArray,
    log_rest: FloatArray,
    floor: float,
) -> tuple[FloatArray, FloatArray]:
    """Lattice weights [node, draw, point] of the ratios above `floor`, and the sum of those below.

    Point 1 lies at `floor`.
    """
    n_nodes, (n_events, n_draws) = len(log_density), log_rest.shape
    highest = floor
    for i in range(n_events):
        highest = max(highest, log_density[:, i].max() - log_rest[i].min())
    weights = np.zeros((n_nodes, n_draws, int((highest - floor) / _STEP) + 5))
    linear = np.zeros((n_nodes, n_draws))
    for node in range(n_nodes):
        for i in range(n_events):
            height = log_density[node, i] - floor
            for draw in range(n_draws):
                position = (height - log_rest[i, draw]) / _STEP
                if position <= 0:
                    linear[node, draw] += density[node, i] * inverse_rest[i, draw]
                    continue
                point = int(position)
                t = position - point
                outer, inner = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
                weights[node, draw, point] -= outer * (t - 2)
                weights[node, draw, point + 1] += inner * (t - 1)
                weights[node, draw, point + 2] -= inner * t
                weights[node, draw, point + 3] += outer * (t + 1)
    return weights, linear
