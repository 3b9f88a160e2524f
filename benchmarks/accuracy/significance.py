"""P-values beyond the scrambles' reach: their cost, and their truth. Needs NUCALIB_TEST_DATA.

The skies are scrambles of the real events, with the 14-year release's smearing tables.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._measure import row, timed, timed_command
from benchmarks._real_skies import (
    flare,
    fourteen_years,
    real_data,
    scramble_with,
    signal,
    source_at,
    write_sky,
)
from benchmarks._releases import unpacked_release
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.flares.query import FlareQuery
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.analysis.significance.p_values import ScrambleTest
from nucalib.frequentist import Sample
from nucalib.frequentist.flares import FlareSample
from nucalib.io.files import PROJECT
from nucalib.simulate import stream
from nucalib.simulate.real_sky import RealSky
from nucalib.sky.catalogue import read_catalogue

CATALOGUE = PROJECT / "src/nucalib/stages/flares/catalogue.csv"
BRIGHT, EVENTS = "TXS 0506+056", 40
RATE, COUNTED_TRIALS, REPEATS = 1e-4, 200_000, 5
DECLINATIONS = (-40, 20)


def catalogue_rows(data: Analysis, folder: Path) -> list[dict]:
    """Each command with its defaults, on one scramble with and without the source."""
    detector, rng = data.sample.real_sky.detector, stream(0, "bright")
    source = next(e.source for e in read_catalogue(CATALOGUE) if e.source.name == BRIGHT)
    tables, steady = (
        unpacked_release(folder / "tables", fourteen_years()),
        signal(rng, detector, source, EVENTS),
    )
    signals = {"empty": [], "steady": [steady], "flare": [flare(rng, detector, steady, 55_900, 30)]}
    for name, own in signals.items():
        write_sky(
            folder / name,
            tables,
            detector,
            scramble_with(stream(0), data.sample.real_sky.events, *own),
        )
    rows = []
    for command, sky in (("llh", "steady"), ("fit", "steady"), ("flares", "flare")):
        run = partial(timed_command, "nucalib", command, "--cores", 1, "--out", folder / command)
        run("--data", folder / "empty", "--ra", 0, "--dec", 0)  # converts and compiles
        without, seconds = (
            run("--data", folder / name, "--catalogue", CATALOGUE)[1] for name in ("empty", sky)
        )
        found = pd.read_csv(folder / command / "summary.csv").query("name == @BRIGHT").iloc[0]
        target = (
            f"post-trial p below {RATE:g} ({found['p_post_trial']:.2g}, "
            f"{found['p_post_trial_basis']}) in at most twice the time"
        )
        is_met = found["p_post_trial"] < RATE and seconds <= 2 * without
        rows.append(row(f"one_of_110_{command}", seconds, target, is_met, "no source", without))
        print(rows[-1], flush=True)
    return rows


def extended_over_counted(test_of: Callable[[int], ScrambleTest]) -> np.ndarray:
    """At the statistic that `RATE` of many scrambles exceed, p / `RATE` from 1,000 others."""
    threshold = np.quantile(test_of(REPEATS).run(COUNTED_TRIALS), 1 - RATE)
    return (
        np.array([test_of(seed).p_value(threshold, 1000).value for seed in range(REPEATS)]) / RATE
    )


def tail_rows(data: Analysis, dec: float) -> list[dict]:
    sample = Sample.from_data(data.sample.real_sky.detector, data.sample.real_sky.events)
    sky, source = RealSky.of(sample.detector, sample.events), source_at(180, dec)
    flares = FlareQuery(data=Path()).search(FlareSample(sample), source)
    tests = {
        "llh": lambda seed: SteadySearch(sample.search(source), sky).test(seed)[1],
        "fit": bayes_factor(data.only([source])).test,
        "flares": partial(ScrambleTest, lambda keys: flares.background(keys)[0]),
    }
    rows = []
    for command, test_of in tests.items():
        ratios, seconds = timed(extended_over_counted, test_of)
        found = (
            f"within a factor of 2 of a counted {RATE:g} ({ratios.min():.2f} to {ratios.max():.2f})"
        )
        rows.append(
            row(f"far_tail_{command}_{dec}", seconds, found, (abs(np.log2(ratios)) < 1).all())
        )
        print(rows[-1], flush=True)
    return rows


def run() -> list[dict]:
    data = real_data()
    with tempfile.TemporaryDirectory() as folder:
        rows = catalogue_rows(data, Path(folder))
    return rows + [one for dec in DECLINATIONS for one in tail_rows(data, dec)]
