"""Settings reach the study as they were typed."""

import subprocess
import sys

import pytest
from snakemake.cli import parse_config

from nucalib.config import load_config, resolve_config
from nucalib.config.fields import merged
from nucalib.config.loading import typed_settings
from nucalib.errors import InputError
from nucalib.study.running.folder import init_study

NAMES = ["2024_01", "007", "1.10", "1e3", "0x10", "true", "no", "nan", "2024-01-31"]


def configured(*arguments):
    return resolve_config(merged(parse_config(arguments), typed_settings([], arguments)))


def test_a_folder_from_init_runs_under_the_typed_name_with_its_edited_config(tmp_path):
    init_study(tmp_path)
    (tmp_path / "mine.csv").write_text("name,ra,dec\nmine,40,10\n")
    stage = tmp_path / "config/stages/population.yaml"
    stage.write_text("population: {sources: mine.csv, draws: 0}\n")
    command = [sys.executable, "-m", "snakemake", "population", "--cores", "1"]
    run = subprocess.run([*command, "--config", "name=2024_01"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stderr
    assert [path.name for path in tmp_path.glob("results/*")] == ["2024_01"]
    inputs = tmp_path / "results/2024_01/inputs"
    assert '"name": "2024_01"' in (inputs / "provenance.json").read_text()
    assert "mine" in (inputs / "sources.csv").read_text()


@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_text_on_the_command_line_and_in_a_file(tmp_path, name):
    (path := tmp_path / "named.yaml").write_text(f"name: {name}\n")
    assert configured(f"name={name}").name == load_config(path).name == name
    assert typed_settings([path], []) == {"name": name}
    assert typed_settings([path], ["name=last"]) == {"name": "last"}


@pytest.mark.parametrize("name", ["2024_01", "flux #2.nc", "new: flux.nc", "[old]"])
def test_a_path_is_text(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).touch()
    assert configured(f"atmosphere={name}").atmosphere == name


def test_lists_numbers_and_null_keep_their_meaning():
    config = configured("seasons=[IC86_II]", "seed=1_000", "mceq={primary_tag: null, site: 007}")
    assert (config.seasons, config.seed) == (("IC86_II",), 1000)
    assert (config.mceq.primary_tag, config.mceq.site) == (None, "007")


@pytest.mark.parametrize("argument", ["name=", "selection={radius: 3 deg"])
def test_a_value_that_is_missing_or_cut_short_names_its_key(argument):
    with pytest.raises(InputError, match=f"Config key {argument.partition('=')[0]}"):
        configured(argument)
