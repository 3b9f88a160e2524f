"""Runs the smoke study through real Snakemake."""

import subprocess
import sys

import pandas as pd
import yaml

from nucalib.io.files import PROJECT
from nucalib.io.provenance import read_rows

SMOKE = PROJECT / "config/smoke.yaml"


def command_line(folder, *arguments, cores=1, **changes):
    """The command that runs the smoke study with some `changes`."""
    path = folder / f"{changes.get('name', 'changes')}.yaml"
    path.write_text(yaml.safe_dump(changes))
    options = ["--cores", cores, "--directory", folder, "--configfile", SMOKE, path]
    return list(map(str, [sys.executable, "-m", "snakemake", *arguments, *options]))


def snakemake(folder, *arguments, **options):
    command = command_line(folder, *arguments, **options)
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)


def results_of(folder, *arguments, **options):
    run = snakemake(folder, *arguments, **options)
    assert run.returncode == 0, run.stderr
    return folder / "results" / options.get("name", "smoke")


def assert_same_tables(results, expected):
    ours, theirs = (read_rows(folder / "fits.nc") for folder in (results, expected))
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    tables = list(results.glob("tables/*.csv"))
    assert len(tables) >= 5
    for table in tables:
        assert table.read_bytes() == (expected / "tables" / table.name).read_bytes(), table.name
