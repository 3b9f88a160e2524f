"""The detection statistic: the log odds of n̄ ≥ 1 against n̄ < 1 (equation 8), by quadrature.

Counting draws would give infinite odds for any clear source. Instead a source's own parameters are
integrated on each side of n̄ = 1, on all events, with the other parameters at a few of the draws.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.conditional import Conditional
from nucalib.bayes.mixture import Component, Mixture
from nucalib.bayes.model import Model
from nucalib.bayes.zoom import grid_points, zoom

_DRAWS, _POOLED_DRAWS = 24, 300
# Nodes along each axis of shape, by the number of such axes; and along log n̄.
_SHAPE_NODES, _COUNT_NODES = (0, 20, 18, 11), 28
_ZOOM_SHAPE, _ZOOM_COUNT = (0, 12, 10, 8), 24


@dataclass(frozen=True, eq=False)
class Side:
    """Gauss-Legendre nodes on one side of n̄ = 1, with the posterior's log weight at each.

    `shape[node]` and `log_count[node, column]` go with `log_weight[draw, node, column]`. Each node
    stands for a cell as wide as its Gauss weight, between the edges.
    """

    shape: FloatArray
    log_count: FloatArray
    log_weight: FloatArray
    shape_edges: tuple[FloatArray, ...] = ()
    count_edges: FloatArray | None = None

    def cells(self) -> FloatArray:
        """Return the nodes' cells, as corners [(low, high), node × column, (shape..., ln n̄)]."""
        corners = np.empty((2, *self.log_count.shape, self.shape.shape[1] + 1))
        if self.count_edges is not None:
            for corner, part in zip(corners, (slice(-1), slice(1, None)), strict=True):
                corner[..., :-1] = grid_points([edges[part] for edges in self.shape_edges])[:, None]
                corner[..., -1] = self.count_edges[:, part]
        return corners.reshape(2, -1, corners.shape[-1])

    @property
    def log_mass(self) -> FloatArray:
        """The logarithm of the unnormalised posterior mass on this side, as [draw]."""
        return log_sum_exp(self.log_weight.reshape(len(self.log_weight), -1))


def log_sum_exp(values: FloatArray) -> FloatArray:
    """Return ln Σ exp along the last axis; SciPy's checks cost more than the sum at these sizes."""
    peak = np.maximum(values.max(axis=-1, initial=-np.inf), -1e300)
    with np.errstate(divide="ignore"):
        return np.asarray(peak + np.log(np.exp(values - peak[..., None]).sum(axis=-1)))


