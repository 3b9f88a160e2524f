"""Whether events look like what their response predicts."""

from dataclasses import replace

import numpy as np
import pytest

from nucalib.analysis.response_check import response_notes, response_table
from nucalib.config import load_config
from nucalib.detector.cleaning import read_clean_events
from nucalib.study.observatory import configured_observatory
from nucalib.study.whole_sky import simulate_sky, sky_north_of


@pytest.fixture(scope="module")
def sky():
    observatory = configured_observatory(load_config(livetime="0.5 yr"))
    return observatory.detector, simulate_sky(observatory, sky_north_of(-5, 10), [], "detector", 1)


def test_the_real_season_passes_and_the_reprocessed_one_does_not(test_data):
    table = response_table(*read_clean_events(test_data / "icecube_14year_partial.zip")[:2])
    assert table.groupby("seasons")["passed"].all().to_dict() == {"IC40": True, "IC86_I": False}
    passed, failed = response_notes(table)
    assert "From 0° to 90° in declination, the events of IC40 look like" in passed
    assert "IC86_I differ" in failed


def test_a_simulated_sky_agrees_within_its_errors(sky):
    table = response_table(*sky)
    assert (abs(table["ratio"] - 1) <= 4 * table["ratio_error"] + 1e-3).all()


@pytest.mark.parametrize(
    ("quantity", "change", "ratio"),
    [
        (
            "energy_gev",
            lambda e: replace(e, log_energy_reco=e.log_energy_reco + np.log10(1.3)),
            1.3,
        ),
        ("ang_err_deg", lambda e: replace(e, ang_err=e.ang_err * 0.75), 0.75),
        ("events", lambda e: e[::2], 0.5),
    ],
)
def test_a_distortion_is_named_with_its_size(sky, quantity, change, ratio):
    table = response_table(sky[0], change(sky[1]))
    failed = table[~table["passed"]]
    assert set(failed["quantity"]) == {quantity}
    assert failed["ratio"].median() == pytest.approx(ratio, rel=0.04)


def test_a_raised_floor_of_ang_err_fails(sky):
    floored = replace(sky[1], ang_err=np.maximum(sky[1].ang_err, np.radians(1)))
    assert "AngErr is" in response_notes(response_table(sky[0], floored))[0]


def test_events_that_were_cut_in_energy_are_compared_above_their_cut(sky):
    assert response_table(sky[0], sky[1][sky[1].log_energy_reco > 3.2])["passed"].all()
