"""The poles, and events that were cut in declination, energy or time."""

import numpy as np
import pytest

from benchmarks._real_skies import signal, source_at, write_catalogue
from nucalib.errors import InputError
from nucalib.simulate import stream


def test_the_pile_up_at_the_south_pole_is_no_source(ask):
    assert ask("llh", "--scan", 32)["summary"]["ts"].max() < 25
    row = ask("fit", "--ra", 180, "--dec", -89).row()
    assert row["p_detect"] < 0.7
    assert row["p_value"] > 0.01


@pytest.mark.parametrize("command", ["fit", "llh"])
def test_a_pole_gets_a_reason_in_place_of_a_p_value(ask, sky_with, detector, tmp_path, command):
    poles = [source_at(ra, dec, f"at {ra} {dec}") for dec in (-90, 90) for ra in (0, 200)]
    catalogue = write_catalogue(tmp_path / "poles.csv", poles)
    answer = ask(
        command, "--catalogue", catalogue, data=sky_with(signal(stream(1), detector, poles[2], 60))
    )
    assert answer["summary"]["p_value"].isna().all()
    assert "of a pole, scrambles leave events where they are" in answer.headline


def test_a_band_of_declinations_gives_the_whole_skys_answer(ask, data, release_of):
    events, place = data.sample.real_sky.events, ["--ra", 59.6, "--dec", 6.15, "--trials", 0]
    band = release_of(events[abs(events.dec - np.radians(6)) < np.radians(20)])
    whole, part = ask("llh", *place).row(), ask("llh", *place, data=band).row()
    assert part["ts"] == pytest.approx(whole["ts"], rel=0.1)


def test_the_fourteen_year_release_is_fitted(ask, test_data):
    place = ["--ra", 59.6, "--dec", 6.15]
    ten, fourteen = (
        ask("fit", *place).row(),
        ask("fit", *place, data=test_data / "icecube_14year_partial.zip").row(),
    )
    assert fourteen["converged"]
    assert fourteen["n_lo"] < ten["n_median"] < fourteen["n_hi"]
    assert fourteen["p_value"] < 0.01


def test_events_that_were_cut_in_energy_give_the_limit_of_that_cut(ask, data, release_of):
    events, place = data.sample.real_sky.events, ["--ra", 226.1, "--dec", 10.5]
    cut = release_of(events[events.log_energy_reco >= 3.5])
    stated = ask("fit", *place, "--min-energy", 10**3.75)["limits"]["flux_1tev"][1]
    assert ask("fit", *place, data=cut)["limits"]["flux_1tev"][1] / stated == pytest.approx(
        1, abs=0.1
    )
    # Unlike `fit`, `llh` uses the events right down to their cut.
    neyman = ask("llh", *place, "--inject-gamma", 3, data=cut)["limits"].iloc[0]
    bayes = ask("fit", *place, "--min-energy", 10**3.5)["limits"].iloc[1]
    ratios = neyman[["events", "flux_1tev"]] / bayes[["events", "flux_1tev"]]
    assert 0.5 < ratios["flux_1tev"] < 2
    assert ratios["flux_1tev"] == pytest.approx(ratios["events"], rel=0.1)


def test_events_that_start_late_are_refused(ask, data, release_of):
    events = data.sample.real_sky.events
    with pytest.raises(InputError, match=r"IC40_exp.csv starts at MJD 54700"):
        ask("fit", "--ra", 1, "--dec", 2, data=release_of(events[events.mjd > 54_700]))
