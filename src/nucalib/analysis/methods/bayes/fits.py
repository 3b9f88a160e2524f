"""The Bayesian fits of one sky, and the conditions under which a calibration of them holds."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.bayes_factor import BayesFactor
from nucalib.bayes import Fit, fit
from nucalib.bayes.conditions import Conditions, fit_conditions
from nucalib.detector import Events

# What stands for a whole catalogue where rows go by their sources' names.
WHOLE_LIST = "(list)"


@dataclass(frozen=True, eq=False)
class Fits:
    """The fit that gives the odds of a source, and the one that gives estimates and intervals."""

    detection: Fit
    estimates: Fit

    @property
    def converged(self) -> bool:
        return self.detection.converged and self.estimates.converged


def stan_fits(
    events: Events,
    analysis: Analysis,
    rng: np.random.Generator,
    executable: Path | None = None,
    compressed: bool = True,
    intervals: bool = True,
) -> Fits:
    """Sample the analysis's `model`, and for `intervals` its `interval_model` if that differs."""
    detection = fit(analysis.model, events, rng, executable, compressed)
    if not intervals or analysis.interval_model is analysis.model:
        return Fits(detection, detection)
    return Fits(detection, fit(analysis.interval_model, events, rng, executable, odds=False))


def bayes_factor(analysis: Analysis) -> BayesFactor:
    """Return the statistic by which `nucalib fit` ranks a sky among its scrambles."""
    background = analysis.sample.ring_background(analysis.config.likelihood)
    return BayesFactor.of(analysis.model, analysis.sample.real_sky, background)


def null_conditions(analysis: Analysis, place: int | None) -> Conditions:
    """Return what the null distribution of a source's statistic depends on, or with None a list's.

    No scramble changes these numbers, so they are the same at every right ascension.
    """
    energies = analysis.sample.real_sky.events.log_energy_reco
    return fit_conditions(replace(analysis, hides_sources=False).model) | {
        "events": [float(energies.size), float(energies.mean())],
        "the tested source": [-1.0 if place is None else float(place)],
    }
