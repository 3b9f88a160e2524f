"""The flare search of one source or a catalogue, all on the same scrambles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.flares import tables as flare_tables
from nucalib.analysis.methods.flares.population import population_tables
from nucalib.analysis.methods.flares.query import FlareQuery, FlareResult, by_source
from nucalib.analysis.methods.flares.variability import variability_table
from nucalib.analysis.methods.llh.fluxes import limit_columns
from nucalib.analysis.neighbours.blend import LightCurve
from nucalib.analysis.neighbours.blended_flares import BlendedFlareSearch, light_curves
from nucalib.analysis.neighbours.finding import find_neighbours, neighbour_names
from nucalib.analysis.neighbours.neighbourhood import Neighbourhood
from nucalib.analysis.queries import arguments
from nucalib.analysis.queries.query import best_first, needing_limits
from nucalib.analysis.significance.p_values import ScrambleTest
from nucalib.arrays import FloatArray, IntArray
from nucalib.calibration.tails import NullDistribution
from nucalib.errors import InputError, naming_arguments
from nucalib.frequentist.flares import FlareInjection, FlareSample, FlareSearch
from nucalib.frequentist.own_events import OwnEvents
from nucalib.parallel import mapped
from nucalib.simulate.real_sky import RealSky
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source

_SOURCES_WITH_EVENTS = 10


@dataclass(frozen=True, eq=False)
class FlareSearches:
    """Each source's search. One that has `neighbours` holds them, with their `flares`."""

    sample: FlareSample
    sources: Sequence[Source]
    query: FlareQuery
    neighbours: list[list[int]]
    flares: dict[str, list[LightCurve]]
    steady_ts: FloatArray

    @classmethod
    def of(cls, sample: FlareSample, sources: Sequence[Source], query: FlareQuery) -> Self:
        def fit_alone(source: Source) -> tuple[tuple[float, ...], list[LightCurve]]:
            search = query.search(sample, source)
            ratio, steady = search.observed(), search.steady.observed().best
            flaring = sum(flare.ns for flare in ratio.best.flares)
            found = max(steady.ts, ratio.best.ts), max(steady.ns, flaring), steady.ts
            return found, light_curves(ratio)

        fits, curves = zip(*mapped(fit_alone, sources, query.cores), strict=True)
        ts, events, steady_ts = np.array(fits).T
        flares = {source.name: own for source, own in zip(sources, curves, strict=True)}
        return cls(sample, sources, query, find_neighbours(sources, ts, events), flares, steady_ts)

    def alone(self, number: int) -> FlareSearch:
        return self.query.search(self.sample, self.sources[number])

    def tested_and_fitted(self, number: int) -> tuple[FlareSearch, FlareSearch]:
        """For the p-value, neighbours take all that they can; for estimates, only their share."""
        search, steady = self.alone(number), self.sample.steady
        if not (others := [self.sources[other] for other in self.neighbours[number]]):
            if steady.background.likelihood == "rayleigh":  # as SkyLLH
                return search, search
            return search, replace(search, steady_background=OwnEvents.of(search.steady).background)
        sky = RealSky.of(steady.detector, steady.events)
        cut = steady.selection.log_energy_min
        around = Neighbourhood(sky, self.sources[number], others, cut, self.flares)
        return BlendedFlareSearch.of(search, around.null), BlendedFlareSearch.of(
            search, around.beside
        )


@dataclass(frozen=True, eq=False)
class _Findings:
    tables: dict[str, pd.DataFrame]
    trials: FloatArray
    flare_counts: IntArray
    fixed_sky_trials: FloatArray


@naming_arguments()
def search_flares(query: FlareQuery) -> FlareResult:
    """All that `nucalib flares` finds, with no file written."""
    arguments.require_query(query, FlareQuery)
    analysis = Analysis.read(query)
    sample = FlareSample(analysis.sample.for_ratios(analysis.config.likelihood)[0])
    found = search_sample(sample, analysis.sources, query)
    settings, notes, checks = analysis.sample.account(query, analysis.config)
    return replace(
        found, settings=settings, notes=notes + found.notes, tables=found.tables | checks
    )


