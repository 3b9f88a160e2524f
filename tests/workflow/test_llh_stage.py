"""The optional stage that runs the real SkyLLH, through real Snakemake."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from nucalib.io.files import PROJECT

CONFIG = """
livetime: 0.5 yr
population: {draws: 0, sources: sources.csv}
llh: {skyllh: {declinations: [], positions: 1}}
"""


def test_skyllh_agrees_on_a_simulated_source(tmp_path):
    pytest.importorskip("skyllh")
    (tmp_path / "sources.csv").write_text("name,ra,dec,index,events\nbright,100,20,2.5,40\n")
    (tmp_path / "small.yaml").write_text(CONFIG)
    command = [sys.executable, "-m", "snakemake", "skyllh", "--cores", "1"]
    command += ["--directory", tmp_path, "--configfile", tmp_path / "small.yaml"]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (fit,) = pd.read_csv(tmp_path / "results/default/skyllh/fits.csv").itertuples()
    assert fit.skyllh_ts > 25
    assert np.allclose([fit.ts, fit.ns], [fit.skyllh_ts, fit.skyllh_ns], rtol=0.1)
    assert fit.gamma == pytest.approx(fit.skyllh_gamma, abs=0.3)
    assert (tmp_path / "results/default/figures/skyllh.pdf").exists()
