import os
from pathlib import Path

import pytest

from nucalib.detector import read_detector
from nucalib.detector.seasons import SECONDS_PER_YEAR


@pytest.fixture(scope="session")
def test_data():
    if not (folder := os.environ.get("NUCALIB_TEST_DATA")):
        pytest.skip("NUCALIB_TEST_DATA does not name the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def release(test_data):
    return test_data / "icecube_10year_ps_partial.zip"


@pytest.fixture(scope="session")
def ten_years_of_ic86(release):
    return read_detector(release).only(["IC86_II"]).with_livetime(10 * SECONDS_PER_YEAR)
