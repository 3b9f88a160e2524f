"""A replicate's estimates, intervals and limit, from the functions behind `nucalib fit`."""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from nucalib.arrays import FloatArray
from nucalib.bayes import Model
from nucalib.bayes.limits import Limits, spectrum_at
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.summary import LEVEL, LIMIT_LEVEL, estimate, favouring_counts
from nucalib.study.replicates import Replicate, reported_quantities

LEVELS = (0.5, 0.68, 0.9, 0.95)
LIMIT = "upper_limit"


def estimate_columns(
    replicate: Replicate, model: Model, mixture: Mixture, theta: FloatArray
) -> dict[str, float]:
    """Return the `summary_columns` of each quantity, from a model's posterior draws `theta`.

    An injected source also gets the upper limit for its own spectrum.
    """
    truth, place, columns = replicate.truth, replicate.place, dict[str, float]()
    for name, draws in (quantities := reported_quantities(model, theta, place)).items():
        counts = favouring_counts(model, place or 0, name, quantities["n"])
        columns |= summary_columns(name, draws, truth[name], counts)
    if replicate.scenario.case:
        columns["n_lower_bound"] = float(np.quantile(quantities["n"], 1 - LIMIT_LEVEL))
    elif replicate.checks_intervals and place is not None:
        settings = replicate.analysis.config.analysis
        level = settings.level if settings else LEVEL
        spectrum = spectrum_at(replicate.world, place, replicate.theta)
        limit = Limits(model, mixture, theta, level).of(place, spectrum)
        # The flux counts any error in the exposure too, but not every spectrum has one at 1 TeV.
        true, found = truth["flux_1tev"], limit["flux_1tev"]
        if np.isnan(true):
            true, found = truth["n"], limit["events"]
        columns[f"{LIMIT}_events"] = limit["events"]
        columns[f"{LIMIT}_flux_1tev"] = limit["flux_1tev"]
        columns[covered_column(LIMIT, level)] = float(true <= found)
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
        columns[covered_column(name, level)] = is_known * (
            interval["lo"] <= truth <= interval["hi"]
        )
    return columns


def covered(
    fits: pd.DataFrame, name: str, level: float, method: str = "bayes"
) -> "pd.Series[bool] | None":
    """Return whether each fit's interval or limit holds its truth; None if these fits have none.

    A profile interval holds it if TS falls there by less than the χ² quantile (Wilks).
    """
    column = fits.get(f"{method}_{covered_column(name, level)}")
    drop = fits.get(f"{method}_{name}_drop") if level in LEVELS else None
    if column is None and drop is not None and drop.notna().any():
        return drop <= chdtri(1, 1 - level)
    return None if column is None or column.isna().all() else column == 1


def covered_column(name: str, level: float) -> str:
    return f"{name}_covered_{100 * level:g}"
