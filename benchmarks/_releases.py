"""The real events, and a release as large as the whole one. Needs NUCALIB_TEST_DATA."""

import os
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from nucalib.detector import read_detector, read_events
from nucalib.detector.formats.icecube_writing import write_events

TEN_SEASON_EVENTS = 1_134_450


def real_release() -> Path:
    return Path(os.environ["NUCALIB_TEST_DATA"]) / "icecube_10year_ps_partial.zip"


def unpacked_release(folder: Path, release: Path | None = None) -> Path:
    """Extract a zip, by default the 10-year release's, and return the folder that holds irfs/."""
    with zipfile.ZipFile(release or real_release()) as members:
        members.extractall(folder)
    return next(folder.rglob("irfs")).parent


def fill_ten_seasons(release: Path) -> None:
    """Give the seasons that lack events IC86_I's, scrambled, up to the whole release's number."""
    rng, (present, real) = np.random.default_rng(0), read_events(release)
    template = real[real.season == present.season_names.index("IC86_I")]
    lacking = [s for s in read_detector(release).seasons if s.name not in present.season_names]
    livetimes = np.array([season.livetime for season in lacking])
    counts = rng.multinomial(TEN_SEASON_EVENTS - len(real), livetimes / livetimes.sum())
    for season, count in zip(lacking, counts, strict=True):
        drawn = template[rng.integers(len(template), size=count)]
        events = replace(
            drawn,
            mjd=np.sort(season.uptime.draw(rng, count)),
            ra=rng.uniform(0, 2 * np.pi, count),
            # SkyLLH's bins for IC59 and IC79 start at 100 GeV.
            log_energy_reco=drawn.log_energy_reco.clip(2.01),
        )
        write_events(events, release / f"events/{season.name}_exp.csv")
