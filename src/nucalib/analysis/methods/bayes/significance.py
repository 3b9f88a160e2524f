"""The p-values of `nucalib fit`: each source's, alone and beside neighbours, and the list's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.bayes_factor import BayesFactor
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.analysis.neighbours.blend import BlendedRatios
from nucalib.analysis.neighbours.finding import find_neighbours
from nucalib.analysis.neighbours.neighbourhood import Neighbourhood
from nucalib.analysis.significance.p_values import (
    UNTESTED,
    PValue,
    ScrambleTest,
    is_testable,
    with_trials_counted,
)
from nucalib.parallel import mapped
from nucalib.sky import Source


@dataclass(frozen=True, eq=False)
class SourceTests:
    """Each source's `neighbours` by number, its ln B alone, and its `columns` of the summary.

    `list_tests` are rows of population.csv.
    """

    neighbours: list[list[int]]
    log_bayes_factors: Sequence[float]
    columns: pd.DataFrame
    list_tests: list[dict[str, Any]]


def source_tests(analysis: Analysis, query: FitQuery) -> SourceTests:
    """A source alone is ranked by its Bayes factor, and one beside neighbours by its TS."""
    sources, stop_early = analysis.sources, bool(query.stop_early)
    cores_each = query.cores if len(sources) == 1 else 1

    def alone(source: Source) -> tuple[tuple[float, float], float, PValue]:
        factor = bayes_factor(analysis.only([source]))
        best, observed = best_fit(factor), factor.observed()
        if not (query.trials and is_testable(source, analysis.sample.real_sky)):
            return best, observed, UNTESTED
        test = factor.test(query.seed, cores_each)
        return best, observed, test.p_value(observed, query.trials, stop_early)

    def beside(number: int) -> PValue:
        others = [sources[other] for other in neighbours[number]]
        ts, test = blended_test(bayes_factor(analysis.only([sources[number]])), others, query.seed)
        return test.p_value(ts, query.trials, stop_early)

    best_fits, factors, p_alone = zip(*mapped(alone, sources, query.cores), strict=True)
    neighbours = find_neighbours(sources, *np.array(best_fits).T)
    if not query.trials:
        return SourceTests(neighbours, factors, pd.DataFrame(index=range(len(sources))), [])
    blended = [k for k, own in enumerate(neighbours) if own and p_alone[k].trials]
    p_beside = dict(zip(blended, mapped(beside, blended, query.cores), strict=True))
    columns, best = with_trials_counted([source.name for source in sources], p_alone, p_beside)
    return SourceTests(neighbours, factors, columns, [best] * (query.catalogue is not None))


def best_fit(factor: BayesFactor) -> tuple[float, float]:
    """One source's greatest TS over the spectra of its prior, and its number of events."""
    (grid,) = factor.grids
    return BlendedRatios.alone(grid.ratios(grid.skies.observed().events)).peak()


def blended_test(
    factor: BayesFactor, neighbours: Sequence[Source], seed: int
) -> tuple[float, ScrambleTest]:
    """That TS with these neighbours fitted too, and its distribution in skies that hold them."""
    (grid,) = factor.grids
    skies, density = grid.skies, grid.density
    around = Neighbourhood(skies.sky, density.source, neighbours, skies.log_energy_min)
    return around.test(around.target(density.cell_flux), seed)


def joint_test(analysis: Analysis, query: FitQuery) -> dict[str, Any]:
    """The row `joint` of population.csv: the list's ln Bayes factor against no source at all."""
    factor, sources = bayes_factor(analysis), analysis.sources
    row = {"test": "joint", "statistic": factor.observed()}
    found = PValue(np.nan, "none: no trials", 0)
    if not any(is_testable(source, analysis.sample.real_sky) for source in sources):
        found = UNTESTED
    elif query.trials:
        test = factor.test(query.seed, query.cores)
        found = test.p_value(factor.observed(), query.trials, bool(query.stop_early))
    return row | found.columns() | {"n_sources": len(sources), "pooling": query.joint}
