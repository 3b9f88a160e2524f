"""The manual's commands run, and what it points to exists."""

import json
import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import typer

from nucalib.cli import app
from nucalib.config.schema import config_schema
from nucalib.io.files import PROJECT

PAGES = [PROJECT / "README.md", *PROJECT.glob("*/README.md"), *PROJECT.glob("docs/*.md")]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_tutorial(tmp_path):
    variables = os.environ | {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    for language, code in blocks(PROJECT / "docs/tutorial.md"):
        command = [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
        run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
    assert "Stan fits" in run.stdout
    (row,) = pd.read_csv(tmp_path / "ngc1068/summary.csv").itertuples()
    assert row.n_lo < 40 < row.n_hi
    assert row.p_value < 0.01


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
