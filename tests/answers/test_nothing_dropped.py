"""Whatever the user passes is used, refused or named as ignored."""

import pytest
from typer.testing import CliRunner

from nucalib.api import InputError, LlhQuery, search_sources
from nucalib.cli import app

each_command = pytest.mark.parametrize("command", ["fit", "llh", "flares"])


@each_command
@pytest.mark.parametrize("option", ["--data", "--ra"])
def test_a_repeated_option_is_refused(release, tmp_path, command, option):
    words = [
        command,
        "--data",
        release,
        "--ra",
        1,
        "--dec",
        2,
        "--out",
        tmp_path / "out",
        option,
        3,
    ]
    with pytest.raises(InputError, match=option):
        CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_a_scan_in_python_is_a_scan(release):
    result = search_sources(LlhQuery(data=release, scan=16, ra=60, dec=6, radius=10))
    assert len(result.tables["scan"]) == pytest.approx(12 * 16**2 * 0.0076, abs=3)


@each_command
def test_unused_columns_are_named(ask, tmp_path, command):
    catalogue = tmp_path / "sources.csv"
    catalogue.write_text("name,ra,dec,tstart,extension\na,226.1,10.5,55000,0.5\n")
    answer = ask(command, "--catalogue", catalogue, "--trials", 0)
    assert "Ignored columns of sources.csv: tstart, extension." in answer.text


def test_unused_options_and_keys_are_named(ask, tmp_path):
    config = tmp_path / "mine.yaml"
    config.write_text("livetime: 2 yr\npriors: {index: {min: 2}}\n")
    options = ["--ra", 226.1, "--dec", 10.5, "--trials", 0, "--config", config]
    assert "Ignored keys of mine.yaml: livetime." in ask("fit", *options).text
    text = ask("llh", *options, "--precision", 0.1).text
    assert "Ignored keys of mine.yaml: livetime, priors." in text
    assert "Ignored options: --precision." in text
