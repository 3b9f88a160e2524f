"""A study that is run again with other settings keeps no result of the old ones."""

import json
import re
import shutil

import pytest
from workflow.runs import results_of, snakemake

from nucalib.config import load_config
from nucalib.study.running.other_settings import Products, remove_outdated

MOVED = {"calibration": {"engine": "quadrature", "positions": [{"dec": "30 deg", "redshift": 0.4}]}}
MINE = {"notes.html", "tables/mine.csv", "figures/power_for_talk.png", "batches/2023-2024.nc"}


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def study(results, tmp_path):
    """A copy of the finished smoke study, with a page of one target and some files of the user."""
    for part in ("results", ".snakemake/metadata"):
        shutil.copytree(results.parents[1] / part, tmp_path / part)
    study = tmp_path / "results/smoke"
    shutil.copy(study / "report.html", study / "ranks.html")
    for name in MINE:
        shutil.copy(study / "figures/power.png", study / name)
    return study


def test_another_position_and_engine_and_back(study, tmp_path):
    before = files(study)
    assert {"tables/event_thresholds.csv", "figures/power.pdf", "chapters/ranks.json"} <= before
    for looking in (["--dry-run"], ["--executor", "dryrun"], ["--summary"]):
        assert snakemake(tmp_path, "population", *looking, **MOVED).returncode == 0
        assert files(study) >= before

    results_of(tmp_path, "population", **MOVED)
    left = {name for name in files(study) if not re.match(r"\.|inputs|logs|other_settings", name)}
    # Neither the paper's sky nor the sensitivity depends on the calibration's settings.
    kept = {name for name in before if name.startswith("paper/")}
    assert left == MINE | kept | {"tables/sensitivity.csv", "tables/provenance.json"}
    stamp = json.loads((study / "tables/provenance.json").read_text())
    assert stamp["config"]["calibration"]["engine"] == "quadrature"

    # Another detector must not cost the batches either, once the first one is back.
    results_of(tmp_path, "detector", livetime="1 yr")
    assert not (study / "paper/events.nc").exists()
    assert "To do: 0 fits" in snakemake(tmp_path, "gather_fits", "--dry-run").stdout
    again = snakemake(tmp_path, "gather_fits")
    assert again.returncode == 0, again.stderr
    assert "fit_batch" not in again.stderr
    assert (study / "tables/event_thresholds.csv").exists()


def test_a_forced_job_hides_no_missing_result_downstream(study, tmp_path):
    (study / "fits.nc").unlink()
    run = snakemake(tmp_path, "gather_fits", "--dry-run", "--forcerun", "detector")
    assert "rule gather_fits" in run.stdout


def test_a_result_that_the_config_names_as_an_input_stays(tmp_path):
    named, other = tmp_path / "sources.csv", tmp_path / "other.csv"
    for path in (named, other):
        path.touch()
    config = load_config(flares={"catalogue": str(named)})
    assert remove_outdated(tmp_path, {"rule": Products("new", [named, other])}, config) == [other]
    assert named.exists()
