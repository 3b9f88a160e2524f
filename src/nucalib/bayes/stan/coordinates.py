"""The sampler's coordinates, as in stan/parts/coordinates.stan.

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
    """Return y squeezed between the prior's bounds, and the log Jacobian up to a constant.

    That is y + softplus(low − y) − softplus(y − high), which is y itself far from both.
    """
    raised, lowered = np.logaddexp(0, prior.low - y), np.logaddexp(0, y - prior.high)
    return np.asarray(y + raised - lowered), np.asarray(-raised - lowered)


def unbounded(value: Floats, prior: Prior) -> FloatArray:
    """Return the inverse of `bounded`, kept finite at the bounds."""
    above, below = np.maximum(value - prior.low, 1e-6), np.maximum(prior.high - value, 1e-6)
    return np.asarray(value + np.log(-np.expm1(-above)) - np.log(-np.expm1(-below)))


def count_offset(model: Model, group: Group, shape: FloatArray) -> FloatArray:
    """Return ln(n̄ / normalisation) for each row of `shape`; 0 unless sampled `by_count`."""
    if not group.by_count:
        return np.zeros(len(shape))
    return np.log(model.components[group.members[0]].count_per_norm(shape))


@dataclass(frozen=True, eq=False)
class QuantileMaps:
    """For each parameter, cubics `pieces[parameter, knot, power]` in the distance from `KNOTS`."""

    pieces: FloatArray

    @classmethod
    def through(cls, quantiles: Sequence[FloatArray] | FloatArray) -> Self:
        """Return maps that follow each parameter's quantiles of y at `QUANTILE_LEVELS`.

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

    def __call__(self, column: int, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        """One parameter's y at each z, and the log Jacobian."""
        piece = bin_index(np.append(KNOTS, np.inf), z)
        t = z - KNOTS[piece]
        a, b, c, d = self.pieces[column, piece].T
        return a + t * (b + t * (c + t * d)), np.log(b + t * (2 * c + 3 * t * d))


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The way from z to theta, and the `covariance` that z is expected to have.

    A pool's member follows its population's mean and spread away from their `reference` values,
    fully if its `following` is 1 and not at all if it is 0.
    """

    model: Model
    maps: QuantileMaps
    covariance: FloatArray
    following: FloatArray
    reference: FloatArray

    def theta(self, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return theta at each row of z, and the log Jacobian up to a constant."""
        theta = np.empty_like(z)

        def place(column: int, offset: Floats = 0.0) -> FloatArray:
            score, log_scale = z[:, column], np.zeros(len(z))
            if pool := self.model.pool_of.get(column):
                both, following = [pool.mean, pool.log_spread], self.following[column]
                shift, stretch = (theta[:, both] - self.reference[both]).T
                log_scale = following**2 * stretch
                score = (
                    following * shift / np.exp(self.reference[both[1]]) + np.exp(log_scale) * score
                )
            y, log_slope = self.maps(column, score)
            theta[:, column], log_squeeze = bounded(y - offset, self.model.priors[column])
            return log_scale + log_slope + log_squeeze

        log_jacobian = np.zeros(len(z))
        for pool in self.model.pools:
            log_jacobian += place(pool.mean) + place(pool.log_spread)
        for column in self.model.scale_columns.values():
            log_jacobian += place(column)
        for group in self.model.groups:
            for column in group.shape:
                log_jacobian += place(column)
            log_jacobian += place(
                group.norm, count_offset(self.model, group, theta[:, group.shape])
            )
        return theta, log_jacobian

    def fitted_to(self, z: FloatArray) -> Self:
        """Return coordinates in which draws like these are closer still to a standard normal."""
        trust = len(z) / (len(z) + 10 * z.shape[1])
        if self.model.pools:  # a member's map holds given its population, not over all draws
            return replace(self, covariance=trust * np.cov(z.T) + (1 - trust) * self.covariance)
        y = np.column_stack([self.maps(column, scores)[0] for column, scores in enumerate(z.T)])
        # Draws show quantiles only so far out; beyond, each map goes on in a straight line.
        seen = abs(QUANTILE_Z) <= 2.25
        core = np.quantile(y, QUANTILE_LEVELS[seen], axis=0)
        steps = np.arange(1, (~seen).sum() // 2 + 1)[:, None]
        below = core[0] - steps[::-1] * (core[3] - core[0]) / 3
        above = core[-1] + steps * (core[-1] - core[-4]) / 3
        scores = ndtri((y.argsort(axis=0).argsort(axis=0) + 0.5) / len(y))
        return replace(
            self,
            maps=QuantileMaps.through(np.vstack([below, core, above]).T),
            covariance=trust * np.corrcoef(scores.T) + (1 - trust) * np.eye(y.shape[1]),
        )
