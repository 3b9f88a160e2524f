"""Compressed fits against fits of all events, and what a fit does when it does not converge."""

from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base.array import array_stats
from bayes.brute_force import BruteForce
from bayes.cases import (
    FLAT_INDEX,
    SOURCE_1,
    assert_same_mean,
    assert_same_posterior,
    case,
    named,
    with_events_near,
)

from nucalib.bayes import fitting
from nucalib.bayes.stan.sampler import SamplerSettings
from nucalib.bayes.summary import source_summary

# Nearly all of a source's events, over a third of the background of the default region.
THREE_DEGREES = {"radius": "3 deg"}


def odds_from_draws(fit):
    """Two fits of one bright source may report the odds of different routes."""
    return fit.other_log_odds if fit.log_odds_basis == "quadrature" else fit.log_odds


def both_fits(setup, events):
    fast, full = setup.fit(events), setup.fit(events, compressed=False)
    assert fast.diagnostics.converged, fast.diagnostics
    assert full.diagnostics.converged, full.diagnostics
    assert full.kept_events == len(full.events)
    assert fast.kept_events < 80
    assert_same_posterior(fast, full)
    return fast, full


@pytest.mark.parametrize(
    ("count", "index", "priors"),
    [(0, 2.0, {}), (14, 2.05, {}), (5000, 2.05, {}), (50, 3.2, FLAT_INDEX)],
    ids=["no signal", "14 events", "5000 events", "soft"],
)
def test_compression_leaves_the_posterior_as_it_is(count, index, priors):
    setup = case(selection=THREE_DEGREES, priors=priors)
    fast, full = both_fits(setup, setup.sky((count, index)))
    assert odds_from_draws(fast) == pytest.approx(odds_from_draws(full), abs=0.1, rel=0.01)
    draws = named(setup.model, fast.theta)["n"]
    assert abs(draws.mean() - count) < 4 * draws.std()


def test_a_posterior_with_two_modes():
    setup = case(selection={"radius": "1 deg"}, priors=FLAT_INDEX)
    offsets = 0.4 * np.sqrt(-2 * np.log(np.random.default_rng(0).random(25)))
    soft = with_events_near(setup.sky(), SOURCE_1, np.linspace(2.55, 2.95, 25), 0.4, offsets)
    fast, _ = both_fits(setup, with_events_near(soft, SOURCE_1, [6.5], 0.3, 0.1))
    exact, indices = (
        BruteForce(setup.model, fast.mixture, fast.theta.mean(axis=0)),
        np.array([1.2, 2.5, 3.8]),
    )
    at_hard, between, at_soft = exact.log_marginal(indices, above=True)
    assert min(at_hard, at_soft) > between + 1.5
    hard, between, soft = np.histogram(named(setup.model, fast.theta)["gamma"], 3, (1, 4))[0]
    assert min(hard, soft) > 2 * between


def test_an_empty_region_gives_the_prior_weighted_by_the_chance_of_no_event():
    setup = case(livetime="1 d")
    fast, _ = both_fits(setup, setup.sky()[:0])
    rng = np.random.default_rng(0)
    theta = setup.model.draw_prior(rng, 20_000)
    expected = sum(np.exp(component.log_count(theta)) for component in setup.model.components)
    accepted = theta[rng.poisson(np.minimum(expected, 1e3)) == 0]
    assert_same_mean(fast.theta, accepted[: len(accepted) // 4 * 4], "theta")


@pytest.fixture(scope="module")
def small():
    setup = case(livetime="4 yr", selection={"radius": "2 deg"})
    events = setup.sky((14, 2.05))
    return setup, events, setup.fit(events)


def plant_bad_compressions(monkeypatch, times):
    """Weights 10% too great give a smooth posterior that Stan samples well, but a wrong one."""
    real, remaining = fitting.compress, iter(range(times))

    def compress(*arguments):
        kept = real(*arguments)
        return kept if next(remaining, None) is None else replace(kept, weights=1.1 * kept.weights)

    monkeypatch.setattr(fitting, "compress", compress)


@pytest.mark.parametrize(("times", "falls_back"), [(1, False), (100, True)])
def test_a_bad_compression_is_caught_and_mended(small, monkeypatch, times, falls_back):
    setup, events, good = small
    plant_bad_compressions(monkeypatch, times)
    result = setup.fit(events, number=1)
    assert result.attempts > 1
    assert result.diagnostics.converged
    assert (result.kept_events == len(events)) == falls_back
    assert_same_posterior(result, good)


def test_a_fit_that_cannot_meet_the_bar_is_returned_flagged(small, monkeypatch):
    setup, events, _ = small
    monkeypatch.setattr(fitting, "LADDER", (SamplerSettings(20, 30, 0.5),) * 2)
    result = setup.fit(events)
    assert result.attempts >= 2
    assert result.diagnostics.ess < 1000
    summary = source_summary(result)
    assert not summary["converged"].any()
    assert np.isfinite(summary[["log_odds", "n_mean", "gamma_mean"]]).all(axis=None)


def test_a_seed_fixes_the_draws(small):
    setup, events, first = small
    assert np.array_equal(setup.fit(events).theta, first.theta)
    assert not np.array_equal(setup.fit(events, number=1).theta[:10], first.theta[:10])


def test_events_outside_the_selection_change_nothing(small):
    setup, events, first = small
    more = with_events_near(events, SOURCE_1, [2.4, 6.0], 1.0, np.array([0.0, 2.01]))
    assert np.array_equal(setup.fit(more).theta, first.theta)


def test_the_diagnostics_are_arvizs():
    setup = case(livetime="1 yr")
    result = setup.fit(setup.sky((5, 2.0)))
    draws = np.vstack([result.theta.T, setup.model.components[0].log_count(result.theta)])
    by_chain = draws.reshape(len(draws), 4, -1)
    assert result.diagnostics.ess == pytest.approx(array_stats.ess(by_chain).min())
    assert result.diagnostics.rhat == pytest.approx(array_stats.rhat(by_chain).max())
