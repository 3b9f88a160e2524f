"""The conditions under which a calibration of the detection statistic holds."""

from collections.abc import Iterable
from dataclasses import astuple

import numpy as np

from nucalib.arrays import midpoints
from nucalib.bayes.model import Model
from nucalib.bayes.priors import Prior
from nucalib.detector.energy_resolution import RECO_EDGES

type Conditions = dict[str, list[float]]

# Loose enough for a declination rounded to 0.001°, and for another machine's rounding.
_TOLERANCE = 1e-3


def fit_conditions(model: Model) -> Conditions:
    """Return numbers that identify a model, whatever made it, under names for the user."""
    sources = model.components[: len(model.sources)]
    probes = np.array([[p.quantile(level) for p in model.priors] for level in (0.3, 0.5, 0.7)])
    log_energy = midpoints(model.detector.log_energy_edges)
    norms = {source.norm for source in sources}
    conditions: dict[str, Iterable[float]] = {
        "sources or pooling": [len(sources), len(norms), len(model.pools)],
        "declination": [np.pi + source.dec for source in model.sources],
        "region": [model.selection.region.radius, model.selection.region.ra.size],
        "cut on energy": [10**model.selection.log_energy_min],
        "likelihood": _likelihood(model),
        "exposure": [source.exposure.sum() for source in sources],
        "detector response": [
            moment
            for response in model.detector.responses
            for moment in (
                np.mean(midpoints(RECO_EDGES) ** 2 @ response.energy_density),
                np.mean(response.ang_err.probability @ np.exp(response.ang_err.log_edges[1:])),
            )
        ],
        "priors": [value for prior in model.priors for value in _shape(prior)],
        "redshift or prior on n̄": np.exp([c.log_count(probes) for c in sources]).ravel(),
        "spectrum": np.ravel(
            [
                np.average(weight * log_energy, 1) / np.average(weight, 1)
                for weight in (source.flux(probes) * source.exposure for source in sources)
            ]
        ),
        "background": np.exp(
            [c.log_count(probes) for c in model.components[len(sources) :]]
        ).ravel(),
    }
    return {name: [float(value) for value in values] for name, values in conditions.items()}


def differing_conditions(first: Conditions, second: Conditions) -> list[str]:
    """Return the names of the conditions that differ by more than 0.1%."""
    return [
        name
        for name, values in first.items()
        if len(second.get(name, [])) != len(values)
        or not np.allclose(values, second[name], rtol=_TOLERANCE, atol=0)
    ]


def _likelihood(model: Model) -> list[float]:
    """0 for the paper's; the table's has its typical scales."""
    if model.table is None:
        return [0.0]
    return list(astuple(model.miscalibration(np.array([prior.middle for prior in model.priors]))))


def _shape(prior: Prior) -> list[float]:
    """A prior apart from its centre, which counts through the expected events there."""
    low, high = prior.bulk(6)
    extent = [1 + prior.middle - low, 1 + high - prior.middle]
    return [prior.spread, prior.decay, float(prior.warp), *extent]
