"""Equations 1-4 of Capel et al. (2024), by hand, by quadrature and against astropy."""

from dataclasses import replace

import numpy as np
import pytest
from astropy import units
from astropy.cosmology import FlatLambdaCDM
from scipy.integrate import quad

from nucalib.arrays import midpoints
from nucalib.errors import InputError
from nucalib.sky import Cosmology, PowerLaw, SkyModel, Source
from nucalib.sky.builtin_atmosphere import builtin_atmosphere

BAND = PowerLaw(1e2, 1e8)
SKY = SkyModel(builtin_atmosphere(), BAND, BAND, "source", Cosmology())
INDICES = [0.0, 1.0, 1 + 1e-12, 1.5, 2.0, 2 - 1e-12, 2.5, 4.0]


def integral(function, low, high):
    return quad(lambda x: function(np.exp(x)) * np.exp(x), np.log(low), np.log(high), epsabs=0)[0]


def test_inverse_square_spectrum_by_hand():
    spectrum = PowerLaw(1, 10)
    assert spectrum.density(2.0, 2.0) == pytest.approx(0.25 / 0.9)
    assert spectrum.mean_energy(2.0) == pytest.approx(np.log(10) / 0.9)
    assert spectrum.density(np.array([0.99, 10.01]), 2.0).tolist() == [0, 0]


@pytest.mark.parametrize("index", INDICES)
def test_spectrum_is_normalised_and_has_its_mean(index):
    assert integral(lambda e: BAND.density(e, index), 1e2, 1e8) == pytest.approx(1)
    mean = integral(lambda e: e * BAND.density(e, index), 1e2, 1e8)
    assert BAND.mean_energy(index) == pytest.approx(mean)


@pytest.mark.parametrize("index", [1.5, 2.0, 3.0, 3.7])
def test_cells_integrate_flux_times_area_with_bounds_inside_cells(index):
    def area(energy):
        return energy**3.5 / (1 + energy / 500) ** 3

    spectrum, edges = PowerLaw(130, 7e6), np.linspace(2, 9, 71)
    summed = spectrum.cell_fractions(edges, index) @ area(10 ** midpoints(edges))
    exact = integral(lambda e: spectrum.density(e, index) * area(e), 130, 7e6)
    assert summed == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(("hubble", "matter"), [(70, 0.3), (67.7, 0.307), (50, 1.0), (80, 0.0)])
def test_distances_match_astropy(hubble, matter):
    redshift = np.geomspace(1e-5, 20, 30)
    expected = FlatLambdaCDM(hubble, matter).luminosity_distance(redshift).to_value("cm")
    assert Cosmology(hubble, matter).luminosity_distance(redshift) == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize(("frame", "stretch"), [("source", 1.43), ("earth", 1.0)])
def test_energy_flux_in_the_band_is_luminosity_over_area(index, frame, stretch):
    sky, source = replace(SKY, source_frame=frame), Source("a", 0, 0, 0.43)
    spectrum = sky.spectrum_at_earth(source)
    assert (spectrum.energy_min, spectrum.energy_max) == (1e2 / stretch, 1e8 / stretch)
    mean = integral(lambda e: e * spectrum.density(e, index), 1e2 / stretch, 1e8 / stretch)
    distance = FlatLambdaCDM(70, 0.3).luminosity_distance(0.43)
    expected = (1e45 * units.erg / (4 * np.pi * distance**2)).to_value("GeV / cm2")
    assert 1e45 * sky.flux_per_luminosity(source, index) * mean == pytest.approx(
        expected, abs=0, rel=1e-6
    )


def test_indices_broadcast():
    source, edges = Source("a", 0, 0, 0.1), np.linspace(2, 9, 71)
    together = SKY.source_cell_flux(source, edges, np.array([1.5, 3.0]))
    np.testing.assert_allclose(together[1], SKY.source_cell_flux(source, edges, 3.0))


def test_diffuse_flux_returns_the_intensity_that_it_came_from():
    flux = SKY.diffuse_flux(1.8e-18, 1e5, 2.5)
    by_hand = 4 * np.pi * 1.8e-18 * 1e5 / 1.5 * (1e3**1.5 - 1e-3**1.5)
    np.testing.assert_allclose(flux, by_hand)
    assert 4.75e-8 < flux < 4.85e-8
    cell = flux * SKY.diffuse_cell_intensity(np.log10([99_990, 100_010]), 2.5)
    np.testing.assert_allclose(cell / 20, 1.8e-18, rtol=1e-6)


@pytest.mark.parametrize("redshift", [None, 0.0])
def test_luminosity_needs_a_redshift(redshift):
    with pytest.raises(InputError, match="NGC 1068 needs a redshift"):
        SKY.flux_per_luminosity(Source("NGC 1068", 0, 0, redshift), 2.0)
