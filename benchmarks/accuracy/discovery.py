"""How often a source at `llh`'s 3σ discovery potential reaches 3σ. Needs NUCALIB_TEST_DATA.

The potential keeps the signal out of the background and the scrambles. Here each sky is a scramble
of the real events plus an E⁻² source, and is analysed afresh, as the command would.
"""

from dataclasses import replace

from benchmarks._measure import row, timed
from benchmarks._real_skies import real_data, scramble_with, signal, source_at
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.calibration import binomial_rate
from nucalib.calibration.population import p_value_of
from nucalib.detector import Events
from nucalib.frequentist import Sample, SignalTrials, unit_flux
from nucalib.simulate import stream

DECLINATIONS, SKIES, SIGMAS = (-60, 0, 30, 60, 79), 200, 3
# Counted among so many scrambles, a p-value of 3σ has about 7 that reach the source.
_SCRAMBLES = 5000


def discovered(data: Analysis, dec: float) -> int:
    detector, source, count = data.sample.real_sky.detector, source_at(120, dec), 0

    def search_of(events: Events) -> SteadySearch:
        sample = Sample.from_data(detector, events)
        return SteadySearch(
            sample.search(source), replace(data.sample.real_sky, events=sample.events)
        )

    real = search_of(data.sample.real_sky.events)
    injection = real.injection(unit_flux(detector.log_energy_edges, 2.0))
    trials = SignalTrials(injection, real.test(0)[1], stream(0, "potential", repr(dec)))
    potential = trials.discovery_potential(SIGMAS).events
    for number in range(SKIES):
        rng = stream(0, "discovery", repr(dec), number)
        own = signal(rng, detector, source, rng.poisson(potential))
        ts, test = search_of(scramble_with(rng, data.sample.real_sky.events, own)).test(number)
        most = _SCRAMBLES * p_value_of(SIGMAS)
        count += all((test.run(size) >= ts).sum() < most for size in (200, 1000, _SCRAMBLES))
    return count


def run() -> list[dict]:
    data, rows = real_data(), []
    for dec in DECLINATIONS:
        count, seconds = timed(discovered, data, dec)
        is_met = binomial_rate(count, SKIES).hi >= 0.5
        rows.append(row(f"llh_discovery_{dec:g}", seconds, f"50% ({count} of {SKIES})", is_met))
        print(rows[-1], flush=True)
    return rows
