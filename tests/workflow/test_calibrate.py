"""`nucalib calibrate` through real Snakemake, with the methods of docs/extending.md."""

import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from workflow.runs import results_of

from nucalib.api import (
    Calibration,
    CalibrationQuery,
    FitQuery,
    InputError,
    read_rows,
    run_calibration,
    run_fit,
)
from nucalib.io.files import PROJECT
from nucalib.plots.answers.significance import significance_answer

SMALL = {"calibration": {"injected": {"events": [20], "soft_events": []}}}
SMALL_YAML = "calibration: {injected: {events: [20], soft_events: []}}"


def save_examples(folder):
    page = (PROJECT / "docs/extending.md").read_text()
    for name, code in re.findall(r"Save this[^`]*`([\w.]+)`.*?```\w+\n(.*?)```", page, re.DOTALL):
        (folder / name).write_text(code)


def nucalib(folder, *words):
    command = [f"{sys.prefix}/bin/nucalib", *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def calibrated(release, tmp_path_factory):
    """The folder with the examples, and a function that runs their calibration there."""
    folder = tmp_path_factory.mktemp("my methods")
    save_examples(folder)
    (folder / "small.yaml").write_text(SMALL_YAML)
    options = ["--data", release, "--seasons", "IC86_I", "--ra", 77.36, "--dec", 5.69, "--cores", 1]
    options += ["--replicates", 60, "--config", "small.yaml", "--out", "out"]

    def calibrate():
        methods = ["--method", "count.py:count", "--method", "on_off.py:on_off"]
        return nucalib(folder, "calibrate", *options, *methods)

    run = calibrate()
    assert run.returncode == 0, run.stderr
    assert re.match(r"Bayesian fit, δ = 5.69°: the threshold is α = .* for 5σ", run.stdout)
    return folder, calibrate


def test_a_users_methods_get_every_table_and_figure(calibrated):
    out = calibrated[0] / "out"
    for name in ("thresholds", "power", "coverage", "bias", "method_bias", "method_coverage"):
        assert {"bayes", "count", "on_off"} <= set(
            pd.read_csv(out / f"tables/{name}.csv")["method"]
        )
    pairs = pd.read_csv(out / "tables/power_difference.csv").groupby(["method", "against"]).groups
    assert {("count", "bayes"), ("on_off", "llh"), ("bayes", "llh")} <= set(pairs)
    for name in ("false_detections", "power", "coverage_fixed", "bias", "against_bayes"):
        assert (out / f"figures/methods/count_{name}.pdf").exists()
    (ranks,) = pd.read_csv(out / "tables/ranks.csv").itertuples()
    assert (ranks.method, ranks.quantity, ranks.passed) == ("on_off", "n", True)
    thresholds = pd.read_csv(out / "tables/thresholds.csv").query("target_rate < 1e-6")
    bases = thresholds.set_index("method")["basis"].dropna().to_dict()
    assert (bases["bayes"], bases["count"]) == ("importance sampling", "subset simulation")


def test_significance_agrees_with_the_fits_own_scrambles(calibrated, release, tmp_path):
    calibration = Calibration.read(calibrated[0] / "out/calibration.nc")
    query = {"data": release, "seasons": "IC86_I", "ra": 77.36, "dec": 5.69, "cores": 1}
    own = run_fit(FitQuery(**query, trials=5000), tmp_path / "fit").summary["p_value"][0]
    found = calibration.significance(tmp_path / "fit/posterior.nc")
    assert found.p_lo < own < found.p_hi < 2 * found.p_lo
    run_fit(FitQuery(**query, trials=0, radius=3), tmp_path / "other")
    with pytest.raises(InputError, match=r"differs in .*region"):
        calibration.significance(tmp_path / "other/posterior.nc")
    pair = {"name": ["A", "B", "C"], "ra_deg": [10, 11, 200], "dec_deg": [5.69] * 3}
    del query["ra"], query["dec"]
    run_fit(FitQuery(**query, catalogue=pair, trials=0), tmp_path / "list")
    lines = significance_answer(calibration.significances(tmp_path / "list/posterior.nc"))
    assert re.match(r"C: p = .*all 3 sources, C has.*A: It has neighbours", " ".join(lines))


def test_an_edit_refits_only_its_method_and_an_exception_is_shown(calibrated):
    folder, calibrate = calibrated

    def batches():
        return {path: path.stat().st_mtime_ns for path in folder.glob("out/batches/*/*.nc")}

    before = batches()
    (folder / "count.py").write_text("def count(events, analysis):\n    return events['energy']\n")
    run = calibrate()
    assert run.returncode == 1
    assert re.match(r"The method count failed on source in replicate 0 .*seed is \d+", run.stderr)
    assert re.search(r'(?s)count.py", line 2, in count.*KeyError', run.stderr)
    assert batches() == {path: at for path, at in before.items() if ".count-" not in str(path)}


def test_a_list_has_rates_for_each_source_and_for_all(release, tmp_path):
    catalogue = {"name": ["=A", "007"], "ra_deg": [10, 200], "dec_deg": [20, -40]}
    config = {"calibration": SMALL["calibration"] | {"target_rates": [0.1, 1e-3]}}
    options = {"data": release, "seasons": "IC40", "replicates": 40, "cores": 1, "config": config}
    result = run_calibration(CalibrationQuery(catalogue=catalogue, **options), tmp_path / "out")
    rows = result.summary.query("method == 'bayes_factor'").set_index(["target_rate", "name"])
    deep = rows.loc[1e-3, "statistic_threshold"]
    assert deep["(list)"] > max(deep["=A"], deep["007"])
    fits = read_rows(tmp_path / "out/fits.nc").query("kind == 'background' and replicate % 2 == 1")
    sources = fits[fits["name"] != "(list)"]
    hits = sources["bayes_factor_statistic"] > sources["name"].map(rows.loc[0.1, "threshold"])
    rates = result.tables["list_rates"].set_index(["method", "target_rate"])
    assert rates.loc[("bayes_factor", 0.1), "n_false"] == sources.loc[hits, "replicate"].nunique()


def test_a_folder_with_the_users_files_is_refused(release, tmp_path):
    (tmp_path / "tables").mkdir()
    with pytest.raises(InputError, match="tables exists"):
        run_calibration(CalibrationQuery(data=release, ra=1, dec=2), tmp_path)


def test_a_method_joins_any_study_without_refitting_ours(results, tmp_path):
    shutil.copytree(results.parents[1], tmp_path, dirs_exist_ok=True)
    save_examples(tmp_path)
    ours = {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/smoke/batches/*/*.nc")}
    extended = results_of(tmp_path, "calibration", methods=[f"{tmp_path}/count.py:count"])
    assert all(path.stat().st_mtime_ns == at for path, at in ours.items())
    power, before = (pd.read_csv(folder / "tables/power.csv") for folder in (extended, results))
    assert len(power.query("method == 'count'")) == len(power.query("method == 'llh'"))
    pd.testing.assert_frame_equal(power.query("method != 'count'").reset_index(drop=True), before)
