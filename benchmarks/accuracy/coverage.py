"""Whether the default intervals and limits of `nucalib fit` cover. Needs NUCALIB_TEST_DATA.

Each sky is a scramble of the real events plus a source from the 14-year release's smearing tables.
It is analysed as the command would: the background is estimated anew, and Stan fits it.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._measure import row, timed
from benchmarks._real_skies import real_data, scramble_with
from nucalib.analysis.analysis import Analysis
from nucalib.bayes import fit
from nucalib.bayes.limits import upper_limits
from nucalib.bayes.summary import source_summary
from nucalib.calibration.tails import NullDistribution
from nucalib.frequentist import Injection, Sample, SignalTrials, unit_flux
from nucalib.frequentist.search import WHOLE_SKY
from nucalib.io.provenance import write_csv
from nucalib.simulate import SourceSimulator, stream
from nucalib.simulate.real_sky import RealSky
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.sky.emission import FLUX_ENERGY

OUTPUT = Path(__file__).parents[2] / "results/coverage.csv"
DECLINATIONS, INDICES = (-40, 0, 40), (2.0, 2.5, 3.2)
STRENGTHS, SKIES = 4, 300
LEAST_COVERAGE = {"n": 0.83, "upper_limit": 0.86}
_BACKGROUND_TRIALS = 10_000


def flux_ranges(data: Analysis, source: Source) -> dict[float, tuple[float, float]]:
    """For each index, half the likelihood ratio's sensitivity and thrice its 5σ potential."""
    sky = data.sample.real_sky
    search = Sample.from_data(sky.detector, sky.events).search(source)
    null = NullDistribution(search.background_ts(scramble_keys(0, _BACKGROUND_TRIALS)))
    ranges = {}
    for index in INDICES:
        injection = Injection(search, unit_flux(sky.detector.log_energy_edges, index))
        trials = SignalTrials(injection, null, stream(0, source.name, repr(index)), precision=0.05)
        ranges[index] = trials.sensitivity().flux / 2, 3 * trials.discovery_potential(5).flux
    return ranges


def covered(
    data: Analysis, source: Source, index: float, flux: float, rng: np.random.Generator
) -> dict[str, float]:
    """Whether one sky's intervals and limit hold a source with this `flux` at 1 TeV."""
    detector = data.sample.real_sky.detector
    cell_flux = flux * unit_flux(detector.log_energy_edges, index)
    signal = SourceSimulator(detector, WHOLE_SKY, "detector").poisson_signal(rng, source, cell_flux)
    sky = RealSky.of(detector, scramble_with(rng, data.sample.real_sky.events, signal))
    alone = data.on(sky).only([source])
    model, events = alone.interval_model, alone.events
    result = fit(model, events, rng, odds=False)
    limits = upper_limits(result, indices=[index])
    found = source_summary(result, limits=limits).iloc[0]
    truths = {
        "n": model.components[0].exposure @ cell_flux,
        "gamma": index,
        "flux_pivot": flux * (found["pivot_energy_gev"] / FLUX_ENERGY) ** -index,
    }
    return {
        "true_n": truths["n"],
        "mean_of_n_median": found["n_median"],
        **{name: found[f"{name}_lo"] <= x <= found[f"{name}_hi"] for name, x in truths.items()},
        "upper_limit": flux <= limits["flux_1tev"].item(),
        "converged": result.converged,
    }


def coverage_grid(skies: int = SKIES) -> pd.DataFrame:
    """A row for each truth, with the means over its skies of what `covered` returns."""
    data, rows = real_data(), []
    for dec in DECLINATIONS:
        source = Source(f"δ = {dec}°", math.pi, math.radians(dec))
        for index, (low, high) in flux_ranges(data, source).items():
            for step, flux in enumerate(np.geomspace(low, high, STRENGTHS)):
                streams = (stream(0, source.name, repr(index), step, k) for k in range(skies))
                found = pd.DataFrame([covered(data, source, index, flux, rng) for rng in streams])
                truth = {"dec_deg": dec, "true_gamma": index, "true_flux_1tev": flux}
                rows.append(truth | {"n_trials": skies} | found.mean().to_dict())
                print(*(f"{name} {value:.3g}" for name, value in rows[-1].items()), flush=True)
    return pd.DataFrame(rows)


def run() -> list[dict]:
    table, seconds = timed(coverage_grid)
    write_csv(table, OUTPUT)
    return [
        row(
            f"fixed_truth_coverage_{name}",
            seconds,
            f"{least:.0%} at {len(table)} truths ({own.min():.1%} to {own.max():.1%})",
            own.min() >= least,
        )
        for name, least in LEAST_COVERAGE.items()
        for own in [table[name]]
    ]
