"""A rough posterior, by quadrature, which shapes the sampler's coordinates and places the probes.

Each group in turn is integrated on a grid while the others are held at their medians. With the
table likelihood, the backgrounds and the scales are too closely tied for that, and are found
together by Laplace's method.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from nucalib.arrays import FloatArray, midpoints
from nucalib.bayes.backgrounds import BackgroundPosterior
from nucalib.bayes.conditional import Conditional
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Group, Model
from nucalib.bayes.priors import Pool, Prior, pooled_log_density
from nucalib.bayes.stan.coordinates import (
    KNOTS,
    QUANTILE_LEVELS,
    QUANTILE_Z,
    Coordinates,
    QuantileMaps,
    bounded,
    count_offset,
    unbounded,
)
from nucalib.bayes.zoom import GridFunction, cell_centres, grid_points, zoom

_MOST_ROUNDS = 6
# Nodes along each axis of shape, by the number of such axes; and along the normalisation's.
_COARSE_SHAPE, _COARSE_NORM = (0, 14, 12, 9), 32
_FINE_SHAPE, _FINE_NORM = (0, 40, 20, 11), 112
_MEDIAN = QUANTILE_LEVELS.size // 2


def pilot_coordinates(model: Model, mixture: Mixture) -> Coordinates:
    """Return coordinates in which the posterior should be close to a standard normal."""
    unpooled = _independent_pilot(replace(model, pools=()), mixture)
    return _pooled_pilot(model, mixture, unpooled) if model.pools else unpooled


def _independent_pilot(model: Model, mixture: Mixture) -> Coordinates:
    quantiles = np.array([unbounded(p.quantile(QUANTILE_LEVELS), p) for p in model.priors])
    for group in model.groups:
        if group.by_count:
            quantiles[group.norm] = QUANTILE_Z
    size = len(model.priors)
    found = Coordinates(
        model,
        QuantileMaps.through(quantiles),
        np.eye(size),
        following=np.ones(size),
        reference=np.ones(size),
    )
    theta = found.theta(np.zeros((1, size)))[0]
    groups = [g for g in model.groups if not model.table or g.members[0] < len(model.sources)]
    boxes = {group: _first_box(model, group, mixture.n_events) for group in groups}
    seen: dict[Group, Conditional] = {}
    normal = None
    for _ in range(_MOST_ROUNDS):
        settled = True
        for group in reversed(groups):
            conditional = Conditional.given(mixture, group, theta)
            if group in seen and not _has_moved(seen[group], conditional, theta):
                continue
            seen[group], settled = conditional, False
            columns = [*group.shape, group.norm]
            boxes[group], axes, weights = _integrate(model, conditional, boxes[group])
            quantiles[columns], found.covariance[np.ix_(columns, columns)] = _summarise(
                axes, weights
            )
            for column in group.shape:
                theta[0, column] = bounded(quantiles[column, _MEDIAN], model.priors[column])[0]
            offset = count_offset(model, group, theta[:, group.shape])
            log_norm = quantiles[group.norm, _MEDIAN] - offset
            theta[:, group.norm] = bounded(log_norm, model.priors[group.norm])[0]
        if settled:
            break
        if model.table:
            nuisances = BackgroundPosterior(model, mixture, theta.copy())
            normal, columns = nuisances.laplace(normal), nuisances.columns
            theta[:, columns] = nuisances.theta(normal[0][None])[:, columns]
            quantiles[columns], found.covariance[np.ix_(columns, columns)] = _of_normal(
                nuisances, *normal
            )
    return replace(found, maps=QuantileMaps.through(quantiles))


def _of_normal(
    nuisances: BackgroundPosterior, centre: FloatArray, axes: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """What `_summarise` gives, of a posterior that is normal in the priors' scores."""
    spread, priors = np.linalg.norm(axes, axis=1), nuisances.model.priors
    theta = nuisances.theta(centre + QUANTILE_Z[:, None] * spread)
    quantiles = [unbounded(theta[:, column], priors[column]) for column in nuisances.columns]
    return np.array(quantiles), axes @ axes.T / np.outer(spread, spread)


def _pooled_pilot(model: Model, mixture: Mixture, unpooled: Coordinates) -> Coordinates:
    """Estimate each population from its members' unpooled posteriors, then fit them within it."""
    members = _typical_values(unpooled)
    priors = list(model.priors)
    found: dict[int, FloatArray] = {}
    for pool in model.pools:
        found[pool.mean], found[pool.log_spread] = _population_quantiles(model, pool, members)
        mean, log_spread = (
            float(bounded(found[c][_MEDIAN], priors[c])[0]) for c in (pool.mean, pool.log_spread)
        )
        priors[pool.mean] = replace(priors[pool.mean], centre=mean)
        priors[pool.log_spread] = replace(priors[pool.log_spread], centre=log_spread)
        for member in pool.members:
            priors[member] = replace(priors[member], centre=mean, width=float(np.exp(log_spread)))
    # Data fix a clear source's count; a faint one's luminosity is what the population fixes.
    clear = np.quantile(mixture.log_counts(members), 0.02, axis=0) > 0
    groups = tuple(replace(g, by_count=g.by_count and clear[g.members[0]]) for g in model.groups)
    model = replace(model, groups=groups)
    within = _independent_pilot(replace(model, priors=tuple(priors), pools=()), mixture)
    within.maps.pieces[list(found)] = QuantileMaps.through(list(found.values())).pieces
    # Below the data's sensitivity, a member's map is as steep as its population is wide.
    low_slope = within.maps.pieces[:, np.searchsorted(KNOTS, -1.5), 1]
    return replace(
        within,
        model=model,
        following=np.minimum(low_slope / [_width_in_y(prior) for prior in priors], 1),
        reference=np.array([prior.middle for prior in priors]),
    )


