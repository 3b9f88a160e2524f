"""The Python API with what a notebook has."""

import datetime

import arviz_stats
import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.coordinates import SkyCoord
from astropy.table import QTable
from astropy.time import Time

from nucalib.analysis.queries.arguments import tabulated
from nucalib.api import (
    FitQuery,
    FlareQuery,
    InputError,
    LlhQuery,
    fit_sources,
    run_fit,
    search_sources,
)

TXS = SkyCoord(77.3582, 5.6931, unit="deg")
PER_TEV = u.Unit("1 / (TeV cm2 s)")


def test_astropys_objects_make_the_plain_query():
    query = FitQuery(
        data="a",
        position=TXS.galactic,
        radius=120 * u.arcmin,
        min_energy=0.3 * u.TeV,
        mjd_min=Time("2014-12-13T00:01:07.184", scale="tt"),
        mjd_max=datetime.date(2014, 12, 14),
        seasons="IC40, IC59",
        trials=np.int64(5),
        seed=1e3,
    )
    numbers = query.ra, query.dec, query.radius, query.min_energy, query.mjd_min, query.mjd_max
    assert numbers == pytest.approx((77.3582, 5.6931, 2, 300, 57004, 57005), abs=1e-7)
    assert (query.seasons, query.trials, query.seed) == (("IC40", "IC59"), 5, 1000)
    flares = FlareQuery(data="a", ra=2 * u.hourangle, dec="-00:30:00", sigma_max=12 * u.h)
    assert (flares.ra, flares.dec, flares.sigma_max) == pytest.approx((30, -0.5, 0.5))


@pytest.mark.parametrize(
    "catalogue",
    [
        TXS,
        SkyCoord([TXS, TXS.directional_offset_by(0, 1 * u.deg)]).fk4,
        QTable({"name": ["TXS"], "ra": [TXS.ra.to(u.rad)], "dec": [TXS.dec]}),
        QTable({"where": [TXS.galactic]}),
        pd.DataFrame({"Name": ["TXS"], "RA": ["05:09:25.97"], "Dec": [5.6931]}).set_index("Name"),
        {"ra": [77.3582], "dec": [5.6931]},
    ],
    ids=["SkyCoord", "FK4", "Quantities", "SkyCoord column", "DataFrame", "dict"],
)
def test_catalogues_in_memory(catalogue):
    source = LlhQuery(data="a", catalogue=catalogue).entries()[0].source
    assert np.degrees([source.ra, source.dec]) == pytest.approx([77.3582, 5.6931], abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"min_energy": 0.1}, "^min_energy is 0.1; it must"),
        ({"min_energy": 3 * u.deg}, "^min_energy is 3.0 deg, which does not convert to GeV"),
        ({"ra": 1.0}, "^Give both ra and dec"),
        ({"ra": [1, 2], "dec": [1, 2]}, r"^ra is \[1, 2\]; give one number"),
        ({"ra": "noon", "dec": 1}, "^ra is noon"),
        ({"position": (1, 2)}, "^position is"),
        ({"trials": 2.5}, "^trials is 2.5"),
        ({"seed": None}, "^seed is None"),
        ({"mjd_min": "yesterday"}, "^mjd_min is 'yesterday'"),
        ({"catalogue": 5}, "^catalogue is 5"),
        ({"catalogue": pd.DataFrame({"ra": [1], "dec": [95]})}, "^catalogue, row 1: dec is 95"),
        ({"position": TXS, "spectrum": lambda energy: -energy}, "^spectrum gives -100 at 100 GeV"),
        ({"position": TXS, "spectrum": lambda: 1}, "^spectrum gives no dN/dE"),
        ({"position": TXS, "config": {"likelyhood": "table"}}, "did you mean likelihood"),
        ({"position": TXS, "data": "absent"}, "^data names absent"),
    ],
)
def test_bad_input_names_the_argument(test_data, arguments, message):
    with pytest.raises(InputError, match=message):
        fit_sources(FitQuery(**{"data": test_data / "txs_2018"} | arguments))


@pytest.mark.parametrize(
    "spectrum",
    [
        lambda energy: 1e-12 * PER_TEV * (energy / u.TeV) ** -2,
        lambda gev: 1e-12 * PER_TEV * (gev / 1e3) ** -2,
        lambda energy: 1e-12 * u.Unit("TeV / (cm2 s)"),
        lambda gev: 1e-9 / gev**2,
    ],
)
def test_each_way_to_write_index_two(spectrum):
    energy, flux, _ = tabulated(spectrum, 1e2, 1e8).T
    np.testing.assert_allclose(flux * energy**2, 1e-9)


def test_a_function_or_a_table_is_the_power_law(test_data):
    def best(**spectrum):
        query = LlhQuery(data=test_data / "txs_2018", seasons="IC86b", position=TXS, **spectrum)
        return search_sources(query).quantities()[0]

    plain, energy = best(gamma=2.5), [0.1, 1e5] * u.TeV
    for spectrum in (
        lambda gev: 1e-15 * (gev / 1e3) ** -2.5,
        lambda energy: 1e-12 * PER_TEV * (energy / u.TeV).to_value("") ** -2.5,
        QTable({"energy": energy, "sed": 1e-12 * PER_TEV * energy**2 * energy.value**-2.5}),
    ):
        found = best(spectrum=spectrum)
        assert found["ts"] == pytest.approx(plain["ts"], rel=0.01)
        multiple = plain["flux_1tev"].to_value(PER_TEV) / 1e-12
        assert found["table_multiple"] == pytest.approx(multiple, rel=0.01)
    assert found["position"].separation(TXS).deg < 1e-6


@pytest.mark.parametrize("sources", [1, 2])
def test_the_stored_posterior_suits_arviz(test_data, tmp_path, sources):
    places = SkyCoord([40.67, 50][:sources], [0, 8][:sources], unit="deg")
    config = {"selection": {"radius": 90 * u.arcmin}}
    query = FitQuery(data=test_data / "ngc1068_2022", catalogue=places, config=config, trials=0)
    result = run_fit(query, str(tmp_path))
    assert "Events within 1.5°" in " ".join(result.notes)
    tree = xr.open_datatree(tmp_path / "posterior.nc")
    for node in tree.subtree:
        assert not any(own.isnull().all() for own in node.data_vars.values())
    assert tree["sample_stats"]["diverging"].shape == tree["posterior"]["n"].shape[:2]
    assert arviz_stats.bfmi(tree)["energy"].min() > 0.3
    assert u.Unit(tree["posterior"]["flux_1tev"].units) == u.Unit("1 / (GeV cm2 s)")
    assert all(len(result.quantities(name)) == len(own) for name, own in result.tables.items())
