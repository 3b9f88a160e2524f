"""Bias and coverage for bright sources, in `llh`, `fit` and `flares`. Needs NUCALIB_TEST_DATA.

Each sky is a scramble of the real events plus a Poisson number of events from the 14-year release's
smearing tables. They are drawn from the source's own band as published, with none of the
likelihood's smoothing or interpolation. The background is estimated anew, with the source in it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._measure import row, timed
from benchmarks._real_skies import real_data, scramble_with, source_at
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.flares.query import FlareQuery
from nucalib.analysis.methods.flares.sources import FlareSearches
from nucalib.analysis.methods.llh.fluxes import energy_quantile, flux_columns
from nucalib.analysis.methods.llh.sources import ONE_SIGMA
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.arrays import midpoints
from nucalib.bayes import fit
from nucalib.bayes.quantities import pivot_energy, source_flux, source_quantities
from nucalib.calibration import highest_density_interval
from nucalib.detector import Detector, Events
from nucalib.frequentist import Profile, Sample, unit_flux
from nucalib.frequentist.flares import Flare, FlareSample, FlareSimulator, flare_intervals
from nucalib.frequentist.search import WHOLE_SKY
from nucalib.frequentist.spectra import unit_emission
from nucalib.io.provenance import write_csv
from nucalib.simulate import stream
from nucalib.simulate.real_sky import RealSky
from nucalib.sky import Source, Spectrum
from nucalib.sky.angles import displaced
from nucalib.sky.emission import FLUX_ENERGY

OUTPUT = Path(__file__).parents[2] / "results/bias.csv"
DECLINATIONS, SKIES = (-40, 0, 5.7, 40, 70), 200
# Expected events for each index. A flare of 30 days has as many.
EVENTS = {2.0: 50, 2.5: 100, 3.2: 150}
FLARE_T0, FLARE_SIGMA = 55_880.0, 30.0


def tabled_events(
    rng: np.random.Generator,
    detector: Detector,
    source: Source,
    index: float,
    bounds: Spectrum | None = None,
) -> tuple[Events, float]:
    """A source's events, and its flux at 1 TeV. Its spectrum has the `bounds` of the fit."""
    flux, mean, parts = unit_flux(detector.log_energy_edges, index, bounds), EVENTS[index], []
    areas = [s.livetime * s.response.area.at(math.sin(source.dec)) for s in detector.seasons]
    expected = np.array(areas) * flux
    for number, counts in enumerate(rng.poisson(expected * mean / expected.sum())):
        season, energy = detector.seasons[number], midpoints(detector.log_energy_edges)
        table, size = season.response.smearing, counts.sum()
        band = np.full(size, table.band(source.dec))
        reco, offset, ang_err = table.draw(rng, band, np.repeat(energy, counts))
        place = displaced(source.ra, source.dec, offset, rng.uniform(0, 2 * np.pi, size))
        times = season.uptime.draw(rng, size)
        parts.append(Events(np.full(size, number), times, reco, ang_err, *place))
    return Events.concatenate(parts), mean / expected.sum()


def compared(name: str, truth: float, value: float, low: float, high: float) -> dict[str, float]:
    return {name: value / truth, f"{name}_covered": low <= truth <= high}


def by_llh(
    data: Analysis, source: Source, index: float, rng: np.random.Generator
) -> dict[str, float]:
    detector = data.sample.real_sky.detector
    own, flux = tabled_events(rng, detector, source, index)
    sample = Sample.from_data(detector, scramble_with(rng, data.sample.real_sky.events, own))
    sky = replace(data.sample.real_sky, events=sample.events)
    profile = Profile(SteadySearch(sample.search(source), sky).ratio())
    best, region = profile.ratio.best, profile.interval_region(ONE_SIGMA)
    ends, emission = profile.extent(region), unit_emission(detector.log_energy_edges)
    found = flux_columns(emission, profile.ratio.signal, best, region)
    at_pivot = flux * (found["pivot_energy_gev"] / FLUX_ENERGY) ** -index
    at_1tev = float(profile.ratio.signal.flux(best.ns, best.gamma))
    return (
        compared("n", EVENTS[index], best.ns, ends.ns_lo, ends.ns_hi)
        | compared("flux", at_pivot, *(found[f"flux_pivot{end}"] for end in ("", "_lo", "_hi")))
        | compared("flux_1tev", flux, at_1tev, ends.flux_lo, ends.flux_hi)
        | compared("gamma", index, best.gamma, ends.gamma_lo, ends.gamma_hi)
    )


