import pandas as pd
import pytest
from typer.testing import CliRunner

from nucalib.cli import app


@pytest.fixture
def command(release, tmp_path):
    """Runs a command on the real events, and returns its summary and what it printed."""

    def run(name, *arguments):
        arguments = [name, "--data", release, "--out", tmp_path / "out", "--cores", 1, *arguments]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return pd.read_csv(tmp_path / "out/summary.csv"), result.output

    return run
