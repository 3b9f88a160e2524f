"""The likelihood-ratio search of a release for one source, a catalogue, or its stack."""

import math
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.calibration.tails import NullDistribution, post_trial_p_value
from nucalib.errors import InputError
from nucalib.frequentist import Injection, Profile, Search, SignalTrials, unit_flux
from nucalib.frequentist.profile import CONTOUR_LEVELS
from nucalib.frequentist.signal import require_stackable
from nucalib.parallel import mapped
from nucalib.simulate import stream
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import PowerLaw
from nucalib.sky.catalogue import Entry
from nucalib.study.llh_query import LlhQuery, LlhResult, require_affordable

ONE_SIGMA = math.erf(0.5**0.5)
MOST_CONTOURS = 1000


@dataclass(frozen=True, eq=False)
class _Findings:
    tables: dict[str, pd.DataFrame]
    trials: FloatArray


def search_sources(query: LlhQuery) -> LlhResult:
    """Fit each source, or the stack, and calibrate all of them on the same scrambles."""
    entries = query.entries()
    require_affordable(len(entries) * query.trials)
    weights = _stack_weights(query, entries) if query.stack else None
    sample, settings, note = query.sample()
    spectra = query.spectra(sample.detector)
    sources = [entry.source for entry in entries]
    stacks = [sources] if query.stack else [[source] for source in sources]
    keys = scramble_keys(query.seed, query.trials)
    cores_each = query.cores if len(stacks) == 1 else 1

    def examine(number: int) -> _Findings:
        search = sample.search(stacks[number], weights, spectra)
        trials = mapped(search.background_ts, np.array_split(keys, cores_each), cores_each)
        return _examine(query, search, np.concatenate(trials), len(stacks) <= MOST_CONTOURS)

    found = mapped(examine, range(len(stacks)), query.cores)
    tables = {
        name: pd.concat([one.tables[name] for one in found], ignore_index=True)
        for name in found[0].tables
    }
    trials, summary = np.array([one.trials for one in found]), tables["summary"]
    if query.trials and len(stacks) > 1:
        summary["p_post_trial"] = post_trial_p_value(summary["ts"].to_numpy(), trials)
    return LlhResult(settings, note, tables, trials)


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
        raise InputError(f"{query.catalogue}: {lacking[0]} has no weight; give all one, or none.")
    return None if lacking else np.array([entry.weight for entry in entries])


def _examine(query: LlhQuery, search: Search, trials: FloatArray, contours: bool) -> _Findings:
    profile, source = Profile(search.observed()), search.signal.sources[0]
    fit = profile.ratio.best
    position = np.full(2, np.nan) if query.stack else np.degrees([source.ra, source.dec]).round(10)
    row: dict[str, Any] = {
        **asdict(fit),
        "flux_1tev": float(search.signal.flux(fit.ns, fit.gamma)),
        "ra_deg": position[0],
        "dec_deg": position[1],
        **asdict(profile.intervals(ONE_SIGMA)),
    }
    null = NullDistribution(trials)
    if query.trials:
        row |= {"p_value": float(null.p_value(fit.ts)), "p_value_basis": null.p_value_basis(fit.ts)}
    tables = {"summary": pd.DataFrame([row])}
    if contours:
        tables["contours"] = contour_table(profile)
    if query.limits:
        tables["limits"] = _limits(query, search, null, fit.ts)
    if query.differential:
        tables["differential"] = _differential(query, search, null, fit.ts)
    for table in tables.values():
        table.insert(0, "name", "stack" if query.stack else source.name)
    return _Findings(tables, trials)


def _limits(query: LlhQuery, search: Search, null: NullDistribution, ts: float) -> pd.DataFrame:
    signal = _signal_trials(query, search, null, None)
    found = signal.reach() | {"upper_limit": signal.upper_limit(ts)}
    rows = [{"quantity": q, "gamma": query.inject_gamma, **asdict(s)} for q, s in found.items()]
    return pd.DataFrame(rows).rename(columns={"flux": "flux_1tev"})


def _differential(
    query: LlhQuery, search: Search, null: NullDistribution, ts: float
) -> pd.DataFrame:
    """The sensitivity and the limit for a flux that is confined to each decade of true energy."""
    log_edges = search.sample.detector.log_energy_edges
    decades = 10 ** np.arange(np.floor(log_edges[0]), np.ceil(log_edges[-1]) + 1)
    rows = []
    for low, high in pairwise(decades.tolist()):
        signal = _signal_trials(query, search, null, PowerLaw(low, high))
        decade = {"energy_min": low, "energy_max": high, "gamma": query.inject_gamma}
        rows.append({"quantity": "sensitivity", **decade, **asdict(signal.sensitivity())})
        rows.append({"quantity": "upper_limit", **decade, **asdict(signal.upper_limit(ts))})
    return pd.DataFrame(rows).rename(columns={"flux": "flux_1tev"})


def _signal_trials(
    query: LlhQuery, search: Search, null: NullDistribution, bounds: PowerLaw | None
) -> SignalTrials:
    spectrum = bounds or query.shape
    first = spectrum.first_parameter(query.inject_gamma) if spectrum else query.inject_gamma
    flux = unit_flux(search.sample.detector.log_energy_edges, first, spectrum)
    rng = stream(query.seed, "injection", f"{search.signal.sources[0].dec:.9f}", str(bounds))
    return SignalTrials(Injection(search, flux), null, rng, query.precision)
