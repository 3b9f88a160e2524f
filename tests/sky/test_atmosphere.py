import numpy as np
import pytest
import xarray as xr

from nucalib.errors import InputError
from nucalib.sky import Cosmology, PowerLaw, SkyModel, read_atmosphere
from nucalib.sky.builtin_atmosphere import builtin_atmosphere

BAND = PowerLaw(1e2, 1e8)


def table():
    """(2 + cos zenith) E⁻³, which interpolation reproduces exactly."""
    cos_zenith, energy = np.linspace(-1, 1, 5), np.geomspace(10, 1e9, 9)
    flux = np.outer(2 + cos_zenith, energy**-3.0)
    coords = {"cos_zenith": cos_zenith, "energy": energy}
    return xr.Dataset({"flux": (("cos_zenith", "energy"), flux)}, coords)


def read(dataset, folder):
    dataset.to_netcdf(folder / "flux.nc")
    return read_atmosphere(folder / "flux.nc")


@pytest.mark.parametrize(
    "arrange", [lambda t: t, lambda t: t.transpose(), lambda t: t.sortby("cos_zenith", False)]
)
def test_total_and_direction_by_hand(tmp_path, arrange):
    atmosphere = read(arrange(table()), tmp_path)
    assert atmosphere.total_flux(BAND) == pytest.approx(4 * np.pi * 2 / (2 * 1e4), rel=1e-4)
    cells = atmosphere.cell_intensity(np.log10([999, 1001]), BAND)
    # Neutrinos from the north come up through the Earth, at cos(zenith) = −1.
    np.testing.assert_allclose(cells.at(np.array([1, -0.3]))[:, 0], [2e-9, 4.6e-9], rtol=1e-5)


def test_shape_is_normalised_over_the_whole_sky(tmp_path):
    sky = SkyModel(read(table(), tmp_path), BAND, BAND, "earth", Cosmology())
    cells = sky.atmospheric_cell_intensity(np.linspace(1, 9, 801))
    assert 4 * np.pi * cells.at(0.0).sum() == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t.rename(flux="phi"), "variable flux"),
        (lambda t: t.assign(flux=t.flux.assign_attrs(units="m-2")), "is in m-2"),
        (lambda t: -t, "not negative"),
        (lambda t: t.where(t.energy < 1e8), "finite"),
        (lambda t: t.sel(cos_zenith=slice(-1, 0)), "must cover -1 to 1"),
        (lambda t: t.isel(cos_zenith=[0, 1, 1, 4]), "distinct"),
    ],
)
def test_bad_table_gives_one_line(tmp_path, spoil, cause):
    with pytest.raises(InputError, match=rf"^\S*flux\.nc.*{cause}.*\.$"):
        read(spoil(table()), tmp_path)


@pytest.mark.parametrize("energies", [np.geomspace(1e3, 1e9, 9), np.linspace(1, 9, 9)])
def test_table_that_misses_the_lowest_energy_is_refused(tmp_path, energies):
    atmosphere = read(table().assign_coords(energy=energies), tmp_path)
    sky = SkyModel(atmosphere, BAND, BAND, "earth", Cosmology())
    with pytest.raises(InputError, match="energy_min, which is 100 GeV"):
        sky.atmospheric_cell_intensity(np.linspace(2, 9, 71))


def test_mceq_total_and_its_built_in_fit(test_data):
    mceq = read_atmosphere(test_data / "mceq_h4a_sibyll23c.nc")
    assert mceq.total_flux(BAND) == pytest.approx(3.07e-5, rel=0.005)
    edges, sin_dec = np.linspace(2, 8, 61), np.linspace(-1, 1, 401)
    fitted, tabulated = (
        model.cell_intensity(edges, BAND).at(sin_dec) for model in (builtin_atmosphere(), mceq)
    )
    np.testing.assert_allclose(fitted, tabulated, rtol=0.05)
