"""Simulation-based calibration: where the truth ranks among a fit's draws, and the verdict."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.bayes import Fit, Model
from nucalib.bayes.quantities import shared_quantities, source_quantities, varied_names
from nucalib.calibration.ranks import uniformity_p_value

# Far fewer than any converged fit's ESS, so that the thinned draws are independent in effect.
RANK_DRAWS = 199
FAMILY_LEVEL = 0.01
_PRIOR_DRAWS = 1000
_COLUMNS = [
    "scenario",
    "method",
    "quantity",
    "n_trials",
    "p_value",
    "p_corrected",
    "passed",
    "n_flagged",
]


def rank_columns(fit: Fit, truth: FloatArray) -> dict[str, float]:
    """`rank_*` (0 to RANK_DRAWS) of each quantity, and each parameter's `z_*` and `contraction_*`.

    A fit that ignored the data would pass on the parameters alone. Quantities that depend on the
    data, such as the log likelihood, catch that (Modrák et al. 2023).
    """
    theta, mixture = np.vstack([truth, _thinned(fit.theta)]), fit.mixture
    parameters = _parameters(fit.model, theta)
    rates = mixture.rates(theta)
    associated = sum(
        (mixture.component_rates(number, theta) / rates[mixture.reaches[number].events]).sum(axis=0)
        for number in range(len(fit.model.sources))
    )
    expected = mixture.expected(theta)
    from_data = {
        "log_likelihood": np.log(rates, out=rates).sum(axis=0) - expected,
        "associated_events": np.asarray(associated),
    }
    rng = np.random.default_rng(abs(truth).view(np.uint64).tolist())
    columns = {
        f"rank_{name}": rank_of(v[0], v[1:], rng) for name, v in (parameters | from_data).items()
    }
    prior = _parameters(fit.model, fit.model.draw_prior(rng, _PRIOR_DRAWS))
    for name, draws in _parameters(fit.model, fit.theta).items():
        columns[f"z_{name}"] = float((draws.mean() - parameters[name][0]) / draws.std())
        columns[f"contraction_{name}"] = float(1 - draws.var() / prior[name].var())
    return columns


def rank_of(truth: float, draws: FloatArray, rng: np.random.Generator) -> float:
    """Return how many of `RANK_DRAWS` thinned draws lie below the truth; ties go at random."""
    draws = _thinned(draws)
    return float(np.sum(draws < truth) + rng.integers(1 + np.sum(draws == truth)))


def _thinned(draws: FloatArray) -> FloatArray:
    return draws.take(np.linspace(0, len(draws) - 1, RANK_DRAWS).astype(int), axis=0)


def _parameters(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """Counts and fluxes are taken as logarithms, which changes no rank."""
    sources = source_quantities(model, theta)
    named = {"n": np.log(sources["n"].sum(axis=1))}
    several = len(model.sources) > 1
    for name in varied_names(model)[not several :]:
        values = np.log(sources[name]) if name == "n" else sources[name]
        if name != "n" and model.components[0].norm == model.components[len(values.T) - 1].norm:
            named[name] = values[:, 0]
        else:
            named |= {f"{name}_{k}": column for k, column in enumerate(values.T, start=1)}
    for name, values in shared_quantities(model, theta).items():
        named[name] = np.log(values) if name.endswith(("flux", "scale", "spread")) else values
    return named


def gather_ranks(batches: Iterable[pd.DataFrame], method: str = "bayes") -> pd.DataFrame:
    """Return a method's rank columns, in a row for each replicate that has any.

    The sources of a list count together, under the scenario `prior`.
    """
    wanted = "^(scenario$|replicate$|converged$|rank_|z_|contraction_)"
    tables = (
        (one.assign(scenario="prior") if "name" in one and "case" not in one else one)
        .rename(columns=lambda name: name.removeprefix(f"{method}_"))
        .filter(regex=wanted)
        for one in batches
    )
    ranks = pd.concat(tables, ignore_index=True).assign(method=method)
    return ranks[ranks.filter(regex="^rank_").notna().any(axis=1)]


def rank_table(ranks: pd.DataFrame) -> pd.DataFrame:
    """A test of uniformity for each scenario and quantity, from rows with `rank_*` columns.

    `p_corrected` is Bonferroni's for all rows, so a correct model fails 1% of studies at most.
    """
    rows = [
        [scenario, method, name.removeprefix("rank_"), len(values), p_value, 0.0, True, flagged]
        for (scenario, method), fits in ranks.groupby(["scenario", "method"], sort=False)
        for flagged in [int((~fits["converged"].astype(bool)).sum())]
        for name in fits.columns[fits.columns.str.startswith("rank_")]
        if len(values := fits[name].dropna().to_numpy(int))
        for p_value in [uniformity_p_value(values, RANK_DRAWS)]
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["p_corrected"] = np.minimum(table["p_value"] * len(table), 1)
    table["passed"] = table["p_corrected"] > FAMILY_LEVEL
    return table
