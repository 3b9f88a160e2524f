"""Each hemisphere's best source, and the binomial test of all its sources."""

from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.methods.flares.query import by_source
from nucalib.analysis.significance.p_values import best_source, post_trial_columns
from nucalib.arrays import FloatArray
from nucalib.calibration import equal_tailed_interval
from nucalib.calibration.population import (
    BinomialTest,
    binomial_p_values,
    binomial_test,
    counted_or_bound,
    significance,
)
from nucalib.calibration.tails import BOUND, COUNTED, TAIL_FIT, post_trial_p_value

# South of this, the background is muons.
HEMISPHERE_EDGE_DEG = -5.0
_TEST_COLUMNS = ["hemisphere", "test", "n_sources", "k", "names", "p_pre_trial", "p_post_trial"]
_TEST_COLUMNS += ["p_pre_trial_basis", "p_post_trial_basis"]
_POPULATION_COLUMNS = {
    "test": "test",
    "p_pre_trial": "statistic",
    "p_post_trial": "p_value",
    "p_post_trial_basis": "p_value_basis",
    "significance_post_trial": "significance",
}


def hemisphere_of(dec_deg: float) -> str:
    """Return `north` from a declination of −5° up, and otherwise `south`."""
    return "north" if dec_deg >= HEMISPHERE_EDGE_DEG else "south"


def population_tables(
    summary: pd.DataFrame, trials: FloatArray, fixed_sky_trials: FloatArray
) -> dict[str, pd.DataFrame]:
    """Return `summary` with post-trial p-values, and the tables of each hemisphere's tests.

    Both kinds of trials are TS as [source, sky]. Those on a fixed sky change only the times.
    """
    sources, size = by_source(summary), trials.shape[1]
    tests: list[dict[str, Any]] = []
    post_trial, ranks, skies = [], [], []
    for hemisphere, own in sources.groupby("hemisphere"):
        observed, background = own["ts"].to_numpy(), trials[own.index]
        counted = post_trial_p_value(observed, background)
        post_trial.append(post_trial_columns(own, counted, size).set_index(own["name"]))
        common = {"hemisphere": hemisphere, "n_sources": len(own)}
        tests.append(common | _best_alone(own, counted, size))
        ranked = own.sort_values("p_value", kind="stable")
        binomial = binomial_p_values(own["p_value"].to_numpy())
        test = binomial_test(observed, background)
        k = int(binomial.argmin()) + 1
        common |= {"k": k, "names": "; ".join(ranked["name"][:k]), "p_pre_trial": binomial.min()}
        common["p_pre_trial_basis"] = _loosest(ranked["p_value_basis"][:k])
        bonferroni = binomial.min() * len(own)
        tests.append(common | _binomial_row("binomial", test, bonferroni))
        least = {"standard": test.least}
        if fixed_sky_trials.size:
            steady = binomial_test(observed, background, fixed_sky_trials[own.index])
            tests.append(common | _binomial_row("posterior binomial", steady))
            least["fixed sky"] = steady.least
        ranks.append(_rank_table(ranked, binomial, test.local))
        skies += [
            pd.DataFrame({"hemisphere": hemisphere, "scramble": kind, "p_binomial": values})
            for kind, values in least.items()
        ]
    hemispheres = pd.DataFrame(tests, columns=_TEST_COLUMNS)
    hemispheres["significance_post_trial"] = significance(hemispheres["p_post_trial"].to_numpy())
    population = hemispheres.rename(columns=_POPULATION_COLUMNS).replace(
        {"test": {"best source": "best"}}
    )
    return {
        "summary": summary.join(pd.concat(post_trial), on="name"),
        "hemispheres": hemispheres,
        "population": population[
            [*_POPULATION_COLUMNS.values(), "n_sources", "hemisphere", "names"]
        ],
        "binomial": pd.concat(ranks),
        "binomial_trials": pd.concat(skies),
    }


def _best_alone(sources: pd.DataFrame, counted: FloatArray, skies: int) -> dict[str, Any]:
    """The best source's row. The list's test is of no source at all, so it takes each one alone."""
    if "p_value_alone" in sources:
        is_blended, sources = sources["p_value_alone"].notna(), sources.copy()
        alone = sources.loc[is_blended, ["p_value_alone", "p_value_alone_basis"]]
        sources.loc[is_blended, ["p_value", "p_value_basis"]] = alone.to_numpy()
        counted = np.where(is_blended, np.nan, counted)
    best = best_source(sources, counted, skies)
    row = {column: best[name] for column, name in _POPULATION_COLUMNS.items()}
    basis = sources.set_index("name")["p_value_basis"][best["name"]]
    return row | {"test": "best source", "k": 1, "names": best["name"], "p_pre_trial_basis": basis}


def _loosest(bases: "pd.Series[str]") -> str:
    return next(basis for basis in (BOUND, TAIL_FIT, COUNTED) if (bases == basis).any())


def _binomial_row(name: str, test: BinomialTest, bound: float = 1.0) -> dict[str, Any]:
    value, basis = counted_or_bound(test.p_post_trial, test.least.size, bound)
    return {"test": name, "p_post_trial": float(value), "p_post_trial_basis": str(basis)}


def _rank_table(ranked: pd.DataFrame, binomial: FloatArray, local: FloatArray) -> pd.DataFrame:
    """The k-th lowest p-value, beside its median and 90% range in background skies."""
    expected = np.sort(local, axis=0).T
    lo, hi = equal_tailed_interval(expected, 0.9)
    return ranked[["hemisphere", "name", "p_value"]].assign(
        k=np.arange(len(ranked)) + 1,
        p_binomial=binomial,
        background_median=np.median(expected, axis=0),
        background_lo=lo,
        background_hi=hi,
    )
