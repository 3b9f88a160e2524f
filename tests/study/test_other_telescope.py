"""A telescope in the Mediterranean, which is blind north of δ = 60°."""

from dataclasses import replace

import numpy as np
import pytest
from detector import small_release as small
from erfa import hd2ae

from nucalib.analysis.methods.llh.query import LlhQuery
from nucalib.analysis.methods.llh.sources import search_sources
from nucalib.config import load_config
from nucalib.detector import read_detector
from nucalib.detector.formats.storage import load_detector, save_detector
from nucalib.errors import InputError
from nucalib.site import SOUTH_POLE, Site
from nucalib.sky import Atmosphere, PowerLaw
from nucalib.sky.builtin_atmosphere import builtin_atmosphere
from nucalib.study.observatory import configured_observatory
from nucalib.study.simulated_release import simulate_release

BAND, EDGES = PowerLaw(1e2, 1e8), np.array([3.0, 3.1, 5.0, 5.1])


@pytest.fixture
def telescope(tmp_path, monkeypatch):
    monkeypatch.setenv("NUCALIB_CACHE", str(tmp_path / "cache"))
    folder, area = tmp_path / "telescope", small.area_rows(3000)
    area[:, 2:4] = np.where(area[:, 2:4] == 30, 60, area[:, 2:4])
    area[area[:, 2] == 60, 4] = 0
    smearing = small.smearing_rows(bands=(-90, 0, 60, 90))
    smearing[smearing[:, 2] == 60, 4:] = 0
    small.write_response(folder, "SEA", area, smearing)
    small.write_season(folder, "SEA_2025")
    (folder / "site.yaml").write_text("name: a telescope\nlatitude_deg: 36.27\n")
    return folder


@pytest.mark.parametrize("latitude", [36.27, -30, 0, 90])
def test_the_atmosphere_is_averaged_along_erfas_path_below_the_horizon(latitude):
    polar = builtin_atmosphere().cell_intensity(EDGES, BAND)
    ours = replace(builtin_atmosphere(), site=Site(latitude)).cell_intensity(EDGES, BAND)
    for dec in (-80, -45.5, -3, 20, 50):
        altitude = hd2ae(np.linspace(0, 2 * np.pi, 5000), *np.radians([dec, latitude]))[1]
        below = altitude[altitude < np.radians(5)]
        assert Site(latitude).sees(dec) == bool(below.size)
        if below.size:
            expected = polar.at(-np.sin(below)).mean(axis=0)
            np.testing.assert_allclose(ours.at(np.sin(np.radians(dec))), expected, rtol=0.01)


def test_the_equator_by_hand():
    """With a flux of 2 + cos(zenith), the celestial equator is below from 85° to 275°."""
    cos_zenith, energy = np.linspace(-1, 1, 5), np.geomspace(10, 1e9, 9)
    polar = Atmosphere(cos_zenith, energy, np.outer(2 + cos_zenith, energy**-3.0))
    moved = replace(polar, site=Site(0))
    mean_cosine = -np.sin(np.radians(85)) / np.radians(95)
    ratio = moved.cell_intensity(EDGES, BAND).at(0.0) / polar.cell_intensity(EDGES, BAND).at(0.0)
    np.testing.assert_allclose(ratio, (2 + mean_cosine) / 2, rtol=1e-4)
    assert moved.total_flux(BAND) == polar.total_flux(BAND)
    assert SOUTH_POLE.declination_range == (-5, 90)


def test_the_site_reaches_the_jobs_and_sets_which_declinations_a_study_takes(telescope, tmp_path):
    def config(dec):
        positions = [{"dec": f"{dec} deg", "redshift": 0.1}]
        return load_config(detector=str(telescope), calibration={"positions": positions})

    save_detector(read_detector(telescope), tmp_path / "detector.npz")
    observatory = configured_observatory(config(-60), load_detector(tmp_path / "detector.npz"))
    assert observatory.sky.atmosphere.site == Site(36.27)
    assert config(-60).tail.declinations == (5.5, 30)
    with pytest.raises(InputError, match=r"positions\[0\].dec .* south of 58.73 deg"):
        config(60)
    with pytest.raises(InputError, match="rises and sets"):
        observatory.detector.site.require_pole("A flare search")


def test_a_southern_source_is_simulated_and_found_and_the_blind_sky_refused(telescope, tmp_path):
    (tmp_path / "sources.csv").write_text("name,ra,dec,index,events\nVela,128,-45,2,100\n")
    population = {"sources": str(tmp_path / "sources.csv")}
    config = load_config(detector=str(telescope), livetime="10 d", population=population)
    events = simulate_release(config, tmp_path / "sky")
    assert events.component.min() >= -2
    assert read_detector(tmp_path / "sky").site == Site(36.27)
    found = search_sources(LlhQuery(data=tmp_path / "sky", ra=128, dec=-45)).summary
    assert found["ns"][0] == pytest.approx(100, rel=0.25)
    with pytest.raises(InputError, match="no effective area"):
        search_sources(LlhQuery(data=tmp_path / "sky", ra=128, dec=80))


def test_an_unstated_site_is_never_taken_for_the_south_pole(telescope, tmp_path):
    (telescope / "site.yaml").unlink()
    assert read_detector(telescope).season_names == ["SEA_2025"]
    with pytest.raises(InputError, match="needs the telescope's latitude"):
        simulate_release(load_config(detector=str(telescope)), tmp_path / "sky")


@pytest.mark.parametrize("line", ["latitude: 36", "latitude_deg: 36 N", "latitude_deg: 136"])
def test_a_bad_site_gives_one_line(telescope, line):
    (telescope / "site.yaml").write_text(line)
    with pytest.raises(InputError, match=r"site\.yaml.*latitude_deg"):
        read_detector(telescope)


def test_an_empty_band_where_there_is_area_is_refused(telescope):
    small.write(telescope / "irfs/SEA_effectiveArea.csv", small.AREA, small.area_rows())
    with pytest.raises(InputError, match="no events of any energy at declination 60"):
        read_detector(telescope)
