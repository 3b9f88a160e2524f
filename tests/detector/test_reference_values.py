"""Counts from the 10-year release, against what other programs and the paper find."""

from dataclasses import replace

import numpy as np
import pytest

from nucalib.arrays import bin_index, midpoints
from nucalib.detector import Selection, read_detector, read_events
from nucalib.detector.likelihood.folding import sky_exposure, source_exposure
from nucalib.sky import Cosmology, PowerLaw, Region, SkyModel, Source, read_atmosphere

BAND = PowerLaw(1e2, 1e8)
FINE = np.linspace(2, 9, 701)
EVERYTHING = Selection(Region.north_of(-np.pi / 2))


@pytest.fixture(scope="module")
def sky(test_data):
    atmosphere = read_atmosphere(test_data / "mceq_h4a_sibyll23c.nc")
    return SkyModel(atmosphere, BAND, BAND, "source", Cosmology())


def background_counts(detector, selection, sky, diffuse_flux):
    edges = detector.log_energy_edges
    atmospheric = sky_exposure(detector, selection, sky.atmosphere.cell_intensity(edges, BAND))
    diffuse = sky_exposure(detector, selection) @ sky.diffuse_cell_intensity(edges, 2.5)
    return atmospheric.sum(), diffuse_flux * diffuse


def source_count(detector, selection, sky, source, luminosity, index):
    flux = luminosity * sky.source_cell_flux(source, detector.log_energy_edges, index)
    return source_exposure(detector, selection, source) @ flux


def binned_exposure(detector, dec):
    """cm² s in each of the `FINE` cells, with areas constant in their bins as in the references."""
    exposure = 0
    for season in detector.seasons:
        table = season.response.area_table
        area = table.area[bin_index(table.dec_edges, dec)]
        exposure += season.livetime * area[..., bin_index(table.log_energy_edges, midpoints(FINE))]
    return exposure


def test_livetimes_and_events(release):
    days = [376.36, 353.58, 316.05, 332.96, 331.98, 362.94, 370.68, 365.35, 357.33, 410.64]
    assert [s.uptime.days for s in read_detector(release).seasons] == pytest.approx(days, abs=0.005)
    detector, events = read_events(release)
    assert detector.season_names == ["IC40", "IC86_I"]
    assert np.bincount(events.season).tolist() == [36_900, 136_244]


def test_skyllh_tutorial_flux(release):
    detector, spectrum, index = read_detector(release), PowerLaw(1e2, 1e9), 2.16856
    total = 1.422e-15 / spectrum.density(1e3, index)
    flux = total * spectrum.cell_fractions(detector.log_energy_edges, index)
    count = source_exposure(detector, EVERYTHING, Source("TXS", 0, np.radians(5.7))) @ flux
    assert count == pytest.approx(14.58, rel=0.05)
    binned = binned_exposure(detector, np.radians(5.7)) @ spectrum.cell_fractions(FINE, index)
    assert total * binned == pytest.approx(14.57, abs=0.01)


def test_yearly_northern_backgrounds(ten_years_of_ic86, sky):
    north = Selection(Region.north_of(np.radians(-5)))
    counts = background_counts(ten_years_of_ic86, north, sky, sky.diffuse_flux(1.8e-18, 1e5, 2.5))
    assert np.divide(counts, 10) == pytest.approx([76_500, 570], rel=0.05)

    strips = np.linspace(np.sin(np.radians(-5)), 1, 2001)
    exposure = binned_exposure(ten_years_of_ic86, np.arcsin(midpoints(strips))) / 10
    atmospheric = sky.atmosphere.cell_intensity(FINE, BAND).at(midpoints(strips))
    diffuse = sky.diffuse_flux(1.8e-18, 1e5, 2.5) * sky.diffuse_cell_intensity(FINE, 2.5)
    binned = [2 * np.pi * np.diff(strips) @ (exposure * f).sum(1) for f in (atmospheric, diffuse)]
    assert binned == pytest.approx([76_500, 570], rel=0.01)


@pytest.mark.parametrize(
    ("dec", "redshift", "luminosity", "index", "expected"),
    [
        (5.5, 0.04, 5.8e43, 2.05, 15.0),
        (29.3, 0.43, 5.8e45, 2.30, 5.3),
        (28.5, 0.13, 5.3e44, 2.52, 5.3),
        (15.4, 0.06, 6.6e43, 1.99, 6.4),
        (20.8, 0.17, 1.6e45, 1.62, 6.1),
        (62.3, 0.12, 1.81e44, 1.81, 1.3),
    ],
)
def test_papers_sources(ten_years_of_ic86, sky, dec, redshift, luminosity, index, expected):
    source = Source("", 0, np.radians(dec), redshift)
    count = source_count(ten_years_of_ic86, EVERYTHING, sky, source, luminosity, index)
    # The reference values are rounded to 0.1.
    assert count == pytest.approx(expected, abs=0.05 * expected + 0.05)
    flux = luminosity * sky.source_cell_flux(source, FINE, index)
    assert binned_exposure(ten_years_of_ic86, source.dec) @ flux == pytest.approx(
        expected, abs=0.06
    )


def test_region_that_hierarchical_nu_simulated(ten_years_of_ic86, sky):
    source = Source("", *np.radians([183.6, 5.5]), 0.04)
    selection = Selection(Region.circle(source.ra, source.dec, np.radians(5)), np.log10(300))
    sky = replace(sky, source_frame="earth")
    diffuse_flux = sky.diffuse_flux(1.8e-18, 1e5, 2.5)
    counts = [
        source_count(ten_years_of_ic86, selection, sky, source, 5.8e43, 2.05),
        *background_counts(ten_years_of_ic86, selection, sky, diffuse_flux),
    ]
    assert counts == pytest.approx([14.85, 3875.5, 20.33], rel=0.05)


def test_area_has_no_step_at_ngc_1068(release):
    detector = read_detector(release)
    flux = PowerLaw(1e2, 1e9).cell_fractions(detector.log_energy_edges, 3.2)
    south, north = (
        source_exposure(detector, EVERYTHING, Source("", 0, np.radians(dec))) @ flux
        for dec in (-0.01, 0.01)
    )
    # The bins on either side give 49.6 and 58.4 events for one flux.
    assert north / south == pytest.approx(1, abs=0.003)
