"""The likelihood-ratio fit of a replicate, as columns of its row."""

from collections.abc import Callable

import numpy as np

from nucalib.config import Config
from nucalib.detector import Events, Selection
from nucalib.detector.likelihood.choice import likelihood_of
from nucalib.frequentist import (
    Profile,
    likelihood_ratio,
    model_background,
    signal_model,
    spectrum_family,
)
from nucalib.frequentist.background import Background
from nucalib.sky import Source
from nucalib.study.observatory import Observatory
from nucalib.study.skies import Replicate, Skies


def model_fitter(
    config: Config,
    observatory: Observatory,
    selection: Selection,
    source: Source,
    measured: Background | None = None,
) -> Callable[[Events], Profile]:
    """Fits the selected events of simulated skies, with their `measured` or true background.

    The index has the range of its prior, or that prior's fixed value.
    """
    detector, sky, prior = observatory.detector, observatory.sky, config.priors.index
    indices = (
        (prior.centre, prior.centre) if prior.distribution == "fixed" else (prior.min, prior.max)
    )
    spectra = spectrum_family(detector.log_energy_edges, indices, sky.spectrum_at_earth(source))
    likelihood = likelihood_of(detector, config.likelihood)
    signal = signal_model(likelihood, selection, spectra, [source])
    background = measured or model_background(likelihood, selection, sky, observatory.backgrounds)
    return lambda events: Profile(likelihood_ratio(signal, background, events))


def llh_method(skies: Skies) -> Callable[[Replicate], dict[str, float]]:
    """`n` is ns, and `*_lo` and `*_hi` bound 90% profile intervals.

    `*_drop` is how far TS falls at the truth, which gives the coverage at any level.
    """
    (source,) = skies.model.sources
    fitter = model_fitter(
        skies.config, skies.observatory, skies.model.selection, source, skies.model.measured
    )

    def method(replicate: Replicate) -> dict[str, float]:
        profile = fitter(replicate.events)
        fit, intervals = profile.ratio.best, profile.intervals(0.9)
        n, gamma = replicate.truth["n"], replicate.truth.get("gamma", np.nan)
        return {
            "statistic": fit.ts,
            "converged": bool(np.isfinite(fit.ts)),
            "n": fit.ns,
            "n_lo": intervals.ns_lo,
            "n_hi": intervals.ns_hi,
            "n_drop": np.nan if np.isnan(n) else profile.drop_at_ns(n),
            "gamma": fit.gamma,
            "gamma_lo": intervals.gamma_lo,
            "gamma_hi": intervals.gamma_hi,
            "gamma_drop": np.nan if np.isnan(gamma) else profile.drop_at_gamma(gamma),
            "flux_1tev": float(profile.ratio.signal.flux(fit.ns, fit.gamma)),
        }

    return method
