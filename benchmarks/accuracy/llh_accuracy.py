"""How well the likelihood ratio agrees with SkyLLH, and its ns for a faint source.

Needs NUCALIB_TEST_DATA and the skyllh extra. Each row's result stands in its `target`.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._measure import row
from benchmarks._real_skies import fourteen_years
from benchmarks.speed.llh import TXS, unpacked_release
from nucalib.calibration import mean_with_error
from nucalib.calibration.tails import NullDistribution
from nucalib.detector.cleaning import read_clean_events
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.frequentist import Injection, Sample, SignalTrials, unit_flux
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.stages.skyllh.peer import skyllh_search

INJECTED, TRIALS = 10, 10_000
SETS, SET_SIZE, FAR_RATE = 100, 1000, 2e-4


def faint_row(likelihood: LikelihoodName) -> dict:
    """On the 14-year tables. Fitting γ finds more than there is, whatever the likelihood."""
    start, rng = time.process_time(), np.random.default_rng(0)
    sample = Sample.from_data(*read_clean_events(fourteen_years())[:2], likelihood)
    injection = Injection(sample.search(TXS), unit_flux(sample.detector.log_energy_edges, 2.0))
    ratios = injection.trials(rng, rng.poisson(INJECTED, TRIALS))
    ns = np.array([(ratio.best.ns, ratio.fit_at(2.0).ns) for ratio in ratios])
    free, fixed = ("{:.2f} ± {:.2f}".format(*mean_with_error(column)) for column in ns.T)
    found = f"mean ns of {INJECTED} below SkyLLH's 12.6: {free} ({fixed} at the true index)"
    return row(
        f"llh_faint_{likelihood}", time.process_time() - start, found, ns[:, 0].mean() < 12.6
    )


def agreement_row(release: Path, seasons: list[str], rng: np.random.Generator) -> dict:
    """At each of ten random declinations, the five hottest places and five random ones."""
    sample, start = (
        Sample.from_data(*read_clean_events(release, seasons)[:2], "rayleigh"),
        time.process_time(),
    )
    ras, agreed = np.linspace(0, 2 * np.pi, 500, endpoint=False), []
    for dec in np.arcsin(rng.uniform(-0.99, 0.99, 10)):
        source = Source("ring", 0.0, dec)
        search, peer = sample.search(source), skyllh_search(release, seasons, source)
        fits = [search.at_ra(ra).observed().best for ra in ras]
        ts = np.array([fit.ts for fit in fits])
        peaks = np.flatnonzero((ts >= np.roll(ts, 1)) & (ts > np.roll(ts, -1)))
        for k in [*peaks[np.argsort(-ts[peaks])[:5]], *rng.integers(ras.size, size=5)]:
            ours, theirs = fits[k], peer.fit(ras[k])
            close = abs(ours.ns - theirs.ns) <= 0.2 * theirs.ns
            close &= abs(ours.gamma - theirs.gamma) <= 0.3
            same_ts = abs(ours.ts - theirs.ts) <= max(1, 0.1 * theirs.ts)
            agreed.append(same_ts and (theirs.ts <= 10 or close))
            if not agreed[-1]:
                print(f"{seasons} at {np.degrees([ras[k], dec]).round(2)}: {ours}, SkyLLH {theirs}")
    found = f"all fits agree with SkyLLH's: {sum(agreed)} of {len(agreed)}"
    case = f"llh_agreement_{'_'.join(seasons)}"
    return row(case, time.process_time() - start, found, all(agreed))


def background_rows(release: Path) -> list[dict]:
    """Quantiles and sensitivity beside SkyLLH's, and small sets' tails against the whole count."""
    sample, start = (
        Sample.from_data(*read_clean_events(release)[:2], "rayleigh"),
        time.process_time(),
    )
    search = sample.search(TXS)
    trials = search.background_ts(scramble_keys(0, SETS * SET_SIZE))
    injection = Injection(search, unit_flux(sample.detector.log_energy_edges, 2.0))
    signal = SignalTrials(injection, NullDistribution(trials), np.random.default_rng(0), 0.015)
    ours = np.append(np.quantile(trials, [0.9, 0.99]), signal.sensitivity().events)
    theirs, far = np.array([2.46, 6.38, 3.3]), np.quantile(trials, 1 - FAR_RATE)
    tails = [NullDistribution(part).tail for part in np.split(trials, SETS)]
    ratios = [tail.survival(far) / FAR_RATE for tail in tails if tail is not None]
    low, middle, high = np.quantile(ratios, [0.16, 0.5, 0.84])
    seconds = time.process_time() - start
    found = f"90% and 99% quantiles and sensitivity within 15% of {theirs}: {ours.round(2)}"
    reach = (
        f"fitted over counted p at {FAR_RATE:g} within a factor of 2: median {middle:.2f}, 68% in "
        f"{low:.2f} to {high:.2f}; {len(ratios)} of {SETS} tails pass their check"
    )
    return [
        row("llh_background", seconds, found, (abs(ours / theirs - 1) < 0.15).all()),
        row("llh_tail_fit", seconds, reach, 0.5 < middle < 2),
    ]


def run() -> list[dict]:
    rng, samples = np.random.default_rng(0), (["IC40"], ["IC86_I"], ["IC40", "IC86_I"])
    with TemporaryDirectory() as scratch:
        release = unpacked_release(Path(scratch))
        rows = [*background_rows(release), faint_row("table"), faint_row("rayleigh")]
        return rows + [agreement_row(release, seasons, rng) for seasons in samples]
