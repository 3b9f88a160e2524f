"""The likelihood ratio against SkyLLH in one run. Needs NUCALIB_TEST_DATA and the skyllh extra."""

import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._measure import row, timed
from nucalib.calibration.tails import NullDistribution
from nucalib.detector import read_detector, read_events
from nucalib.detector.cleaning import read_clean_events
from nucalib.detector.release_writing import write_events
from nucalib.frequentist import Injection, Sample, SignalTrials, unit_flux
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.study.llh_skyllh import skyllh_search

TXS = Source("TXS 0506+056", *np.radians([77.35, 5.7]))
OUR_TRIALS, THEIR_TRIALS, INJECTED = 2000, 40, 10
TEN_SEASON_EVENTS = 1_134_450


def unpacked_release(folder: Path) -> Path:
    archive = Path(os.environ["NUCALIB_TEST_DATA"]) / "icecube_10year_ps_partial.zip"
    with zipfile.ZipFile(archive) as members:
        members.extractall(folder)
    return folder / "icecube_10year_ps"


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


def trial_rows(release: Path, size: str) -> list[dict]:
    detector, events, _ = read_clean_events(release)
    search, rng = Sample.from_data(detector, events).search(TXS), np.random.default_rng(0)
    injection = Injection(search, unit_flux(detector.log_energy_edges, 2.0))
    peer = skyllh_search(release, detector.season_names, TXS, injects=True)
    kinds = {
        "background": (0, lambda n: search.background_ts(scramble_keys(0, n))),
        "injected": (
            INJECTED,
            lambda n: [r.best for r in injection.trials(rng, rng.poisson(INJECTED, n))],
        ),
    }
    rows = []
    for kind, (mean, trials) in kinds.items():
        trials(2), peer.trial(mean)  # neither side is charged for its first call
        ours = timed(trials, OUR_TRIALS)[1] / OUR_TRIALS
        theirs = timed(lambda m=mean: [peer.trial(m) for _ in range(THEIR_TRIALS)])[1]
        theirs /= THEIR_TRIALS
        met = theirs >= 20 * ours
        rows.append(row(f"llh_{kind}_{size}", ours, "ratio >= 20", met, "SkyLLH 26.1", theirs))

    def sensitivity():
        null = NullDistribution(search.background_ts(scramble_keys(1, 2000)))
        return SignalTrials(injection, null, rng, precision=0.03).sensitivity()

    found, seconds = timed(sensitivity)
    met = seconds < 10 and found.converged
    return [*rows, row(f"llh_sensitivity_{size}", seconds, "3% in < 10 s", met)]


def scan_row(release: Path, out: Path) -> dict:
    """The whole command, files and map included. Two cores have 240 CPU seconds in two minutes."""
    command = [Path(sys.executable).with_name("nucalib"), "llh", "--data", release, "--out", out]
    command += ["--scan", "64", "--min-dec", "-5", "--cores", "2"]
    seconds = timed(subprocess.run, command, check=True, capture_output=True)[1]
    return row("llh_northern_scan_1130k", seconds, "< 2 min on 2 cores", seconds < 240)


def run() -> list[dict]:
    with TemporaryDirectory() as scratch:
        release = unpacked_release(Path(scratch))
        rows = trial_rows(release, "173k")
        fill_ten_seasons(release)
        rows += [*trial_rows(release, "1130k"), scan_row(release, Path(scratch) / "scan")]
    background = (r for r in rows if r["case"].startswith("llh_background"))
    return [min(background, key=lambda r: r["ratio"]) | {"case": "llh_vs_skyllh"}, *rows]
