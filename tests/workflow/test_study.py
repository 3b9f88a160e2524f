"""The calibration study through real Snakemake and real CmdStan."""

import json
import re

import pandas as pd
import pytest
import yaml
from workflow.runs import SMOKE, assert_same_tables, results_of, snakemake

from nucalib.io.provenance import read_rows

PLAN = yaml.safe_load(SMOKE.read_text())["calibration"]
COLUMNS = {
    "thresholds": "scenario method dec_deg redshift target_rate threshold n_trials n_false rate "
    "rate_lo rate_hi",
    "coverage": "scenario truth parameter level n_trials coverage coverage_lo coverage_hi",
    "power": "scenario method dec_deg n_injected target_rate n_trials power power_lo power_hi",
}


def planned_outputs(folder, **changes):
    run = snakemake(folder, "calibration", "--dry-run", "--summary", **changes)
    assert run.returncode == 0, run.stderr
    return [line.split("\t")[0] for line in run.stdout.splitlines() if "update pending" in line]


@pytest.fixture
def folder(results):
    return results.parents[1]


@pytest.mark.parametrize("name", COLUMNS)
def test_tables_have_their_columns(results, name):
    table = pd.read_csv(results / f"tables/{name}.csv")
    assert set(COLUMNS[name].split()) <= set(table.columns)
    assert len(table) > 0


def test_no_replicate_is_dropped_and_every_fit_meets_the_bar(results):
    fits, injected = read_rows(results / "fits.nc"), PLAN["injected"]
    assert fits["kind"].value_counts().to_dict() == {
        "background": PLAN["background"]["replicates"],
        "injected": injected["replicates"] * len(injected["events"] + injected["soft_events"]),
        "prior": PLAN["prior"]["replicates"],
    }
    assert not fits.duplicated(["scenario", "replicate"]).any()
    assert fits.eval("bayes_ess > 1000 and bayes_rhat < 1.01 and bayes_divergences == 0").all()
    median = fits.groupby("n_injected")["bayes_statistic"].median()
    assert median[0] < 0 < median[14]
    methods = pd.read_csv(results / "tables/thresholds.csv")["method"]
    assert set(methods) == {"bayes", "paper", "flat", "llh"}


def test_results_carry_their_provenance(results):
    stamp = json.loads((results / "tables/provenance.json").read_text())
    assert {"format_version", "nucalib_version", "seed", "config"} <= set(stamp)
    assert stamp["config"] == read_rows(results / "fits.nc").attrs["config"]
    assert stamp["config"]["name"] == "smoke"


def test_the_report_is_self_contained_and_names_the_detector(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'\bsrc="(.{5})', page)) == {"data:"}
    assert "built-in" in page
    figures = {kind: {p.stem for p in results.glob(f"figures/*.{kind}")} for kind in ("png", "pdf")}
    assert "false_detections" in figures["png"] == figures["pdf"]


def test_cores_and_batch_size_change_no_number(results, tmp_path):
    assert_same_tables(results_of(tmp_path, "calibration", cores=2, batch_size=27), results)


def test_more_replicates_run_only_the_new_batches(folder, results):
    done = PLAN["background"]["replicates"]
    planned = planned_outputs(folder, calibration={"background": {"replicates": done + 5}})
    (batch,) = [path for path in planned if "/batches/" in path]
    assert re.search(rf"background.*/{done}-{done + 5}\.nc$", batch)


def test_another_target_rate_refits_nothing(folder, results):
    planned = planned_outputs(folder, calibration={"target_rates": [0.3]})
    assert "results/smoke/tables/thresholds.csv" in planned
    assert not [path for path in planned if "/batches/" in path]


def test_another_prior_refits_everything(folder, results):
    planned = planned_outputs(folder, priors={"index": {"width": 0.5}})
    scenarios = {path.split("/")[3] for path in planned if "/batches/" in path}
    assert len(scenarios) == read_rows(results / "fits.nc")["scenario"].nunique()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"selection": {"raduis": "3 deg"}}, ["selection.raduis", "radius?"]),
        ({"selection": {"min_energy_reco": "300 m"}}, ["selection.min_energy_reco", "GeV"]),
        (
            {"calibration": {"positions": [{"dec": "-30 deg", "redshift": 0.1}]}},
            ["calibration.positions[0].dec", "north of -5"],
        ),
        ({"detector": "absent.zip"}, ["detector", "absent.zip", "no such file"]),
    ],
    ids=["misspelt key", "wrong unit", "southern declination", "missing file"],
)
def test_a_mistake_gives_one_line_before_any_job(tmp_path, changes, words):
    run = snakemake(tmp_path, **changes)
    assert run.returncode != 0
    # Snakemake names its profile and its config files before it reads a line of the workflow.
    lines = (run.stdout + run.stderr).splitlines()
    (line,) = [line for line in lines if not line.startswith(("Using ", "Config file "))]
    assert all(word in line for word in words), line
    assert not (tmp_path / "results").exists()


def test_a_study_of_the_release(release, tmp_path):
    plan = {
        "background": {"replicates": 8},
        "injected": {"replicates": 2, "events": [40], "soft_events": []},
        "prior": {"replicates": 0},
        "target_rates": [0.2],
    }
    results = results_of(tmp_path, "calibration", detector=str(release), calibration=plan)
    fits = read_rows(results / "fits.nc")
    assert len(fits) == 10
    assert fits["bayes_converged"].all()
    assert fits.attrs["config"]["detector"] == str(release)
    assert list(pd.read_csv(results / "tables/power.csv")["power"]) == [1] * 4
    assert release.name in (results / "calibration.html").read_text(encoding="utf-8")


def test_another_scenario_runs_only_its_own_fits(folder):
    changes = {"calibration": {"injected": {"events": [5, 9, 14]}}}
    run = snakemake(folder, "calibration", "--dry-run", **changes)
    assert re.search(r"To do: 8 Stan fits, .* CPU minutes and \d+ MB", run.stdout)


def test_snakemakes_own_report(folder, tmp_path):
    run = snakemake(folder, "--report", tmp_path / "report.html")
    assert run.returncode == 0, run.stderr
    assert "thresholds.csv" in (tmp_path / "report.html").read_text()


def test_scrambled_real_events_as_skies_in_the_south(release, tmp_path):
    plan = {
        "positions": [{"dec": "-40 deg", "redshift": 0.1}],
        "background": {"replicates": 8},
        "injected": {"replicates": 2, "events": [40], "soft_events": []},
        "prior": {"replicates": 3},
        "target_rates": [0.2],
    }
    spectrum = {"source_spectrum": {"shape": "log_parabola"}}
    changes = {"detector": str(release), "background": "data", "calibration": plan, "sky": spectrum}
    results = results_of(tmp_path, "calibration", **changes)
    assert list(pd.read_csv(results / "tables/power.csv")["power"]) == [1] * 4
    assert "curvature" in set(pd.read_csv(results / "tables/coverage.csv")["parameter"])
