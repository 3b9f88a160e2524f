"""The flare search against SkyLLH's in one run. Needs NUCALIB_TEST_DATA and the skyllh extra."""

from pathlib import Path
from tempfile import TemporaryDirectory

from skyllh.analyses.i3.publicdata_ps.time_dependent_ps import create_analysis, do_trial_with_em
from skyllh.core.random import RandomStateService
from skyllh.core.source_model import PointLikeSource

from benchmarks._measure import row, timed, timed_command
from benchmarks._releases import fill_ten_seasons, unpacked_release
from benchmarks.speed.llh import TXS
from nucalib.detector.cleaning import read_clean_events
from nucalib.frequentist import Sample
from nucalib.frequentist.flares import FlareSample
from nucalib.simulate.scramble import scramble_keys
from nucalib.stages.flares.search import PAPER_CATALOGUE
from nucalib.stages.skyllh.peer import skyllh_datasets

OUR_TRIALS, THEIR_TRIALS = 1000, 3
SIX_SEASONS = [f"IC86_{number}" for number in ("II", "III", "IV", "V", "VI", "VII")]


def trial_row(release: Path, seasons: list[str], name: str) -> dict:
    """Ours looks for any number of flares from a second up; SkyLLH for one, of a day or more."""
    detector, events, _ = read_clean_events(release, seasons)
    search = FlareSample(Sample.from_data(detector, events)).search(TXS)
    settings, datasets = skyllh_datasets(release, seasons)
    gauss = {"mu": events.mjd.mean(), "sigma": 60}
    peer = create_analysis(settings, datasets, PointLikeSource(TXS.ra, TXS.dec), gauss=gauss)
    random = RandomStateService(0)

    def their_trials(count: int) -> list:
        return [do_trial_with_em(peer, random, gamma_max=4, gauss=gauss) for _ in range(count)]

    search.background(scramble_keys(1, 2)), their_trials(1)  # neither pays for its first call
    ours = timed(search.background, scramble_keys(0, OUR_TRIALS))[1] / OUR_TRIALS
    theirs = timed(their_trials, THEIR_TRIALS)[1] / THEIR_TRIALS
    return row(name, ours, "ratio >= 100", theirs >= 100 * ours, "SkyLLH 26.1", theirs)


def run() -> list[dict]:
    with TemporaryDirectory() as scratch:
        release = unpacked_release(Path(scratch))
        fill_ten_seasons(release)
        rows = [
            trial_row(release, ["IC86_I"], "flares_one_season"),
            trial_row(release, SIX_SEASONS, "flares_six_seasons"),
        ]
        options = ["--catalogue", PAPER_CATALOGUE, "--trials", 1000, "--cores", 2]
        clock, seconds = timed_command(
            "nucalib", "flares", "--data", release, "--out", Path(scratch, "out"), *options
        )
    target = f"30 min on 2 cores ({clock:.0f} s)"
    least = min(rows, key=lambda one: one["ratio"]) | {"case": "flares_vs_skyllh"}
    return [least, *rows, row("flares_catalogue_1130k", seconds, target, clock < 1800)]
