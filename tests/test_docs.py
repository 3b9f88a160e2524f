"""The manual's commands run, and what it points to exists."""

import json
import math
import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import typer

from nucalib.api import LlhQuery, search_sources
from nucalib.cli import app
from nucalib.config.schema import config_schema
from nucalib.io.files import PROJECT

PAGES = [PROJECT / "README.md", *PROJECT.glob("*/README.md"), *PROJECT.glob("docs/*.md")]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_tutorial(tmp_path, test_data):
    (tmp_path / "data").symlink_to(test_data)
    variables = os.environ | {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    for language, code in blocks(PROJECT / "docs/tutorial.md"):
        command = [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
        run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
    assert "Stan fits" in run.stdout
    flare, window, field, galaxy, simulated = (
        pd.read_csv(tmp_path / name / "summary.csv").iloc[0]
        for name in ("flare", "window", "field", "galaxy", "both")
    )
    # IceCube published 13 ± 5 events about MJD 57004, and 79 of index 3.2 at 5.0e-14 /GeV/cm²/s.
    assert abs(flare["t0_mjd"] - 57004) < 40
    assert 8 < flare["ns"] < 18
    assert window["n_lo"] < 13 < window["n_hi"]
    assert math.hypot(field["ra_deg"] - 40.67, field["dec_deg"] + 0.01) < 0.3
    assert galaxy["ts"] > 20
    assert galaxy["p_value"] < 1e-4
    assert galaxy["ns_lo"] < 79 < galaxy["ns_hi"]
    # The flux at 1 TeV depends steeply on the index, so it is compared at the published one.
    query = LlhQuery(data=test_data / "ngc1068_2022", ra=40.67, dec=-0.01, gamma=3.2, trials=0)
    assert search_sources(query).summary["flux_1tev"][0] / 5.0e-14 == pytest.approx(1, abs=0.3)
    assert simulated["n_lo"] < 40 < simulated["n_hi"]
    assert simulated["p_value"] < 0.01


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_commands_and_imports_exist(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link
    for language, code in blocks(page):
        if language == "python":
            exec("\n".join(re.findall(r"^from nucalib.*", code, re.MULTILINE)), {})
        for line in re.findall(r"^nucalib (?!run|data)([^&\n]*)", code, re.MULTILINE):
            name, *words = shlex.split(line, comments=True)
            options = typer.main.get_command(app).commands[name].params
            known = {spelling for option in options for spelling in option.opts}
            assert {word for word in words if word.startswith("--")} <= known


def test_the_schema_is_that_of_the_config():
    """`make schema` writes it anew."""
    stored = json.loads((PROJECT / "workflow/schemas/config.schema.json").read_text())
    assert stored == config_schema()
