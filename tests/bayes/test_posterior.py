"""What is reported of a fit: its summary, its predictive checks and its file."""

import json
from dataclasses import replace

import arviz_base
import arviz_stats
import numpy as np
import pandas as pd
import pytest
from bayes.cases import SOURCE_1, case, named, with_events_near
from bayes.plain import COSMOLOGY, power_integral

from nucalib.bayes.limits import upper_limits
from nucalib.bayes.posterior import posterior_tree, write_posterior
from nucalib.bayes.predictive import predictive_checks
from nucalib.bayes.summary import source_summary
from nucalib.detector import Events
from nucalib.simulate import stream

SMALL = {"livetime": "5 yr", "selection": {"radius": "3 deg"}}


@pytest.fixture(scope="module")
def fitted():
    setup = case(**SMALL)
    return setup, setup.fit(setup.sky((14, 2.05)))


def test_summary_of_the_draws(fitted):
    setup, result = fitted
    row, draws = source_summary(result).iloc[0], named(setup.model, result.theta)
    for name in ("n", "gamma", "log10_luminosity"):
        assert row[f"{name}_mean"] == pytest.approx(draws[name].mean())
        interval = arviz_stats.hdi(draws[name][:, 0], prob=0.9)
        ours = [row[f"{name}_lo"], row[f"{name}_hi"]]
        assert np.ptp(ours) == pytest.approx(np.ptp(interval), rel=0.01)
        assert np.mean((draws[name] >= ours[0]) & (draws[name] <= ours[1])) == pytest.approx(
            0.9, 0.01
        )
        assert row[f"{name}_median"] == pytest.approx(np.median(draws[name]))
    limit = upper_limits(result).set_index("gamma").loc[2.0]
    assert row[["limit_gamma", "limit_level"]].tolist() == [2, 0.9]
    assert row["flux_1tev_limit"] == limit["flux_1tev"]
    assert row["luminosity_limit"] == limit["luminosity"]


def test_the_pivot_is_where_flux_and_index_are_uncorrelated(fitted):
    setup, result = fitted
    row, draws = source_summary(result).iloc[0], named(setup.model, result.theta)
    gamma = draws["gamma"][:, 0]
    flux = draws["flux_1tev"][:, 0] * (row["pivot_energy_gev"] / 1e3) ** -gamma
    assert abs(np.corrcoef(np.log(flux), gamma)[0, 1]) < 0.02
    assert row["flux_pivot_median"] / np.median(flux) == pytest.approx(1)


def test_flux_follows_equation_3(fitted):
    setup, result = fitted
    draw = {name: values.item(0) for name, values in named(setup.model, result.theta).items()}
    distance = COSMOLOGY.luminosity_distance(0.04).to_value("cm")
    energy_flux = 624.1509 * 10 ** draw["log10_luminosity"] / (4 * np.pi * distance**2)
    k = 1 / power_integral(1 - draw["gamma"], 1e2 / 1.04, 1e8 / 1.04)
    assert draw["flux_1tev"] / (energy_flux * k * 1e3 ** -draw["gamma"]) == pytest.approx(1)


def test_predictive_checks_pass_for_the_right_model(fitted):
    setup, _ = fitted
    p_values = [
        check.p_value
        for number in range(4)
        for result in [setup.fit(setup.sky((14, 2.05), number=number))]
        for check in predictive_checks(result, stream(4, number)).values()
    ]
    assert np.median(p_values) > 0.15
    assert np.mean(np.array(p_values) < 0.02) < 0.2


def test_predictive_checks_fail_for_a_wrong_energy_scale(fitted):
    setup, result = fitted
    events = replace(result.events, log_energy_reco=result.events.log_energy_reco + 0.2)
    checks = predictive_checks(setup.fit(events), stream(4))
    assert checks["log_energy_reco"].p_value < 0.01
    assert checks["log_energy_reco"].bin_p_values[0] > 0.99


def test_predictive_checks_fail_for_a_source_that_the_model_lacks(fitted):
    setup, result = fitted
    energies = np.random.default_rng(0).choice(result.events.log_energy_reco, 80)
    events = with_events_near(result.events, SOURCE_1, energies, 0.3, np.linspace(2.55, 2.7, 80))
    checks = predictive_checks(setup.fit(events), stream(4))
    assert checks["dec_deg"].p_value < 0.01
    assert checks["log_energy_reco"].p_value > 0.01


@pytest.mark.parametrize("empty", [False, True], ids=["events", "no event"])
def test_the_file_opens_in_arviz(fitted, tmp_path, empty):
    setup, result = fitted
    if empty:
        setup = case(livetime="1 d")
        result = setup.fit(setup.sky()[:0])
    path = tmp_path / "posterior.nc"
    write_posterior(posterior_tree(result, stream(5)), path, setup.config.resolved())
    tree = arviz_base.convert_to_datatree(str(path))
    table = arviz_stats.summary(tree, var_names=["n", "gamma", "diffuse_gamma"], round_to="none")
    ours = source_summary(result).iloc[0]
    assert table.loc["n[source 1]", "mean"] == pytest.approx(ours["n_mean"])
    assert table.loc["gamma[source 1]", "mean"] == pytest.approx(ours["gamma_mean"])
    assert table["ess_bulk"].min() >= 0.999 * result.diagnostics.ess > 1000
    assert table["r_hat"].max() < 1.01
    assert tree["associations"]["origin"].shape == (len(result.events), 3)
    assert json.loads(tree.attrs["config"]) == setup.config.resolved()


def test_events_simulated_by_hierarchical_nu(test_data, ten_years_of_ic86):
    table = pd.read_csv(test_data / "reference/hierarchical_nu_events.csv")
    angles = np.radians(table[["ang_err_deg", "ra_deg", "dec_deg"]].to_numpy()).T
    times = np.zeros(len(table), np.intp), np.full(len(table), 56_100.0)
    setup = case(detector=ten_years_of_ic86, sky={"source_spectrum": {"frame": "earth"}})
    result = setup.fit(Events(*times, table["log10_energy"].to_numpy(), *angles))
    assert len(result.events) == len(table)

    truth, theta = setup.observatory.backgrounds, result.theta[:1].copy()
    source, diffuse, atmospheric = setup.model.components
    theta[0, [source.norm, diffuse.norm, atmospheric.norm]] = np.log(
        [5.8e43, truth.diffuse_flux, truth.atmospheric_flux]
    )
    theta[0, [*source.shape, *diffuse.shape]] = 2.05, truth.diffuse_index
    counts = np.exp(result.mixture.log_counts(theta)[0])
    row = source_summary(result).iloc[0]
    print(counts, row)
    assert counts == pytest.approx([14.85, 20.33, 3875.5], rel=0.05)
    assert row["converged"]
    assert row["n_mean"] == pytest.approx(16.4, abs=1.5)
    assert row["gamma_mean"] == pytest.approx(1.76, abs=0.08)
