"""Counted, sampled and extrapolated p-values, against known distributions and plain scrambles."""

import numpy as np
import pytest
from scipy.stats import chi2, kstest, spearmanr

from benchmarks._real_skies import random_rank, real_data, scramble_with, signal, source_at
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.bayes.significance import blended_test
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.analysis.neighbours.finding import find_neighbours
from nucalib.analysis.significance.p_values import PValue, ScrambleTest, with_trials_counted
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.frequentist import Sample
from nucalib.simulate import stream
from nucalib.simulate.real_sky import RealSky

SOURCE = source_at(30, 25)


@pytest.fixture(scope="module")
def data(release):
    return real_data(release)


def chi_squared(keys):
    return chi2.isf((keys + 0.5) / 2.0**64, 2)


def test_only_a_source_that_needs_them_gets_more_scrambles():
    assert ScrambleTest(chi_squared, 0).p_value(chi2.isf(0.3, 2), 1000).trials == 1000
    near, far = (ScrambleTest(chi_squared, 0).p_value(chi2.isf(p, 2), 1000) for p in (1e-4, 1e-8))
    assert 30_000 < near.trials <= 100_000
    assert 0.5 < near.value / 1e-4 < 2
    assert (far.basis, far.trials) == ("tail fit", 10_000)
    assert 1e-10 < far.value < 1e-6


@pytest.mark.parametrize("statistic", ["ts", "bayes factor", "blended ts"])
def test_importance_sampling_agrees_with_a_count(data, statistic):
    sky, factor = data.sample.real_sky, bayes_factor(data.only([SOURCE]))
    if statistic == "ts":
        sample = Sample.from_data(sky.detector, sky.events)
        test = SteadySearch(sample.search(SOURCE), RealSky.of(sky.detector, sample.events)).test(0)[
            1
        ]
    elif statistic == "bayes factor":
        test = factor.test(0)
    else:
        test = blended_test(factor, [source_at(31, 25, "neighbour")], 0)[1]
    threshold = np.quantile(test.run(8000), 1 - 5e-3)
    value, basis = test.rare().p_value(threshold)
    assert basis == "importance sampling"
    assert 0.5 < value / 5e-3 < 2  # each is known to about 15%


def test_the_bayes_factor_ranks_skies_as_the_log_odds_do(data):
    detector, found = data.sample.real_sky.detector, []
    for count in range(12):
        rng = stream(1, count)
        events = scramble_with(
            rng, data.sample.real_sky.events, signal(rng, detector, SOURCE, count, 2.5)
        )
        own = data.on(RealSky.of(detector, events))
        model, near = own.only([SOURCE]).model, own.only([SOURCE]).events
        log_odds = fit_by_quadrature(model, model.mixture(near)).log_odds
        found.append((bayes_factor(own.only([SOURCE])).observed(), log_odds))
    assert spearmanr(found).statistic > 0.9


def test_p_values_beside_a_source_are_uniform(data):
    detector, empty, p_values = data.sample.real_sky.detector, source_at(30, 26, "empty"), []
    for number in range(30):
        rng = stream(2, number)
        events = scramble_with(rng, data.sample.real_sky.events, signal(rng, detector, SOURCE, 60))
        own = data.on(RealSky.of(detector, events))
        ts, test = blended_test(bayes_factor(own.only([empty])), [SOURCE], number)
        p_values.append(random_rank(rng, ts, test.run(19)))
    assert kstest(p_values, "uniform").pvalue > 1e-3


def test_a_brighter_source_has_farther_neighbours():
    sources = [source_at(0, dec, str(dec)) for dec in (0, 1.9, 4.5, 9, 30)]
    for events, reached in ((0, [1]), (40, [1, 2]), (320, [1, 2, 3])):
        strengths = np.array([events, 0, 0, 0, 0])
        found = find_neighbours(sources, ts=strengths, events=strengths)
        assert [number for number, own in enumerate(found) if 0 in own] == reached
        assert found[0] == [1]


def test_trials_keep_a_bound_a_bound_and_skip_the_untested():
    alone = [PValue(1e-20, "upper bound", 9), PValue(0.1, "trials", 9), PValue(np.nan, "none", 0)]
    columns, best = with_trials_counted("abc", alone, {})
    assert columns["p_post_trial"][:2].tolist() == pytest.approx([2e-20, 0.19], rel=1e-6, abs=0)
    assert (best["name"], best["p_value_basis"], best["n_sources"]) == ("a", "upper bound", 2)
