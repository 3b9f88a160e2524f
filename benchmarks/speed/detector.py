"""CPU time of the simulators and the built-in detector, and memory to read a 14-year table."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nucalib.analysis.configured import selection_around
from nucalib.config import load_config
from nucalib.detector import Detector, Selection
from nucalib.detector.builtin import builtin_detector
from nucalib.simulate import Simulator, stream
from nucalib.sky import Region, Source
from nucalib.study.observatory import configured_observatory

_READ = """
import resource, sys, pathlib, time
from nucalib.detector import read_detector
start = time.process_time()
read_detector(pathlib.Path(sys.argv[1]))
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def _row(case: str, seconds: float, target: str | None = None, met: bool | None = None) -> dict:
    """A row with no target only informs."""
    no_baseline = {"baseline": None, "baseline_cpu_s": None, "ratio": None}
    return {"case": case, "ours_cpu_s": seconds, **no_baseline, "target": target, "met": met}


def _timed(case: str, call: Callable[[], object], repeats: int) -> dict[str, Any]:
    call()
    start = time.process_time()
    for _ in range(repeats):
        call()
    return _row(case, (time.process_time() - start) / repeats)


def _ten_seasons(detector: Detector) -> Detector:
    """As in the 10-year release, the last six share a response."""
    season = detector.seasons[0]
    early = [replace(season, response=replace(season.response)) for _ in range(4)]
    return Detector((*early, *[season] * 6)).with_livetime(detector.livetime)


def _simulations() -> list[dict[str, Any]]:
    config, source = load_config(), Source("1", *np.radians([183.6, 5.5]))
    observatory, rng = configured_observatory(config), stream(0)
    one, region = observatory.detector, selection_around([source], config.selection)
    cases = [
        ("region", one, region, 100),
        ("region_10_seasons", _ten_seasons(one), region, 100),
        ("whole_sky", one, Selection(Region.north_of(-np.pi / 2)), 1),
    ]
    rows = []
    for kind, (name, detector, selection, repeats) in itertools.product(
        ("rayleigh", "detector"), cases
    ):
        simulator = Simulator(detector, selection, kind, observatory.sky)
        draw = partial(simulator.background, rng, observatory.backgrounds)
        rows.append(_timed(f"simulate_{kind}_{name}", draw, repeats))
    return rows


def write_large_release(folder: Path) -> None:
    """41 bands × 20 energies × 20³ boxes, every one filled: over 800 MB of text."""
    for name in ("irfs", "uptime"):
        (folder / name).mkdir()
    (folder / "uptime/IC86_I_exp.csv").write_text("56000 59652\n")
    (folder / "irfs/IC86_effectiveArea.csv").write_text("2 9 -90 90 1\n")
    edges = np.linspace(2, 6, 21), np.geomspace(0.01, 30, 21), np.geomspace(0.2, 10, 21)
    boxes = [
        "".join(f"{value:12.6f}" for value in np.ravel(box)) + " 1.25e-04\n"
        for box in itertools.product(*map(itertools.pairwise, edges))
    ]
    truth = np.linspace(2, 9, 21), np.linspace(-90, 90, 42)
    with (folder / "irfs/IC86_smearing.csv").open("w") as table:
        for block in itertools.product(*map(itertools.pairwise, truth)):
            start = "".join(f"{value:11.4f}" for value in np.ravel(block))
            table.write(start + start.join(boxes))


def _large_table() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        write_large_release(Path(folder))
        command, cache = [sys.executable, "-c", _READ, folder], {"NUCALIB_CACHE": folder}
        seconds, peak = map(float, subprocess.check_output(command, env=os.environ | cache).split())
    gigabytes = peak / 1e9 * (1 if sys.platform == "darwin" else 1024)
    return _row("read_800_mb_smearing", seconds, f"under 2 GB; took {gigabytes:.2f}", gigabytes < 2)


def run() -> list[dict[str, Any]]:
    build = _timed("builtin_detector", builtin_detector.__wrapped__, 1)
    return [build, *_simulations(), _large_table()]
