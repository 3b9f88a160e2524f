"""Limits and intervals cover a fixed truth, and name the spectrum that they are for."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks._real_skies import signal, source_at
from benchmarks.accuracy import bias, llh_coverage
from benchmarks.accuracy.coverage import covered
from nucalib.frequentist import unit_flux
from nucalib.simulate import stream
from nucalib.sky import Region

EMPTY_WINDOW = ["--ra", 150, "--dec", 20, "--mjd-min", 55800.50, "--mjd-max", 55800.5116]
TXS = ["--ra", 77.35, "--dec", 5.7]


def skies_of(data, dec, index, events, skies):
    source = source_at(180, dec)
    flux = unit_flux(data.sample.real_sky.detector.log_energy_edges, index)
    flux = events / (data.only([source]).model.components[0].exposure @ flux)
    streams = (stream(1, repr((dec, index, events)), k) for k in range(skies))
    return pd.DataFrame([covered(data, source, index, flux, rng) for rng in streams])


@pytest.mark.parametrize(("options", "level"), [([], 0.9), (["--level", 0.95], 0.95)])
def test_an_empty_window_has_the_poisson_limit(ask, options, level):
    answer = ask("fit", *EMPTY_WINDOW, *options)
    limits = answer["limits"]
    assert answer.row()["n_events"] == 0
    assert limits["gamma"].tolist() == [2, 3]
    assert set(limits["level"]) == {level}
    assert limits["events"].tolist() == pytest.approx([-np.log(1 - level)] * 2, abs=0.005)
    assert answer.row()["flux_1tev_limit"] == limits["flux_1tev"][0]


def test_intervals_and_limits_cover_a_faint_soft_source(data):
    """A prior with even odds on n̄ ≥ 1 covers in about 60% of these skies."""
    found = skies_of(data, 5.7, 3.2, 10, skies=60)
    least = binom.ppf(1e-3, 60, 0.9)
    assert found["n"].sum() >= least
    assert found["upper_limit"].sum() >= least


def test_a_southern_limit_is_near_the_sensitivity_for_its_own_index(ask):
    place = ["--ra", 20, "--dec", -40]
    limits = ask("fit", *place)["limits"].set_index("gamma")["flux_1tev"]
    for index in (2, 3):
        options = ["--limits", "--precision", 0.1, "--inject-gamma", index]
        reach = ask("llh", *place, *options)["limits"].set_index("quantity")["flux_1tev"]
        assert 0.5 < limits[index] / reach["upper_limit"] < 2


@pytest.mark.parametrize("dec", [5.7, -40])
def test_the_median_flux_at_the_pivot_is_near_the_truth(ask, data, detector, sky_with, dec):
    source = source_at(200, dec)
    row = ask(
        "fit", "--ra", 200, "--dec", dec, data=sky_with(signal(stream(2), detector, source, 10))
    ).row()
    per_flux = data.only([source]).model.components[0].exposure @ unit_flux(
        detector.log_energy_edges, 2.0
    )
    truth = 10 / per_flux * (row["pivot_energy_gev"] / 1e3) ** -2
    assert 0.4 < row["flux_pivot_median"] / truth < 2.5
    assert row["flux_pivot_hi"] / row["flux_pivot_median"] < 2.5


def test_no_limit_lies_below_the_sensitivity(ask, tmp_path):
    catalogue = tmp_path / "sources.csv"
    catalogue.write_text("name,ra,dec\na,226.1,10.5\nb,10,40\nc,300,-3\nd,130,62\n")
    options = ["--catalogue", catalogue, "--limits", "--precision", 0.1, "--trials", 500]
    for answer in (ask("llh", *options, "--stack"), ask("flares", *options)):
        events = answer["limits"].pivot(index="name", columns="quantity", values="events")
        assert (events["upper_limit"] >= events["sensitivity"]).all()
        assert (events["upper_limit"] == events["sensitivity"]).any()


def test_a_spectrum_that_starts_above_1_tev_has_no_flux_there(ask, tmp_path):
    table = tmp_path / "spectrum.csv"
    table.write_text("energy_gev,flux\n1e5,1e-10\n1e6,1e-12\n")
    fit = ask("fit", *TXS, "--spectrum", table)
    llh = ask("llh", *TXS, "--spectrum", table, "--limits", "--precision", 0.1)
    own = fit["limits"].query("spectrum == 'table'").iloc[0]
    other = llh["limits"].query("quantity == 'upper_limit'").iloc[0]
    for row in (own, other):
        assert np.isnan(row["flux_1tev"])
        assert 1e5 < row["pivot_energy_gev"] < 1e6
        stated = 1e-10 * (row["pivot_energy_gev"] / 1e5) ** -2
        assert row["flux_pivot"] / stated == pytest.approx(row["table_multiple"], rel=0.02)
    assert 0.5 < own["table_multiple"] / other["table_multiple"] < 2
    assert np.isnan([fit.row()["flux_1tev_limit"], llh.row()["flux_1tev"]]).all()
    assert fit.row()["table_multiple_median"] > 0
    assert "times the table" in fit.text
    assert "times the table" in llh.text


def test_a_table_has_no_index(ask, tmp_path):
    table = tmp_path / "spectrum.csv"
    table.write_text("energy_gev,flux\n1e2,1e-6\n1e9,1e-27\n")
    answer = ask("llh", *TXS, "--spectrum", table, "--limits", "--precision", 0.2)
    assert answer["summary"]["gamma"].isna().all()
    assert answer["limits"]["gamma"].isna().all()


def test_a_hard_cut_gives_a_limit(ask, tmp_path):
    """An uncertain energy scale blurs the exposure above a cut, the more so for a soft spectrum."""
    (known := tmp_path / "known.yaml").write_text("priors: {energy_scale: {distribution: fixed}}")
    limits = ask("fit", *TXS, "--min-energy", 3e6, "--config", known)["limits"]
    assert limits["events"].tolist() == pytest.approx([2.30, 2.30], abs=0.01)
    hard, soft = ask("fit", *TXS, "--min-energy", 3e6)["limits"]["events"]
    assert 2.31 < hard < soft < 2.5


@pytest.mark.parametrize(("dec", "cut", "radius"), [(50, 3e6, 5), (79, 1e6, 5), (50, 1e7, 0.5)])
def test_a_cut_at_the_end_of_the_response_leaves_the_source_bounded(
    ask, test_data, dec, cut, radius
):
    """No event passes. The limit is 2.3 with known scales, and 23 if a tenth of events are left."""
    options = ["--ra", 10, "--dec", dec, "--min-energy", cut, "--radius", radius, "--trials", 0]
    answer = ask("fit", *options, data=test_data / "icecube_14year_partial.zip")
    assert answer["limits"]["events"].between(2.2, 23).all()
    assert answer.row()["converged"]
    assert answer.row()["n_median"] < 7


@pytest.mark.parametrize(("command", "dec"), [("llh", -60), ("llh", 85), ("flares", -60)])
def test_a_discovery_potential_is_a_value_or_a_reason(ask, command, dec):
    options = ["--ra", 40, "--dec", dec, "--limits", "--trials", 500, "--precision", 0.2]
    answer = ask(command, *options, "--seasons", "IC40")
    limits = answer["limits"].set_index("quantity")
    for row in limits.itertuples():
        assert row.events > 0 or row.reason in answer.text
    if dec == 85:
        assert limits["events"].isna().tolist() == [False, True, True, False]
        assert "within 10° of a pole" in answer.text
    elif command == "llh":
        assert limits["events"]["discovery_3sigma"] < limits["events"]["discovery_5sigma"]


def test_a_limit_of_llh_covers_where_the_source_is_much_of_its_own_background(data):
    """Left in the background and the scrambles, the source is covered in about 74% of skies."""
    assert llh_coverage.covered(data, 88.8, skies=60, precision=0.07) >= binom.ppf(0.01, 60, 0.9)


@pytest.mark.parametrize("method", ["llh", "fit"])
def test_a_source_beside_a_pole_keeps_its_events(data, method):
    """Left in its own background, it would keep two thirds. The mean's error is about 0.05."""
    estimate, source = bias.METHODS[method], source_at(180, 88.8)
    shares = [estimate(data, source, 2.5, stream(0, "pole", k))["n"] for k in range(8)]
    assert np.mean(shares) == pytest.approx(1, abs=0.17)


@pytest.mark.parametrize("shines_outside", [True, False])
def test_a_window_beside_a_pole_keeps_its_events(ask, sky_with, detector, shines_outside):
    """The background rests on all times. With the events outside left in it, n is a quarter low."""
    events = signal(stream(5), detector, source_at(120, 88.5), 600, 2.5)
    inside = events[(events.mjd > 55700) & (events.mjd < 55800)]
    options = ["--ra", 120, "--dec", 88.5, "--mjd-min", 55700, "--mjd-max", 55800, "--trials", 0]
    row = ask("fit", *options, data=sky_with(events if shines_outside else inside)).row()
    near = Region.circle(*np.radians([120, 88.5, 5])).contains(inside.ra, inside.dec)
    assert row["n_median"] == pytest.approx(near.sum(), rel=0.15)
