"""The fluxes of `nucalib llh`: at the energy where they are measured, and their limits."""

import math
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.methods.llh.query import LlhQuery
from nucalib.analysis.methods.llh.steady_search import BlendedSearch, SteadySearch
from nucalib.analysis.queries.query import QUICK_PRECISION
from nucalib.analysis.significance.p_values import AT_POLE
from nucalib.arrays import FloatArray
from nucalib.frequentist import SignalTrials, unit_flux
from nucalib.frequentist.likelihood import SteadyFit
from nucalib.frequentist.profile import Contour
from nucalib.frequentist.sensitivity import LIMIT_LEVEL, Null, SignalStrength, at_least, level_of
from nucalib.frequentist.signal import SignalModel
from nucalib.frequentist.spectra import unit_emission
from nucalib.simulate import stream
from nucalib.sky import PowerLaw
from nucalib.sky.emission import Emission
from nucalib.sky.spectra import TabulatedSpectrum

_UNKNOWN = SignalStrength(math.nan, math.nan, math.nan, math.nan, 0, False)
_SHORT_RING = (
    "within 10° of a pole or in a small cut-out, a source is much of its own background and "
    "scrambles, which injected trials leave out; add a source to the events and analyse them afresh"
)
_LIMIT_COLUMNS = {
    "flux_1tev": "flux_1tev_limit",
    "table_multiple": "table_multiple_limit",
    "fluence_1tev": "fluence_1tev_limit",
    "gamma": "limit_gamma",
    "level": "limit_level",
}

type Search = SteadySearch | BlendedSearch


def flux_columns(
    emission: Emission, signal: SignalModel, fit: SteadyFit, region: Contour
) -> dict[str, Any]:
    """Return the best fit's dN/dE in /GeV/cm²/s at its pivot energy, and its range in `region`.

    The pivot is the median true energy of the source's events. A tabulated spectrum also gets the
    multiple of its stated flux.
    """
    columns = _strengths(emission, signal, signal.flux(fit.ns, fit.gamma), fit.gamma)
    norms = signal.flux(np.array([region.ns_lo, region.ns_hi]), region.gamma)
    per_norm = _per_norm(emission, signal, region.gamma, columns["pivot_energy_gev"])
    for name, values in per_norm.items():
        columns |= {
            f"{name}_lo": np.nanmin(norms * values),
            f"{name}_hi": np.nanmax(norms * values),
        }
    return columns


def limit_table(query: LlhQuery, search: Search, null: Null | None, ts: float) -> pd.DataFrame:
    """Return the upper limit, and with `query.limits` the sensitivity and discovery potentials.

    Without a `null`, the source lies at a pole and the rows are empty.
    """
    found = dict.fromkeys(["sensitivity", "discovery_3sigma", "discovery_5sigma"], _UNKNOWN)
    found["upper_limit"] = _UNKNOWN
    declinations = np.array([source.dec for source in search.search.signal.sources])
    is_short = search.search.sample.footprint.has_short_ring(declinations).all()
    if null is not None:
        trials = _signal_trials(query, search, null, None)
        if not query.limits:
            found = {}
        elif is_short:
            found["sensitivity"] = trials.sensitivity()
        else:
            found = trials.reach()
        found["upper_limit"] = _upper_limit(query, search, trials, ts, None)
    signal = search.search.signal
    emission = unit_emission(search.search.sample.detector.log_energy_edges, query.shape)
    gamma = emission.spectrum.first_parameter(query.inject_gamma)
    low, high = (energy_quantile(emission, signal, gamma, share) for share in (0.05, 0.95))
    rows = [
        {"quantity": quantity, "gamma": gamma, **_strength_columns(quantity, strength, null)}
        | _strengths(emission, signal, strength.flux, gamma)
        | {"energy_lo_gev": low, "energy_hi_gev": high}
        for quantity, strength in found.items()
    ]
    table = pd.DataFrame(rows)
    if is_short and null is not None:
        table.loc[table["quantity"].str.startswith("discovery"), "reason"] = _SHORT_RING
    return query.without_undefined(table)


def limit_columns(limits: pd.DataFrame) -> pd.DataFrame:
    """Return the summary's columns of upper limits, steady or flaring, indexed by source name."""
    rows = limits[limits["quantity"] == "upper_limit"].set_index("name")
    return rows.filter(list(_LIMIT_COLUMNS)).rename(columns=_LIMIT_COLUMNS).astype(float)


