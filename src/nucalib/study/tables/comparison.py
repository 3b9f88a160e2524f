"""The two methods on the same replicates: power, bias and coverage.

They are compared on equal knowledge of the spectrum, so the Bayesian fit here is the method `flat`.
Only on skies from the study's prior is it the fit with that prior.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy.special import chdtri

from nucalib.calibration import binomial_rate, mean_with_error, trials_needed
from nucalib.calibration.comparison import power_difference
from nucalib.simulate import stream
from nucalib.study.methods.estimate_columns import LEVELS, covered
from nucalib.study.tables.detection import scenario_labels, source_labels
from nucalib.study.tables.estimates import estimated

STATISTICS = {"bayes": "flat_statistic", "llh": "llh_statistic"}
_ESTIMATES = {"bayes": "flat_{}_median", "llh": "llh_{}"}
_PARAMETERS = ("n", "gamma")
_LABELS = ["scenario", "dec_deg", "redshift", "simulator", "n_injected", "gamma_injected"]
_POWER_NAMES = {
    "first": "power_bayes",
    "second": "power_llh",
    "only_first": "only_bayes",
    "only_second": "only_llh",
    "difference": "difference",
    "lo": "difference_lo",
    "hi": "difference_hi",
}


def with_background(fits: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The replicates of each injected scenario, and the background replicates of its position."""
    for _, position in fits.groupby(["dec_deg", "redshift"], sort=False):
        background = position[position["kind"] == "background"]
        for _, injected in position[position["kind"] == "injected"].groupby("scenario", sort=False):
            yield injected, background


def power_difference_table(
    fits: pd.DataFrame, target_rates: Sequence[float], seed: int
) -> pd.DataFrame:
    """Bayesian minus likelihood-ratio power, each at the threshold of all background replicates."""
    rows = []
    for injected, background in with_background(fits):
        labels = scenario_labels(injected) | source_labels(injected)
        statistics = [
            own[list(STATISTICS.values())].to_numpy(float) for own in (background, injected)
        ]
        for rate in target_rates:
            if len(background) >= trials_needed(rate):
                rng = stream(seed, "power difference", labels["scenario"], repr(rate))
                found = asdict(power_difference(rng, statistics[0], statistics[1], rate))
                sizes = {"n_background": len(background), "n_trials": len(injected)}
                rows.append(labels | {"target_rate": rate} | sizes | found)
    columns = [*_LABELS, "target_rate", "n_background", "n_trials", *_POWER_NAMES]
    return pd.DataFrame(rows, columns=columns).rename(columns=_POWER_NAMES)


def method_bias_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Posterior median or best fit, less a fixed truth. A fit with ns = 0 has no γ to count."""
    rows = []
    for _, skies in fits[fits["kind"] == "injected"].groupby("scenario", sort=False):
        labels = [skies[key].iloc[0] for key in _LABELS]
        for method, column in _ESTIMATES.items():
            for parameter in estimated(fits, _PARAMETERS):
                error = (skies[column.format(parameter)] - skies[f"true_{parameter}"]).to_numpy()
                if (method, parameter) == ("llh", "gamma"):
                    error = error[skies["llh_n"] > 0]
                if error.size:
                    spread = *mean_with_error(error), np.sqrt(np.mean(error**2))
                    rows.append([*labels, method, parameter, error.size, *spread])
    names = ["method", "parameter", "n_trials", "bias", "bias_error", "rms_error"]
    return pd.DataFrame(rows, columns=[*_LABELS, *names])


def method_coverage_table(fits: pd.DataFrame) -> pd.DataFrame:
    """How often highest-density intervals and Wilks's profile intervals hold the truth."""
    rows = []
    for _, skies in fits[fits["kind"] != "background"].groupby("scenario", sort=False):
        labels = [skies[key].iloc[0] for key in _LABELS]
        labels.append("prior" if skies["kind"].iloc[0] == "prior" else "fixed")
        for parameter in estimated(fits, _PARAMETERS):
            for level in LEVELS:
                by_method = {
                    "bayes": covered(
                        skies, parameter, level, "bayes" if labels[-1] == "prior" else "flat"
                    ),
                    "llh": skies[f"llh_{parameter}_drop"] <= chdtri(1, 1 - level),
                }
                for method, hits in by_method.items():
                    assert hits is not None
                    rate = binomial_rate(int(hits.sum()), len(hits))
                    found = rate.trials, rate.count, rate.value, rate.lo, rate.hi
                    rows.append([*labels, method, parameter, level, *found])
    names = ["truth", "method", "parameter", "level", "n_trials", "n_covered", "coverage"]
    return pd.DataFrame(rows, columns=[*_LABELS, *names, "coverage_lo", "coverage_hi"])
