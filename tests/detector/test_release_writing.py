import numpy as np
import pytest

from nucalib.detector.fixed_width import decimal, scientific, write_columns
from nucalib.detector.local_frame import azimuth_and_zenith
from nucalib.release_layout import find_tables


@pytest.mark.parametrize("places", [0, 1, 5, 8])
@pytest.mark.parametrize("scale", [0.01, 3, 250, 6e4])
def test_decimals_are_pythons(places, scale):
    values = np.random.default_rng(places).uniform(-scale, scale, 500)
    text = [row.tobytes().decode().strip() for row in decimal(values, places).T]
    assert text == [f"{value:z.{places}f}" for value in values]


def test_scientific_numbers_read_back(tmp_path):
    values = np.append(
        [0, 1, 9.9999999e-5, 1e-3], 10 ** np.random.default_rng(0).uniform(-40, 12, 500)
    )
    write_columns(tmp_path / "table", "# a b", [scientific(values, 6), scientific(-values, 6)])
    read = np.loadtxt(tmp_path / "table")
    np.testing.assert_allclose(read, np.stack([values, -values], axis=1), rtol=6e-7)


def test_a_table_may_have_no_rows(tmp_path):
    write_columns(tmp_path / "table", "# a", [decimal([], 3)])
    assert (tmp_path / "table").read_text() == "# a\n"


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