def differential_table(
    query: LlhQuery, search: Search, null: Null | None, ts: float
) -> pd.DataFrame:
    """Return the sensitivity and upper limit for a flux confined to each decade of true energy."""
    log_edges = search.search.sample.detector.log_energy_edges
    decades = 10 ** np.arange(np.floor(log_edges[0]), np.ceil(log_edges[-1]) + 1)
    rows = []
    for low, high in pairwise(decades.tolist()):
        found = {"sensitivity": _UNKNOWN, "upper_limit": _UNKNOWN}
        if null is not None:
            trials = _signal_trials(query, search, null, PowerLaw(low, high))
            limit = _upper_limit(query, search, trials, ts, PowerLaw(low, high))
            found = {"sensitivity": trials.sensitivity(), "upper_limit": limit}
        decade = {"energy_min": low, "energy_max": high, "gamma": query.inject_gamma}
        rows += [
            {"quantity": quantity, **decade, **_strength_columns(quantity, strength, null)}
            for quantity, strength in found.items()
        ]
    return pd.DataFrame(rows)


def _strength_columns(quantity: str, strength: SignalStrength, null: Null | None) -> dict[str, Any]:
    columns = {name.replace("flux", "flux_1tev"): value for name, value in asdict(strength).items()}
    reason = AT_POLE if null is None else strength.reason
    return {"level": level_of(quantity), **columns, "reason": reason}


def _strengths(
    emission: Emission, signal: SignalModel, norm: FloatArray | float, gamma: float
) -> dict[str, Any]:
    """dN/dE at the median true energy of the events, where γ matters least; a table's multiple."""
    pivot = energy_quantile(emission, signal, gamma, 0.5)
    per_norm = _per_norm(emission, signal, np.array([gamma]), pivot)
    return {"pivot_energy_gev": pivot} | {k: float(norm * v[0]) for k, v in per_norm.items()}


def energy_quantile(emission: Emission, signal: SignalModel, gamma: float, share: float) -> float:
    """Return the true energy in GeV below which `share` of the source's events lie."""
    counts = emission.cell_flux(np.array([[gamma]]))[0] * signal.exposure.sum(axis=(0, 1))
    return float(emission.energy_quantiles(counts, share)) if counts.any() else math.nan


def _per_norm(
    emission: Emission, signal: SignalModel, gamma: FloatArray, pivot: float
) -> dict[str, FloatArray]:
    shape = gamma[:, None]
    values = {"flux_pivot": emission.flux(np.array([pivot]), shape)[:, 0]}
    if isinstance(table := emission.spectrum_at(shape), TabulatedSpectrum):
        (energy, width), exposure = emission.cells, signal.exposure.sum(axis=(0, 1))
        stated = (table.stated_flux(energy) * width) @ exposure
        values["table_multiple"] = emission.cell_flux(shape) @ exposure / stated
    return values


def _upper_limit(
    query: LlhQuery, search: Search, trials: SignalTrials, ts: float, bounds: PowerLaw | None
) -> SignalStrength:
    """Neyman's, and at least the sensitivity of these `trials`."""
    sensitivity = trials.sensitivity()
    if isinstance(search, BlendedSearch) or not ts > sensitivity.threshold:
        return trials.upper_limit(ts)
    ts, without = search.limit_test(stream(query.seed, "own events"))
    trials = _signal_trials(query, replace(search, search=without), trials.null, bounds)
    return at_least(sensitivity, trials.required(ts, 0.0, LIMIT_LEVEL))


def _signal_trials(
    query: LlhQuery, search: Search, null: Null, bounds: PowerLaw | None
) -> SignalTrials:
    spectrum, (source, *_) = bounds or query.shape, search.search.signal.sources
    first = spectrum.first_parameter(query.inject_gamma) if spectrum else query.inject_gamma
    flux = unit_flux(search.search.sample.detector.log_energy_edges, first, spectrum)
    rng = stream(query.seed, "injection", f"{source.dec:.9f}", str(bounds))
    precision = query.precision if query.injects else QUICK_PRECISION
    return SignalTrials(search.injection(flux), null, rng, precision)
