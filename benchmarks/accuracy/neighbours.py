"""Whether an empty position beside a source has uniform p-values. Needs NUCALIB_TEST_DATA.

Each sky is a scramble of the real events plus a source from the 14-year release's smearing tables,
at a random place and with index 2 or 3. Every other source is a flare.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest, kstest

from benchmarks._measure import row, timed
from benchmarks._real_skies import flare, random_rank, real_data, scramble_with, signal
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.bayes.significance import best_fit, blended_test
from nucalib.analysis.methods.flares.query import FlareQuery
from nucalib.analysis.methods.flares.sources import FlareSearches
from nucalib.analysis.methods.llh.steady_search import BlendedSearch, SteadySearch
from nucalib.analysis.neighbours.finding import find_neighbours
from nucalib.analysis.neighbours.neighbourhood import Neighbourhood
from nucalib.frequentist import Sample
from nucalib.frequentist.flares import FlareSample
from nucalib.io.provenance import write_csv
from nucalib.simulate import stream
from nucalib.simulate.real_sky import RealSky
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.sky.angles import displaced

OUTPUT = Path(__file__).parents[2] / "results/neighbours.csv"
EVENTS, OFFSETS_DEG = (15, 40, 5000), (0.5, 1, 2, 4)
SKIES, SCRAMBLES = 40, 39


def fit_test(data: Analysis, pair: list[Source], seed: int) -> tuple[float, np.ndarray]:
    """The second source's statistic and its scrambles', as `nucalib fit` chooses them."""
    factors = [bayes_factor(data.only([source])) for source in pair]
    if find_neighbours(pair, *np.array([best_fit(one) for one in factors]).T)[1]:
        ts, test = blended_test(factors[1], pair[:1], seed)
        return ts, test.run(SCRAMBLES)
    return factors[1].observed(), factors[1].test(seed).run(SCRAMBLES)


def llh_test(
    sample: Sample, sky: RealSky, pair: list[Source], seed: int
) -> tuple[float, np.ndarray]:
    searches = [sample.search(source) for source in pair]
    fits = [search.observed().best for search in searches]
    search = SteadySearch(searches[1], sky)
    if find_neighbours(pair, *np.array([(fit.ts, fit.ns) for fit in fits]).T)[1]:
        search = BlendedSearch(searches[1], Neighbourhood(sky, pair[1], pair[:1]))
    ts, test = search.test(seed)
    return ts, test.run(SCRAMBLES)


def flare_test(sample: Sample, pair: list[Source], seed: int) -> tuple[float, np.ndarray]:
    searches = FlareSearches.of(FlareSample(sample), pair, FlareQuery(data=Path()))
    search = searches.tested_and_fitted(1)[0]
    return search.observed().best.ts, search.background(scramble_keys(seed, SCRAMBLES))[0]


def p_values(data: Analysis, events: int, offset: float, number: int) -> dict[str, float]:
    rng, detector = (
        stream(0, "neighbours", events, repr(offset), number),
        data.sample.real_sky.detector,
    )
    place = rng.uniform(0, 2 * np.pi), np.arcsin(rng.uniform(-0.7, 0.9))
    beside = displaced(*place, np.radians(offset), rng.uniform(0, 2 * np.pi))
    pair = [Source("source", *place), Source("empty", *map(float, beside))]
    own = signal(rng, detector, pair[0], events, rng.choice([2.0, 3.0]))
    if number % 2:
        own = flare(rng, detector, own, rng.uniform(55_800, 56_000), 10 ** rng.uniform(0, 1.5))
    sample = Sample.from_data(detector, scramble_with(rng, data.sample.real_sky.events, own))
    sky = RealSky.of(detector, sample.events)
    tests = {
        "fit": fit_test(data.on(sky), pair, number),
        "llh": llh_test(sample, sky, pair, number),
        "flares": flare_test(sample, pair, number),
    }
    return {name: random_rank(rng, *test) for name, test in tests.items()}


def ensemble() -> pd.DataFrame:
    data, rows = real_data(), []
    for number, events, offset in product(range(SKIES), EVENTS, OFFSETS_DEG):
        rows.append(
            {"events": events, "offset_deg": offset} | p_values(data, events, offset, number)
        )
        print(*(f"{name} {value:.4g}" for name, value in rows[-1].items()), flush=True)
    return pd.DataFrame(rows)


def run() -> list[dict]:
    table, seconds = timed(ensemble)
    write_csv(table, OUTPUT)
    rows = []
    for (events, own), command in product(table.groupby("events"), ("fit", "llh", "flares")):
        p = own[command]
        uniform, low = kstest(p, "uniform").pvalue, int((p < 0.05).sum())
        found = f"uniform p (KS p {uniform:.2g}; {low} of {p.size} below 0.05)"
        is_met = min(uniform, binomtest(low, p.size, 0.05, "greater").pvalue) > 0.01
        rows.append(row(f"neighbour_of_{events}_{command}", seconds, found, is_met))
    return rows
