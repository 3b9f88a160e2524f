"""The likelihood of one group's parameters while all others are held, on whole grids at once.

With n the group's expected count and r_i the ratio of its density at event i to the rate of
everything else, the log likelihood is Σ log(1 + n r_i) − n. That is a smooth function of each
log r_i, so spreading the events over a lattice of log r by cubic interpolation replaces thousands
of events by about a hundred lattice points, with an error below 10⁻⁴ for each event that matters.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Group

_STEP = 0.25
# Where log(n r) is below this, log(1 + n r) is n r to 3 × 10⁻⁶.
_LINEAR = -6.0
_LARGEST_LOG = 300.0
_DRAWS_AT_ONCE = 40

# A member's rows [draw or template, event, bin], and those events' places among the group's.
type Rows = tuple[FloatArray, IntArray]


@dataclass(frozen=True, eq=False)
class Conditional:
    """`rest[event, draw]` is the rate of all other groups at the group's `events`.

    `weights[draw, template]` are those of its templates; one row serves if they never vary.
    """

    mixture: Mixture
    group: Group
    events: IntArray
    rest: FloatArray
    weights: FloatArray

    @classmethod
    def given(cls, mixture: Mixture, group: Group, theta: FloatArray) -> Self:
        """Return the group's likelihood with the other parameters at each draw of `theta`."""
        reached = np.zeros(mixture.n_events, bool)
        for member in group.members:
            reached[mixture.reaches[member].events] = True
        events = np.flatnonzero(reached)
        others = mixture.only([n for n in range(len(mixture.components)) if n not in group.members])
        if 2 * events.size > mixture.n_events:  # cheaper than copying the events' rows
            rest = others.rates(theta)[events]
        else:
            rest = others.subset(events).rates(theta)
        weights = mixture.components[group.members[0]].template_weights(theta)
        return cls(mixture, group, events, np.maximum(rest, 1e-150), weights)

    def of_draws(self, draws: slice) -> Self:
        """Return this likelihood, given only some of the draws."""
        weights = self.weights[draws] if len(self.weights) > 1 else self.weights
        return replace(self, rest=self.rest[:, draws], weights=weights)

    def log_likelihood(self, shape: FloatArray, log_norm: FloatArray) -> FloatArray:
        """Return ln L(n̄) − ln L(0) as [draw, node, column].

        The group's parameters are `shape[node]` and `log_norm[node, column]`.
        """
        if len(self.weights) > _DRAWS_AT_ONCE:
            firsts = range(0, len(self.weights), _DRAWS_AT_ONCE)
            parts = (self.of_draws(slice(first, first + _DRAWS_AT_ONCE)) for first in firsts)
            return np.concatenate([part.log_likelihood(shape, log_norm) for part in parts])
        fluxes, count_per_norm = self._fluxes(shape)
        log_count = np.minimum(log_norm + np.log(count_per_norm)[:, None], _LARGEST_LOG)
        floor = _LINEAR - log_count.max()
        # Most events are too far from a source to need more than the linear term.
        typical = self._densities(fluxes, self._typical_rows)[:, 0]
        is_near = typical.max(axis=0) > np.exp(min(floor, _LARGEST_LOG)) * self._least_rest
        near, far_weight = np.flatnonzero(is_near), ~is_near[:, None] / self.rest
        if len(self.weights) == 1:
            close, far = typical.take(near, axis=1)[:, None], typical @ far_weight
        else:
            close, far = self._by_draw(fluxes, is_near, far_weight)
        close, rest = np.maximum(close, 1e-300), self.rest.take(near, axis=0).T.copy()
        weights, linear = _spread(close, np.log(close), 1 / rest, np.log(rest), floor)
        linear += far - self._expected(fluxes)

        lattice = floor + _STEP * np.arange(-1, weights.shape[2] - 1)
        count = np.exp(log_count)[:, None, :]
        terms = np.exp(np.minimum(lattice, _LARGEST_LOG))[:, None] * count
        values = weights @ np.log1p(terms, out=terms) + linear[:, :, None] * count
        return np.asarray(values.transpose(1, 0, 2))

    @cached_property
    def _least_rest(self) -> FloatArray:
        return np.asarray(np.ascontiguousarray(self.rest.T).min(axis=0))

    def _fluxes(self, shape: FloatArray) -> tuple[list[FloatArray], FloatArray]:
        """Each member's flux [node, bin] at n̄ = 1 in all, and that n̄ per normalisation."""
        members = [self.mixture.components[member] for member in self.group.members]
        fluxes = [component.cell_flux(shape) for component in members]
        count = np.sum([f @ c.exposure for f, c in zip(fluxes, members, strict=True)], axis=0)
        pairs = zip(fluxes, members, strict=True)
        return [c.in_bins(flux / count[:, None]) for flux, c in pairs], count

    def _expected(self, fluxes: list[FloatArray]) -> FloatArray:
        """The group's expected count over its n̄, as [node, draw]."""
        members = (self.mixture.components[member] for member in self.group.members)
        pairs = zip(fluxes, members, strict=True)
        return np.asarray(sum(flux @ (self.weights @ c.template_exposure).T for flux, c in pairs))

    def _densities(self, fluxes: list[FloatArray], rows: list[Rows]) -> FloatArray:
        """The group's rate per unit n̄ as [node, draw, event]."""
        parts = [
            (flux @ own.reshape(-1, own.shape[2]).T).reshape(len(flux), *own.shape[:2])
            for flux, (own, _) in zip(fluxes, rows, strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        size = max(places.max(initial=-1) for _, places in rows) + 1
        density = np.zeros((*parts[0].shape[:2], size))
        for part, (_, places) in zip(parts, rows, strict=True):
            density[..., places] += part
        return density

    @cached_property
    def _templates(self) -> list[Rows]:
        """Each member's rows as [template, event, bin]."""
        found = []
        for member in self.group.members:
            reach, shape = (
                self.mixture.reaches[member],
                self.mixture.components[member].template_exposure.shape,
            )
            rows = reach.rows.reshape(reach.events.size, *shape).swapaxes(0, 1)
            found.append((rows, np.searchsorted(self.events, reach.events)))
        return found

    @cached_property
    def _typical_rows(self) -> list[Rows]:
        """The same at the draws' mean weights, as one draw."""
        if self.weights.size == 1:
            return self._templates
        mean = self.weights.mean(axis=0)
        return [((mean @ rows.swapaxes(0, 1))[None], places) for rows, places in self._templates]

    def _by_draw(
        self, fluxes: list[FloatArray], is_near: BoolArray, far_weight: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The near events' densities at each draw, and the far ones' sum of ratios [node, draw]."""
        near_rows, far, number = [], np.zeros(()), is_near.cumsum() - 1
        for flux, (rows, places) in zip(fluxes, self._templates, strict=True):
            own = is_near[places]
            near_rows.append((np.tensordot(self.weights, rows[:, own], 1), number[places[own]]))
            by_event = rows.swapaxes(0, 1).reshape(places.size, rows.shape[0] * rows.shape[2])
            sums = (far_weight[places].T @ by_event).reshape(*self.weights.shape, -1)
            far = far + flux @ (self.weights[:, None] @ sums)[:, 0].T
        return self._densities(fluxes, near_rows), far


@njit(cache=True)
def _spread(
    density: FloatArray,
    log_density: FloatArray,
    inverse_rest: FloatArray,
    log_rest: FloatArray,
    floor: float,
) -> tuple[FloatArray, FloatArray]:
    """Lattice weights [node, draw, point] of the ratios above `floor`, and the sum of those below.

    Densities are [node, draw or 1, event], and the rest is [draw, event]. Point 1 lies at `floor`.
    """
    n_nodes, (n_draws, n_events) = len(log_density), log_rest.shape
    last, highest = log_density.shape[1] - 1, floor
    for node in range(n_nodes):
        for draw in range(n_draws):
            own = log_density[node, min(draw, last)]
            for i in range(n_events):
                highest = max(highest, own[i] - log_rest[draw, i])
    weights = np.zeros((n_nodes, n_draws, int((highest - floor) / _STEP) + 5))
    linear = np.zeros((n_nodes, n_draws))
    for node in range(n_nodes):
        for draw in range(n_draws):
            variant = min(draw, last)
            for i in range(n_events):
                position = (log_density[node, variant, i] - floor - log_rest[draw, i]) / _STEP
                if position <= 0:
                    linear[node, draw] += density[node, variant, i] * inverse_rest[draw, i]
                    continue
                point = int(position)
                t = position - point
                outer, inner = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
                weights[node, draw, point] -= outer * (t - 2)
                weights[node, draw, point + 1] += inner * (t - 1)
                weights[node, draw, point + 2] -= inner * t
                weights[node, draw, point + 3] += outer * (t + 1)
    return weights, linear
