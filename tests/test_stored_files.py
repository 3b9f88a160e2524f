"""What a released version stored still opens, whole."""

import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

from nucalib.api import load_config, read_rows
from nucalib.cli import app


@pytest.fixture
def version_1(test_data):
    return test_data / "stored_v1"


@pytest.mark.parametrize("name", ["fits.nc", "ranks.nc"])
def test_rows_keep_every_column(version_1, name):
    stored = xr.load_dataset(version_1 / name).to_dataframe().reset_index(drop=True)
    pd.testing.assert_frame_equal(read_rows(version_1 / name), stored, check_dtype=False)


@pytest.mark.parametrize("name", ["config.yaml", "smoke.yaml"])
def test_a_config_keeps_the_intervals_of_its_own_prior(version_1, name):
    assert load_config(version_1 / name).priors.intervals == "stated"


def test_a_calibration_gives_the_same_p_value(version_1):
    files = [str(version_1 / name) for name in ("calibration.nc", "single_source.nc")]
    assert "3.8e-05" in CliRunner().invoke(app, ["significance", *files]).output
