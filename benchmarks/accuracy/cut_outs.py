"""Skies that are cut to a cone: their p-values, and their answers beside the uncut sky's.

A simulated sky has three years of the built-in detector. A real one is a scramble of the events of
IC40 and IC86_I, and needs NUCALIB_TEST_DATA. Every footprint is inferred from its events.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import kstest

from benchmarks._measure import row, timed
from benchmarks._real_skies import random_rank, real_data, scramble_with, signal
from nucalib.analysis import sample as samples
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.calibration.population import significance
from nucalib.config import load_config
from nucalib.detector import Detector, Events, Selection
from nucalib.frequentist import Sample
from nucalib.frequentist.flares import FlareSample
from nucalib.io.files import PROJECT
from nucalib.simulate import Simulator, stream
from nucalib.simulate.real_sky import RealSky
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Region, Source
from nucalib.sky.angles import displaced
from nucalib.study.observatory import Observatory, configured_observatory

RADII, RA, DEC = (3, 15), 2.0, 12.0
# Shares of the radius, and position angles in degrees.
PLACES = {"centre": (0, 0), "halfway": (0.5, 135), "east edge": (1, 90), "north edge": (1, 0)}
# The sky, the cones' declination, the source's place in the smaller, its events and their index.
SOURCES = (
    ("simulated", 12, "centre", 20, 2.0),
    ("simulated", 12, "centre", 70, 3.0),
    ("simulated", 12, "east edge", 20, 2.0),
    ("real", 12, "centre", 15, 2.0),
    ("real", 12, "centre", 40, 3.0),
    ("real", -40, "centre", 15, 2.0),
)
NULL_SKIES, SIGNAL_SKIES, _SCRAMBLES = 300, 30, 39


@cache
def observatory() -> Observatory:
    return configured_observatory(load_config(livetime="3 yr"))


def background(rng: np.random.Generator, region: Region) -> Events:
    own = observatory()
    simulator = Simulator(own.detector, Selection(region), "detector", own.sky)
    return Events.concatenate([simulator.background(rng, own.backgrounds)])


def cone(radius: float, dec: float = DEC) -> Region:
    return Region.circle(*np.radians([RA, dec, radius]))


def source_in(radius: float, place: str, dec: float = DEC) -> Source:
    share, angle = PLACES[place]
    return Source(place, *map(float, displaced(*np.radians([RA, dec, share * radius, angle]))))


def analysed(detector: Detector, events: Events) -> tuple[Sample, RealSky]:
    sample = Sample.from_data(detector, events)
    whole = np.ones(len(events), bool), np.ones(len(detector.seasons))
    return sample, RealSky(detector, sample.events, sample.census, *whole)


@cache
def fit_settings() -> Analysis:
    """Those of `nucalib fit`, with no events yet."""
    config = load_config(PROJECT / "config/fit.yaml", background="model")
    own, config = configured_observatory(config), config.model_copy(update={"background": "data"})
    return Analysis(samples.Sample(observatory().detector), (), config, own.sky)


def null_p_values(radius: float, skies: int) -> pd.DataFrame:
    """Those of the three commands' statistics, at each of the `PLACES`."""
    rows = []
    for number in range(skies):
        rng, keys = stream(0, "cut-out", radius, number), scramble_keys(number, _SCRAMBLES)
        sample, sky = analysed(observatory().detector, background(rng, cone(radius)))
        data, flaring = fit_settings().on(sky), FlareSample(sample)
        for place in PLACES:
            source = source_in(radius, place)
            flares, factor = flaring.search(source), bayes_factor(data.only([source]))
            tests = {
                "llh": (flares.steady.observed().best.ts, flares.steady.background_ts(keys)),
                "flares": (flares.observed().best.ts, flares.background(keys)[0]),
                "fit": (factor.observed(), factor.scrambled(keys)),
            }
            rows += [(name, place, random_rank(rng, *test)) for name, test in tests.items()]
    return pd.DataFrame(rows, columns=["command", "place", "p_value"])


@cache
def uncut(kind: str) -> tuple[Detector, Events]:
    if kind == "real":
        return (sky := real_data().real_sky).detector, sky.events
    return observatory().detector, background(stream(0, "uncut"), Region.north_of(np.radians(-5)))


def answers(
    kind: str, dec: float, place: str, count: int, index: float, skies: int, trials: int = 200
) -> pd.DataFrame:
    """`llh`'s for one source in the uncut sky (radius 180°) and in each cone.

    `events` are those that the fitted flux gives on the whole sky.
    """
    rows, (detector, whole), source = [], uncut(kind), source_in(min(RADII), place, dec)
    for number in range(skies):
        rng = stream(0, "cut-out source", kind, repr(dec), place, count, number)
        events = scramble_with(rng, whole, signal(rng, detector, source, count, index))
        for radius in (180, *RADII):
            sample, sky = analysed(
                detector, events[cone(radius, dec).contains(events.ra, events.dec)]
            )
            search = SteadySearch(sample.search(source), sky)
            (ts, test), ratio = search.test(number), search.ratio()
            sigmas = significance(test.p_value(ts, trials).value) if trials else np.nan
            if radius == 180:
                everywhere = ratio.signal
            ns, gamma = ratio.best.ns, ratio.best.gamma
            events_seen = ratio.signal.flux(ns, gamma) / everywhere.flux(1.0, gamma)
            rows.append((radius, ts, float(events_seen), gamma, float(sigmas)))
    return pd.DataFrame(rows, columns=["radius", "ts", "events", "gamma", "sigmas"])


def run() -> list[dict]:
    rows = []
    for radius in RADII:
        table, seconds = timed(null_p_values, radius, NULL_SKIES)
        tests = table.groupby(["command", "place"])["p_value"]
        fits = tests.apply(lambda p: kstest(p, "uniform").pvalue)
        print(pd.DataFrame({"ks": fits, "below 0.05": tests.apply(lambda p: (p < 0.05).mean())}))
        target = f"uniform (least KS p of {fits.size}: {fits.min():.3f})"
        rows.append(row(f"cut_out_null_{radius}", seconds, target, fits.min() > 0.01 / fits.size))
    for case in SOURCES:
        table, seconds = timed(answers, *case, SIGNAL_SKIES)
        means = table.groupby("radius").mean()
        print(case, means.round(2), sep="\n", flush=True)
        worst = (means["events"] / means["events"][180] - 1).abs().max()
        name = "_".join(["cut_out", *map(str, case)]).replace(" ", "_")
        rows.append(row(name, seconds, f"the uncut events to 10% ({worst:.0%})", worst < 0.1))
    return rows
