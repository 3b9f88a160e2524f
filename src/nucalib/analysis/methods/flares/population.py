"""Each hemisphere's best source, and the binomial test of all its sources."""

from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.methods.flares.query import by_source
from nucalib.analysis.significance.p_values import post_trial_columns
from nucalib.arrays import FloatArray
from nucalib.calibration import equal_tailed_interval
from nucalib.calibration.population import binomial_p_values, binomial_test, significance
from nucalib.calibration.tails import (
    BOUND,
    COUNTED,
    TAIL_FIT,
    Ranking,
    post_trial_p_value,
    rank_among_best,
)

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
    return "north" if dec_deg >= HEMISPHERE_EDGE_DEG else "south"


def population_tables(
    summary: pd.DataFrame, trials: FloatArray, fixed_sky_trials: FloatArray
) -> dict[str, pd.DataFrame]:
    """`summary` with `p_post_trial`, and the tests' tables. The trials are TS as [source, sky]."""
    sources, size = by_source(summary), trials.shape[1]
    tests: list[dict[str, Any]] = []
    post_trial, ranks, skies = [], [], []
    for hemisphere, own in sources.groupby("hemisphere"):
        observed, background = own["ts"].to_numpy(), trials[own.index]
        post = post_trial_columns(own, post_trial_p_value(observed, background), size)
        post_trial.append(post.set_index(own["name"]))
        best = _best_alone(own, post)
        common = {"hemisphere": hemisphere, "n_sources": len(own)}
        tests.append(
            {**common, "test": "best source", "k": 1, "names": best["name"]}
            | {"p_pre_trial": best["p_value"], "p_pre_trial_basis": best["p_value_basis"]}
            | dict(best[["p_post_trial", "p_post_trial_basis"]])
        )
        ranked = own.sort_values("p_value", kind="stable")
        binomial, test = (
            binomial_p_values(own["p_value"].to_numpy()),
            binomial_test(observed, background),
        )
        k = int(binomial.argmin()) + 1
        common |= {"k": k, "names": "; ".join(ranked["name"][:k]), "p_pre_trial": binomial.min()}
        common["p_pre_trial_basis"] = _loosest(ranked["p_value_basis"][:k])
        after = _after_binomial(test.p_post_trial, size, binomial.min() * len(own))
        tests.append({**common, "test": "binomial", **after})
        least = {"standard": test.least}
        if fixed_sky_trials.size:
            steady = _least_binomial(background, observed, fixed_sky_trials[own.index])
            after = _after_binomial(rank_among_best(steady[:1], steady[1:])[0], steady.size - 1)
            tests.append({**common, "test": "posterior binomial", **after})
            least["fixed sky"] = steady[1:]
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


def _best_alone(sources: pd.DataFrame, post_trial: pd.DataFrame) -> "pd.Series[Any]":
    """The best source. The list's test is of no source at all, so it takes each one alone."""
    if "p_value_alone" in sources:
        is_blended = sources["p_value_alone"].notna()
        sources = sources.assign(
            p_value=sources["p_value_alone"].fillna(sources["p_value"]),
            p_value_basis=sources["p_value_alone_basis"].where(
                is_blended, sources["p_value_basis"]
            ),
        )
        post_trial = post_trial.mask(is_blended, post_trial_columns(sources), axis=0)
    return sources.join(post_trial).sort_values(["p_post_trial", "p_value"], kind="stable").iloc[0]


def _loosest(bases: "pd.Series[str]") -> str:
    return next(basis for basis in (BOUND, TAIL_FIT, COUNTED) if (bases == basis).any())


def _after_binomial(counted: float, skies: int, bound: float = 1.0) -> dict[str, Any]:
    """Where no sky is as extreme, the lower of the count's bound and Bonferroni's over k."""
    if counted > 1 / (1 + skies):
        return {"p_post_trial": counted, "p_post_trial_basis": COUNTED}
    return {"p_post_trial": min(counted, bound), "p_post_trial_basis": BOUND}


def _least_binomial(background: FloatArray, observed: FloatArray, skies: FloatArray) -> FloatArray:
    """Of the observed sky and then of `skies`, with local p-values from the standard scrambles."""
    statistics = np.column_stack([observed, skies])
    local = [Ranking(null).p_value(row) for null, row in zip(background, statistics, strict=True)]
    return np.asarray(binomial_p_values(np.array(local)).min(axis=0))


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
