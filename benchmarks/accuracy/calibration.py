"""The time of `nucalib calibrate`, and its thresholds by other routes. Needs NUCALIB_TEST_DATA."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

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
SCRAMBLES, COUNTING_SEEDS, CIRCLE = 1_000_000, 8, np.radians(1)


def analysis_at(dec: float, seed: int = 0, release: Path | None = None) -> Analysis:
    query = CalibrationQuery(data=release or fourteen_years(), ra=RA, dec=dec, seed=seed)
    return Analysis.read(query)


def split_tail(analysis: Analysis, method, size: int) -> WeightedTail:
    """By subset simulation, as a user's method gets it."""
    (skies,) = analysis_skies(analysis, Scenario("tail", method="own"))
    rows = tail_rows(skies, 0, {"own": method}, size)
    return WeightedTail.of(*rows[["statistic", "log_weight", "log_variance"]].to_numpy().T)


def scores(events, power: float):
    """Whole numbers that grow as Ê^power; with a power of 0, each event scores 1."""
    return np.ceil(10 ** (power * (events.log_energy_reco - 2.5))).astype(int)


def sum_in_circle(replicate, power: float = 0) -> dict:
    events, region = replicate.events, replicate.analysis.selection.region
    inside = region.nearest(events.ra, events.dec)[1] < CIRCLE
    return {"statistic": float(scores(events[inside], power).sum())}


def exact_sum_rate(analysis: Analysis, total: float, power: float = 0) -> float:
    """Each event of the band lands in the circle with its own chance, so the sum is known."""
    sky, dec = analysis.sample.real_sky, analysis.source.dec
    is_selected = sky.events.log_energy_reco >= analysis.selection.log_energy_min
    band = sky.events[(abs(sky.events.dec - dec) < CIRCLE) & is_selected]
    chances = half_width(np.full(len(band), CIRCLE), band.dec, dec) / sky.footprint.half_width(
        band.dec
    )
    at_most = np.eye(1, int(total) + 1)[0]
    for chance, score in zip(chances * sky.share[band.season], scores(band, power), strict=True):
        moved = np.pad(at_most, (score, 0))[: at_most.size]
        at_most += chance * (moved - at_most)
    return float(1 - at_most.sum())


def counting_row(dec: float, power: float) -> dict:
    errors, covered, seconds = [], 0, 0.0
    for seed in range(COUNTING_SEEDS):
        analysis = analysis_at(dec, seed)
        tail, spent = timed(split_tail, analysis, partial(sum_in_circle, power=power), 500)
        found, seconds = tail.rate(threshold := tail.threshold(FIVE_SIGMA)), seconds + spent
        if tail.resolves(threshold):
            exact = exact_sum_rate(analysis, threshold, power)
            errors.append(significance(found.value) - significance(exact))
            covered += found.lo <= exact <= found.hi
    target = (
        f"95% intervals hold the exact rate ({covered} of {len(errors)} resolved; off by "
        f"{np.mean(errors):+.2f}σ ± {np.std(errors, ddof=1):.2f}σ)"
    )
    is_met = binomial_rate(covered, len(errors)).hi >= 0.95
    return row(f"calibrate_sum_{power:g}_5sigma_{dec:g}", seconds / COUNTING_SEEDS, target, is_met)


def calibrated(dec: float) -> tuple[dict, pd.DataFrame]:
    with TemporaryDirectory() as out:
        options = ["--data", fourteen_years(), "--ra", RA, "--dec", dec, "--out", out]
        wall, seconds = timed_command("nucalib", "calibrate", *options, "--cores", 2)
        table = pd.read_csv(f"{out}/tables/thresholds.csv").set_index(["method", "target_rate"])
    return row(f"calibrate_{dec:g}", seconds, f"under 180 s ({wall:.0f} s)", wall < 180), table


def threshold_rows(dec: float, table: pd.DataFrame) -> list[dict]:
    analysis, rows = analysis_at(dec), []
    trials, seconds = timed(bayes_factor(analysis).scrambled, scramble_keys(0, SCRAMBLES))
    for rate in (0.01, 1.35e-3, 3.17e-5):
        own = table.loc[("bayes_factor", rate)]
        found = binomial_rate(np.sum(trials > own["statistic_threshold"]), SCRAMBLES).value
        target = f"within a factor of 2 of {rate:g} in the scrambles of fit ({found:.3g})"
        rows.append(row(f"calibrate_{dec:g}_{rate:g}", seconds, target, 0.5 < found / rate < 2))

    (skies,) = analysis_skies(analysis, Scenario("tail", engine="quadrature"))
    rates = 1.35e-3, 3.17e-5
    shallow = analysis.changed(
        calibration=analysis.config.calibration.model_copy(update={"target_rates": rates})
    )
    tail, seconds = timed(split_tail, shallow, study_methods(skies, None)["llh"], 400)
    for rate in rates:
        found = tail.rate(table.loc[("llh", rate), "statistic_threshold"])
        sigma, aim = significance(found.value), significance(rate)
        target = f"TS is within 0.3σ of {aim:.0f}σ by subset simulation ({sigma:.2f}σ)"
        rows.append(row(f"calibrate_{dec:g}_ts_{aim:.0f}", seconds, target, abs(sigma - aim) < 0.3))
    return rows


def run() -> list[dict]:
    runs = {dec: calibrated(dec) for dec in DECLINATIONS}
    rows = [one for dec, (own, table) in runs.items() for one in (own, *threshold_rows(dec, table))]
    return rows + [counting_row(DECLINATIONS[0], power) for power in (0, 1)]
