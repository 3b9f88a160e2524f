"""CPU time to simulate the paper's northern sky, and to write a whole sky as a release."""

import tempfile
import time
from pathlib import Path

from nucalib.config import load_config
from nucalib.sky.catalogue import PAPER_SOURCES
from nucalib.study.observatory import configured_observatory
from nucalib.study.simulated_release import write_release
from nucalib.study.whole_sky import simulate_sky, sky_north_of

TARGET_SECONDS = 3


def row(case: str, seconds: float) -> dict:
    return {
        "case": case,
        "ours_cpu_s": seconds,
        **dict.fromkeys(["baseline", "baseline_cpu_s", "ratio"]),
        "target": f"under {TARGET_SECONDS} s",
        "met": seconds < TARGET_SECONDS,
    }


def run() -> list[dict]:
    config = load_config()
    observatory = configured_observatory(config)
    north, everything = sky_north_of(-5, 300), sky_north_of(-90, 1)
    rows = []
    for case, selection, kind in (
        ("whole_sky", north, "rayleigh"),
        ("whole_sky_detector_simulator", north, "detector"),
        ("whole_sky_uncut", everything, "rayleigh"),
    ):
        start = time.process_time()
        events = simulate_sky(observatory, selection, PAPER_SOURCES, kind, config.seed, case)
        rows.append(row(case, time.process_time() - start))
        print(f"{case}: {len(events):,} events")
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        write_release(Path(folder), observatory.detector, events, PAPER_SOURCES, config)
        rows.append(row("whole_sky_written", time.process_time() - start))
    return rows
