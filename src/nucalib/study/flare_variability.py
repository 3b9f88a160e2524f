"""Appendix C's test of whether the events of a steady excess cluster in time."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nucalib.calibration.population import sidak
from nucalib.calibration.tails import NullDistribution
from nucalib.frequentist.flares import FlareSample
from nucalib.parallel import mapped
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.study.flare_query import FlareQuery

# In days. Over shorter flares the azimuth matters, which these scrambles don't keep.
SHORTEST_FLARE = 0.2


def variability_table(
    sample: FlareSample, sources: Sequence[Source], query: FlareQuery
) -> pd.DataFrame:
    """Each source's TS among scrambles that change only the times, with Šidák's correction."""
    keys = scramble_keys(query.seed, query.trials, "fixed sky")

    def test(source: Source) -> dict[str, Any]:
        search = query.search(sample, source).on_fixed_sky(SHORTEST_FLARE)
        steady, ts = search.steady.observed().best, search.observed().best.ts
        null = NullDistribution(search.background(keys)[0])
        p_value = float(null.p_value(ts))
        return {
            "name": source.name,
            **{f"steady_{name}": value for name, value in vars(steady).items()},
            "ts": ts,
            "p_value": p_value,
            "p_value_basis": null.p_value_basis(ts),
            "p_post_trial": float(sidak(p_value, len(sources))),
        }

    return pd.DataFrame(mapped(test, sources, query.cores))
