"""What a fit says of each source, and of all of them together."""

import numpy as np
import pandas as pd
from scipy.special import expit

from nucalib.bayes.fitting import Fit
from nucalib.bayes.quantities import source_quantities
from nucalib.calibration import highest_density_interval

LEVEL, LIMIT_LEVEL = 0.9, 0.95


def source_summary(fit: Fit) -> pd.DataFrame:
    """A row a source. `_lo` and `_hi` bound 90% highest-density intervals; limits are at 95%."""
    quantities = source_quantities(fit.model, fit.theta)
    table = pd.DataFrame({"name": [source.name for source in fit.model.sources]})
    table["p_detect"], table["log_odds"] = expit(fit.log_odds), fit.log_odds
    for name, draws in quantities.items():
        table[f"{name}_mean"] = draws.mean(axis=0)
        table[[f"{name}_lo", f"{name}_hi"]] = [highest_density_interval(d, LEVEL) for d in draws.T]
    if "gamma" not in quantities:  # it is fixed, or the spectrum has none
        emission = fit.model.components[0].emission
        table["gamma_mean"] = getattr(emission and emission.spectrum, "index", np.nan)
    table["flux_1tev_limit"] = np.quantile(quantities["flux_1tev"], LIMIT_LEVEL, axis=0)
    table["luminosity_limit"] = 10 ** np.quantile(
        quantities["log10_luminosity"], LIMIT_LEVEL, axis=0
    )
    table["converged"] = fit.diagnostics.converged
    return table


def total_summary(fit: Fit) -> dict[str, float]:
    """The sources' total n̄: its mean, its 90% interval, and the bound it exceeds at 95%."""
    total = source_quantities(fit.model, fit.theta)["n"].sum(axis=1)
    low, high = highest_density_interval(total, LEVEL)
    bound = float(np.quantile(total, 1 - LIMIT_LEVEL))
    return {"n_mean": float(total.mean()), "n_lo": low, "n_hi": high, "n_lower_bound": bound}
