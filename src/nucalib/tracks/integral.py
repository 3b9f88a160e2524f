"""The integral of likelihood × prior over all five parameters of the tracks in one hemisphere.

It is found by importance sampling. The proposal is a mixture of Student densities, which starts
at the maxima and grows wherever it covers the posterior worst (Raftery and Bao 2010). The
estimate then comes from fresh draws, so the growing doesn't bias it.
"""

import math

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.tracks.likelihood import DOWN, log_likelihood, log_prior
from nucalib.tracks.line import PARAMETERS, Track, kernel, store, track_in
from nucalib.tracks.model import LightModel
from nucalib.tracks.proposals import (
    Bounds,
    broad_density,
    density_near,
    draw_broadly,
    draw_near,
    mixture_density,
)
from nucalib.tracks.search import LAYER, VALUE, curvature_factor

_DRAWS_A_PART, _BATCH = 48, 500
_NEGLIGIBLE = 40.0  # this far below the peak, in ln, even the whole prior adds nothing


@kernel
def prior_bounds(model: LightModel, hits: FloatArray) -> Bounds:
    """Tracks pass evenly within this distance of the origin, and within this time of it.

    Beyond these a track explains next to nothing, and both classes share them.
    """
    radius = duration = 0.0
    for i in range(hits.shape[0]):
        if hits[i, 4] > 0:
            radius = max(radius, math.sqrt(hits[i, 0] ** 2 + hits[i, 1] ** 2 + hits[i, 2] ** 2))
            duration = max(duration, abs(hits[i, 3]))
    radius += 2 * model.reach
    return radius, duration + 2 * radius * model.delay_per_metre


@kernel
def log_posterior(
    model: LightModel, hits: FloatArray, side: int, bounds: Bounds, track: Track
) -> tuple[float, int]:
    """Summed over the hypotheses; also the one that contributes most."""
    outside = track[3] ** 2 + track[4] ** 2 + track[5] ** 2 > bounds[0] ** 2
    if side * track[2] > 0 or outside or not abs(track[6]) < bounds[1]:
        return -np.inf, 0
    total, best, best_layer = 0.0, -np.inf, 0
    for layer in range(model.hypotheses if side == DOWN else 1):
        value = log_likelihood(model, hits, layer, track) + log_prior(model, layer, track)[0]
        if value > best:
            total, best, best_layer = total * math.exp(best - value) + 1, value, layer
        else:
            total += math.exp(value - best)
    return best + math.log(total), best_layer


@kernel
def _grow_proposal(
    model: LightModel,
    hits: FloatArray,
    side: int,
    maxima: FloatArray,
    effort: float,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Centres, Cholesky factors and shares of the parts. The broad proposal has what they leave."""
    bounds, peak = prior_bounds(model, hits), maxima[0, VALUE]
    most_parts, broad_batches = int(40 + 80 * math.sqrt(effort)), int(2 + 20 * effort)
    centres, factors = np.empty((7, most_parts)), np.empty((PARAMETERS, PARAMETERS, most_parts))
    size = (most_parts + broad_batches) * _DRAWS_A_PART
    draws, layers = np.empty((size, 7)), np.empty(size, np.intp)
    posterior, proposal, ones = np.empty(size), np.empty(size), np.ones(most_parts)
    seeds = 1
    while seeds < min(maxima.shape[0], 16) and maxima[seeds, VALUE] > peak - 15:
        seeds += 1

    count = parts = worst = 0
    total = 0.0
    for batch in range(-broad_batches, most_parts):
        if batch >= 0:
            if batch < 2 * seeds:
                # Each maximum seeds a part of its own width, and a wider one that explores.
                centre = track_in(maxima[batch // 2])
                layer = model.hypotheses + 1 if batch % 2 else int(maxima[batch // 2, LAYER])
            else:
                # Every third part is a wide one too.
                centre = track_in(draws[worst])
                layer = layers[worst] if batch % 3 else model.hypotheses + 1
            store(centre, centres[:, batch])
            factor = curvature_factor(model, hits, layer, side, centre)
            for i in range(PARAMETERS):
                for j in range(i + 1):
                    factors[i, j, batch] = 0.8 * factor[i, j]
            parts += 1
            for i in range(count):
                proposal[i] += density_near(centres, factors, batch, track_in(draws[i]))
        for _ in range(_DRAWS_A_PART):
            if batch < 0:
                track = draw_broadly(model, hits, side, bounds, rng)
            else:
                track = draw_near(centres, factors, batch, rng)
            value, layers[count] = log_posterior(model, hits, side, bounds, track)
            if value > peak - _NEGLIGIBLE:
                store(track, draws[count])
                posterior[count] = math.exp(min(value - peak, 300.0))
                proposal[count] = broad_batches * broad_density(model, hits, bounds, track)
                proposal[count] += mixture_density(centres, factors, ones[:parts], track)
                count += 1
        if batch >= 2 * seeds - 1:
            total = heaviest = 0.0
            for i in range(count):
                weight = posterior[i] / proposal[i]
                total += weight
                if weight > heaviest:
                    heaviest, worst = weight, i
            if heaviest <= 0.01 / math.sqrt(effort) * total:
                break

    # Most of a part's share is the posterior that it covers; the rest keeps every part in play.
    shares = np.empty(parts)
    for k in range(parts):
        covered = 0.0
        for i in range(count):
            weight = posterior[i] / proposal[i]
            if weight > 1e-4 * total:
                covered += (
                    weight * density_near(centres, factors, k, track_in(draws[i])) / proposal[i]
                )
        shares[k] = 0.65 * covered / (total + 1e-300) + 0.25 / parts
    return centres, factors, shares


@kernel
def integrate(
    model: LightModel,
    hits: FloatArray,
    side: int,
    maxima: FloatArray,
    effort: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """ln of the integral, in m² ns, and its standard error, given the maxima on this side.

    An `effort` of 1 aims at an error of 0.04, and the error aimed at goes as 1 / √effort.
    """
    centres, factors, shares = _grow_proposal(model, hits, side, maxima, effort, rng)
    bounds, peak, broad_share = prior_bounds(model, hits), maxima[0, VALUE], 1 - shares.sum()
    total = squares = 0.0
    draws, error, target = 0, np.inf, 0.04 / math.sqrt(effort)
    while draws < 1000 + 2000 * effort or (draws < 2000 + 20_000 * effort and error > target):
        offset, part, reached = rng.random(), 0, shares[0]
        for i in range(_BATCH):
            while part < shares.size and (i + offset) / _BATCH > reached:
                part += 1
                reached += shares[part % shares.size]
            if part < shares.size:
                track = draw_near(centres, factors, part, rng)
            else:
                track = draw_broadly(model, hits, side, bounds, rng)
            value = log_posterior(model, hits, side, bounds, track)[0] - peak
            if value > -_NEGLIGIBLE:
                density = broad_share * broad_density(model, hits, bounds, track)
                density += mixture_density(centres, factors, shares, track)
                weight = math.exp(min(value, 300.0)) / density
                total, squares = total + weight, squares + weight * weight
        draws += _BATCH
        error = math.sqrt(max(squares / total**2 - 1 / draws, 0.0)) if total > 0 else np.inf
    return peak + math.log(total / draws), error
