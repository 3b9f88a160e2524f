"""The likelihood ratio's sensitivity over the northern sky, and the study's sources beside it."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from nucalib.calibration.tails import NullDistribution
from nucalib.config import Config
from nucalib.detector import Selection
from nucalib.detector.likelihood.choice import likelihood_of
from nucalib.frequentist import (
    Injection,
    Sample,
    SignalTrials,
    model_background,
    spectrum_family,
    unit_flux,
)
from nucalib.simulate import stream
from nucalib.simulate.reconstruction import closest_likelihood
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.sky.catalogue import Entry
from nucalib.study.joint.models import reference_flux
from nucalib.study.observatory import Observatory
from nucalib.study.whole_sky import simulate_sky, sky_north_of


def sensitivity_table(config: Config, observatory: Observatory) -> pd.DataFrame:
    """Return the sensitivity and discovery potentials at each declination of the config.

    They come from scrambles of one simulated sky, as `events` and as `flux_1tev` in /GeV/cm²/s.
    """
    settings, selection = config.llh.sensitivity, _sheltered_sky(config, observatory)
    detector, sky = observatory.detector, observatory.sky
    events = simulate_sky(
        observatory, selection, [], config.simulator_kind, config.seed, "sensitivity"
    )
    events = events[events.dec.argsort()]  # a band's events then lie close in memory
    background = model_background(
        likelihood_of(detector, config.likelihood), selection, sky, observatory.backgrounds
    )
    sample = Sample(detector, events, background, selection)
    edges, spectrum = detector.log_energy_edges, sky.source_spectrum
    flux = unit_flux(edges, spectrum.first_parameter(settings.index), spectrum)
    family = spectrum_family(edges, spectrum=spectrum)
    rows = []
    for dec in settings.declinations:
        search = sample.search(Source(f"δ = {dec:g}°", 0.0, math.radians(dec)), spectra=family)
        keys = scramble_keys(config.seed, settings.background_trials, repr(dec))
        signal = SignalTrials(
            Injection(search, flux, config.simulator_kind),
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
    """Return the flux at 1 TeV (/GeV/cm²/s) and the expected events of each source.

    A source is left out if it lacks a luminosity, index or redshift, or lies among the muons.
    """
    detector, sky, rows = observatory.detector, observatory.sky, []
    edges, selection = detector.log_energy_edges, _sheltered_sky(config, observatory)
    for number, entry in enumerate(entries, start=1):
        source, dec = entry.source, math.degrees(entry.source.dec)
        if not (entry.luminosity and entry.index and source.redshift and detector.site.sees(dec)):
            continue
        flux = entry.luminosity * sky.source_cell_flux(source, edges, entry.index)
        events = (
            closest_likelihood(detector, config.simulator_kind).source_exposure(selection, source)
            @ flux
        )
        rows.append(
            (number, source.name, dec, entry.index, reference_flux(observatory, entry), events)
        )
    return pd.DataFrame(rows, columns=["number", "name", "dec_deg", "gamma", "flux_1tev", "events"])


def _sheltered_sky(config: Config, observatory: Observatory) -> Selection:
    """Return the selection of the sky that the Earth shields from atmospheric muons."""
    south = observatory.detector.site.declination_range[0]
    return sky_north_of(south, config.selection.min_energy_reco)
