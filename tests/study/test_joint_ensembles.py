"""Skies, rows and tables of the ensembles of joint fits."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.stan.latent import LATENT_LADDER
from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.sky import Source
from nucalib.sky.catalogue import PAPER_SOURCES, Entry
from nucalib.stages.paper.ensemble_tables import (
    joint_alpha_table,
    joint_threshold_table,
    stated_table,
    total_tables,
)
from nucalib.stages.paper.fits import first_source_events, single_source_posterior
from nucalib.stages.paper.sky import paper_sky, source_table
from nucalib.study.joint.models import joint_analysis, with_truths
from nucalib.study.joint.skies import PopulationSkies, run_joint_batch
from nucalib.study.observatory import configured_observatory
from nucalib.study.running.batch_plan import batch_paths
from nucalib.study.scenarios import Scenario, joint_scenarios

SMALL = {"selection": {"radius": "2 deg"}}
CONFIG = load_config(**SMALL)
TWO = list(PAPER_SOURCES[:2])


@pytest.fixture(scope="module")
def observatory():
    return configured_observatory(CONFIG)


def skies(observatory, kind, case="independent", entries=TWO, config=CONFIG):
    return PopulationSkies.of(config, observatory, Scenario(kind, case=case), entries)


def batch_files(**changes):
    ensembles = {"stated": {"replicates": 60, "partial": 10}}
    config = load_config(**changes | {"paper": {"ensembles": ensembles} | changes.get("paper", {})})
    return [
        path
        for scenario, count in joint_scenarios(config).items()
        for path in batch_paths(Path(scenario.folder(config)), count, scenario.batch_size(config))
    ]


def test_ensembles_are_off_by_default_and_partial_pooling_can_have_fewer():
    assert not joint_scenarios(load_config())
    assert [path.stem for path in batch_files()] == ["0-50", "50-60"] * 3 + ["0-10"]


def test_batches_of_other_settings_are_never_mixed_in():
    others = [
        {"seed": 1},
        {"population": {"sources": "drawn"}},
        {"population": {"sources": "drawn", "draws": 2}},
        {"paper": {"joint": {"index_width": 0.2}}},
    ]
    assert len({batch_files(**changes)[0] for changes in [{}, *others]}) == 5
    assert batch_files(paper={"sky": {"min_dec": "0 deg"}}) == batch_files()


@pytest.mark.parametrize("kind", ["stated", "background", "fixed"])
def test_every_pooling_gets_the_same_skies(observatory, kind):
    shared, partial = (skies(observatory, kind, case) for case in ("shared", "partial"))
    np.testing.assert_array_equal(shared.replicate(3).events.ra, partial.replicate(3).events.ra)
    assert shared.replicate(3).events.ra[0] != shared.replicate(4).events.ra[0]


def test_stated_counts_hold_before_the_joint_cut(observatory):
    def counts(config):
        origins = skies(observatory, "stated", config=config).replicate(0).events.component
        return np.bincount(origins[origins >= 0]).tolist()

    uncut = load_config(**SMALL, paper={"joint": {"min_energy_reco": "100 GeV"}})
    assert counts(uncut) == [14, 7]
    assert sum(counts(CONFIG)) < 21


def test_the_fixed_truth_is_the_mean_simulated_count(observatory):
    bright = [replace(entry, luminosity=1000 * entry.luminosity) for entry in TWO]
    replicate, *sources = skies(observatory, "fixed", entries=bright).replicates(0)
    true_n = np.array([source.truth["n"] for source in sources])
    counts = np.bincount(replicate.events.component[replicate.events.component >= 0])
    assert np.all(abs(counts - true_n) < 4 * np.sqrt(true_n))


def test_informed_priors_are_the_papers(observatory):
    luminosity, index = joint_analysis(CONFIG, observatory, TWO, "informed").model.priors[2:4]
    assert (math.exp(luminosity.centre), luminosity.width) == (pytest.approx(5.8e45), 2)
    assert (index.centre, index.width) == (2.3, 0.1)


def test_a_stated_count_gives_the_luminosity():
    """The paper's own code expects 14.85 events of its source 1, which has 5.8e43 erg/s."""
    entry = replace(PAPER_SOURCES[0], luminosity=None, events=15)
    config = load_config().for_paper()
    (complete,) = with_truths(config, configured_observatory(config), [entry])
    assert complete.luminosity == pytest.approx(5.8e43 * 15 / 14.85, rel=0.05)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (Entry(Source("A", 1, -0.5, 0.1), 1e44, 2), "A lies at -28.65 deg"),
        (Entry(Source("A", 1, 0.5), None, 2, 5), "A needs a redshift"),
        (Entry(Source("A", 1, 0.5, 0.1)), "an index and a luminosity or a number"),
    ],
)
def test_sources_that_cannot_be_studied_are_refused(observatory, entry, cause):
    with pytest.raises(InputError, match=cause):
        with_truths(CONFIG, observatory, [entry])


def test_too_long_a_list_is_refused(observatory):
    with pytest.raises(InputError, match="202 sources"):
        with_truths(CONFIG, observatory, TWO * 101)


