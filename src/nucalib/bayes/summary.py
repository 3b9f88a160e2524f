"""What a fit says of each source, and of all of them together."""

import numpy as np
import pandas as pd
from scipy.special import expit

from nucalib.arrays import FloatArray
from nucalib.bayes.fitting import Fit
from nucalib.bayes.limits import upper_limits
from nucalib.bayes.model import Model
from nucalib.bayes.priors import FLAT_IN_COUNT
from nucalib.bayes.quantities import pivot_energy, shape_names, source_flux, source_quantities
from nucalib.calibration import highest_density_interval
from nucalib.sky.spectra import TabulatedSpectrum

# Of intervals, and of the lower bound on a list's total n̄.
LEVEL, LIMIT_LEVEL = 0.9, 0.95
_LIMIT_INDEX = 2.0
_SLICES = 16


def estimate(
    draws: FloatArray, level: float = LEVEL, counts: FloatArray | None = None
) -> dict[str, float]:
    """Return the `mean`, the `median`, and the ends `lo` and `hi` of a highest-density interval.

    With the `counts` of `favouring_counts`, the interval also spans that of the `_levelled` draws.
    """
    low, high = highest_density_interval(draws, level)
    if counts is not None and np.ptp(draws) > 0:
        ends = highest_density_interval(_levelled(draws, counts), level)
        low, high = min(low, ends[0]), max(high, ends[1])
    return {"mean": float(draws.mean()), "median": float(np.median(draws)), "lo": low, "hi": high}


def favouring_counts(model: Model, source: int, name: str, counts: FloatArray) -> FloatArray | None:
    """Return a source's `counts` if their prior favours some values of the quantity `name`.

    The default flat prior favours a soft spectrum, whose many events the background can hide.
    """
    is_flat = model.priors[model.components[source].norm] == FLAT_IN_COUNT
    return counts if is_flat and name in shape_names(model) else None


def _levelled(draws: FloatArray, counts: FloatArray) -> FloatArray:
    """Draws of a spectral parameter, resampled with the weight 1 / (n̄'s spread at that value).

    Integrating over n̄ multiplies the likelihood's peak by that spread. So these follow the profile
    likelihood, and a source that is too faint to see gets its spectrum's prior back.
    """
    order = np.argsort(draws)
    slices, draws = np.array_split(order, _SLICES), draws[order]
    centres = [part.mean() for part in np.array_split(draws, _SLICES)]
    log_spread = np.polynomial.Polynomial.fit(centres, np.log([counts[s].std() for s in slices]), 2)
    total = np.cumsum(np.exp(-log_spread(draws)))
    steps = (np.arange(draws.size) + 0.5) / draws.size * total[-1]
    return np.asarray(draws[np.searchsorted(total, steps)])


def source_summary(
    fit: Fit,
    estimates: Fit | None = None,
    level: float = 0.9,
    limits: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return a row a source: its odds from `fit`, and all else from `estimates` (by default `fit`).

    Each of `source_quantities` has the columns of `estimate`, with 90% intervals. So has
    `flux_pivot`, which is dN/dE in /GeV/cm²/s at `pivot_energy_gev`, where it is best measured.

    `*_limit` are upper limits at `level` for E⁻², or for the table if the spectrum is one. They are
    taken from `limits`, if that table of `upper_limits` is at hand.
    """
    estimates = estimates or fit
    model, theta = estimates.model, estimates.theta
    sources = model.components[: len(model.sources)]
    pivots = np.array([pivot_energy(source, theta) for source in sources])
    quantities = source_quantities(model, theta)
    quantities["flux_pivot"] = np.hstack(
        [
            source_flux(source, theta, at)
            for source, at in zip(sources, pivots[:, None], strict=True)
        ]
    )
    table = pd.DataFrame({"name": [source.name for source in model.sources]})
    table["p_detect"], table["log_odds"] = expit(fit.log_odds), fit.log_odds
    for name, draws in quantities.items():
        rows = (
            estimate(own, counts=favouring_counts(model, k, name, quantities["n"][:, k]))
            for k, own in enumerate(draws.T)
        )
        table = table.join(pd.DataFrame(rows).add_prefix(f"{name}_"))
    if "gamma" not in quantities:  # it is fixed, or the spectrum has none
        emission = sources[0].emission
        index = getattr(emission and emission.spectrum, "index", np.nan)
        table["gamma_mean"] = table["gamma_median"] = index
    table["pivot_energy_gev"] = pivots
    if limits is None:
        is_table = isinstance(model.sky.source_spectrum, TabulatedSpectrum)
        limits = upper_limits(estimates, level=level, indices=() if is_table else (_LIMIT_INDEX,))
    table = table.join(_limit_columns(limits, level), on="name")
    return table.assign(
        log_odds_basis=fit.log_odds_basis,
        log_odds_disagree=fit.log_odds_disagree,
        converged=fit.converged and estimates.converged,
    )


def _limit_columns(limits: pd.DataFrame, level: float) -> pd.DataFrame:
    """One limit a source, by its name; of several levels, the nearest to `level`."""
    names = {
        "flux_1tev": "flux_1tev_limit",
        "luminosity": "luminosity_limit",
        "gamma": "limit_gamma",
        "level": "limit_level",
    }
    if (chosen := limits["spectrum"] == "table").any():
        names["table_multiple"] = "table_multiple_limit"
    else:
        chosen = (limits["spectrum"] == "power_law") & (limits["gamma"] == _LIMIT_INDEX)
    rows = limits[chosen].sort_values("level", key=lambda own: abs(own - level), kind="stable")
    return rows.drop_duplicates("name").set_index("name")[list(names)].rename(columns=names)


def total_summary(fit: Fit) -> dict[str, float]:
    """Return the sources' total n̄: its mean, 90% interval, and the bound it exceeds at 95%."""
    total = source_quantities(fit.model, fit.theta)["n"].sum(axis=1)
    low, high = highest_density_interval(total, LEVEL)
    bound = float(np.quantile(total, 1 - LIMIT_LEVEL))
    return {"n_mean": float(total.mean()), "n_lo": low, "n_hi": high, "n_lower_bound": bound}
