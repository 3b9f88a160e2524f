"""The flare search on the real events: against a dense grid, and on background skies."""

import numpy as np
from scipy.stats import kstest

from benchmarks._measure import row
from benchmarks._releases import real_release
from nucalib.calibration.population import binomial_test
from nucalib.calibration.tails import post_trial_p_value
from nucalib.detector.cleaning import read_clean_events
from nucalib.frequentist import Sample
from nucalib.frequentist.flares import Flare, FlareInjection, FlareSample, FlareSettings
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky.catalogue import read_catalogue
from nucalib.stages.flares.search import PAPER_CATALOGUE, time_at
from tests.frequentist.flare_grid import grid_ts

SOURCES = [entry.source for entry in read_catalogue(PAPER_CATALOGUE)]
SKIES, SCRAMBLES = 200, 500


def grid_row(sample: FlareSample) -> dict:
    """At each source: two scrambles, and one with a few events of a random flare."""
    rng, gaps = np.random.default_rng(0), []
    for number, source in enumerate(SOURCES):
        search = sample.search(source, FlareSettings(single=True))
        t0 = time_at(sample.steady.detector, rng.random())
        flare = Flare(0, rng.uniform(1.5, 3.5), t0, 10 ** rng.uniform(-3, 2))
        ratios = [search.scrambled(key) for key in scramble_keys(number, 2)]
        ratios += FlareInjection(search, [flare]).trials(rng, rng.integers(2, 12, 1))
        gaps += [grid_ts(ratio) - ratio.best.ts for ratio in ratios]
    reached = np.array(gaps) < 0.01
    target = f"in 99% of trials ({reached.sum()} of {reached.size}; worst by {max(gaps):.2f})"
    return row("flares_reach_the_grid", np.nan, target, reached.mean() >= 0.99)


def background_rows(sample: FlareSample) -> list[dict]:
    keys = scramble_keys(0, SKIES + SCRAMBLES)
    ts, counts = np.transpose([sample.search(s).background(keys) for s in SOURCES], (1, 0, 2))
    skies, trials, several = ts[:, :SKIES].T, ts[:, SKIES:], (counts > 1).mean()
    target = f"about 0.1% or fewer ({several:.3%} of {counts.size:,})"
    rows = [row("flares_fake_multiple", np.nan, target, several <= 1.2e-3)]
    for test, p_values in {
        "best_source": [post_trial_p_value(sky, trials).min() for sky in skies],
        "binomial": [binomial_test(sky, trials).p_post_trial for sky in skies],
    }.items():
        p = kstest(p_values, "uniform").pvalue
        rows.append(row(f"flares_post_trial_{test}", np.nan, f"uniform (KS p {p:.2f})", p > 0.01))
    return rows


def run() -> list[dict]:
    sample = FlareSample(Sample.from_data(*read_clean_events(real_release())[:2]))
    return [grid_row(sample), *background_rows(sample)]
