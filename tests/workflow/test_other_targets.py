"""The targets beyond the default one, each in miniature."""

import pandas as pd
import pytest
from workflow.runs import results_of

from nucalib.study.stored_calibration import Calibration


def test_tail_and_wrong_models(tmp_path):
    tail = {"declinations": ["5.5 deg"], "redshifts": [0.04], "replicates": 500}
    wrong = {"background_replicates": 400, "injected_replicates": 30, "prior_replicates": 10}
    unguarded = {"name": "high", "energy_factor": 1.2, "likelihood": "rayleigh"}
    wrong |= {"target_rate": 0.1, "variants": [unguarded]}
    changes = {"tail": tail | {"plain_replicates": 200}, "wrong_models": wrong}
    results = results_of(tmp_path, "tail", "wrong_models", **changes)
    thresholds = pd.read_csv(results / "tables/tail_thresholds.csv")
    assert thresholds.sort_values("target_rate")["threshold"].dropna().is_monotonic_decreasing
    assert thresholds["threshold"].notna().sum() >= 4
    assert len(Calibration.read(results / "calibration.nc").trials) == 1
    false = pd.read_csv(results / "tables/wrong_models.csv").query("measure == 'false_rate'")
    reference, high = false.itertuples()
    assert high.rate_lo > reference.rate_hi
    assert "data:image/png" in (results / "tail.html").read_text()


def test_flares_of_a_simulated_sky(tmp_path):
    catalogue = tmp_path / "sources.csv"
    catalogue.write_text("name,ra,dec\nA,77.35,5.7\n$\\x$,40.67,0\nsouth,10,-40\n")
    simulated = [
        {"name": "A", "events": 20, "index": 2, "at": 0.25, "duration": "3 d"},
        {"name": "$\\x$", "events": 30, "index": 2.5},
    ]
    flares = {"catalogue": str(catalogue), "simulated": simulated}
    results = results_of(tmp_path, "flares", livetime="2 yr", flares=flares)
    summary = pd.read_csv(results / "flares/tables/summary.csv").set_index("name")
    (start,) = pd.read_csv(results / "flares/tables/seasons.csv")["start_mjd"]
    assert set(summary.index) == {"A", "$\\x$"}
    assert summary["t0_mjd"]["A"] == pytest.approx(start + 365.25 / 2, abs=3)
    page = (results / "flares.html").read_text()
    assert page.count("data:image/png") == 12
    assert all(f"Table {number}." in page for number in (1, 2, 3))
    results_of(tmp_path, "population")
    assert {path.name for path in results.glob("flares*/**/*.*")} == {"provenance.json"}
    assert not (results / "flares.html").exists()