def _width_in_y(prior: Prior) -> float:
    return float(np.ptp(unbounded(prior.quantile(ndtr(np.array([-1, 1]))), prior)) / 2)


def _typical_values(coordinates: Coordinates) -> FloatArray:
    """A fixed sample of theta in which each z runs once through its quantiles."""
    scores = np.tile(ndtri((np.arange(256) + 0.5) / 256), (len(coordinates.covariance), 1))
    scores = np.random.default_rng(0).permuted(scores, axis=1)
    return coordinates.theta((np.linalg.cholesky(coordinates.covariance) @ scores).T)[0]


def _population_quantiles(model: Model, pool: Pool, members: FloatArray) -> FloatArray:
    """Quantiles in y of a pool's mean and log spread, by reweighting its members' samples."""
    priors = model.priors[pool.mean], model.priors[pool.log_spread]

    def log_posterior(axes: list[FloatArray]) -> FloatArray:
        (mean, mean_slope), (log_spread, spread_slope) = map(bounded, grid_points(axes).T, priors)
        total = mean_slope + spread_slope
        total += priors[0].log_density(mean) + priors[1].log_density(log_spread)
        for column in pool.members:
            values, prior = members[:, column, None], model.priors[column]
            ratios = pooled_log_density(values, mean, log_spread, prior) - prior.log_density(values)
            total += np.log(np.exp(ratios - ratios.max()).sum(axis=0) + 1e-300)
        return total.reshape([axis.size for axis in axes])

    box = np.array([unbounded(np.array(prior.bulk(6.5)), prior) for prior in priors])
    return _summarise(*_grid_posterior(log_posterior, box, [32, 16], [32, 16])[1:])[0]


def _has_moved(before: Conditional, now: Conditional, theta: FloatArray) -> bool:
    """Whether the other groups have changed enough to shift this one by a third of its width."""
    group = now.group
    own = now.mixture.only(list(group.members)).subset(now.events).rates(theta)[:, 0]
    share = own / (own + now.rest[:, 0])
    pull = share - own / (own + before.rest[:, 0])
    return bool(abs(pull.sum()) > 0.3 * np.sqrt(1 + share @ share))


def _first_box(model: Model, group: Group, n_events: int) -> FloatArray:
    columns = [*group.shape, group.norm]
    box = np.array(
        [unbounded(np.array(model.priors[c].bulk(6.5)), model.priors[c]) for c in columns]
    )
    if group.by_count:
        centre = np.array([[model.priors[column].middle for column in group.shape]])
        box[-1] += count_offset(model, group, centre)
        box[-1, 1] = min(box[-1, 1], np.log(2 * n_events + 50))
        box[-1, 0] = min(box[-1, 0], box[-1, 1] - 10)
    return box


def _integrate(
    model: Model, conditional: Conditional, box: FloatArray
) -> tuple[FloatArray, list[FloatArray], FloatArray]:
    """The group's box in y, a grid in it (shape parameters first), and each node's probability."""
    group = conditional.group
    norm_prior = model.priors[group.norm]

    def log_posterior(axes: list[FloatArray]) -> FloatArray:
        shape = grid_points(axes[:-1])
        values = np.zeros(len(shape))
        for axis, column in enumerate(group.shape):
            shape[:, axis], log_jacobian = bounded(shape[:, axis], model.priors[column])
            values += log_jacobian + model.priors[column].log_density(shape[:, axis])
        offset = count_offset(model, group, shape)[:, None]
        log_norm, log_jacobian = bounded(axes[-1] - offset, norm_prior)
        values = values[:, None] + log_jacobian + norm_prior.log_density(log_norm)
        values += conditional.log_likelihood(shape, log_norm)[0]
        return values.reshape([axis.size for axis in axes])

    axes = len(group.shape)
    coarse = [_COARSE_SHAPE[axes]] * axes + [_COARSE_NORM]
    fine = [_FINE_SHAPE[axes]] * axes + [_FINE_NORM]
    is_source = group.members[0] < len(model.sources)
    return _grid_posterior(log_posterior, box, coarse, fine if is_source else coarse)


def _grid_posterior(
    log_posterior: GridFunction, box: FloatArray, coarse: list[int], fine: list[int]
) -> tuple[FloatArray, list[FloatArray], FloatArray]:
    found = zoom(log_posterior, box, np.full_like(box, np.inf) * [-1, 1], coarse)
    assert found is not None, "the density of y is nowhere zero"
    axes = cell_centres(found, fine)
    values = log_posterior(axes)
    weights = np.exp(values - values.max())
    return found, axes, weights / weights.sum()


def _summarise(axes: list[FloatArray], weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each axis's quantiles, and the correlations between the axes' normal scores."""
    quantiles, scores = [], []
    for number, nodes in enumerate(axes):
        marginal = np.moveaxis(weights, number, 0).reshape(nodes.size, -1).sum(axis=1)
        edges = np.linspace(nodes[0], nodes[-1], 8 * nodes.size)
        fine = np.exp(np.interp(midpoints(edges), nodes, np.log(marginal + 1e-300)))
        cumulative = np.append(0, np.cumsum(fine)) / fine.sum()
        quantiles.append(np.interp(QUANTILE_LEVELS, cumulative, edges))
        scores.append(ndtri(np.clip(np.interp(nodes, edges, cumulative), 1e-6, 1 - 1e-6)))
    points = grid_points(scores)
    covariance = points.T * weights.ravel() @ points + 0.02 * np.eye(len(axes))
    scale = np.sqrt(np.diag(covariance))
    return np.array(quantiles), covariance / np.outer(scale, scale)
