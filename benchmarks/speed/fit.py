"""`nucalib fit` from command to plots, on 1.13 million events. Needs NUCALIB_TEST_DATA."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._measure import row, timed_command
from benchmarks._releases import fill_ten_seasons, unpacked_release
from nucalib.stages.flares.search import PAPER_CATALOGUE

NGC_1068 = ["--ra", 40.67, "--dec", -0.01]
# A name, its options, and the seconds that it may take on 2 cores.
CASES = {
    "fit_one_source": (NGC_1068, 10),
    "fit_all_1000_scrambles": ([*NGC_1068, "--trials", 1000], 10),
    "fit_at_the_pole": (["--ra", 0, "--dec", 90], 10),
    "fit_in_the_south": (["--ra", 200, "--dec", -45], 10),
    "fit_1_degree": ([*NGC_1068, "--radius", 1], 10),
    "fit_15_degrees": ([*NGC_1068, "--radius", 15], 30),
    "fit_broken_power_law": ([*NGC_1068, "--spectrum", "broken_power_law"], 30),
    "fit_catalogue": (["--catalogue", PAPER_CATALOGUE], 120),
}


def run() -> list[dict]:
    rows = []
    with TemporaryDirectory() as scratch:
        release = unpacked_release(Path(scratch))
        fill_ten_seasons(release)
        options = ["--data", release, "--out", Path(scratch, "out"), "--cores", 2]
        fit = partial(timed_command, "nucalib", "fit", *options)
        fit(*NGC_1068)  # fills the caches
        for name, (own, most) in CASES.items():
            clock, seconds = fit(*own)
            rows.append(row(name, seconds, f"{most} s on 2 cores ({clock:.1f} s)", clock < most))
    return rows
