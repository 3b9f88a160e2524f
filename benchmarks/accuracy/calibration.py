"""The time of `nucalib calibrate`, and its thresholds by other routes. Needs NUCALIB_TEST_DATA."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import poisson_binom

from benchmarks._measure import row, timed, timed_command
from benchmarks._real_skies import fourteen_years
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.api import CalibrationQuery
from nucalib.calibration import binomial_rate
from nucalib.calibration.importance import WeightedTail
from nucalib.calibration.population import significance
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky.angles import half_width
from nucalib.study.methods.choice import study_methods
from nucalib.study.scenarios import Scenario
from nucalib.study.scrambled_skies import analysis_skies
from nucalib.study.tails import tail_rows

RA, DECLINATIONS, FIVE_SIGMA = 77.36, (5.69, 60.0), 2.87e-7
SCRAMBLES, COUNTING_SEEDS, CIRCLE = 1_000_000, 10, np.radians(1)


def analysis_at(dec: float, seed: int = 0, release: Path | None = None) -> Analysis:
    query = CalibrationQuery(data=release or fourteen_years(), ra=RA, dec=dec, seed=seed)
    return Analysis.read(query)


def split_tail(analysis: Analysis, method, size: int) -> WeightedTail:
    """By subset simulation, as a user's method gets it."""
    (skies,) = analysis_skies(analysis, Scenario("tail", method="own"))
    rows = tail_rows(skies, 0, {"own": method}, size)
    return WeightedTail.of(*rows[["statistic", "log_weight", "log_variance"]].to_numpy().T)


def count_in_circle(replicate) -> dict:
    events, region = replicate.events, replicate.analysis.selection.region
    return {"statistic": float(np.sum(region.nearest(events.ra, events.dec)[1] < CIRCLE))}


def exact_count_rate(analysis: Analysis, count: float) -> float:
    """Each event of the band lands in the circle with its own chance, so the sum is known."""
    events, dec = analysis.sample.real_sky.events, analysis.source.dec
    is_selected = events.log_energy_reco >= analysis.selection.log_energy_min
    band = events.dec[(abs(events.dec - dec) < CIRCLE) & is_selected]
    chances = half_width(np.full(band.size, CIRCLE), band, dec) / np.pi
    return float(poisson_binom(chances).pmf(np.arange(count + 1, count + 100)).sum())


def counting_row(dec: float) -> dict:
    errors, covered, seconds = [], 0, 0.0
    for seed in range(COUNTING_SEEDS):
        analysis = analysis_at(dec, seed)
        tail, spent = timed(split_tail, analysis, count_in_circle, 1000)
        found = tail.rate(threshold := tail.threshold(FIVE_SIGMA))
        exact = exact_count_rate(analysis, threshold)
        errors.append(significance(found.value) - significance(exact))
        covered, seconds = covered + (found.lo <= exact <= found.hi), seconds + spent
    target = (
        f"95% intervals hold the exact rate ({covered} of {COUNTING_SEEDS}; off by "
        f"{np.mean(errors):+.2f}σ ± {np.std(errors, ddof=1):.2f}σ)"
    )
    is_met = binomial_rate(covered, COUNTING_SEEDS).hi >= 0.95
    return row(f"calibrate_count_5sigma_{dec:g}", seconds / COUNTING_SEEDS, target, is_met)


def command_rows(dec: float) -> list[dict]:
    with TemporaryDirectory() as out:
        options = ["--data", fourteen_years(), "--ra", RA, "--dec", dec, "--out", out]
        wall, seconds = timed_command("nucalib", "calibrate", *options, "--cores", 2)
        table = pd.read_csv(f"{out}/tables/thresholds.csv").set_index(["method", "target_rate"])
    rows = [row(f"calibrate_{dec:g}", seconds, f"under 180 s ({wall:.0f} s)", wall < 180)]

    analysis = analysis_at(dec)
    trials, seconds = timed(bayes_factor(analysis).scrambled, scramble_keys(0, SCRAMBLES))
    for rate in (0.01, 1.35e-3, 3.17e-5):
        own = table.loc[("bayes_factor", rate)]
        found = binomial_rate(np.sum(trials > own["statistic_threshold"]), SCRAMBLES).value
        target = f"within a factor of 2 of {rate:g} in the scrambles of fit ({found:.3g})"
        rows.append(row(f"calibrate_{dec:g}_{rate:g}", seconds, target, 0.5 < found / rate < 2))

    (skies,) = analysis_skies(analysis, Scenario("tail", engine="quadrature"))
    tail, seconds = timed(split_tail, analysis, study_methods(skies, None)["bayes"], 1000)
    for rate in (1.35e-3, FIVE_SIGMA):
        found = tail.rate(table.loc[("bayes", rate), "statistic_threshold"])
        sigma, aim = significance(found.value), significance(rate)
        target = f"α is within 0.3σ of {aim:.0f}σ by subset simulation ({sigma:.2f}σ)"
        rows.append(
            row(f"calibrate_{dec:g}_alpha_{aim:.0f}", seconds, target, abs(sigma - aim) < 0.3)
        )
    return rows


def run() -> list[dict]:
    return [one for dec in DECLINATIONS for one in (*command_rows(dec), counting_row(dec))]
