"""A time window says what data it holds."""

import numpy as np
import pytest

from nucalib.release_layout import find_tables


def test_a_window_across_a_gap_reports_its_livetime_and_fluence(ask, release):
    answer = ask("fit", "--ra", 251.2, "--dec", 57.58, "--mjd-min", 55648, "--mjd-max", 55828)
    with find_tables(release)["uptime"]["IC86_I"].open() as file:
        start, stop = np.loadtxt(file).clip(55648, 55828).T
    days, limits = (stop - start).sum(), answer["limits"]
    assert answer.row()["livetime_days"] == pytest.approx(days)
    assert f"a livetime of {days:.1f} days" in answer.text
    assert f"{start[0] - 55648:.1f} days from MJD 55648.0" in answer.text
    fluence = limits["flux_1tev"] * 1e3 * days * 86_400  # GeV² / (GeV cm² s) in TeV/cm²/s is 10³
    assert limits["fluence_1tev"].tolist() == pytest.approx(fluence.tolist())


def test_a_window_counts_only_its_own_seasons_events(ask):
    answer = ask("fit", "--ra", 166.12, "--dec", 38.21, "--mjd-min", 54873.5, "--mjd-max", 54876.5)
    assert "IC40: 36,900 of 36,900 events used" in answer.text


def test_one_energetic_event_in_a_short_window_leads_with_its_significance(ask):
    window = ["--mjd-min", 55941.969989, "--mjd-max", 55941.981563]
    answer = ask("fit", "--ra", 263.217, "--dec", 14.479, *window)
    assert "an excess of" in answer.headline
    assert "Pr(" not in answer.headline
    assert answer.row()["p_value"] < 1e-4  # far beyond its 1,000 scrambles
