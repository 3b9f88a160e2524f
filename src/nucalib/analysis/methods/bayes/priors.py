"""A fit's priors in words, and how much its answer depends on them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from nucalib.analysis.analysis import Analysis
from nucalib.bayes import Priors
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.bayes.quantities import source_quantities
from nucalib.bayes.summary import LEVEL
from nucalib.calibration import highest_density_interval
from nucalib.config import Config
from nucalib.config.physics import SYSTEMATICS, PriorConfig, PriorsConfig
from nucalib.sky import Source, Spectrum
from nucalib.sky.spectra import SPECTRAL_PARAMETERS

_NAMES = {
    **{parameter.name: parameter.words_with_unit for parameter in SPECTRAL_PARAMETERS},
    "events": "n̄",
    "luminosity": "L in erg/s",
    "flux": "flux at 1 TeV in /GeV/cm²/s",
    "index": "γ",
    "atmospheric_tilt": "the atmosphere's tilt",
    "energy_scale": "energy scale",
    "angular_scale": "angular scale",
}
_OTHER_COUNTS: list[dict[str, Any]] = [
    {"distribution": "lognormal", "centre": 0.1, "width": 4, "min": 0, "max": 1e8},
    {"distribution": "lognormal", "centre": 10, "width": 4, "min": 0, "max": 1e8},
    {"distribution": "loguniform", "min": 0.01, "max": 1e4},
]
_OTHER_INDICES: list[dict[str, Any]] = [
    {"distribution": "normal", "centre": 2, "width": 0.25, "min": 1, "max": 4},
    {"distribution": "normal", "centre": 3, "width": 0.5, "min": 1, "max": 4},
]


def described(priors: PriorsConfig, spectrum: Spectrum) -> str:
    """The priors of a source's strength and of its spectrum's parameters."""
    free, fixed = Priors.from_config(priors).for_spectrum(spectrum)
    return described_keys(priors, [priors.normalisation, *free, *fixed])


def systematics(config: Config) -> list[str]:
    """The keys of the systematic errors that the table likelihood has with this background."""
    return [key for key in SYSTEMATICS if key != "atmospheric_tilt" or config.background == "model"]


def described_keys(priors: PriorsConfig, keys: list[str]) -> str:
    """The priors of these keys of the config."""
    return "; ".join(f"{_NAMES.get(key, key)} {_described(getattr(priors, key))}" for key in keys)


def prior_sensitivity(analysis: Analysis, source: Source, rng: np.random.Generator) -> pd.DataFrame:
    """The source alone, by quadrature: with its own priors, and with one changed at a time.

    Each row's estimates come from the same priors as its odds, and so not from a flat one.
    """
    own = analysis.priors_of(source)
    changes: list[dict[str, Any]] = [{}]
    changes += [{"normalisation": "events", "events": prior} for prior in _OTHER_COUNTS]
    if "index" in analysis.sky.source_spectrum.parameters:
        changes += [{"index": prior} for prior in _OTHER_INDICES]
    rows = []
    for priors in map(own.changed, changes):
        alone = replace(analysis.only([source]), priors={source.name: priors})
        model = alone.model
        result = fit_by_quadrature(model, model.mixture(alone.events))
        draws = source_quantities(model, result.draws(rng, 2000))
        low, high = highest_density_interval(draws["n"][:, 0], LEVEL)
        rows.append(
            {"name": source.name, "priors": described(priors, analysis.sky.source_spectrum)}
            | {"p_detect": expit(result.log_odds), "log_odds": result.log_odds}
            | {"n_mean": draws["n"].mean(), "n_median": np.median(draws["n"])}
            | {"n_lo": low, "n_hi": high}
            | {"gamma_mean": draws["gamma"].mean() if "gamma" in draws else np.nan}
        )
    return pd.DataFrame(rows)


def _described(prior: PriorConfig) -> str:
    kind, bounds = prior.distribution, f"from {prior.min:g} to {prior.max:g}"
    if prior.max >= 1e300:
        bounds = "over the table's range"
    if kind == "fixed":
        return f"fixed at {prior.centre:g}"
    if kind == "normal":
        return f"normal {prior.centre:g} ± {prior.normal_width:g}, {bounds}"
    if kind == "lognormal":
        return f"lognormal about {prior.centre:g} with width {prior.width:g}"
    return f"Pareto with α = {prior.alpha:g}, {bounds}" if kind == "pareto" else f"{kind} {bounds}"
