"""The wheel, in a conda environment of its own, runs the study in an empty folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from nucalib.errors import InputError
from nucalib.io.files import PROJECT
from nucalib.toolchain import cmdstan_folder


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_init_and_run(results, tmp_path):
    prefix, study = tmp_path / "environment", tmp_path / "my study"
    create = [Path(sys.prefix, "bin/conda"), "env", "create"]
    if shutil.which("micromamba"):
        create = ["micromamba", "create"]
    run(*create, "--yes", "--quiet", "--prefix", prefix, "--file", PROJECT / "environment.yml")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT)
    ours = ("PYTHONPATH", "CMDSTAN", "NUCALIB_TEST_DATA")
    variables = {name: value for name, value in os.environ.items() if name not in ours}
    run(prefix / "bin/python", "-m", "pip", "install", *tmp_path.glob("*.whl"), env=variables)
    study.mkdir()
    run(prefix / "bin/nucalib", "init", cwd=study, env=variables)
    smoke = ["--cores", "2", "--configfile", "config/smoke.yaml"]
    run(prefix / "bin/nucalib", "run", *smoke, cwd=study, env=variables)
    assert "Findings" in (study / "results/smoke/report.html").read_text()
    # Another environment may have other versions of the libraries, and so other rounding.
    installed, checkout = (
        pd.read_csv(f / "tables/power.csv") for f in (study / "results/smoke", results)
    )
    pd.testing.assert_series_equal(installed["n_trials"], checkout["n_trials"])
    assert abs(installed["power"] - checkout["power"]).max() < 0.3
    shutil.rmtree(prefix)


def test_without_cmdstan_one_line_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.delenv("CMDSTAN", raising=False)
    with pytest.raises(InputError, match="conda install -c conda-forge cmdstan"):
        cmdstan_folder()
