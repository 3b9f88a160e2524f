"""The likelihood ratio against SkyLLH in one run. Needs NUCALIB_TEST_DATA and the skyllh extra."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._measure import row, timed, timed_command
from benchmarks._releases import fill_ten_seasons, unpacked_release
from nucalib.calibration.tails import NullDistribution
from nucalib.detector.cleaning import read_clean_events
from nucalib.frequentist import Injection, Sample, SignalTrials, unit_flux
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.stages.skyllh.peer import skyllh_search

TXS = Source("TXS 0506+056", *np.radians([77.35, 5.7]))
OUR_TRIALS, THEIR_TRIALS, INJECTED = 2000, 40, 10


def trial_rows(release: Path, size: str) -> list[dict]:
    detector, events, _ = read_clean_events(release)
    search, rng = Sample.from_data(detector, events).search(TXS), np.random.default_rng(0)
    injection = Injection(search, unit_flux(detector.log_energy_edges, 2.0))
    peer = skyllh_search(release, detector.season_names, TXS, injects=True)
    kinds = {
        "background": (0, lambda n: search.background_ts(scramble_keys(0, n))),
        "injected": (
            INJECTED,
            lambda n: [r.best for r in injection.trials(rng, rng.poisson(INJECTED, n))],
        ),
    }
    rows = []
    for kind, (mean, trials) in kinds.items():
        trials(2), peer.trial(mean)  # neither side is charged for its first call
        ours = timed(trials, OUR_TRIALS)[1] / OUR_TRIALS
        theirs = timed(lambda m=mean: [peer.trial(m) for _ in range(THEIR_TRIALS)])[1]
        theirs /= THEIR_TRIALS
        met = theirs >= 50 * ours
        rows.append(row(f"llh_{kind}_{size}", ours, "ratio >= 50", met, "SkyLLH 26.1", theirs))

    def sensitivity():
        null = NullDistribution(search.background_ts(scramble_keys(1, 2000)))
        return SignalTrials(injection, null, rng, precision=0.03).sensitivity()

    found, seconds = timed(sensitivity)
    met = seconds < 10 and found.converged
    return [*rows, row(f"llh_sensitivity_{size}", seconds, "3% in < 10 s", met)]


def scan_row(release: Path, out: Path) -> dict:
    """The whole command, files and map included."""
    options = ["--scan", 64, "--min-dec", -5, "--cores", 2]
    clock, seconds = timed_command("nucalib", "llh", "--data", release, "--out", out, *options)
    return row("llh_northern_scan_1130k", seconds, f"2 min on 2 cores ({clock:.0f} s)", clock < 120)


def run() -> list[dict]:
    with TemporaryDirectory() as scratch:
        release = unpacked_release(Path(scratch))
        rows = trial_rows(release, "173k")
        fill_ten_seasons(release)
        rows += [*trial_rows(release, "1130k"), scan_row(release, Path(scratch) / "scan")]
    background = (r for r in rows if r["case"].startswith("llh_background"))
    return [min(background, key=lambda r: r["ratio"]) | {"case": "llh_vs_skyllh"}, *rows]
