import math

import numpy as np
import pytest

from nucalib.calibration.tails import NullDistribution
from nucalib.frequentist import Injection, SignalTrials, SteadyFit, unit_flux
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import PowerLaw, Source


class Counting:
    """An injection whose TS is its number of events, so that Poisson's law gives the answers."""

    events_per_flux = 4.0

    def __init__(self, efficiency=1.0):
        self.efficiency, self.made = efficiency, 0

    def trials(self, rng, counts):
        self.made += counts.size
        for count in counts:
            self.best = SteadyFit(count * self.efficiency, count, 2.0)
            yield self


def counting_trials(seed, injection=None, **settings):
    null, rng = NullDistribution(np.zeros(1000)), np.random.default_rng(seed)
    return SignalTrials(injection or Counting(), null, rng, **settings)


def test_a_counting_experiment_gives_the_textbook_limits():
    """The 90% limits after 0 and 3 events are 2.303 and 6.681, and the errors are honest."""
    pulls = []
    for seed in range(60):
        trials = counting_trials(seed)
        for found, exact in ((trials.sensitivity(), 2.303), (trials.upper_limit(3), 6.681)):
            assert found.converged
            assert found.flux == found.events / 4
            pulls.append((found.events / exact - 1) / found.relative_error)
    assert abs(np.mean(pulls)) < 0.35
    assert 0.75 < np.std(pulls) < 1.25


def test_a_search_is_bounded_in_trials():
    slow, blind = Counting(), Counting(efficiency=0.0)
    found = counting_trials(0, slow, precision=0.001, max_trials=900).sensitivity()
    assert (slow.made, found.converged) == (900, False)
    assert math.isnan(counting_trials(0, blind).sensitivity().events)
    assert blind.made < 1000


def test_a_threshold_out_of_reach_gives_no_number():
    assert math.isnan(counting_trials(0).discovery_potential(5).events)


@pytest.mark.parametrize("bounds", [None, PowerLaw(1e3, 1e4)])
def test_new_trials_have_the_stated_power(sample, txs, bounds):
    rng = np.random.default_rng(0)
    injection = Injection(txs, unit_flux(sample.detector.log_energy_edges, 2.0, bounds))
    trials = SignalTrials(
        injection, NullDistribution(txs.background_ts(scramble_keys(1, 2000))), rng
    )
    for found, power in ((trials.upper_limit(4.0), 0.9), (trials.discovery_potential(5), 0.5)):
        ts = np.array([r.best.ts for r in injection.trials(rng, rng.poisson(found.events, 1500))])
        assert np.mean(ts > found.threshold) == pytest.approx(
            power, abs=0.06 * power**-0.5 * (1.4 - power)
        )
    assert trials.upper_limit(0.0).threshold == np.median(trials.null.trials)


def test_a_stack_is_injected_by_weight_times_acceptance(sample):
    sources = [Source("north", 1.0, 0.1), Source("south", 4.0, -0.6)]
    flux = unit_flux(sample.detector.log_energy_edges, 2.0)
    alone = np.array([Injection(sample.search(source), flux).events_per_flux for source in sources])
    stacked = Injection(sample.search(sources, np.array([1.0, 3.0])), flux)
    expected = alone * [0.25, 0.75]
    assert stacked.events_per_flux == pytest.approx(expected.sum())
    southern = np.mean(stacked.draw(np.random.default_rng(0), 20_000).dec < -0.25)
    assert southern == pytest.approx(expected[1] / expected.sum(), abs=0.015)
