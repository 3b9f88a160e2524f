"""The likelihood-ratio search of a release for one source, a catalogue, or its stack."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.llh.fluxes import (
    differential_table,
    flux_columns,
    limit_columns,
    limit_table,
)
from nucalib.analysis.methods.llh.query import LlhQuery, LlhResult
from nucalib.analysis.methods.llh.scan import scan_sky
from nucalib.analysis.methods.llh.steady_search import BlendedSearch, SteadySearch
from nucalib.analysis.neighbours.finding import find_neighbours, neighbour_names
from nucalib.analysis.neighbours.neighbourhood import Neighbourhood
from nucalib.analysis.queries import arguments
from nucalib.analysis.queries.query import needing_limits
from nucalib.analysis.significance.p_values import (
    AT_POLE,
    UNTESTED,
    PValue,
    is_testable,
    with_trials_counted,
)
from nucalib.arrays import FloatArray
from nucalib.calibration.tails import NullDistribution
from nucalib.detector import Detector
from nucalib.errors import InputError, naming_arguments
from nucalib.frequentist import Profile
from nucalib.frequentist.profile import CONTOUR_LEVELS
from nucalib.frequentist.signal import require_stackable
from nucalib.frequentist.spectra import unit_emission
from nucalib.parallel import mapped
from nucalib.sky.catalogue import Entry

ONE_SIGMA = math.erf(0.5**0.5)
MOST_CONTOURS = 1000
# Trials beside neighbours are slow. If more sources have any, each gets only the trials it needs.
_MOST_BLENDED_IN_FULL = 20


@dataclass(frozen=True, eq=False)
class _Test:
    ts: float
    p_value: PValue
    trials: FloatArray


@dataclass(frozen=True, eq=False)
class _Findings:
    """A source's tables, and its tests: alone, and then beside any neighbours."""

    tables: dict[str, pd.DataFrame]
    tests: list[_Test]


@naming_arguments()
def search_sources(query: LlhQuery) -> LlhResult:
    """All that `nucalib llh` finds, with no file written. All sources see the same scrambles."""
    arguments.require_query(query, LlhQuery)
    if query.scan is not None:
        return scan_sky(query)
    weights = _stack_weights(query, query.entries()) if query.stack else None
    analysis = Analysis.read(query)
    sample, sky = analysis.sample.for_ratios(analysis.config.likelihood)
    sources, spectra = list(analysis.sources), query.spectra(sample.detector)
    stacks = [sources] if query.stack else [[source] for source in sources]
    names = ["stack"] if query.stack else [source.name for source in sources]
    neighbours: list[list[int]] = [[]]
    if len(stacks) > 1:
        fits = mapped(
            lambda s: sample.search(s, None, spectra).observed().best, stacks, query.cores
        )
        neighbours = find_neighbours(sources, *np.array([(fit.ts, fit.ns) for fit in fits]).T)
    stop_early = sum(map(bool, neighbours)) > _MOST_BLENDED_IN_FULL and not query.injects

    def searches(number: int) -> list[SteadySearch | BlendedSearch]:
        alone = SteadySearch(sample.search(stacks[number], weights, spectra), sky, weights)
        if not (others := [sources[other] for other in neighbours[number]]):
            return [alone]
        around = Neighbourhood(sky, sources[number], others, sample.selection.log_energy_min)
        return [alone, BlendedSearch(alone.search, around)]

    def examine(number: int) -> _Findings:
        found = _examine(query, searches(number), len(stacks), stop_early)
        for table in found.tables.values():
            table.insert(0, "name", names[number])
        return found

    found = mapped(examine, range(len(stacks)), query.cores)
    tables = {
        name: pd.concat([one.tables[name] for one in found], ignore_index=True)
        for name in found[0].tables
    }
    trials = np.full((len(stacks), query.trials), np.nan)
    for row, one in zip(trials, found, strict=True):
        row[: one.tests[-1].trials.size] = one.tests[-1].trials
    if query.trials:
        tables |= _significance_tables(query, tables["summary"], found)
    summary = tables["summary"]
    if any(neighbours):
        summary["neighbours"] = neighbour_names(sources, neighbours)

    def quick_limit(number: int) -> pd.DataFrame:
        own = searches(number)
        search, test = own[_limiting(own)], found[number].tests[_limiting(own)]
        limit = limit_table(query, search, NullDistribution(test.trials), test.ts)
        return limit.assign(name=names[number])

    if not query.limits and (needing := needing_limits(query, summary, "ts")):
        limits = pd.concat(mapped(quick_limit, needing, query.cores), ignore_index=True)
        tables["limits"] = limits[["name", *limits.columns.drop("name")]]
    if "limits" in tables:
        tables["summary"] = summary.join(limit_columns(tables["limits"]), on="name")
    settings, notes, checks = query.account(analysis)
    if query.stack and (poles := [source.name for source in sources if not is_testable(source)]):
        notes.append(f"The stack's test learns nothing from {', '.join(poles)}: {AT_POLE}.")
    return LlhResult(query, settings, notes, tables | checks, sample.footprint, trials)


