"""Two further Bayesian fits of a study's skies, by quadrature."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nucalib.analysis.analysis import Analysis
from nucalib.config.loading import read_yaml
from nucalib.io.files import PROJECT
from nucalib.sky.spectra import TabulatedSpectrum
from nucalib.study.methods.quadrature import quadrature_method
from nucalib.study.replicates import Replicate


def paper_method(
    analysis: Analysis, executable: Path | None
) -> Callable[[Replicate], dict[str, float]]:
    """The paper's model: the Rayleigh likelihood, no systematic errors. It gives no estimates."""
    own = analysis.changed(likelihood="rayleigh")
    return _assuming(own, quadrature_method(executable, with_estimates=False))


def flat_method(
    analysis: Analysis, executable: Path | None
) -> Callable[[Replicate], dict[str, float]]:
    """The priors of `nucalib fit`, which know just what the likelihood ratio knows of the spectrum.

    That is the range of its first parameter, and the values of any others.
    """
    config, spectrum = analysis.config, analysis.sky.source_spectrum
    changes: dict[str, Any] = read_yaml(PROJECT / "config/fit.yaml")["priors"]
    if config.priors.index.distribution == "fixed":
        del changes["index"]
    if isinstance(spectrum, TabulatedSpectrum):
        changes["parameter"] = {"distribution": "uniform"}
    values = config.sky.source_spectrum.model_dump(mode="json")
    for name in spectrum.parameters[1:]:
        changes[name] = {"distribution": "fixed", "centre": values[name]}
    own = analysis.changed(priors=config.priors.changed(changes))
    return _assuming(own, quadrature_method(executable))


def _assuming(
    analysis: Analysis, method: Callable[[Replicate], dict[str, float]]
) -> Callable[[Replicate], dict[str, float]]:
    """Skies from the study's prior say nothing of another model, and are left out."""
    left_out = {"statistic": np.nan, "converged": True, "stan_checked": False}
    return lambda one: (
        left_out if one.scenario.kind == "prior" else method(replace(one, analysis=analysis))
    )
