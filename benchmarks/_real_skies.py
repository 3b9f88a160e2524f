"""Scrambles of the real events with injected sources, in memory or as a release on disk."""

import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.analysis.sample import Sample
from nucalib.arrays import FloatArray
from nucalib.detector import Detector, Events
from nucalib.detector.formats.icecube_writing import write_events
from nucalib.frequentist import unit_flux
from nucalib.frequentist.search import WHOLE_SKY
from nucalib.simulate import SourceSimulator
from nucalib.sky import Source


def fourteen_years() -> Path:
    return Path(os.environ["NUCALIB_TEST_DATA"]) / "icecube_14year_partial.zip"


def real_data(release: Path | None = None) -> Analysis:
    """A release as `nucalib fit` reads it by default."""
    return analysis_of(FitQuery(data=release or fourteen_years()))


def analysis_of(query: FitQuery) -> Analysis:
    """A query's analysis, which has no sources yet."""
    config = query.study_config()
    return Analysis.of(Sample.read(query, config), [], config)


def source_at(ra: float, dec: float, name: str = "source") -> Source:
    """At a position in degrees."""
    return Source(name, math.radians(ra), math.radians(dec))


def signal(
    rng: np.random.Generator, detector: Detector, source: Source, count: int, index: float = 2.0
) -> Events:
    """So many events of a power law, drawn from the smearing tables."""
    flux = unit_flux(detector.log_energy_edges, index)
    return SourceSimulator(detector, WHOLE_SKY, "detector").fixed_signal(rng, source, flux, count)


def scramble_with(rng: np.random.Generator, real: Events, *signals: Events) -> Events:
    """The real events at random right ascensions, and the signals' events."""
    return Events.concatenate([replace(real, ra=rng.uniform(0, 2 * np.pi, len(real))), *signals])


def write_catalogue(path: Path, sources: list[Source]) -> Path:
    rows = (f"{s.name},{math.degrees(s.ra):.9f},{math.degrees(s.dec):.9f}\n" for s in sources)
    path.write_text("name,ra,dec\n" + "".join(rows))
    return path


def write_sky(folder: Path, tables: Path, detector: Detector, events: Events) -> Path:
    """A release with these events, and links to the `tables` of `unpacked_release`."""
    (folder / "events").mkdir(parents=True)
    for name in ("irfs", "uptime"):
        (folder / name).symlink_to(tables / name)
    for number, name in enumerate(detector.season_names):
        write_events(events[events.season == number], folder / f"events/{name}_exp.csv")
    return folder


def flare(
    rng: np.random.Generator, detector: Detector, events: Events, t0: float, sigma: float
) -> Events:
    """These events at Gaussian times within the last season's uptime, in days."""
    times = rng.normal(t0, sigma, 10 * len(events) + 100)
    mjd = times[detector.seasons[-1].uptime.contains(times)][: len(events)]
    return replace(events, season=np.full(len(events), len(detector.seasons) - 1), mjd=mjd)


def random_rank(rng: np.random.Generator, observed: float, trials: FloatArray) -> float:
    """A counted p-value with its ties and steps spread at random, so that it is exactly uniform."""
    above, equal = np.sum(trials > observed), np.sum(trials == observed)
    return float((above + rng.random() * (equal + 1)) / (trials.size + 1))