def contour_table(profile: Profile) -> pd.DataFrame:
    """The 68, 90 and 99% regions, as their range of ns and of flux at each γ."""
    parts = []
    for level in CONTOUR_LEVELS:
        contour = profile.contour(level)
        lo, hi = profile.ratio.signal.flux(np.array([contour.ns_lo, contour.ns_hi]), contour.gamma)
        parts.append(pd.DataFrame({"level": level, **vars(contour), "flux_lo": lo, "flux_hi": hi}))
    return pd.concat(parts, ignore_index=True)


def _stack_weights(query: LlhQuery, entries: list[Entry]) -> FloatArray | None:
    require_stackable(len(entries))
    lacking = [entry.source.name for entry in entries if entry.weight is None]
    if 0 < len(lacking) < len(entries):
        raise InputError(f"{lacking[0]} has no weight in the catalogue; give all one, or none.")
    return None if lacking else np.array([entry.weight for entry in entries])


def _examine(
    query: LlhQuery, searches: list[SteadySearch | BlendedSearch], count: int, stop_early: bool
) -> _Findings:
    """One of `count` sources. The last of its `searches` gives its results."""
    search, tests, nulls = searches[-1], [], []
    testable = any(map(is_testable, search.search.signal.sources))
    for one in searches:
        (ts, null), p_value = one.test(query.seed, query.cores if count == 1 else 1), UNTESTED
        if query.trials and testable:
            p_value = null.p_value(ts, query.trials, stop_early and one is not searches[0])
        tests.append(_Test(ts, p_value, null.trials[: query.trials]))
        nulls.append(null if testable else None)
    profile = Profile(search.ratio())
    row = _estimates(query, profile, search.search.sample.detector) | {"ts": ts}
    tables = {"summary": pd.DataFrame([row])}
    if count <= MOST_CONTOURS:
        tables["contours"] = query.without_undefined(contour_table(profile))
    if not testable:  # the background has taken up whatever source there is
        kept = ["ts", "ra_deg", "dec_deg"]
        tables["summary"] = tables["summary"][kept].reindex(columns=list(row))
        tables |= {name: table[:0] for name, table in tables.items() if name == "contours"}
    last = _limiting(searches)
    if query.limits:
        tables["limits"] = limit_table(query, searches[last], nulls[last], tests[last].ts)
    if query.differential:
        tables["differential"] = differential_table(
            query, searches[last], nulls[last], tests[last].ts
        )
    return _Findings(tables, tests)


def _limiting(searches: list[SteadySearch | BlendedSearch]) -> int:
    """Which search gives limits. Beside an unresolved neighbour, all events may be the source's."""
    last = searches[-1]
    return int(isinstance(last, BlendedSearch) and last.neighbourhood.is_resolved)


def _estimates(query: LlhQuery, profile: Profile, detector: Detector) -> dict[str, Any]:
    signal, fit, region = (
        profile.ratio.signal,
        profile.ratio.best,
        profile.interval_region(ONE_SIGMA),
    )
    ra, dec = np.degrees([signal.sources[0].ra, signal.sources[0].dec]).round(10)
    row = {
        **asdict(fit),
        "flux_1tev": float(signal.flux(fit.ns, fit.gamma)),
        "ra_deg": np.nan if query.stack else ra,
        "dec_deg": np.nan if query.stack else dec,
        **asdict(profile.extent(region)),
        **flux_columns(unit_emission(detector.log_energy_edges, query.shape), signal, fit, region),
    }
    return dict(query.without_undefined(pd.DataFrame([row])).iloc[0])


def _significance_tables(
    query: LlhQuery, summary: pd.DataFrame, found: list[_Findings]
) -> dict[str, pd.DataFrame]:
    alone = [one.tests[0] for one in found]
    beside = {k: one.tests[1].p_value for k, one in enumerate(found) if len(one.tests) > 1}
    trials = np.array([np.resize(test.trials, query.trials) for test in alone])
    columns, best = with_trials_counted(
        summary["name"].tolist(),
        [test.p_value for test in alone],
        beside,
        (np.array([test.ts for test in alone]), trials),
    )
    tables = {"summary": summary.join(columns)}
    if query.stack:
        best = {"test": "stack", "statistic": alone[0].ts, **alone[0].p_value.columns()}
    return tables | ({"population": pd.DataFrame([best])} if query.catalogue else {})
