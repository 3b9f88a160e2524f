"""CPU time of joint fits: the paper's six sources with each pooling, and a hundred sources."""

from collections.abc import Sequence

import numpy as np

from benchmarks._measure import row, timed, with_peak_memory
from nucalib.analysis.configured import selection_around
from nucalib.bayes import Fit, Priors, build_model, fit
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.config import load_config
from nucalib.simulate import stream
from nucalib.sky import Source
from nucalib.sky.catalogue import PAPER_SOURCES, Entry
from nucalib.study.observatory import configured_observatory
from nucalib.study.whole_sky import simulate_sky

SKIES = 5
SIX_SECONDS, HUNDRED_SECONDS, HUNDRED_GB = 5, 300, 2


def joint_fit(entries: Sequence[Entry], pooling: str, sky_number: int) -> tuple[Fit, float]:
    """A fit above 1 TeV, and the CPU time of building its model and fitting it."""
    config = load_config(likelihood="rayleigh", selection={"min_energy_reco": "1 TeV"})
    observatory, sources = configured_observatory(config), [entry.source for entry in entries]
    selection = selection_around(sources, config.selection)
    events = simulate_sky(observatory, selection, entries, "rayleigh", config.seed, sky_number)
    priors, executable = Priors.from_config(config.priors), compiled_program()
    model, building = timed(
        build_model, observatory.detector, observatory.sky, selection, sources, priors, pooling
    )
    result, fitting = timed(fit, model, events, stream(config.seed, "fit", sky_number), executable)
    print(
        f"{len(sources)} sources, {pooling}: {building + fitting:.1f} s, {len(events):,} events, "
        f"{result.kept_events:,} kept, {result.attempts} attempts, {result.diagnostics}",
        flush=True,
    )
    return result, building + fitting


def six_sources(pooling: str) -> dict:
    results, seconds = zip(
        *(joint_fit(PAPER_SOURCES, pooling, n) for n in range(SKIES)), strict=True
    )
    mean = float(np.mean(seconds))
    met = mean <= SIX_SECONDS and all(result.diagnostics.converged for result in results)
    return row(f"six_sources_{pooling}", mean, f"at most {SIX_SECONDS} s, converged", met)


def fit_a_hundred() -> tuple[float, bool]:
    """The paper's six sources, and 94 candidates across the north that emit nothing."""
    rng = stream(load_config().seed, "candidates")
    ra, dec = rng.uniform(0, 2 * np.pi, 94), np.arcsin(rng.random(94))
    places = zip(ra, dec, 10 ** rng.uniform(-2, 0, 94), strict=True)
    candidates = [
        Entry(Source(f"candidate {number}", *place), index=2.0, events=0)
        for number, place in enumerate(places)
    ]
    result, seconds = joint_fit([*PAPER_SOURCES, *candidates], "independent", 0)
    return seconds, result.diagnostics.converged


def hundred_sources() -> dict:
    (seconds, converged), peak = with_peak_memory(fit_a_hundred)
    target = f"at most {HUNDRED_SECONDS} s and {HUNDRED_GB} GB (used {peak:.2f}), converged"
    met = seconds <= HUNDRED_SECONDS and peak <= HUNDRED_GB and converged
    return row("hundred_sources", seconds, target, met)


def run() -> list[dict]:
    joint_fit(PAPER_SOURCES, "shared", SKIES)  # loads numba's kernels and CmdStan
    return [*map(six_sources, ("shared", "independent", "partial")), hundred_sources()]
