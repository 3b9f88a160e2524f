"""Whether the default upper limit of `nucalib llh` covers. Needs NUCALIB_TEST_DATA.

Each sky is a scramble of the real events plus a source from the 14-year release's smearing tables.
"""

from pathlib import Path

from benchmarks._measure import row, timed
from benchmarks._real_skies import real_data, scramble_with, signal, source_at
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.llh.fluxes import limit_table
from nucalib.analysis.methods.llh.query import LlhQuery
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.calibration import binomial_rate
from nucalib.frequentist import Sample
from nucalib.simulate import stream
from nucalib.simulate.real_sky import RealSky

DECLINATIONS, EVENTS, SKIES = (-88.5, -40, 40, 88.8), 15, 150


def covered(data: Analysis, dec: float, skies: int = SKIES, precision: float = 0.03) -> int:
    """How many skies with an E⁻² source of `EVENTS` events, on average, get a limit above that."""
    detector, source, count = data.sample.real_sky.detector, source_at(60, dec), 0
    for number in range(skies):
        rng = stream(0, "llh", repr(dec), number)
        query = LlhQuery(data=Path(), seed=number, precision=precision)
        own = signal(rng, detector, source, rng.poisson(EVENTS))
        sample = Sample.from_data(detector, scramble_with(rng, data.sample.real_sky.events, own))
        search = SteadySearch(sample.search(source), RealSky.of(detector, sample.events))
        ts, null = search.test(number)
        null.run(500)
        count += limit_table(query, search, null, ts)["events"].item() >= EVENTS
    return count


def run() -> list[dict]:
    data, rows = real_data(), []
    for dec in DECLINATIONS:
        count, seconds = timed(covered, data, dec)
        is_met = binomial_rate(count, SKIES).hi >= 0.9
        rows.append(
            row(f"llh_limit_coverage_{dec:g}", seconds, f"90% ({count} of {SKIES})", is_met)
        )
        print(rows[-1], flush=True)
    return rows
