"""The defaults of `nucalib fit` on the real events. Needs NUCALIB_TEST_DATA."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import kstest

from benchmarks._measure import row
from benchmarks._real_skies import analysis_of
from benchmarks._releases import fill_ten_seasons, real_release, unpacked_release
from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.analysis.methods.bayes.significance import source_tests
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.calibration import binomial_rate
from nucalib.sky import Source
from nucalib.study.batches import run_batch
from nucalib.study.methods.bayes import bayes_method
from nucalib.study.observatory import configured_observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import scenario_skies

HORIZON = math.sin(math.radians(-5))


def uniformity_rows(query: FitQuery) -> list[dict]:
    data, rng, rows = analysis_of(query), np.random.default_rng(0), []
    for name, sines, count in (("north", (HORIZON, 1), 300), ("south", (-1, HORIZON), 100)):
        places = rng.uniform(0, 2 * np.pi, count), np.arcsin(rng.uniform(*sines, count))
        tests = (source_tests(data.only([Source("a", *at)]), query) for at in np.transpose(places))
        p_values = [test.columns["p_value"].item() for test in tests]
        p = kstest(p_values, "uniform").pvalue
        rows.append(row(f"fit_p_values_{name}", np.nan, f"uniform (KS p {p:.2f})", p > 0.01))
    return rows


def fits(query: FitQuery, scenario: Scenario, count: int):
    """Sources from the smearing table, in scrambles of the real events."""
    config = query.study_config().model_copy(update={"simulator": "detector"})
    skies = scenario_skies(config, configured_observatory(config), scenario)
    return run_batch(skies, {"bayes": bayes_method(compiled_program())}, range(count))


def coverage_rows(query: FitQuery) -> list[dict]:
    rows = []
    for dec in (0.0, 40.0, -40.0):
        table = fits(query, Scenario("prior", dec, 0.1, max_excess_events=5000), 300)
        for name in ("n", "gamma"):
            rate = binomial_rate(int(table[f"bayes_{name}_covered_90"].sum()), len(table))
            target = f"90% ({rate.value:.1%}; {(~table['bayes_converged']).sum()} flagged)"
            rows.append(
                row(f"fit_coverage_{name}_{dec:g}", np.nan, target, rate.lo < 0.9 < rate.hi)
            )
    return rows


def soft_source_row() -> dict:
    with TemporaryDirectory() as scratch:
        release = unpacked_release(Path(scratch))
        fill_ten_seasons(release)
        scenario = Scenario("injected", -0.01, 0.0038, 50.0, 3.2)
        mean = fits(FitQuery(data=release), scenario, 100)["bayes_n_median"].mean()
    return row("fit_like_ngc_1068", np.nan, f"50 events to 30% ({mean:.1f})", abs(mean - 50) < 15)


def run() -> list[dict]:
    query = FitQuery(data=real_release())
    return [*uniformity_rows(query), *coverage_rows(query), soft_source_row()]
