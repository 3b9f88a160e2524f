"""Whether a steady excess clusters in time: appendix C of Abbasi et al. (2021)."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nucalib.analysis.methods.flares.query import FlareQuery
from nucalib.analysis.significance.p_values import ScrambleTest, post_trial_columns
from nucalib.frequentist.flares import FlareSearch
from nucalib.parallel import mapped

# In days. Over shorter flares the azimuth matters, which these scrambles don't keep.
SHORTEST_FLARE = 0.2


def variability_table(searches: Sequence[FlareSearch], query: FlareQuery) -> pd.DataFrame:
    """Return each source's TS and p-values, among scrambles that change only the times."""

    def test(number: int) -> dict[str, Any]:
        search = searches[number].on_fixed_sky(SHORTEST_FLARE)
        steady, ts = search.steady.observed().best, search.observed().best.ts
        null = ScrambleTest(
            lambda keys: search.background(keys)[0], query.seed, purpose="fixed sky"
        )
        return {
            "name": search.steady.signal.sources[0].name,
            **{f"steady_{name}": value for name, value in vars(steady).items()},
            "ts": ts,
            **null.p_value(ts, query.trials).columns(),
        }

    table = pd.DataFrame(mapped(test, range(len(searches)), query.cores))
    return table.join(post_trial_columns(table))
