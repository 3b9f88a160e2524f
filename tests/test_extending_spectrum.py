"""The manual's example of a new spectrum, applied to a copy of the project."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import gamma, gammaincc

from nucalib.io.files import PROJECT

SCRIPT = """
import json
from pathlib import Path

import numpy as np

from nucalib.bayes import fit
from nucalib.bayes.summary import source_summary
from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.plots.posterior.density import LABELS
from nucalib.study.observatory import configured_observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import scenario_skies

small = {"likelihood": "rayleigh", "livetime": "1 yr", "selection": {"radius": "2 deg"}}
config = load_config(Path("example.yaml"), simulator="matched", **small)
scenario = Scenario("injected", 5.5, 0.5, n_injected=30.0, index=2.0, counts="fixed")
skies = scenario_skies(config, configured_observatory(config), scenario)
result = fit(skies.model, skies.replicate(0).events, np.random.default_rng(0), odds=False)
spectrum = skies.model.sky.spectrum_at_earth(skies.model.sources[0])
try:
    load_config(priors={"sharpness": {"max": 5}})
except InputError as error:
    refusal = str(error)
found = {
    "summary": json.loads(source_summary(result).iloc[0].to_json()),
    "mean_energy": float(spectrum.mean_energy(0.5)),
    "label": LABELS["sharpness"],
    "refusal": refusal,
}
print(json.dumps(found))
"""


def example_blocks():
    text = (PROJECT / "docs/extending.md").read_text()
    section = text.split("## A new spectrum\n")[1].split("\n## ")[0]
    return re.findall(r"^```(\w+)\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


def apply_example(project):
    for language, code in example_blocks():
        heading, body = code.split("\n", 1)
        if language == "yaml":
            (project / "example.yaml").write_text(code)
        elif language == "python":
            (project / heading.removeprefix("# ")).write_text(body)
        elif language == "diff":
            path = project / heading.removeprefix("--- ")
            for hunk in body.split("@@\n"):
                lines, text = hunk.splitlines(keepends=True), path.read_text()
                before = "".join(line[1:] for line in lines if not line.startswith("+"))
                assert text.count(before) == 1, before
                path.write_text(text.replace(before, "".join(line[1:] for line in lines)))


def test_the_example_is_configured_simulated_fitted_and_reported(tmp_path):
    for folder in ("src", "stan", "config"):
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    apply_example(tmp_path)
    own = {"PYTHONPATH": str(tmp_path / "src"), "NUCALIB_CACHE": str(tmp_path / "cache")}
    own["CXXFLAGS_PROGRAM"] = "-O0"  # CmdStan puts these flags last, after conda's -O2
    command = [sys.executable, "-c", SCRIPT]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | own, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout)

    # A fit converges only if Stan's log density is Python's.
    summary = found["summary"]
    assert summary["converged"]
    assert summary["n_lo"] < 30 < summary["n_hi"]
    assert 1 < summary["sharpness_lo"] < summary["sharpness_median"] < summary["sharpness_hi"] <= 2
    assert found["label"] == "sharpness of the cutoff $s$"
    assert found["refusal"] == (
        "Config key priors.sharpness.max is 5: it must be at least 0.1 and at most 3."
    )

    # From E₁ up, ∫ E^k exp(−(E / E_c)²) dE = E_c^(k + 1) Γ((k + 1) / 2, (E₁ / E_c)²) / 2.
    # The index is 0.5, and the source lies at z = 0.5.
    order = (np.array([0.5, -0.5]) + 1) / 2
    energy, number = gamma(order) * gammaincc(order, (100 / 3e4) ** 2)
    assert found["mean_energy"] == pytest.approx(3e4 * energy / number / 1.5, rel=1e-4)
