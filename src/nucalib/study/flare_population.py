"""Each hemisphere's best source, and the binomial test of all its sources."""

from typing import Any

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.calibration import equal_tailed_interval
from nucalib.calibration.population import binomial_p_values, binomial_test
from nucalib.calibration.tails import Ranking, post_trial_p_value, rank_among_best
from nucalib.study.flare_query import by_source

# South of this, the background is muons.
HEMISPHERE_EDGE_DEG = -5.0
_TEST_COLUMNS = ["hemisphere", "test", "n_sources", "k", "names", "p_pre_trial", "p_post_trial"]


def hemisphere_of(dec_deg: float) -> str:
    return "north" if dec_deg >= HEMISPHERE_EDGE_DEG else "south"


def population_tables(
    summary: pd.DataFrame, trials: FloatArray, fixed_sky_trials: FloatArray
) -> dict[str, pd.DataFrame]:
    """`summary` with `p_post_trial`, and the tests' tables. The trials are TS as [source, sky]."""
    sources = by_source(summary)
    post_trial: dict[str, float] = {}
    tests: list[tuple[Any, ...]] = []
    ranks, skies = [], []
    for hemisphere, own in sources.groupby("hemisphere"):
        observed, background = own["ts"].to_numpy(), trials[own.index]
        post = post_trial_p_value(observed, background)
        post_trial |= dict(zip(own["name"], post, strict=True))
        ranked = own.sort_values("p_value", kind="stable")
        binomial, test = (
            binomial_p_values(own["p_value"].to_numpy()),
            binomial_test(observed, background),
        )
        best, k = own.iloc[np.lexsort((own["p_value"], post))[0]], int(binomial.argmin()) + 1
        group = len(own), k, "; ".join(ranked["name"][:k]), binomial.min()
        tests.append(
            (hemisphere, "best source", len(own), 1, *best[["name", "p_value"]], post.min())
        )
        tests.append((hemisphere, "binomial", *group, test.p_post_trial))
        least = {"standard": test.least}
        if fixed_sky_trials.size:
            steady = _least_binomial(background, observed, fixed_sky_trials[own.index])
            posterior = rank_among_best(steady[:1], steady[1:])[0]
            tests.append((hemisphere, "posterior binomial", *group, posterior))
            least["fixed sky"] = steady[1:]
        ranks.append(_rank_table(ranked, binomial, test.local))
        skies += [
            pd.DataFrame({"hemisphere": hemisphere, "scramble": kind, "p_binomial": values})
            for kind, values in least.items()
        ]
    return {
        "summary": summary.assign(p_post_trial=summary["name"].map(post_trial)),
        "hemispheres": pd.DataFrame(tests, columns=_TEST_COLUMNS),
        "binomial": pd.concat(ranks),
        "binomial_trials": pd.concat(skies),
    }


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
