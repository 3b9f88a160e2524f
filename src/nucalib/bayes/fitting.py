"""A whole fit: pilot, compress, sample, check, and try again with stricter settings if need be."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.compiler import compiled_program
from nucalib.bayes.compression import Compressed, compress
from nucalib.bayes.coordinates import Coordinates
from nucalib.bayes.detection import detection_log_odds
from nucalib.bayes.diagnostics import LEAST_ESS, Diagnostics, diagnose
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Model
from nucalib.bayes.pilot import pilot_coordinates
from nucalib.bayes.sampler import SamplerSettings, sample
from nucalib.bayes.stan_data import stan_data
from nucalib.detector import Events

# The pilot has made the posterior nearly a standard normal, so the first runs need no tuning.
# Step sizes are for five parameters.
LADDER = (
    SamplerSettings(warmup=25, draws=450, step_size=0.9),
    SamplerSettings(warmup=50, draws=800, step_size=0.42),
    SamplerSettings(warmup=500, draws=1500, step_size=0.2, adapt_delta=0.95),
    SamplerSettings(warmup=1000, draws=4000, step_size=0.1, adapt_delta=0.995),
)
# A population's spread stretches its members' coordinates, so no long step is safe everywhere.
POOLED_LADDER = (
    SamplerSettings(warmup=40, draws=420, step_size=0.31),
    SamplerSettings(warmup=50, draws=500, step_size=0.16),
    *LADDER[2:],
)
_TOLERANCE = 1e-3
_MOST_REPROBES = 2


@dataclass(frozen=True, eq=False)
class Fit:
    """Draws of `theta`, chain after chain, and each source's log odds of n̄ ≥ 1.

    A fit that never met the bar is still returned; its `diagnostics` say so.
    """

    model: Model
    events: Events
    mixture: Mixture
    theta: FloatArray
    log_odds: FloatArray
    diagnostics: Diagnostics
    attempts: int
    kept_events: int


def fit(
    model: Model,
    events: Events,
    rng: np.random.Generator,
    executable: Path | None = None,
    compressed: bool = True,
) -> Fit:
    """Fit the events that pass the model's selection. Without `compressed`, Stan gets them all."""
    executable = executable or compiled_program()
    events = events[model.selection.passes(events)]
    owner = model.selection.region.nearest(events.ra, events.dec)[0]
    mixture = model.mixture(events)
    coordinates = pilot_coordinates(model, mixture)
    kept = Compressed.all_events(mixture)
    if compressed:
        kept = compress(mixture, owner, partial(_probes, coordinates, None, rng), _TOLERANCE)
    ladder = POOLED_LADDER if model.pools else LADDER
    rung, length, reprobes, attempts = 0, 1, 0, 0
    while True:
        settings = ladder[rung].for_dimension(len(model.priors))
        settings = replace(settings, draws=length * settings.draws)
        chains = sample(
            executable, stan_data(coordinates, kept), coordinates.covariance, settings, rng
        )
        theta, diagnostics = diagnose(coordinates, mixture, chains)
        attempts += 1
        if not diagnostics.exact and kept.mixture is not mixture:
            reprobes += 1
            kept = Compressed.all_events(mixture)
            if reprobes <= _MOST_REPROBES:
                probes = partial(_probes, coordinates, chains.z, rng)
                kept = compress(mixture, owner, probes, _TOLERANCE / 4**reprobes)
        elif diagnostics.mixed or rung == len(ladder) - 1:
            break
        elif length == 1 and diagnostics.divergences == 0 and diagnostics.ess > LEAST_ESS / 2:
            length = 2  # nothing is wrong that longer chains won't mend
        else:
            rung, length = rung + 1, 1
            if ladder[rung].adapt_delta is not None:
                coordinates = coordinates.fitted_to(chains.z)
    log_odds = detection_log_odds(model, mixture, theta)
    return Fit(model, events, mixture, theta, log_odds, diagnostics, attempts, kept.weights.size)


def _probes(
    coordinates: Coordinates, draws: FloatArray | None, rng: np.random.Generator, count: int
) -> FloatArray:
    """Values of theta from the posterior's bulk to well beyond it: around `draws` of z, if any."""
    z = rng.standard_normal((count, len(coordinates.covariance)))
    if draws is not None:
        z = rng.choice(draws, count) + 0.3 * z
    centre = z.mean(axis=0)
    return coordinates.theta(centre + (z - centre) * np.linspace(1, 2.2, count)[:, None])[0]