def test_the_latent_program_can_fit_the_single_source():
    paper = {"sky": {"min_dec": "80 deg"}, "single_source": {"kept_events": []}}
    entries, trees = [Entry(Source("A", 1, 1.4, 0.1), 1e45, 2, 6)], {}
    for program in ("point_sources", "latent_energies"):
        paper["single_source"]["program"] = program
        config = load_config(**SMALL, paper=paper | {"livetime": "0.1 yr"}).for_paper()
        small, programs = configured_observatory(config), {"point_sources": compiled_program()}
        programs[program] = compiled_program(program)
        events = paper_sky(config, small, entries)
        trees[program] = single_source_posterior(config, small, entries, events, programs)
    fast, latent = (tree["posterior"]["n"] for tree in trees.values())
    assert latent.sizes["draw"] >= LATENT_LADDER[0].draws != fast.sizes["draw"]
    assert abs(latent.mean() - fast.mean()) < 0.15 * fast.std()


def test_the_sky_covers_a_region_that_crosses_its_edge(observatory):
    entries = [Entry(Source("low", 1, math.radians(-4.5), 0.1), 1e44, 2, 9)]
    events = paper_sky(CONFIG, observatory, entries)
    assert -6.5 <= np.degrees(events.dec.min()) < -6.3
    row = source_table(CONFIG, observatory, entries, events).iloc[0]
    cosine = np.sin(events.dec) * math.sin(entries[0].source.dec)
    cosine += np.cos(events.dec) * math.cos(entries[0].source.dec) * np.cos(events.ra - 1)
    inside = cosine >= math.cos(math.radians(2))
    assert row["n_region_joint"] == np.sum(inside & (events.log_energy_reco >= 3))
    fewer = first_source_events(events, 4)
    assert (np.sum(fewer.component == 0), len(fewer)) == (4, len(events) - 5)


def test_populations_take_turns_and_an_empty_one_keeps_its_row(observatory):
    def run(numbers):
        populations, scenario = (
            [TWO, [], TWO[:1]],
            Scenario("prior", case="independent", max_excess_events=100),
        )
        program = compiled_program()
        return run_joint_batch(CONFIG, observatory, populations, scenario, numbers, program)

    rows = run(range(4))
    lists = rows[rows["source"] == 0].set_index("replicate")
    assert lists["n_sources"].tolist() == [2, 0, 1, 2]
    assert lists["bayes_p_detect"][1] == 0
    assert lists["rank_log_likelihood"].notna().tolist() == [True, False, True, True]
    sources = rows[rows["source"] > 0].groupby("replicate")
    for column in ("true_n", "bayes_n_mean", "n_signal"):
        np.testing.assert_allclose(sources[column].sum(), lists[column].drop(1))
    np.testing.assert_array_equal(
        sources["bayes_statistic"].max(), lists["bayes_statistic"].drop(1)
    )
    alone = run(range(3, 4))
    np.testing.assert_array_equal(alone["bayes_n_mean"], rows["bayes_n_mean"][-3:])


def made_rows(kind, source=0, **columns):
    rows = pd.DataFrame(columns)
    fixed = {"case": "shared", "simulator": "matched", "population": 0, "n_sources": 1}
    fixed |= {"bayes_converged": True, "bayes_total_log_odds": 0.0, "replicate": rows.index}
    return rows.assign(kind=kind, source=source, **{k: fixed[k] for k in fixed if k not in rows})


def test_skies_are_compared_at_the_papers_precision():
    """Case 1 has a bound of 7, and 0.000 for source 2."""
    bounds = made_rows("stated", bayes_n_lower_bound=[6.9, 7.0, 7.9, 8.0, 12])
    second = made_rows("stated", 2, bayes_p_detect=[1e-50, 4e-4, 6e-4])
    table = stated_table(pd.concat([bounds, second]), published=True)
    assert table[["skies_below", "skies_above"]].to_numpy().tolist() == [[1, 2], [0, 1]]
    assert table["median"][0] == 7.9
    assert stated_table(bounds, published=False)["paper"].isna().all()


def test_false_detections_are_counted_for_sources_the_list_and_its_total():
    statistics = logit([0.99, 0.5, 0.96, 0.1]), logit([0.99, 0.5, 0.2, 0.1])
    lists = made_rows("background", bayes_statistic=statistics[0], bayes_total_log_odds=[9] * 4)
    rows = pd.concat([lists, made_rows("background", 1, bayes_statistic=statistics[1])])
    counts = joint_alpha_table(rows, 0.95).set_index("subject")["n_false"]
    assert counts.to_dict() == {"#1": 1, "any source": 2, "total": 4}


def test_both_halves_of_the_background_get_every_population():
    population = np.arange(4000) % 2
    statistic = np.random.default_rng(0).normal(5 * population)
    rows = made_rows("background", bayes_statistic=statistic, population=population)
    row = joint_threshold_table(rows, [0.1]).set_index("subject").loc["any source"]
    assert row["rate_lo"] < 0.1 < row["rate_hi"]


def test_bias_and_coverage_are_of_lists_that_have_sources():
    rows = made_rows(
        "fixed",
        true_n=[10, 10, 10, 0],
        bayes_n_median=[7, 8, 12, 0],
        bayes_n_covered_50=[0, 0, 1, 1],
        bayes_n_covered_68=[0, 1, 1, 1],
        bayes_n_covered_90=[0, 1, 1, 1],
        bayes_n_covered_95=[1, 1, 1, 1],
        n_sources=[2, 2, 2, 0],
    )
    coverage, bias = total_tables(rows)
    assert coverage["n_covered"].tolist() == [1, 2, 2, 3]
    assert bias[["mean_true_n", "n_trials", "bias"]].iloc[0].tolist() == [10, 3, -1]
