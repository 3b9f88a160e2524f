"""One source's rows in the tables of a flare search."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.methods.flares.population import hemisphere_of
from nucalib.analysis.methods.flares.query import FlareQuery
from nucalib.analysis.methods.llh.fluxes import energy_quantile
from nucalib.analysis.methods.llh.sources import ONE_SIGMA
from nucalib.analysis.queries.query import QUICK_PRECISION
from nucalib.analysis.significance.p_values import ScrambleTest
from nucalib.calibration.population import shared_significance
from nucalib.calibration.tails import NullDistribution
from nucalib.frequentist import SignalTrials
from nucalib.frequentist.flares import (
    Flare,
    FlareFit,
    FlareInjection,
    FlareSample,
    FlareSearch,
    flare_intervals,
)
from nucalib.frequentist.sensitivity import Null, level_of
from nucalib.frequentist.spectra import unit_emission
from nucalib.simulate import stream
from nucalib.sky.emission import FLUX_ENERGY

_PARAMETERS = {"ns": "ns", "gamma": "gamma", "t0": "t0_mjd", "sigma": "sigma_t_days"}
_FLARE_COLUMNS = ["name", "ts", *_PARAMETERS.values(), "fluence_1tev"]
_LIMIT_COLUMNS = ["name", "quantity", "gamma", "level", "events", "fluence_1tev", "relative_error"]
_LIMIT_COLUMNS += ["threshold", "trials", "converged", "reason"]
_LEAST_LISTED_WEIGHT = 0.1


def reported_fit(tested: FlareSearch, fitted: FlareSearch) -> FlareFit:
    """Return the TS of the `tested` search, shared among the flares of the `fitted` one.

    The threshold for a further flare holds for the tested search, so that sets how many there are.
    """
    test = tested.observed().with_best_cluster()
    if fitted is tested or not test.ts > 0 or not (fit := fitted.observed().best).ts > 0:
        return test
    flares, shares = fit.flares[: len(test.flares)], fit.shares[: len(test.flares)]
    return FlareFit(test.ts, flares, tuple(share * test.ts / sum(shares) for share in shares))


def flare_table(search: FlareSearch, fit: FlareFit, test: ScrambleTest) -> pd.DataFrame:
    """Return a row for each flare, or one with ns = 0 for a source without even a cluster."""
    (source,) = search.steady.signal.sources
    ra, dec = np.degrees([source.ra, source.dec]).round(10).tolist()
    flares, shares = fit.flares or (Flare(0.0, *[math.nan] * 3),), fit.shares or (0.0,)
    unknown = Flare(*[math.nan] * 4)
    ends = [(one.lo, one.hi) for one in flare_intervals(search.observed(), fit, ONE_SIGMA)]
    rows = []
    for number, flare in enumerate(flares):
        row = _flare_columns(search, flare, shares[number])
        row |= {"source_ts": fit.ts, "n_flares": len(flares) if fit.ts > 0 else 0}
        row |= {"ra_deg": ra, "dec_deg": dec, "hemisphere": hemisphere_of(dec)}
        for field, column in _PARAMETERS.items():
            lo, hi = (getattr(end, field) for end in (ends[number] if ends else [unknown] * 2))
            row |= {f"{column}_lo": lo, f"{column}_hi": hi}
        rows.append(row | _pivot_columns(search, row))
    table = pd.DataFrame(rows)
    if not test.trials.size:
        return table
    found = test.p_value(fit.ts, test.trials.size)
    own = shared_significance(found.value, NullDistribution(test.trials).p_value(np.array(shares)))
    return table.assign(**found.columns(), flare_significance=own)


def weaker_table(search: FlareSearch, fit: FlareFit, test: ScrambleTest) -> pd.DataFrame:
    """Return the flares too weak to join the fit, with how often a scramble's TS is as high."""
    weaker = search.observed().weaker_flares(fit.flares) if fit.ts > 0 else []
    rows = [_flare_columns(search, flare, ts) for flare, ts in weaker]
    table = pd.DataFrame(rows, columns=_FLARE_COLUMNS).astype(
        dict.fromkeys(_FLARE_COLUMNS[1:], float)
    )
    if not test.trials.size:
        return table
    found = [test.p_value(ts, test.trials.size) for _, ts in weaker]
    return table.assign(
        false_alarm_probability=np.array([one.value for one in found], float),
        false_alarm_basis=[one.basis for one in found],
    )


