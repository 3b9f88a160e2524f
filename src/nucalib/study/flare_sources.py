"""The flare search of one source or a catalogue, all on the same scrambles."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray, IntArray
from nucalib.calibration.population import shared_significance, significance
from nucalib.calibration.tails import NullDistribution
from nucalib.errors import InputError
from nucalib.frequentist import SignalTrials
from nucalib.frequentist.flares import (
    Flare,
    FlareFit,
    FlareInjection,
    FlareRatio,
    FlareSample,
    FlareSearch,
    flare_intervals,
)
from nucalib.parallel import mapped
from nucalib.simulate import stream
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.study.flare_population import hemisphere_of, population_tables
from nucalib.study.flare_query import FlareQuery, FlareResult, best_first
from nucalib.study.flare_variability import variability_table
from nucalib.study.llh_sources import ONE_SIGMA

_PARAMETERS = {"ns": "ns", "gamma": "gamma", "t0": "t0_mjd", "sigma": "sigma_t_days"}
_LIMIT_COLUMNS = ["name", "quantity", "gamma", "events", "fluence_1tev", "relative_error"]
_LIMIT_COLUMNS += ["threshold", "trials", "converged"]
_SOURCES_WITH_EVENTS, _LEAST_LISTED_WEIGHT = 10, 0.1


@dataclass(frozen=True, eq=False)
class _Findings:
    rows: list[dict[str, Any]]
    limits: list[dict[str, Any]]
    trials: FloatArray
    flare_counts: IntArray
    fixed_sky_trials: FloatArray
    steady_ts: float


def search_flares(sample: FlareSample, sources: Sequence[Source], query: FlareQuery) -> FlareResult:
    """Fit and calibrate each source, then test each hemisphere's sources together."""
    keys = scramble_keys(query.seed, query.trials)
    fixed_sky_keys = scramble_keys(query.seed, query.posterior_trials, "fixed sky")
    cores_each = query.cores if len(sources) == 1 else 1
    _prepare(sample, sources, query)

    def examine(source: Source) -> _Findings:
        search = query.search(sample, source)
        ratio = search.observed()
        parts = mapped(search.background, np.array_split(keys, cores_each), cores_each)
        trials, counts = (np.concatenate(part) for part in zip(*parts, strict=True))
        fit, null = ratio.with_best_cluster(), NullDistribution(trials)
        return _Findings(
            _flare_rows(search, ratio, fit, null),
            _limit_rows(query, search, fit, null) if query.limits else [],
            trials,
            counts,
            search.on_fixed_sky().background(fixed_sky_keys)[0],
            search.steady.observed().best.ts if query.variability else math.nan,
        )

    found = mapped(examine, sources, query.cores)
    summary = pd.DataFrame([row for one in found for row in one.rows])
    trials = np.array([one.trials for one in found])
    tables = {"summary": summary}
    if query.trials and query.catalogue is not None:
        fixed_sky = np.array([one.fixed_sky_trials for one in found])
        tables = population_tables(summary, trials, fixed_sky)
    if query.limits:
        limits = [row for one in found for row in one.limits]
        tables["limits"] = pd.DataFrame(limits, columns=_LIMIT_COLUMNS)
    if query.variability:
        order = np.argsort([-one.steady_ts for one in found], kind="stable")[: query.variability]
        tables["variability"] = variability_table(sample, [sources[k] for k in order], query)
    named = {source.name: source for source in sources}
    best = best_first(summary).drop_duplicates("name")[:_SOURCES_WITH_EVENTS]
    tables["events"] = pd.concat(
        _event_table(query.search(sample, named[name]), gamma)
        for name, gamma in zip(best["name"], best["gamma"].fillna(2.0), strict=True)
    )
    tables["seasons"] = _season_table(sample)
    return FlareResult(tables, trials, np.array([one.flare_counts for one in found]))


def _prepare(sample: FlareSample, sources: Sequence[Source], query: FlareQuery) -> None:
    """Refuse what can't be done before the long work, and compile once for all workers."""
    for source in sources:
        sample.steady.require_events_near(source)
    search = query.search(sample, sources[0])
    search.background(scramble_keys(query.seed, 1))
    if (stated := _stated_flare(query)) and not FlareInjection(search, stated).events_per_flux:
        raise InputError(f"--inject-t0 is {query.inject_t0}, but that flare misses all uptime.")


