"""A whole fit: pilot, compress, sample, check, and try again with stricter settings if need be."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.detection import detection_log_odds
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Model
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.stan.compression import Compressed, compress
from nucalib.bayes.stan.coordinates import Coordinates
from nucalib.bayes.stan.data import stan_data
from nucalib.bayes.stan.diagnostics import LEAST_ESS, Diagnostics, diagnose
from nucalib.bayes.stan.pilot import pilot_coordinates
from nucalib.bayes.stan.sampler import Chains, SamplerSettings, sample
from nucalib.detector import Events

type OddsBasis = Literal["draws", "quadrature"]

# The pilot has made the posterior nearly a standard normal, so the first runs need no tuning.
# Step sizes are for five parameters.
LADDER = (
    SamplerSettings(warmup=15, draws=420, step_size=1.0, max_depth=2),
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
# A correlation of the source's count with the background beyond which the two trade events.
_TRADING = 0.2
# Two routes to the log odds disagree from this far apart; above the second, both mean a detection.
_DISAGREEMENT, _DECISIVE_LOG_ODDS = 1.0, 20.0
_MOST_REPROBES, _MOST_EXTENSIONS = 2, 2


@dataclass(frozen=True, eq=False)
class Fit:
    """Draws of `theta`, chain after chain, and each source's log odds of n̄ ≥ 1.

    A fit that did not converge is still returned, and says so. `log_odds_basis` names the route to
    the log odds. If both routes were taken, `other_log_odds` is the result that was not used.
    """

    model: Model
    events: Events
    mixture: Mixture
    theta: FloatArray
    log_odds: FloatArray
    diagnostics: Diagnostics
    attempts: int
    kept_events: int
    _: KW_ONLY
    log_odds_basis: OddsBasis = "draws"
    other_log_odds: float | None = None
    sample_stats: dict[str, FloatArray] = field(default_factory=dict)

    @property
    def log_odds_disagree(self) -> bool:
        """Whether the draws and quadrature gave log odds that differ by 1 or more."""
        other = self.other_log_odds
        return other is not None and not abs(other - self.log_odds[0]) < _DISAGREEMENT

    @property
    def converged(self) -> bool:
        """Whether the chains converged, and no conclusion rests on log odds that disagree."""
        other = np.inf if self.other_log_odds is None else self.other_log_odds
        in_doubt = self.log_odds_disagree and min(other, self.log_odds[0]) <= _DECISIVE_LOG_ODDS
        return bool(self.diagnostics.converged and not in_doubt)


def fit(
    model: Model,
    events: Events,
    rng: np.random.Generator,
    executable: Path | None = None,
    compressed: bool = True,
    odds: bool = True,
) -> Fit:
    """Fit the events that pass the model's selection.

    Without `compressed`, Stan gets them all. Without `odds`, the log odds are left as NaN, which
    suits a fit that only gives estimates.
    """
    executable = executable or compiled_program()
    events = events[model.selection.passes(events)]
    owner = model.selection.region.nearest(events.ra, events.dec)[0]
    mixture = model.mixture(events)
    coordinates = pilot_coordinates(model, mixture)
    kept = everything = Compressed.all_events(mixture)
    if compressed:
        kept = compress(mixture, owner, partial(_probes, coordinates, None, rng), _TOLERANCE)
    ladder = POOLED_LADDER if model.pools else LADDER
    rung, reprobes, attempts = 0, 0, 0

    def probed_again(draws: FloatArray) -> Compressed:
        probes = partial(_probes, coordinates, draws, rng)
        return compress(mixture, owner, probes, _TOLERANCE / 4**reprobes)

    while True:
        settings = ladder[rung].for_dimension(len(model.priors))
        chains, theta, diagnostics = _run(executable, coordinates, mixture, kept, settings, rng)
        attempts += 1
        if not diagnostics.exact and kept.mixture is not mixture:
            reprobes += 1
            kept = probed_again(chains.z) if reprobes <= _MOST_REPROBES else everything
        elif diagnostics.mixed or rung == len(ladder) - 1:
            break
        else:
            rung += 1
            if reprobes > _MOST_REPROBES:  # longer chains on all events could take an hour
                reprobes = _MOST_REPROBES
                kept = probed_again(chains.z)
            if ladder[rung].adapt_delta is not None:
                coordinates = coordinates.fitted_to(chains.z)
    log_odds = np.full(len(model.sources), np.nan)
    result = Fit(model, events, mixture, theta, log_odds, diagnostics, attempts, kept.weights.size)
    result = replace(result, sample_stats=chains.stats)
    return _with_log_odds(result) if odds else result


def _with_log_odds(result: Fit) -> Fit:
    """A soft source trades events with the atmosphere, and its odds then rest on a few rare draws.

    Quadrature over the backgrounds has no such noise, so where it settles it gives the odds of a
    lone source.
    """
    model, mixture, theta = result.model, result.mixture, result.theta
    result = replace(result, log_odds=detection_log_odds(model, mixture, theta))
    if len(model.sources) > 1 or model.pools or not np.isfinite(result.log_odds).all():
        return result
    count = np.exp(model.components[0].log_count(theta))
    background = model.components[-1].expected(theta)
    if np.cov(count, background)[0, 1] >= -_TRADING * count.std() * background.std():
        return result
    refined = fit_by_quadrature(model, mixture, refinement=2)
    if not (refined.settled and np.isfinite(refined.log_odds)):
        return replace(result, other_log_odds=refined.log_odds)
    return replace(
        result,
        log_odds=np.array([refined.log_odds]),
        log_odds_basis="quadrature",
        other_log_odds=float(result.log_odds[0]),
    )


def _run(
    executable: Path,
    coordinates: Coordinates,
    mixture: Mixture,
    kept: Compressed,
    settings: SamplerSettings,
    rng: np.random.Generator,
) -> tuple[Chains, FloatArray, Diagnostics]:
    """One attempt. Chains go on for longer if nothing is wrong that more draws won't fix."""
    run = partial(sample, executable, stan_data(coordinates, kept), coordinates.covariance)
    chains = run(settings, rng)
    theta, found = diagnose(coordinates, mixture, chains)
    for _ in range(_MOST_EXTENSIONS if settings.adapt_delta is None else 0):
        if found.mixed or not found.exact or found.divergences or found.ess < LEAST_ESS / 2:
            break
        more = replace(settings, warmup=0, draws=settings.draws // 2)
        chains = chains.followed_by(run(more, rng, starts=chains.ends))
        theta, found = diagnose(coordinates, mixture, chains)
    return chains, theta, found


def _probes(
    coordinates: Coordinates, draws: FloatArray | None, rng: np.random.Generator, count: int
) -> FloatArray:
    """Values of theta from the posterior's bulk to well beyond it: around `draws` of z, if any."""
    z = rng.standard_normal((count, len(coordinates.covariance)))
    if draws is not None:
        z = rng.choice(draws, count) + 0.3 * z
    centre = z.mean(axis=0)
    return coordinates.theta(centre + (z - centre) * np.linspace(1, 3, count)[:, None])[0]