def detection_log_odds(model: Model, mixture: Mixture, theta: FloatArray) -> FloatArray:
    """Return ln[Pr(n̄ ≥ 1) / Pr(n̄ < 1)] of each source, from posterior draws.

    Pr(n̄ ≥ 1) is the detection probability in equation 8 of Capel et al. (2024).
    """
    thinned = theta[:: max(len(theta) // (_POOLED_DRAWS if model.pools else _DRAWS), 1)]
    # Without pooling, the odds given a draw are nearly linear in the backgrounds' parameters. A fit
    # to the thinned draws, plus its residuals, then lets every draw count.
    shared = model.components[len(model.sources)].norm
    everywhere, at_thinned = (
        np.column_stack([np.ones(len(part)), part[:, shared:] - theta[0, shared:]])
        for part in (theta, thinned)
    )
    log_odds = []
    for source in range(len(model.sources)):
        below, above = integrate_sides(model, mixture, source, thinned)
        given = above.log_mass - below.log_mass
        if not model.pools and np.isfinite(given).all():
            slopes = np.linalg.lstsq(at_thinned, given)[0]
            given = everywhere @ slopes + np.resize(given - at_thinned @ slopes, len(theta))
        log_odds.append(
            log_sum_exp(-np.logaddexp(0, -given)) - log_sum_exp(-np.logaddexp(0, given))
        )
    return np.array(log_odds)


def integrate_sides(
    model: Model, mixture: Mixture, source: int, theta: FloatArray, refinement: int = 1
) -> tuple[Side, Side]:
    """Return the source's posterior below and above n̄ = 1, given the rest of each `theta`.

    `refinement` multiplies the number of nodes along each axis.
    """
    group = next(group for group in model.groups if source in group.members)
    integrand = _Integrand(
        model, model.components[source], Conditional.given(mixture, group, theta), theta
    )
    return integrand.side(False, refinement), integrand.side(True, refinement)


@dataclass(frozen=True, eq=False)
class _Integrand:
    """The posterior of a source's shape parameters and log n̄."""

    model: Model
    source: Component
    conditional: Conditional
    theta: FloatArray

    def side(self, above: bool, refinement: int) -> Side:
        box = self._box(above)
        if box is None:
            empty = np.empty((0, len(self.source.shape)))
            return Side(empty, np.empty((0, 0)), np.empty((len(self.theta), 0, 0)))
        *shape_sizes, count_size = (refinement * n for n in self._sizes(_SHAPE_NODES, _COUNT_NODES))
        rules = [_gauss(a, b, size) for (a, b), size in zip(box[:-1], shape_sizes, strict=True)]
        shape = grid_points([nodes for nodes, _ in rules])
        shape_weight = grid_points([weights for _, weights in rules]).prod(axis=1)
        # The bounds on the normalisation cut each node's range of counts at another place.
        prior, offset = self.model.priors[self.source.norm], self._offset(shape)
        low, high = (np.clip(bound + offset, *box[-1]) for bound in (prior.low, prior.high))
        log_count, count_weight = _gauss(low, high, count_size)
        with np.errstate(divide="ignore"):
            log_weight = np.log(shape_weight[:, None] * count_weight)
        values = self._log_density(self.conditional, shape, log_count - offset, self.theta)
        edges = tuple(_edges(a, w) for (a, _), (_, w) in zip(box[:-1], rules, strict=True))
        return Side(shape, log_count, values + log_weight, edges, _edges(low, count_weight))

    def _box(self, above: bool) -> FloatArray | None:
        """Where the posterior lies on one side; None if the prior's bounds exclude that side."""
        prior = self.model.priors[self.source.norm]
        shape_priors = [self.model.priors[column] for column in self.source.shape]
        limits = np.array([(p.low, p.high) for p in shape_priors]).reshape(-1, 2)
        offsets = self._offset(grid_points([np.linspace(a, b, 9) for a, b in limits]))
        low, high = prior.low + float(offsets.min()) - 1, prior.high + float(offsets.max()) + 1
        low, high = (max(low, 0), high) if above else (low, min(high, 0))
        if low >= high:
            return None
        most = np.log(2 * self.conditional.events.size + 50)
        first = (low, min(high, max(most, low + 1))) if above else (max(low, high - 24), high)
        one_draw = self.conditional.of_draws(slice(1))

        def log_density(axes: list[FloatArray]) -> FloatArray:
            shape = grid_points(axes[:-1])
            log_norm = axes[-1] - self._offset(shape)
            values = self._log_density(one_draw, shape, log_norm, self.theta[::8]).max(axis=0)
            values[(log_norm < prior.low) | (log_norm > prior.high)] = -np.inf
            return values.reshape([axis.size for axis in axes])

        limits = np.vstack([limits, (low, high)])
        sizes = self._sizes(_ZOOM_SHAPE, _ZOOM_COUNT)
        box = zoom(
            log_density, np.array([*(p.bulk(6.5) for p in shape_priors), first]), limits, sizes
        )
        return zoom(log_density, limits, limits, sizes) if box is None else box

    def _log_density(
        self, conditional: Conditional, shape: FloatArray, log_norm: FloatArray, theta: FloatArray
    ) -> FloatArray:
        theta = theta[:, None, None]
        values = self.model.log_prior_of(self.source.norm, log_norm, theta)
        for axis, column in enumerate(self.source.shape):
            values = values + self.model.log_prior_of(column, shape[:, axis, None], theta)
        return conditional.log_likelihood(shape, log_norm) + values

    def _offset(self, shape: FloatArray) -> FloatArray:
        return np.log(self.source.count_per_norm(shape))[:, None]

    def _sizes(self, shape_sizes: tuple[int, ...], count_size: int) -> list[int]:
        """A narrow prior on the normalisation is a ridge across the box, which needs more nodes.

        So does a population's prior, which lies elsewhere in the box for each draw.
        """
        finer = int(np.clip(np.ceil(1.5 / self.model.priors[self.source.norm].spread), 1, 16))
        finer = max(finer, 2 if self.model.pools else 1)
        axes = len(self.source.shape)
        return [shape_sizes[axes] * min(finer, (4, 4, 2, 1)[axes])] * axes + [count_size * finer]


_legendre = cache(np.polynomial.legendre.leggauss)


def _gauss(low: FloatArray, high: FloatArray, size: int) -> tuple[FloatArray, FloatArray]:
    nodes, weights = _legendre(size)
    return low + (high - low) * (nodes + 1) / 2, (high - low) / 2 * weights


def _edges(low: FloatArray, widths: FloatArray) -> FloatArray:
    starts = np.concatenate([np.zeros_like(widths[..., :1]), widths.cumsum(axis=-1)], axis=-1)
    return np.asarray(low + starts)
