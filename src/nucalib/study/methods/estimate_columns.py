"""A replicate's estimates, intervals and limit, from the functions behind `nucalib fit`."""

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.bayes.limits import Limits, spectrum_at
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.summary import LEVEL, estimate, favouring_counts
from nucalib.study.skies import Replicate, reported_quantities

LEVELS = (0.5, 0.68, 0.9, 0.95)
LIMIT = "upper_limit"


def estimate_columns(replicate: Replicate, mixture: Mixture, theta: FloatArray) -> dict[str, float]:
    """Return the columns of draws `theta` of the skies' `interval_model`.

    An injected source also gets the 90% limit for its own spectrum.
    """
    skies, truth = replicate.skies, replicate.truth
    model = skies.interval_model
    columns: dict[str, float] = {}
    for name, draws in (quantities := reported_quantities(model, theta)).items():
        counts = favouring_counts(model, 0, name, quantities["n"])
        columns |= summary_columns(name, draws, truth[name], counts)
    if skies.checks_estimates:
        spectrum = spectrum_at(skies.world.model, 0, replicate.theta)
        limit = Limits(model, mixture, theta, LEVEL).of(0, spectrum)
        # The flux counts any error in the exposure too, but not every spectrum has one at 1 TeV.
        true, found = truth["flux_1tev"], limit["flux_1tev"]
        if np.isnan(true):
            true, found = truth["n"], limit["events"]
        columns[f"{LIMIT}_events"] = limit["events"]
        columns[f"{LIMIT}_flux_1tev"] = limit["flux_1tev"]
        columns[_covered_column(LIMIT, LEVEL)] = float(true <= found)
    return columns


def summary_columns(
    name: str, draws: FloatArray, truth: float, counts: FloatArray | None = None
) -> dict[str, float]:
    """Return `estimate`'s columns, and whether its interval at each of `LEVELS` holds the truth.

    `*_below` is the posterior probability below the truth.
    """
    is_known = 1.0 if np.isfinite(truth) else np.nan
    summary = estimate(draws, counts=counts) | {
        "sd": draws.std(),
        "below": is_known * np.mean(draws < truth),
    }
    columns = {f"{name}_{key}": float(value) for key, value in summary.items()}
    for level in LEVELS:
        interval = estimate(draws, level, counts)
        columns[_covered_column(name, level)] = is_known * (
            interval["lo"] <= truth <= interval["hi"]
        )
    return columns


def covered(
    fits: pd.DataFrame, name: str, level: float, method: str = "bayes"
) -> "pd.Series[bool] | None":
    """Whether each fit's interval or limit holds its truth; None if these fits have none."""
    column = fits.get(f"{method}_{_covered_column(name, level)}")
    return None if column is None or column.isna().all() else column == 1


def _covered_column(name: str, level: float) -> str:
    return f"{name}_covered_{100 * level:g}"
