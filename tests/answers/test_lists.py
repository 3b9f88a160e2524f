"""Catalogues and joint fits: no floor on p, no claim from empty sky, and the pooling is said."""

import numpy as np
import pytest

from benchmarks._real_skies import signal, source_at, write_catalogue
from nucalib.simulate import stream

BRIGHT = source_at(77.35, 5.7, "bright")


def empty_positions(size):
    """On a spiral, far from each other and from the bright source."""
    return [source_at(100 + 137.5 * k % 250, -4 + 70 * k / size, f"e{k}") for k in range(size)]


@pytest.fixture(scope="module")
def sky(sky_with, detector):
    return sky_with(signal(stream(1), detector, BRIGHT, 86))


@pytest.mark.parametrize("command", ["fit", "llh"])
def test_a_bright_source_leads_with_its_significance_and_flux(ask, sky, command):
    answer = ask(command, "--ra", 77.35, "--dec", 5.7, data=sky)
    assert "an excess of over" in answer.headline
    assert "p <" in answer.headline
    assert answer.row()["p_value_basis"] == "upper bound"
    assert answer.row()["significance"] > 7
    assert "ν_μ + ν̄_μ flux at" in answer.text.splitlines()[2]
    assert "limit" not in answer.text.split("\n\n")[0]


@pytest.mark.parametrize("command", ["fit", "llh"])
def test_few_scrambles_set_no_floor_after_trials(ask, sky, tmp_path, command):
    catalogue = write_catalogue(tmp_path / "list.csv", [BRIGHT, *empty_positions(11)])
    answer = ask(command, "--catalogue", catalogue, "--trials", 100, data=sky)
    row, best = answer.row("bright"), answer["population"].set_index("test").loc["best"]
    assert row["p_value"] < row["p_post_trial"] == best["p_value"] < 1e-10
    assert row["p_post_trial_basis"] == best["p_value_basis"] == "upper bound"
    assert answer.headline.count("p <") == 2


@pytest.mark.parametrize(("pooling", "size"), [("independent", 12), ("shared", 5), ("partial", 3)])
def test_an_empty_list_claims_no_signal(ask, sky, tmp_path, pooling, size):
    catalogue = write_catalogue(tmp_path / "list.csv", empty_positions(size))
    answer = ask("fit", "--catalogue", catalogue, "--joint", pooling, "--trials", 200, data=sky)
    joint = answer["population"].set_index("test").loc["joint"]
    assert joint["p_value"] > 0.05
    assert joint["total_n_lower_bound"] == joint["total_n_lo"] == 0 < joint["total_n_hi"]
    assert f"pooling {pooling}" in answer.headline
    assert "no " in answer.headline


def test_a_shared_fit_has_one_result_and_lends_it_to_no_source(ask, sky, tmp_path):
    catalogue = write_catalogue(tmp_path / "list.csv", [BRIGHT, *empty_positions(11)])
    answer = ask("fit", "--catalogue", catalogue, "--joint", "shared", "--trials", 200, data=sky)
    assert answer.headline.startswith("The list of 12 sources, fitted jointly with pooling shared")
    assert "an excess" in answer.headline
    summary = answer["summary"]
    assert np.median(summary["p_detect"][1:]) < 0.5
    assert summary["n_lo"][0] < 86 < summary["n_hi"][0]
    assert summary["flux_1tev_limit"][0] > summary["flux_1tev_median"][0] / 2