def search_sample(sample: FlareSample, sources: Sequence[Source], query: FlareQuery) -> FlareResult:
    """Fit and calibrate each source, then test each hemisphere's sources together."""
    _prepare(sample, sources, query)
    searches = FlareSearches.of(sample, sources, query)
    cores_each = query.cores if len(sources) == 1 else 1
    found = mapped(lambda k: _examine(searches, k, cores_each), range(len(sources)), query.cores)
    tables = {
        name: pd.concat([one.tables[name] for one in found], ignore_index=True)
        for name in found[0].tables
    }
    names, trials = [source.name for source in sources], np.array([one.trials for one in found])
    if any(searches.neighbours):
        beside = dict(zip(names, neighbour_names(sources, searches.neighbours), strict=True))
        tables["summary"]["neighbours"] = tables["summary"]["name"].map(beside)
    if query.trials and query.catalogue is not None:
        fixed_sky = np.array([one.fixed_sky_trials for one in found])
        tables |= population_tables(tables["summary"], trials, fixed_sky)

    def quick_limit(number: int) -> pd.DataFrame:
        tested, fitted = searches.tested_and_fitted(number)
        fit, null = flare_tables.reported_fit(tested, fitted), NullDistribution(trials[number])
        return flare_tables.limit_table(query, tested, fit, null)

    limits = tables.get("limits")
    if limits is None and (needing := needing_limits(query, by_source(tables["summary"]), "ts")):
        limits = pd.concat(mapped(quick_limit, needing, query.cores))
    if limits is not None:
        tables["summary"] = tables["summary"].join(limit_columns(limits), on="name")
    if query.variability:
        order = np.argsort(-searches.steady_ts, kind="stable")[: query.variability]
        tested = [searches.tested_and_fitted(number)[0] for number in order]
        tables["variability"] = variability_table(tested, query)
    best = best_first(by_source(tables["summary"]), "ts")[:_SOURCES_WITH_EVENTS]
    tables["events"] = pd.concat(
        flare_tables.event_table(searches.tested_and_fitted(number)[1], gamma)
        for number, gamma in zip(best.index, best["gamma"].fillna(2.0), strict=True)
    )
    tables["seasons"] = flare_tables.season_table(sample)
    counts = np.array([one.flare_counts for one in found])
    return FlareResult(query, query.resolved(), query.ignored(), tables, trials, counts)


def _prepare(sample: FlareSample, sources: Sequence[Source], query: FlareQuery) -> None:
    """Refuse what can't be done before the long work, and compile once for all workers."""
    for source in sources:
        sample.steady.require_events_near(source)
    search = query.search(sample, sources[0])
    search.background(scramble_keys(query.seed, 1))
    if (stated := query.stated_flare()) and not FlareInjection(search, stated).events_per_flux:
        raise InputError(f"--inject-t0 is {query.inject_t0}, but that flare misses all uptime.")


def _examine(searches: FlareSearches, number: int, cores: int) -> _Findings:
    query, (tested, fitted) = searches.query, searches.tested_and_fitted(number)
    keys = scramble_keys(query.seed, query.trials)
    parts = mapped(tested.background, np.array_split(keys, cores), cores)
    trials, counts = (np.concatenate(part) for part in zip(*parts, strict=True))
    test = ScrambleTest(lambda more: tested.background(more)[0], query.seed, cores=cores)
    test.trials = trials
    fit = flare_tables.reported_fit(tested, fitted)
    tables = {
        "summary": flare_tables.flare_table(fitted, fit, test).assign(
            steady_ts=searches.steady_ts[number]
        ),
        "weaker_flares": flare_tables.weaker_table(tested, fit, test),
    }
    if query.trials and searches.neighbours[number]:
        alone = searches.alone(number)
        null = ScrambleTest(lambda more: alone.background(more)[0], query.seed)
        found = null.p_value(alone.observed().best.ts, query.trials, stop_early=True)
        tables["summary"][["p_value_alone", "p_value_alone_basis"]] = found.value, found.basis
    if query.limits:
        tables["limits"] = flare_tables.limit_table(query, tested, fit, test)
    fixed_sky_keys = scramble_keys(query.seed, query.posterior_trials, "fixed sky")
    return _Findings(tables, trials, counts, tested.on_fixed_sky().background(fixed_sky_keys)[0])