def _stated_flare(query: FlareQuery) -> list[Flare]:
    if query.inject_t0 is None or query.inject_sigma is None:
        return []
    return [Flare(0.0, query.inject_gamma, query.inject_t0, query.inject_sigma)]


def _flare_rows(
    search: FlareSearch, ratio: FlareRatio, fit: FlareFit, null: NullDistribution
) -> list[dict[str, Any]]:
    """A row a flare; one with ns = 0 for a source that has not even a cluster."""
    (source,) = search.steady.signal.sources
    ra, dec = np.degrees([source.ra, source.dec]).round(10).tolist()
    flares, shares = fit.flares or (Flare(0.0, *[math.nan] * 3),), fit.shares or (0.0,)
    unknown = Flare(*[math.nan] * 4)
    ends = [(one.lo, one.hi) for one in flare_intervals(ratio, fit, ONE_SIGMA)]
    rows = []
    for number, flare in enumerate(flares):
        row: dict[str, Any] = {"name": source.name, "ts": shares[number]}
        row |= {column: getattr(flare, field) for field, column in _PARAMETERS.items()}
        per_fluence = FlareInjection(search, [flare]).events_per_flux if flare.ns else math.inf
        row |= {"fluence_1tev": flare.ns / per_fluence, "source_ts": fit.ts}
        row |= {"n_flares": len(flares) if fit.ts > 0 else 0}
        row |= {"ra_deg": ra, "dec_deg": dec, "hemisphere": hemisphere_of(dec)}
        for field, column in _PARAMETERS.items():
            lo, hi = (getattr(end, field) for end in (ends[number] if ends else [unknown] * 2))
            row |= {f"{column}_lo": lo, f"{column}_hi": hi}
        rows.append(row)
    if null.trials.size:
        p_value = float(null.p_value(fit.ts))
        own = shared_significance(p_value, null.p_value(np.array(shares)))
        for row, sigmas in zip(rows, own, strict=True):
            row |= {"p_value": p_value, "p_value_basis": null.p_value_basis(fit.ts)}
            row |= {"significance": float(significance(p_value)), "flare_significance": sigmas}
    return rows


def _limit_rows(
    query: FlareQuery, search: FlareSearch, fit: FlareFit, null: NullDistribution
) -> list[dict[str, Any]]:
    """Appendix A: flares of equal fluence, by default at the fitted times and durations."""
    flares = _stated_flare(query) or [replace(f, gamma=query.inject_gamma) for f in fit.flares]
    if not flares or (query.only_limits_of_excesses and fit.ts == 0):
        return []
    (source,) = search.steady.signal.sources
    rng = stream(query.seed, "flare injection", f"{source.ra:.9f}", f"{source.dec:.9f}")
    injection = FlareInjection(search, flares, query.simulator)
    signal = SignalTrials(injection, null, rng, query.precision)
    found = {} if query.only_limits_of_excesses else signal.reach()
    found["upper_limit"] = signal.upper_limit(fit.ts)
    labels = {"name": source.name, "gamma": query.inject_gamma}
    return [
        labels | asdict(strength) | {"quantity": quantity, "fluence_1tev": strength.flux}
        for quantity, strength in found.items()
    ]


def _event_table(search: FlareSearch, gamma: float) -> pd.DataFrame:
    ratio, name = search.observed(), search.steady.signal.sources[0].name
    weights = ratio.weights(gamma)
    table = pd.DataFrame({"name": name, "mjd": ratio.near.mjd, "weight_days": weights})
    return table[weights >= _LEAST_LISTED_WEIGHT]


def _season_table(sample: FlareSample) -> pd.DataFrame:
    rows = [
        (season.name, season.uptime.start[0], season.uptime.stop[-1], season.uptime.days, events)
        for season, events in zip(
            sample.steady.detector.seasons, sample.steady.season_sizes, strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["season", "start_mjd", "stop_mjd", "live_days", "events"])