def by_fit(
    data: Analysis, source: Source, index: float, rng: np.random.Generator
) -> dict[str, float]:
    detector = data.sample.real_sky.detector
    own, flux = tabled_events(rng, detector, source, index, data.sky.source_spectrum)
    sky = RealSky.of(detector, scramble_with(rng, data.sample.real_sky.events, own))
    alone = data.on(sky).only([source])
    model, events = alone.interval_model, alone.events
    theta, component = fit(model, events, rng, odds=False).theta, model.components[0]
    pivot = pivot_energy(component, theta)
    draws = source_quantities(model, theta) | {
        "flux": source_flux(component, theta, np.array([pivot]))
    }
    truths = {
        "n": flux
        * unit_flux(detector.log_energy_edges, index, data.sky.source_spectrum)
        @ component.exposure,
        "flux": flux * (pivot / FLUX_ENERGY) ** -index,
        "flux_1tev": flux,
        "gamma": index,
    }
    found = {}
    for name, truth in truths.items():
        ends = highest_density_interval(draws[name][:, 0], ONE_SIGMA)
        found |= compared(name, truth, np.median(draws[name]), *ends)
    return found


def by_flares(
    data: Analysis, source: Source, index: float, rng: np.random.Generator
) -> dict[str, float]:
    """The flare lies in the last season. Its flux is the fluence at the events' median energy."""
    detector, last = data.sample.real_sky.detector, data.sample.real_sky.detector.seasons[-1]
    own, _ = tabled_events(rng, Detector((last,)), source, index)
    times = rng.normal(FLARE_T0, FLARE_SIGMA, 10 * len(own))
    mjd = times[last.uptime.contains(times)][: len(own)]
    own = replace(own, season=own.season + len(detector.seasons) - 1, mjd=mjd)
    sample = FlareSample(
        Sample.from_data(detector, scramble_with(rng, data.sample.real_sky.events, own))
    )
    searches = FlareSearches.of(sample, [source], FlareQuery(data=Path()))
    search = searches.tested_and_fitted(0)[1]
    ratio = search.observed()
    flare, (ends, *_) = ratio.best.flares[0], flare_intervals(ratio, ratio.best, ONE_SIGMA)
    emission = unit_emission(detector.log_energy_edges)
    pivot = energy_quantile(emission, search.steady.signal, flare.gamma, 0.5)

    def per_event(one: Flare) -> float:
        events = FlareSimulator(detector, WHOLE_SKY, source, [one]).expected.sum()
        return (pivot / FLUX_ENERGY) ** (2 - one.gamma) / events

    truth = EVENTS[index] * per_event(Flare(0, index, FLARE_T0, FLARE_SIGMA))
    counts = np.array([flare.ns, ends.lo.ns, ends.hi.ns])
    return (
        compared("n", EVENTS[index], *counts)
        | compared("flux", truth, *counts * per_event(flare))
        | compared("gamma", index, flare.gamma, ends.lo.gamma, ends.hi.gamma)
    )


METHODS = {"llh": by_llh, "fit": by_fit, "flares": by_flares}


def bias_table(
    methods: Sequence[str] = tuple(METHODS),
    skies: int = SKIES,
    declinations: Sequence[float] = DECLINATIONS,
) -> pd.DataFrame:
    """A row for each method and truth: estimates over the truth, and the share that is covered."""
    data, rows = real_data(), []
    for name, index, dec in product(methods, EVENTS, declinations):
        streams = (stream(0, "bias", repr(index), repr(dec), k) for k in range(skies))
        source = source_at(180, dec)
        found = pd.DataFrame([METHODS[name](data, source, index, rng) for rng in streams])
        medians = found.filter(regex="^flux(_1tev)?$").median()
        labels = {"method": name, "true_gamma": index, "dec_deg": dec, "n_trials": skies}
        rows.append(labels | found.mean().to_dict() | medians.to_dict())
        print(name, *(f"{k} {v:.3g}" for k, v in list(rows[-1].items())[1:]), flush=True)
    return pd.DataFrame(rows)


def run() -> list[dict]:
    table, seconds = timed(bias_table)
    write_csv(table, OUTPUT)
    bounds = {"n": (0.95, 1.05), "flux": (0.9, 1.1)}
    bounds |= dict.fromkeys(["n_covered", "flux_covered"], (0.62, 0.74))
    return [
        row(
            f"bright_{method}_{name}",
            seconds,
            f"{low} to {high} ({own[name].min():.3f} to {own[name].max():.3f})",
            own[name].between(low, high).all(),
        )
        for method, own in table.groupby("method")
        for name, (low, high) in bounds.items()
    ]
