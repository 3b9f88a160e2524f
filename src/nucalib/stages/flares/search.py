"""The sky, the sources and the search of the target `flares`."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from nucalib.analysis.methods.flares.query import FlareQuery, FlareResult, by_source
from nucalib.analysis.methods.flares.sources import search_sample
from nucalib.calibration import binomial_rate
from nucalib.config import Config
from nucalib.config.fields import BUILTIN
from nucalib.detector import Detector, Events
from nucalib.detector.formats.storage import load_detector, load_events, save_detector
from nucalib.frequentist import Sample
from nucalib.frequentist.flares import Flare, FlareSample, FlareSimulator
from nucalib.simulate import stream
from nucalib.site import SOUTH_POLE
from nucalib.sky import Source
from nucalib.sky.catalogue import Entry
from nucalib.study.observatory import configured_data, configured_observatory
from nucalib.study.whole_sky import simulate_sky, sky_north_of

PAPER_CATALOGUE = Path(__file__).with_name("catalogue.csv")
_LOWEST_ENERGY = 10.0


def stage_sources(config: Config) -> list[Source]:
    """Return the catalogue's sources; only northern ones for a simulated sky, which lacks muons."""
    sources = [entry.source for entry in stage_query(config).entries()]
    if config.detector != BUILTIN:
        return sources
    return [source for source in sources if SOUTH_POLE.sees(math.degrees(source.dec))]


def stage_query(config: Config, cores: int = 1) -> FlareQuery:
    """Return the options of `nucalib flares` that the study's config amounts to."""
    settings = config.flares
    return FlareQuery(
        data=Path(config.detector),
        catalogue=PAPER_CATALOGUE if settings.catalogue == BUILTIN else Path(settings.catalogue),
        trials=settings.trials,
        seed=config.seed,
        cores=cores,
        limits=True,
        precision=settings.precision,
        variability=settings.variability,
        posterior_trials=settings.posterior_trials,
        simulator=config.simulator_kind if config.detector == BUILTIN else "detector",
        only_limits_of_excesses=True,
    )


def store_flare_sky(config: Config, path: Path) -> None:
    """Save the detector and events to search: a release's, or else a simulated northern sky."""
    detector, events = (
        _simulated(config) if config.detector == BUILTIN else configured_data(config)[:2]
    )
    save_detector(detector, path, events)


def stored_flare_sample(config: Config, path: Path) -> FlareSample:
    """Return the sky that `store_flare_sky` saved, with a background estimated from its events."""
    return FlareSample(Sample.from_data(load_detector(path), load_events(path), config.likelihood))


def search_tables(config: Config, sample: FlareSample, cores: int) -> dict[str, pd.DataFrame]:
    """Return the search's tables, and `fake_flares`: how often its scrambles gave flares."""
    result = search_sample(sample, stage_sources(config), stage_query(config, cores))
    return result.tables | {"fake_flares": _fake_flare_table(result)}


def time_at(detector: Detector, fraction: float) -> float:
    """Return the MJD by which this fraction of the livetime has passed."""
    start, stop = np.hstack([(s.uptime.start, s.uptime.stop) for s in detector.seasons])
    elapsed = np.cumsum(stop - start)
    interval = min(int(np.searchsorted(elapsed, fraction * elapsed[-1])), elapsed.size - 1)
    return float(stop[interval] - elapsed[interval] + fraction * elapsed[-1])


def _simulated(config: Config) -> tuple[Detector, Events]:
    observatory = configured_observatory(config)
    detector, named = observatory.detector, {s.name: s for s in stage_sources(config)}
    selection = sky_north_of(detector.site.declination_range[0], _LOWEST_ENERGY)
    emitting = [one for one in config.flares.simulated if one.name in named]
    steady = [
        Entry(named[e.name], index=e.index, events=e.events) for e in emitting if e.at is None
    ]
    parts = [
        simulate_sky(observatory, selection, steady, config.simulator_kind, config.seed, "flares")
    ]
    for number, one in enumerate(emitting):
        if one.at is not None and one.duration is not None:
            flare = Flare(
                ns=one.events, gamma=one.index, t0=time_at(detector, one.at), sigma=one.duration
            )
            own = FlareSimulator(
                detector, selection, named[one.name], [flare], config.simulator_kind
            )
            parts.append(own.draw(stream(config.seed, "flare", number), one.events))
    return detector, Events.concatenate(parts)


def _fake_flare_table(result: FlareResult) -> pd.DataFrame:
    """Return how often scrambles give one flare, or more, in 15° bands of declination."""
    dec, rows = by_source(result.summary)["dec_deg"].to_numpy(), []
    for band in np.unique(dec // 15):
        own = dec // 15 == band
        counts = result.flare_counts[own]
        for flares, found in (("one", counts == 1), ("more than one", counts > 1)):
            rate = binomial_rate(int(found.sum()), counts.size)
            rows.append(
                {"dec_deg": dec[own].mean(), "flares": flares}
                | {"count": rate.count, "n_trials": rate.trials}
                | {"rate": rate.value, "rate_lo": rate.lo, "rate_hi": rate.hi}
            )
    return pd.DataFrame(rows)
