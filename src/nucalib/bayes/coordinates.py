"""The sampler's coordinates, as in stan/functions/coordinates.stan.

z, which Stan samples, is nearly standard normal. A rising map of each z gives y, which has no
bounds. Squeezing y between its prior's bounds gives theta.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from nucalib.arrays import FloatArray, Floats, bin_index
from nucalib.bayes.model import Group, Model
from nucalib.bayes.priors import Prior

_SPACING = 0.25
QUANTILE_Z = np.arange(-4, 4.01, _SPACING)
QUANTILE_LEVELS = ndtr(QUANTILE_Z)
KNOTS = np.concatenate([[-4 - _SPACING], QUANTILE_Z])
# Rows are the powers of t in a uniform cubic B-spline; columns are its four control points.
_B_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def bounded(y: Floats, prior: Prior) -> tuple[FloatArray, FloatArray]:
    """The value between the prior's bounds, and the log Jacobian up to a constant."""
    raised, lowered = np.logaddexp(0, prior.low - y), np.logaddexp(0, y - prior.high)
    return np.asarray(y + raised - lowered), np.asarray(-raised - lowered)


def unbounded(value: Floats, prior: Prior) -> FloatArray:
    """The inverse of `bounded`, kept finite at the bounds."""
    above, below = np.maximum(value - prior.low, 1e-6), np.maximum(prior.high - value, 1e-6)
    return np.asarray(value + np.log(-np.expm1(-above)) - np.log(-np.expm1(-below)))


def count_offset(model: Model, group: Group, shape: FloatArray) -> FloatArray:
    """What a group's y adds to its log normalisation."""
    if not group.by_count:
        return np.zeros(len(shape))
    return np.log(model.components[group.members[0]].count_per_norm(shape))


@dataclass(frozen=True, eq=False)
class QuantileMaps:
    """For each parameter, cubics `pieces[parameter, knot, power]` in the distance from `KNOTS`."""

    pieces: FloatArray

    @classmethod
    def through(cls, quantiles: Sequence[FloatArray] | FloatArray) -> Self:
        """Maps that follow each parameter's quantiles of y at `QUANTILE_LEVELS`.

        A B-spline with rising control points rises, and it smooths what the quantiles leave rough.
        Carrying the control points on in a straight line makes the end pieces straight.
        """
        points = np.pad(quantiles, ((0, 0), (2, 2)), mode="reflect", reflect_type="odd")
        points = points + 1e-9 * np.arange(points.shape[1])
        windows = np.lib.stride_tricks.sliding_window_view(points, 4, axis=1)
        pieces = windows @ _B_SPLINE.T / _SPACING ** np.arange(4)
        slope = pieces[:, 1, 1]
        pieces[:, 0, :2] = np.column_stack([pieces[:, 1, 0] - _SPACING * slope, slope])
        pieces[:, [0, -1], 2:] = 0
        return cls(pieces)

    def __call__(self, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        """y at each row of z, and the log Jacobian."""
        piece = bin_index(np.append(KNOTS, np.inf), z)
        t = z - KNOTS[piece]
        a, b, c, d = np.moveaxis(self.pieces[np.arange(z.shape[1]), piece], -1, 0)
        return a + t * (b + t * (c + t * d)), np.log(b + t * (2 * c + 3 * t * d)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The way from z to theta, and the `covariance` that z is expected to have.

    A pool's member follows its population's mean and spread away from their `reference` values,
    fully if its `centring` is 0 and not at all if it is 1.
    """

    model: Model
    maps: QuantileMaps
    covariance: FloatArray
    centring: FloatArray
    reference: FloatArray

    def theta(self, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        """theta at each row of z, and the log Jacobian up to a constant."""
        y, log_jacobian = self.maps(z)
        theta = np.empty_like(y)

        def place(column: int, value: FloatArray) -> FloatArray:
            log_scale: Floats = 0.0
            if pool := self.model.pool_of.get(column):
                mean, centring = theta[:, pool.mean], self.centring[column]
                start, log_spread = self.reference[[pool.mean, pool.log_spread]]
                log_scale = (1 - centring) * (theta[:, pool.log_spread] - log_spread)
                value = mean + np.exp(log_scale) * (value - start - centring * (mean - start))
            theta[:, column], log_slope = bounded(value, self.model.priors[column])
            return log_slope + log_scale

        for pool in self.model.pools:
            for column in (pool.mean, pool.log_spread):
                log_jacobian += place(column, y[:, column])
        for group in self.model.groups:
            for column in group.shape:
                log_jacobian += place(column, y[:, column])
            offset = count_offset(self.model, group, theta[:, group.shape])
            log_jacobian += place(group.norm, y[:, group.norm] - offset)
        return theta, log_jacobian

    def fitted_to(self, z: FloatArray) -> Self:
        """Coordinates in which draws like these are closer still to a standard normal."""
        y = self.maps(z)[0]
        # Draws show quantiles only so far out; beyond, each map goes on in a straight line.
        seen = abs(QUANTILE_Z) <= 2.25
        core = np.quantile(y, QUANTILE_LEVELS[seen], axis=0)
        steps = np.arange(1, (~seen).sum() // 2 + 1)[:, None]
        below = core[0] - steps[::-1] * (core[3] - core[0]) / 3
        above = core[-1] + steps * (core[-1] - core[-4]) / 3
        scores = ndtri((y.argsort(axis=0).argsort(axis=0) + 0.5) / len(y))
        trust = len(y) / (len(y) + 10 * y.shape[1])
        return replace(
            self,
            maps=QuantileMaps.through(np.vstack([below, core, above]).T),
            covariance=trust * np.corrcoef(scores.T) + (1 - trust) * np.eye(y.shape[1]),
        )
