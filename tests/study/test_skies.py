"""A scenario's skies, and the random streams of its replicates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.study.batches import run_batch
from nucalib.study.observatory import configured_observatory
from nucalib.study.running.batch_plan import plan_batches
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import scenario_skies

PLACE = 5.5, 0.04
BACKGROUND = Scenario("background", *PLACE, 0.0)
# A source's events spill over the edge of so small a region, and the cut removes many more.
SMALL = {"livetime": "1 yr", "selection": {"radius": "1 deg", "min_energy_reco": "1 TeV"}}
LEAST_P = 1e-4


def skies_of(scenario, **settings):
    config = load_config(**SMALL | settings)
    return scenario_skies(config, configured_observatory(config), scenario)


def rows(skies, count):
    return run_batch(skies, {}, range(count))


def test_background_skies_have_no_signal_and_no_true_source():
    table = rows(skies_of(BACKGROUND), 50)
    assert table["n_events"].sum() > 100
    assert (table["n_signal"] == 0).all()
    assert table["true_gamma"].isna().all()


def test_poisson_counts_have_the_stated_mean_and_variance():
    table = rows(skies_of(Scenario("injected", *PLACE, 6.5, 2.4)), 500)
    assert table["true_n"].to_numpy() == pytest.approx(6.5)
    assert (table["true_gamma"] == 2.4).all()
    assert table["n_signal"].mean() == pytest.approx(6.5, abs=4 * np.sqrt(6.5 / 500))
    assert table["n_signal"].var() == pytest.approx(6.5, abs=4 * np.sqrt((6.5 + 2 * 6.5**2) / 500))


def test_fixed_counts_are_exact():
    table = rows(skies_of(Scenario("injected", *PLACE, 14.0, 2.05, "fixed")), 20)
    assert (table["n_signal"] == 14).all()


def test_truths_follow_the_prior_and_skies_their_truths():
    # This prior never reaches the limit on events, so no draw is rejected.
    scenario = Scenario("prior", *PLACE, max_excess_events=5000)
    skies = skies_of(scenario, priors={"luminosity": {"centre": "5e44 erg/s", "width": 0.7}})
    table = rows(skies, 400)
    log_luminosity = stats.norm(np.log10(5e44), 0.7 / np.log(10))
    assert stats.kstest(table["true_log10_luminosity"], log_luminosity.cdf).pvalue > LEAST_P
    assert stats.kstest(table["true_gamma"], stats.norm(2, 0.25).cdf).pvalue > LEAST_P
    count, truth = table["n_signal"], stats.poisson(table["true_n"])
    ranks = truth.cdf(count) - np.random.default_rng(0).random(400) * truth.pmf(count)
    assert stats.kstest(ranks, "uniform").pvalue > LEAST_P
    diffuse = [skies.model.backgrounds(skies.replicate(n).theta).diffuse_flux for n in range(200)]
    bounded = stats.truncnorm(-np.inf, np.log(10 / 5.4) / 0.3, np.log(5.4e-8), 0.3)
    assert stats.kstest(np.log(diffuse), bounded.cdf).pvalue > LEAST_P


def test_bright_skies_are_rejected_on_their_events_and_not_on_their_truths():
    scenario = Scenario("prior", *PLACE, max_excess_events=100)
    narrow = {"luminosity": {"centre": "1.4e46 erg/s", "width": 0.5}, "index": {"width": 0.01}}
    table, quiet = rows(skies_of(scenario, priors=narrow), 150), rows(skies_of(BACKGROUND), 50)
    limit = quiet["n_events"].mean() + 100
    assert table["n_events"].max() == pytest.approx(limit, abs=2)
    assert table["true_n"].max() > 105


def test_a_prior_whose_skies_are_all_too_bright_is_refused():
    scenario = Scenario("prior", *PLACE, max_excess_events=100)
    skies = skies_of(scenario, priors={"luminosity": {"centre": "1e51 erg/s", "width": 0.1}})
    with pytest.raises(InputError, match="max_excess_events"):
        skies.replicate(0)


@pytest.mark.parametrize(
    "scenario",
    [
        BACKGROUND,
        Scenario("injected", *PLACE, 5.0, 2.05),
        Scenario("prior", *PLACE, max_excess_events=500),
    ],
    ids=lambda scenario: scenario.kind,
)
def test_a_replicate_does_not_depend_on_its_batch(scenario):
    def table(batches):
        methods = {"sum": lambda replicate: {"ra": replicate.events.ra.sum()}}
        parts = [run_batch(skies_of(scenario), methods, numbers) for numbers in batches]
        return pd.concat(parts).sort_values("replicate", ignore_index=True)

    whole = table(plan_batches(7, 100))
    assert list(whole["replicate"]) == list(range(7))
    assert whole["sum_ra"].is_unique
    pd.testing.assert_frame_equal(table(plan_batches(7, 3)[::-1]), whole, check_exact=True)


def test_seeds_and_scenarios_have_their_own_streams():
    farther = Scenario("background", 5.5, 0.43, 0.0)
    studies = skies_of(BACKGROUND), skies_of(BACKGROUND, seed=1), skies_of(farther)
    first = {skies.replicate(0).events.mjd.sum() for skies in studies}
    assert len(first) == 3
