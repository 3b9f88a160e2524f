"""The one sky's tables. With the paper's sources, columns `paper_*` hold the paper's values."""

from collections.abc import Mapping

import pandas as pd
import xarray as xr

from nucalib.config import Config
from nucalib.config.population import PAPER
from nucalib.stages.paper import published as paper_values

_TOTALS = ["n_mean", "n_lo", "n_hi", "n_lower_bound"]


def has_paper_sources(config: Config) -> bool:
    """Return whether the study uses the paper's six sources, and so compares with its results."""
    return config.population.sources == PAPER


def table_3(config: Config, sources: pd.DataFrame) -> pd.DataFrame:
    """Return the `sky.source_table`, with the published counts if the sources are the paper's."""
    published = paper_values.TABLE_3 if has_paper_sources(config) else {}
    return sources.assign(**{f"paper_{name}": list(row) for name, row in published.items()})


def table_4(
    config: Config, sources: pd.DataFrame, trees: Mapping[str, xr.DataTree]
) -> pd.DataFrame:
    """Return each source's Pr(n̄_j ≥ 1), in a column for each case."""
    table = sources[["source", "name"]].copy()
    for case, tree in trees.items():
        table[case] = tree["summary"]["p_detect"].to_numpy()
        if has_paper_sources(config) and case in paper_values.TABLE_4:
            table[f"paper_{case}"] = paper_values.TABLE_4[case]
    return table


def totals_table(config: Config, trees: Mapping[str, xr.DataTree]) -> pd.DataFrame:
    """Return each case's total n̄: its mean, 90% highest-density interval and 95% lower bound."""
    rows = [
        [case, *(float(tree["summary"][f"total_{name}"]) for name in _TOTALS)]
        for case, tree in trees.items()
    ]
    table = pd.DataFrame(rows, columns=["case", *_TOTALS])
    if has_paper_sources(config):
        table["paper_n_lower_bound"] = table["case"].map(paper_values.LOWER_BOUNDS)
    return table
