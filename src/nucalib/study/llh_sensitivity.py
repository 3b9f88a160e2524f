"""The likelihood ratio's reach over the northern sky, and the study's sources beside it."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from nucalib.calibration.tails import NullDistribution
from nucalib.config import Config
from nucalib.config.calibration import SOUTHERN_LIMIT_DEG
from nucalib.detector import Selection
from nucalib.detector.folding import source_exposure
from nucalib.frequentist import Injection, Sample, SignalTrials, model_background, power_law_flux
from nucalib.simulate import stream
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.sky.catalogue import Entry
from nucalib.study.observatory import Observatory
from nucalib.study.whole_sky import simulate_sky, sky_north_of


def sensitivity_table(config: Config, observatory: Observatory) -> pd.DataFrame:
    """Sensitivity and discovery potentials at each declination, from scrambles of one sky."""
    settings, selection = config.llh.sensitivity, _northern(config)
    detector, sky = observatory.detector, observatory.sky
    events = simulate_sky(observatory, selection, [], config.simulator, config.seed, "sensitivity")
    events = events[events.dec.argsort()]  # a band's events then lie close in memory
    background = model_background(detector, selection, sky, observatory.backgrounds)
    sample = Sample(detector, events, background, selection)
    flux = power_law_flux(detector.log_energy_edges, settings.index, sky.source_spectrum)
    rows = []
    for dec in settings.declinations:
        search = sample.search(Source(f"δ = {dec:g}°", 0.0, math.radians(dec)))
        keys = scramble_keys(config.seed, settings.background_trials, repr(dec))
        signal = SignalTrials(
            Injection(search, flux, config.simulator),
            NullDistribution(search.background_ts(keys)),
            stream(config.seed, "sensitivity", repr(dec)),
            settings.precision,
            settings.max_injected_trials,
        )
        labels = {"dec_deg": dec, "simulator": config.simulator, "gamma": settings.index}
        rows += [labels | {"quantity": q, **asdict(found)} for q, found in signal.reach().items()]
    return pd.DataFrame(rows).rename(columns={"flux": "flux_1tev"})


def source_strengths(
    config: Config, observatory: Observatory, entries: Sequence[Entry]
) -> pd.DataFrame:
    """Flux at 1 TeV and expected events of the northern sources whose emission is stated."""
    detector, sky, rows = observatory.detector, observatory.sky, []
    edges, selection = detector.log_energy_edges, _northern(config)
    for number, entry in enumerate(entries, start=1):
        source, dec = entry.source, math.degrees(entry.source.dec)
        if not (entry.luminosity and entry.index and source.redshift and dec > SOUTHERN_LIMIT_DEG):
            continue
        flux = entry.luminosity * sky.source_cell_flux(source, edges, entry.index)
        unit = power_law_flux(edges, entry.index, sky.spectrum_at_earth(source))
        events = source_exposure(detector, selection, source) @ flux
        rows.append((number, source.name, dec, entry.index, flux.sum() / unit.sum(), events))
    return pd.DataFrame(rows, columns=["number", "name", "dec_deg", "gamma", "flux_1tev", "events"])


def _northern(config: Config) -> Selection:
    return sky_north_of(SOUTHERN_LIMIT_DEG, config.selection.min_energy_reco)
