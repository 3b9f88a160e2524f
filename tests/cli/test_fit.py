"""`nucalib fit` on the real events of IC40 and IC86_I."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from benchmarks._real_skies import analysis_of
from nucalib.analysis.methods.bayes.significance import source_tests
from nucalib.api import FitQuery, InputError, fit_sources
from nucalib.sky import Source

HOT_SPOT = {"ra": 59.6, "dec": 6.15}
AT_HOT_SPOT = ["--ra", 59.6, "--dec", 6.15]
COLUMNS = {"name", "p_detect", "log_odds", "n_mean", "n_lo", "n_hi", "gamma_mean", "converged"}


@pytest.fixture
def fitted(release, tmp_path):
    def run(config=None, **options):
        if config is not None:
            options["config"] = tmp_path / "mine.yaml"
            options["config"].write_text(config)
        place = {} if "catalogue" in options else HOT_SPOT
        return fit_sources(FitQuery(data=release, **{"trials": 0} | place | options))

    return run


def test_one_source(command, tmp_path):
    summary, printed = command("fit", *AT_HOT_SPOT, "--redshift", 0.1, "--trials", 150)
    assert set(summary.columns) >= COLUMNS
    (row,) = summary.itertuples()
    assert row.converged
    assert row.n_lo < 18.96 < row.n_hi  # SkyLLH's ns
    assert (row.p_value_basis, row.n_trials) == ("importance sampling", 150)
    assert 1e-6 < row.p_value < 1e-3
    assert "γ uniform from 1 to 4" in printed
    out = tmp_path / "out"
    events = pd.read_csv(out / "associations.csv")
    assert len(events) == row.n_events
    # The likelihood's own identity, which a prior this wide hardly shifts.
    assert events["probability"].sum() == pytest.approx(row.n_mean, rel=0.1)
    tree = xr.load_datatree(out / "posterior.nc")
    assert float(tree["posterior"]["n"].mean()) == pytest.approx(row.n_mean)
    assert np.isfinite(row.log10_luminosity_mean)
    own, *others = pd.read_csv(out / "prior_sensitivity.csv").itertuples()
    assert own.log_odds == pytest.approx(row.log_odds, abs=0.05)
    assert min(other.n_mean for other in others) < 0.7 * own.n_mean  # γ = 2 ± 0.25 loses events
    assert (out / "report.html").read_text().count("data:image/png") == 4
    assert json.loads((out / "provenance.json").read_text())["config"]["events"]["used"] == 173_144


def test_hot_spots_stand_out_and_catalogue_positions_do_not(fitted, test_data):
    trials = {"trials": 400, "stop_early": True}
    result = fitted(catalogue=test_data / "reference/skyllh_ic40_ic86i.csv", cores=2, **trials)
    summary = result.summary
    hot = summary["name"].str.startswith("hotspot")
    assert (summary["p_value"][hot] < 0.01).sum() == 5
    assert (summary["p_value"][~hot] < 0.05).sum() <= 2
    assert summary["n_trials"].agg(["min", "max"]).tolist() == [100, 400]
    assert result.posterior["posterior"]["n"].sizes["source"] == 15
    alone = fitted(**trials).summary.drop(columns="name")
    within = summary[summary["name"] == "hotspot 2"].reset_index()[alone.columns]
    pd.testing.assert_frame_equal(alone, within)


def test_p_values_at_random_positions_are_uniform(release):
    query, rng = FitQuery(data=release, trials=39, **HOT_SPOT), np.random.default_rng(0)
    data = analysis_of(query)
    places = zip(rng.uniform(0, 2 * np.pi, 60), np.arcsin(rng.uniform(-1, 1, 60)), strict=True)
    sources = [Source(str(number), *place) for number, place in enumerate(places)]
    p_values = source_tests(data.only(sources), query).columns["p_value"].dropna()
    assert stats.kstest(p_values, "uniform").pvalue > 1e-3


def test_a_window_holds_the_papers_flare_of_mkn_421(fitted):
    place = {"ra": 166.12, "dec": 38.21, "trials": 300}
    flare, whole = fitted(mjd_min=54_873.5, mjd_max=54_876.5, **place), fitted(**place)
    assert flare.settings["seasons"] == ["IC40"]
    assert flare.tables["associations"]["mjd"].between(54_873.5, 54_876.5).all()
    assert flare.summary["p_value"][0] < 0.01 < whole.summary["p_value"][0]


def test_the_modelled_background_gives_a_like_answer(fitted):
    data, model = (fitted(background=kind).summary["n_mean"][0] for kind in ("data", "model"))
    assert model == pytest.approx(data, rel=0.35)


def test_a_stated_prior_is_used_without_naming_the_normalisation(fitted):
    result = fitted("priors:\n  flux: {centre: 3e-14 / (GeV cm2 s), width: 0.05}\n", trials=20)
    assert result.summary["flux_1tev_mean"][0] == pytest.approx(3e-14, rel=0.05)


def test_names_stay_text_in_a_joint_fit_with_a_fixed_spectrum(command, tmp_path):
    catalogue, config = tmp_path / "sources.csv", tmp_path / "mine.yaml"
    catalogue.write_text("name,ra,dec\n=<b>$\\x$,59.6,6.15\n../up,60.5,7\n")
    config.write_text(
        "priors: {index: {distribution: fixed, centre: 3}}\n"
        "source_priors: {../up: {events: {distribution: uniform, min: 20, max: 21}}}\n"
    )
    options = ["--catalogue", catalogue, "--config", config, "--joint", "independent"]
    summary, _ = command("fit", *options, "--trials", 20)
    assert list(summary["name"]) == ["'=<b>$\\x$", "../up"]
    assert list(summary["gamma_mean"]) == [3, 3]
    assert 20 < summary["n_mean"][1] < 21
    assert "<b>" not in (tmp_path / "out/report.html").read_text()
    assert {path.name for path in tmp_path.iterdir()} == {"out", "sources.csv", "mine.yaml"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seasons": ("IC41",)}, "no season IC41"),
        ({"radius": 45}, "^radius is 45"),
        ({"dec": -30, "background": "model"}, "use background data"),
        ({"background": "mceq"}, "'model' or 'data'"),
        ({"spectrum": "cut off"}, "^spectrum is cut off"),
        ({"mjd_min": 60_000}, "no uptime in the window"),
        ({"config": "priors: {luminosity: {width: 1}}"}, "redshift"),
        ({"config": "priors: {flux: {width: 1}, events: {width: 1}}"}, "normalisation"),
        ({"config": "source_priors: {other: {index: {min: 2}}}"}, "none of the sources"),
        ({"config": "prior: {}"}, "did you mean priors"),
    ],
)
def test_bad_input_gives_its_cause(fitted, options, cause):
    with pytest.raises(InputError, match=cause):
        fitted(**options)


def test_a_users_file_is_never_replaced(command, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        command("fit", *AT_HOT_SPOT)
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]
