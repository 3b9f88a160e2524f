"""The Bayesian fits of one sky, and the conditions under which a calibration of them holds."""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.bayes_factor import BayesFactor
from nucalib.bayes import Fit, fit
from nucalib.bayes.conditions import Conditions, fit_conditions
from nucalib.detector import Events

# What stands for a whole catalogue where rows go by their sources' names.
WHOLE_LIST = "(list)"
# In place of a stored statistic's name, for a source that was fitted beside its neighbours.
BLENDED = "blended"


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


def null_conditions(analysis: Analysis) -> Conditions:
    """Return what the null distribution of a source's statistic, or a joint list's, depends on.

    No scramble changes these numbers. Right ascensions count within a list, and in a cut-out.
    """
    events, footprint = analysis.sample.real_sky.events, analysis.sample.footprint
    ra, dec = np.array([(source.ra, source.dec) for source in analysis.sources]).T
    ra = (ra - (footprint.ra if footprint.cuts_ra else ra[0])) % (2 * np.pi)
    return fit_conditions(replace(analysis, hides_sources=False).model) | {
        "events": _events_digest(events),
        "position": _digest(*np.degrees([ra, dec]).round(3) + 0.0),
    }


@lru_cache(maxsize=1)
def _events_digest(events: Events) -> list[float]:
    """All sources of a list have the same events."""
    return _digest(events.season, events.dec, events.log_energy_reco, events.ang_err)


def _digest(*columns: ArrayLike) -> list[float]:
    """Single precision, so that another machine's rounding changes nothing."""
    return list(map(float, hashlib.sha256(np.array(columns, "<f4").tobytes()).digest()[:8]))
