import numpy as np
import pytest

from nucalib.detector.local_frame import azimuth_and_zenith
from nucalib.io.number_files import write_numbers
from nucalib.release_layout import find_tables


@pytest.mark.parametrize("size", [0, 500])
def test_numbers_read_back(tmp_path, size):
    values = 10 ** np.random.default_rng(0).uniform(-40, 12, size)
    write_numbers(tmp_path / "table", "# a b", [values, -values])
    header, *rows = (tmp_path / "table").read_text().splitlines()
    assert header == "# a b"
    assert [[float(cell) for cell in row.split()] for row in rows] == [[v, -v] for v in values]


@pytest.mark.parametrize("season", ["IC40", "IC86_I"])
def test_local_coordinates_are_those_of_real_events(release, season):
    with find_tables(release)["events"][season].open() as file:
        columns = np.loadtxt(file, unpack=True)
    ra, dec, azimuth, zenith = np.radians(columns[3:])
    our_azimuth, our_zenith = azimuth_and_zenith(columns[0], ra, dec)
    sideways = np.angle(np.exp(1j * (our_azimuth - azimuth))) * np.sin(zenith)
    error = np.degrees(np.hypot(sideways, our_zenith - zenith))
    # Aberration, 0.006°, is left out. Six real events at the very zenith are off by up to 0.034°.
    assert error[zenith > np.radians(0.02)].max() < 0.015
