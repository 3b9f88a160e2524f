"""Ways to draw tracks for importance sampling, each with its density per steradian, m² and ns."""

import math

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.tracks.line import (
    Track,
    coordinates,
    cosine_between,
    distance_and_delay,
    draw_track,
    inlined,
    kernel,
    moved,
)
from nucalib.tracks.matrices import solve_upper, squared_distance
from nucalib.tracks.model import LightModel

# The prior's tracks pass within this distance of the origin, and within this time.
type Bounds = tuple[float, float]

# Student's density with 3 degrees of freedom in 5 dimensions is this × (1 + q / 3)⁻⁴.
_STUDENT = math.gamma(4) / math.gamma(1.5) / (3 * math.pi) ** 2.5
_EVEN_SHARE = 0.15


@kernel
def draw_evenly(side: int, bounds: Bounds, rng: np.random.Generator) -> Track:
    cos_zenith, time = side * rng.random(), bounds[1] * (2 * rng.random() - 1)
    uniforms = rng.random(), rng.random(), rng.random()
    return draw_track(cos_zenith, (0.0, 0.0, 0.0), bounds[0], time, uniforms)


@kernel
def draw_broadly(
    model: LightModel, hits: FloatArray, side: int, bounds: Bounds, rng: np.random.Generator
) -> Track:
    """Any direction. Mostly the track passes near a triggered module, in time for its hit."""
    if rng.random() < _EVEN_SHARE:
        return draw_evenly(side, bounds, rng)
    i = int(rng.random() * hits.shape[0])
    while hits[i, 4] == 0:
        i = int(rng.random() * hits.shape[0])
    distance = model.reach / 2 * math.sqrt(1 / (1 - rng.random()) - 1)
    delay = model.time_scale * math.tan(math.pi * (rng.random() - 0.5))
    time = hits[i, 3] - distance * model.delay_per_metre - delay
    module, uniforms = (hits[i, 0], hits[i, 1], hits[i, 2]), (rng.random(), 1.0, rng.random())
    return draw_track(side * rng.random(), module, distance, time, uniforms)


@kernel
def broad_density(model: LightModel, hits: FloatArray, bounds: Bounds, track: Track) -> float:
    """Of `draw_broadly`, within the bounds."""
    area, width = (model.reach / 2) ** 2, model.time_scale
    total = count = 0.0
    for i in range(hits.shape[0]):
        distance, delay = distance_and_delay(
            track, hits[i, 0], hits[i, 1], hits[i, 2], hits[i, 3], model.delay_per_metre
        )
        triggered, far = min(hits[i, 4], 1.0), area + distance * distance
        total += triggered / (far * far * (width * width + delay * delay))
        count += triggered
    near = total / count * area * width / math.pi**2
    even = 1 / (math.pi * bounds[0] ** 2 * 2 * bounds[1])
    return (_EVEN_SHARE * even + (1 - _EVEN_SHARE) * near) / (2 * math.pi)


@inlined
def _centre(centres: FloatArray, k: int) -> Track:
    c = centres
    return c[0, k], c[1, k], c[2, k], c[3, k], c[4, k], c[5, k], c[6, k]


@kernel
def draw_near(centres: FloatArray, factors: FloatArray, k: int, rng: np.random.Generator) -> Track:
    """From part k of a mixture: a Student density about `centres[:, k]`."""
    size = math.sqrt(3 / rng.chisquare(3.0))
    a, b, c = rng.normal(0, size), rng.normal(0, size), rng.normal(0, size)
    step = solve_upper(factors[:, :, k], (a, b, c, rng.normal(0, size), rng.normal(0, size)))
    return moved(_centre(centres, k), step)


@inlined
def density_near(centres: FloatArray, factors: FloatArray, k: int, track: Track) -> float:
    """Of `draw_near`."""
    centre, m = _centre(centres, k), factors
    cosine = cosine_between(centre, track)
    falloff = 1 / (cosine * (1 + squared_distance(m, k, coordinates(centre, track)) / 3))
    height = _STUDENT * m[0, 0, k] * m[1, 1, k] * m[2, 2, k] * m[3, 3, k] * m[4, 4, k]
    density = height * (falloff * falloff) * (falloff * falloff)
    return float(density) if cosine > 0 else 0.0


@kernel
def mixture_density(
    centres: FloatArray, factors: FloatArray, shares: FloatArray, track: Track
) -> float:
    total = 0.0
    for k in range(shares.size):
        total += shares[k] * density_near(centres, factors, k, track)
    return total