def limit_table(query: FlareQuery, search: FlareSearch, fit: FlareFit, null: Null) -> pd.DataFrame:
    """Return limits on the fluence in TeV/cm², after appendix A of Abbasi et al. (2021).

    The injected flares have equal fluence, and by default the fitted times and durations. Without
    `query.limits` the table holds only the upper limit.
    """
    flares = query.stated_flare() or [replace(f, gamma=query.inject_gamma) for f in fit.flares]
    (source,), found = search.steady.signal.sources, {}
    if flares and not (query.only_limits_of_excesses and fit.ts == 0):
        rng = stream(query.seed, "flare injection", f"{source.ra:.9f}", f"{source.dec:.9f}")
        injection = FlareInjection(search, flares, query.simulator)
        precision = query.precision if query.limits else QUICK_PRECISION
        signal = SignalTrials(injection, null, rng, precision)
        found = signal.reach() if query.limits and not query.only_limits_of_excesses else {}
        found["upper_limit"] = signal.upper_limit(fit.ts)
    rows = [
        {"name": source.name, "quantity": quantity, "gamma": query.inject_gamma}
        | {"level": level_of(quantity), "fluence_1tev": strength.flux, "reason": strength.reason}
        | asdict(strength)
        for quantity, strength in found.items()
    ]
    return pd.DataFrame(rows, columns=_LIMIT_COLUMNS)


def event_table(search: FlareSearch, gamma: float) -> pd.DataFrame:
    """Return the times of the signal-like events, and their S / B in days at the index `gamma`."""
    ratio, name = search.observed(), search.steady.signal.sources[0].name
    weights = ratio.weights(gamma)
    table = pd.DataFrame({"name": name, "mjd": ratio.near.mjd, "weight_days": weights})
    return table[weights >= _LEAST_LISTED_WEIGHT]


def season_table(sample: FlareSample) -> pd.DataFrame:
    """Return each season's first and last MJD, livetime in days and number of events."""
    rows = [
        (season.name, season.uptime.start[0], season.uptime.stop[-1], season.uptime.days, events)
        for season, events in zip(
            sample.steady.detector.seasons, sample.steady.season_sizes, strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["season", "start_mjd", "stop_mjd", "live_days", "events"])


def _flare_columns(search: FlareSearch, flare: Flare, ts: float) -> dict[str, Any]:
    per_fluence = FlareInjection(search, [flare]).events_per_flux if flare.ns else math.inf
    row: dict[str, Any] = {"name": search.steady.signal.sources[0].name, "ts": ts}
    row |= {column: getattr(flare, field) for field, column in _PARAMETERS.items()}
    return row | {"fluence_1tev": flare.ns / per_fluence}


def _pivot_columns(search: FlareSearch, row: dict[str, Any]) -> dict[str, float]:
    """The fluence at the events' median energy. There γ hardly matters, so it follows ns."""
    pivot = per_event = math.nan
    if row["ns"]:
        emission = unit_emission(search.sample.steady.detector.log_energy_edges)
        pivot = energy_quantile(emission, search.steady.signal, row["gamma"], 0.5)
        per_event = row["fluence_1tev"] * (pivot / FLUX_ENERGY) ** (2 - row["gamma"]) / row["ns"]
    ends = {f"fluence_pivot{end}": per_event * row[f"ns{end}"] for end in ("", "_lo", "_hi")}
    return {"pivot_energy_gev": pivot, **ends}
