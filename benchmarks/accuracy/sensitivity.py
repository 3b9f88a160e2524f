"""Our E⁻² sensitivity for 14 years beside IceCube's. Needs NUCALIB_TEST_DATA.

The responses are the 14-year release's, and the events are simulated from them.
"""

import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks._measure import row, timed
from benchmarks._real_skies import fourteen_years, source_at
from nucalib.calibration.tails import NullDistribution
from nucalib.config import load_config
from nucalib.detector import Detector, Uptime, read_detector
from nucalib.frequentist import Injection, Sample, SignalTrials, unit_flux
from nucalib.simulate import stream
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky.emission import FLUX_ENERGY
from nucalib.study.observatory import configured_observatory
from nucalib.study.whole_sky import simulate_sky, sky_north_of

DECLINATIONS = (0, 10, 20, 30, 40, 50)
# The uptime lists end with IC86_VII. Four more seasons, to May 2022, had about so many days.
LATER_DAYS = 1380


def fourteen_year_detector() -> Detector:
    seasons = read_detector(fourteen_years()).seasons
    start = seasons[-1].uptime.stop[-1:]
    later = replace(seasons[-1], name="later", uptime=Uptime(start, start + LATER_DAYS))
    return Detector((*seasons, later))


def sensitivity(sample: Sample, dec: float) -> float:
    """E² dN/dE in TeV/cm²/s."""
    search = sample.search(source_at(180, dec))
    null = NullDistribution(search.background_ts(scramble_keys(0, 3000)))
    injection = Injection(search, unit_flux(sample.detector.log_energy_edges, 2.0))
    return SignalTrials(injection, null, stream(0, repr(dec))).sensitivity().flux * FLUX_ENERGY


def run() -> list[dict]:
    path = Path(os.environ["NUCALIB_TEST_DATA"], "reference/icecube_14year_sensitivity_e2.csv")
    reference = np.loadtxt(path, delimiter=",")
    reference = reference[reference[:, 0].argsort()].T
    observatory = configured_observatory(load_config(), detector := fourteen_year_detector())
    events = simulate_sky(observatory, sky_north_of(-15, 10), [], "detector", 0)
    table, rayleigh = (Sample.from_data(detector, events, name) for name in ("table", "rayleigh"))
    rows = []
    for dec in DECLINATIONS:
        ours, seconds = timed(sensitivity, table, dec)
        theirs = np.interp(math.sin(math.radians(dec)), *reference)
        found = (
            f"within 30% of IceCube's {theirs:.2e} ({ours:.2e}, or {ours / theirs:.2f} of it; "
            f"{sensitivity(rayleigh, dec) / theirs:.2f} with rayleigh)"
        )
        rows.append(row(f"sensitivity_{dec}deg", seconds, found, abs(ours / theirs - 1) < 0.3))
    return rows
