"""Checks of P_s: events drawn from the likelihood's own model, and the integral by brute force."""

import math

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.config.tracks import PriorConfig, TracksConfig
from nucalib.tracks.hits import Event
from nucalib.tracks.integral import log_posterior, prior_bounds
from nucalib.tracks.light import LIGHT_SPEED, delay_per_metre, pandel_rate
from nucalib.tracks.line import axes_across, distance_and_delay, draw_track, kernel, moved
from nucalib.tracks.model import (
    LightModel,
    hypothesis_jitters,
    hypothesis_rates,
    noise_floors,
    row_photons,
)
from nucalib.tracks.prior import COSINES
from nucalib.tracks.proposals import draw_evenly
from nucalib.tracks.reconstruct import Reconstructor


def own_model_settings(settings: TracksConfig) -> TracksConfig:
    """Even prior odds, so that both classes turn up, and no second muon, as in `model_event`."""
    media = {name: m.model_copy(update={"second_muon_flux": 0.0}) for name, m in settings.media}
    prior = PriorConfig(table="builtin", muons_per_neutrino=1.0)
    return settings.model_copy(
        update={"prior": prior, "media": settings.media.model_copy(update=media)}
    )


def model_event(
    reconstructor: Reconstructor, modules: int, rng: np.random.Generator, name: str = "0"
) -> tuple[Event, FloatArray]:
    """An event and its true track, from the prior and from the likelihood's own densities.

    It is drawn photon by photon, with no use of the tables. `modules` lie about the track as
    the likelihood expects them to; those within two reaches of the origin are kept, with noise.
    """
    medium = reconstructor.medium
    rates = hypothesis_rates(medium, reconstructor.prior)
    drawn = rng.choice(rates.size, p=rates.ravel() / rates.sum())
    hypothesis, node = divmod(int(drawn), COSINES.size)
    cos_zenith = float(np.clip(COSINES[node] + rng.uniform(-0.5, 0.5) * np.diff(COSINES)[0], -1, 1))
    track = draw_track(cos_zenith, (0.0, 0.0, 0.0), 0.0, 0.0, (rng.random(), 0.0, 0.0))
    jitter = hypothesis_jitters(reconstructor.settings, medium)[hypothesis]

    photons = rng.integers(1, 4, modules)
    counted = (
        photons if reconstructor.settings.likelihood == "first_of_n" else np.ones_like(photons)
    )
    along = rng.uniform(-2, 2, modules) * medium.reach
    distance = medium.reach * np.sqrt(rng.random(modules) ** (2 / (2 - medium.falloff)) - 1)
    shape = np.hypot(distance, 1) / medium.scattering_length
    delay = rng.gamma(shape, 1 / pandel_rate(medium), (3, modules))
    delay += rng.normal(0, jitter, delay.shape)
    first = np.where(np.arange(3)[:, None] < counted, delay, np.inf).min(axis=0)
    late = rng.exponential(medium.late_delay, modules) + rng.normal(0, jitter, modules)
    first = np.where(rng.random(modules) < medium.late_share, late, first)
    turn = rng.uniform(0, 2 * np.pi, modules)
    local = np.column_stack([along, distance * np.cos(turn), distance * np.sin(turn)])
    position = local @ np.array([track[:3], *axes_across(track)])
    time = along / LIGHT_SPEED + distance * delay_per_metre(medium) + first
    lit = np.column_stack([position, time, photons])
    hits = np.vstack(
        [lit[np.hypot(along, distance) < 2 * medium.reach], _noise(reconstructor, modules, rng)]
    )
    every = np.ones(len(hits), bool)
    return Event(name, np.arange(len(hits)), hits[:, :3], hits[:, 3], hits[:, 4], every), np.array(
        track
    )


def _noise(reconstructor: Reconstructor, modules: int, rng: np.random.Generator) -> FloatArray:
    """Hits spread evenly through the ball and a long window, at the likelihood's noise floor."""
    medium = reconstructor.medium
    radius = 2 * medium.reach
    duration = 2 * radius * delay_per_metre(medium) + 10 / pandel_rate(medium)
    lit_volume = 2 * np.pi * medium.reach**2 / (medium.falloff - 2) * 2 * radius
    floors = noise_floors(medium, row_photons(reconstructor.settings))[1:4]
    mean = modules / 3 / lit_volume * floors * 8 * radius**3 * (duration + radius / LIGHT_SPEED)
    photons = np.arange(1, 4).repeat(rng.poisson(mean))
    position = rng.uniform(-radius, radius, (photons.size, 3))
    time = rng.uniform(-radius / LIGHT_SPEED, duration, photons.size)
    return np.column_stack([position, time, photons])[np.linalg.norm(position, axis=1) < radius]


@kernel
def brute_force(
    model: LightModel, hits: FloatArray, side: int, draws: int, rng: np.random.Generator
) -> tuple[float, float]:
    """ln of a hemisphere's integral and its error, from lines drawn blindly over the whole prior.

    Only the time is aimed, at one hit after another: nothing comes from a fit.
    """
    bounds, count = prior_bounds(model, hits), hits.shape[0]
    delays, width = np.empty(count), model.time_scale / 2
    total = squares = 0.0
    for draw in range(draws):
        line = draw_evenly(side, (bounds[0], 0.0), rng)
        for i in range(count):
            x, y, z, t = hits[i, 0], hits[i, 1], hits[i, 2], hits[i, 3]
            delays[i] = distance_and_delay(line, x, y, z, t, model.delay_per_metre)[1]
        time = delays[draw % count] + width * math.tan(math.pi * (rng.random() - 0.5))
        density = 0.0
        for i in range(count):
            density += width / (math.pi * count * (width**2 + (time - delays[i]) ** 2))
        track = moved(line, (0.0, 0.0, 0.0, 0.0, time))
        weight = math.exp(log_posterior(model, hits, side, bounds, track)[0]) / density
        total, squares = total + weight, squares + weight * weight
    mean = total / draws * 2 * math.pi * math.pi * bounds[0] ** 2
    return math.log(mean), math.sqrt(max(squares / total**2 - 1 / draws, 0.0))
