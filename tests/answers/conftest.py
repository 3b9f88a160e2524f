"""The commands as a user runs them, on the real events or on scrambles with injected sources."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks._real_skies import real_data, scramble_with, write_sky
from benchmarks._releases import unpacked_release
from nucalib.cli import app
from nucalib.simulate import stream


@dataclass
class Answer:
    folder: Path
    text: str

    def __getitem__(self, table):
        return pd.read_csv(self.folder / f"{table}.csv")

    @property
    def headline(self):
        return self.text.splitlines()[0]

    def row(self, name="source"):
        return self["summary"].set_index("name").loc[name]


@pytest.fixture(scope="session")
def data(release):
    return real_data(release)


@pytest.fixture(scope="session")
def detector(data):
    return data.sample.real_sky.detector


@pytest.fixture(scope="session")
def release_of(release, detector, tmp_path_factory):
    """Writes any events as a release that has the real tables."""
    tables = unpacked_release(tmp_path_factory.mktemp("tables"), release)
    return lambda events: write_sky(tmp_path_factory.mktemp("sky"), tables, detector, events)


@pytest.fixture(scope="session")
def sky_with(release_of, data):
    """Writes a scramble of the real events, and these signals, as a release."""
    return lambda *signals: release_of(
        scramble_with(stream(0), data.sample.real_sky.events, *signals)
    )


@pytest.fixture
def ask(release, tmp_path):
    numbers = count()

    def run(command, *options, data=release):
        out = tmp_path / f"out{next(numbers)}"
        words = [command, "--data", data, "--out", out, "--cores", 1, *options]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return Answer(out, result.output)

    return run
