"""The fit as Capel et al. (2024) state it, with a latent true energy for each event.

It gives the same posterior as `fit`, thousands of times more slowly, and serves as its reference.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from nucalib.arrays import FloatArray, midpoints
from nucalib.bayes.detection import detection_log_odds
from nucalib.bayes.fitting import Fit
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.model import Model
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.stan.coordinates import Coordinates
from nucalib.bayes.stan.data import ModelData
from nucalib.bayes.stan.diagnostics import Diagnostics, worst_mixing
from nucalib.bayes.stan.pilot import pilot_coordinates
from nucalib.bayes.stan.sampler import SamplerSettings, sample
from nucalib.detector import Events
from nucalib.errors import InputError
from nucalib.sky import PowerLaw

LATENT_LADDER = (
    SamplerSettings(warmup=1000, draws=1000, step_size=0.1, adapt_delta=0.8),
    SamplerSettings(warmup=1000, draws=4000, step_size=0.1, adapt_delta=0.95),
)
# An empty cell lies this far below a row's peak: unreachable in effect, but not a wall.
_FLOOR = 1e-60


@dataclass(frozen=True, eq=False)
class LatentFit(Fit):
    """A fit with draws of `log_energy_true[draw, event]`."""

    log_energy_true: FloatArray


def fit_latent(
    model: Model,
    events: Events,
    rng: np.random.Generator,
    executable: Path | None = None,
    ladder: tuple[SamplerSettings, ...] = LATENT_LADDER,
) -> LatentFit:
    """Fit the selected events with each of `ladder`'s settings in turn, until one converges."""
    if model.measured or model.table or not isinstance(model.sky.source_spectrum, PowerLaw):
        raise InputError(
            "The latent-energy program fits the paper's model alone: power laws, modelled "
            "backgrounds and the Rayleigh likelihood."
        )
    executable = executable or compiled_program("latent_energies")
    events = events[model.selection.passes(events)]
    mixture = model.mixture(events)
    coordinates = pilot_coordinates(model, mixture)
    data = latent_data(coordinates, mixture, events)
    for attempts, settings in enumerate(ladder, start=1):  # noqa: B007
        chains = sample(executable, data, coordinates.covariance, settings, rng, dense=False)
        theta = coordinates.theta(chains.z)[0]
        # Nothing is compressed, so there is no error to check.
        mixing = worst_mixing(model, theta, settings.chains)
        diagnostics = Diagnostics(*mixing, chains.divergences, error_sd=0.0, error_max=0.0)
        if diagnostics.mixed:
            break
    log_odds = detection_log_odds(model, mixture, theta)
    log_energy = chains.latent / np.log(10) + np.log10(model.sky.diffuse_spectrum.pivot)
    return LatentFit(
        model, events, mixture, theta, log_odds, diagnostics, attempts, len(events), log_energy
    )


def latent_data(coordinates: Coordinates, mixture: Mixture, events: Events) -> dict[str, Any]:
    """Return the data of stan/latent_energies.stan."""
    model, shared = coordinates.model, ModelData.of(coordinates)
    cells = np.flatnonzero(shared.width.any(axis=0))
    edges = np.log(
        10 ** model.detector.log_energy_edges[cells[0] : cells[-1] + 2]
        / model.sky.diffuse_spectrum.pivot
    )
    grid = np.concatenate([edges[:1], midpoints(edges), edges[-1:]])

    def log_table(rows: FloatArray) -> FloatArray:
        """Cells' rates as a log density in log energy, carried on to the grid's two ends."""
        density = rows[:, cells[0] : cells[-1] + 1] / np.diff(edges)
        density = np.maximum(density, _FLOOR * density.max(axis=1, keepdims=True) + 1e-300)
        return np.log(density) @ make_interp_spline(grid[1:-1], np.eye(grid.size - 2), k=1)(grid).T

    reaches = [mixture.reaches[number] for number in shared.order]
    event = np.concatenate([reach.events for reach in reaches])
    by_event = np.argsort(event, kind="stable")
    origin = np.repeat(np.arange(len(reaches)), [reach.events.size for reach in reaches])
    response = np.vstack([r.rows * width for r, width in zip(reaches, shared.width, strict=True)])
    atmospheric = model.atmospheric_rows(events, mixture.reaches[-2].rows)
    return shared.block | {
        "N": len(events),
        "G": grid.size,
        "grid": grid,
        "log_atmospheric_density": log_table(atmospheric / model.components[-1].exposure),
        "n_origins": np.bincount(event, minlength=len(events)),
        "origin": origin[by_event] + 1,
        "log_response": log_table(response[by_event]),
    }
