"""Real Snakemake and MCEq's real solver, with a small database in place of MCEq's own."""

import os
import shutil

import numpy as np
import pytest
import xarray as xr
from workflow.runs import results_of, snakemake

from nucalib.config import load_config
from nucalib.study.observatory import configured_observatory

_, h5py = map(pytest.importorskip, ["MCEq", "h5py"])
pytestmark = pytest.mark.xdist_group("mceq")

# Four nodes are among the paper's hundred, so zenith angles need no interpolation.
COS_ZENITH = np.linspace(-1, 1, 4)
ENERGY = np.geomspace(1e2, 1e4, 5)


def flux_in(path, energy=ENERGY):
    """[cos_zenith, energy]"""
    flux = xr.load_dataarray(path).sel(cos_zenith=COS_ZENITH, method="nearest", tolerance=1e-6)
    log_flux = [np.interp(np.log(energy), np.log(flux.energy), row) for row in np.log(flux.values)]
    return np.exp(log_flux)


@pytest.fixture(scope="module")
def settings(test_data, tmp_path_factory):
    copy = tmp_path_factory.mktemp("database") / "my copy.h5"
    shutil.copyfile(test_data / "mceq_substitute_database.h5", copy)
    return {
        "database": str(copy),
        "interaction_model": "QGSJETII04",
        "months": ["January", "July"],
        "zenith_nodes": len(COS_ZENITH),
    }


@pytest.fixture(scope="module")
def inputs(settings, tmp_path_factory):
    return results_of(tmp_path_factory.mktemp("mceq"), "mceq", mceq=settings) / "inputs"


@pytest.fixture(scope="module")
def table(inputs):
    return inputs / "atmosphere_mceq.nc"


@pytest.fixture(scope="module")
def paper(test_data):
    """Solved by others, with SIBYLL 2.3c, for a whole year."""
    return test_data / "mceq_h4a_sibyll23c.nc"


def test_januarys_flux_is_near_the_papers(inputs, paper):
    """The bounds are those known of this database, to two digits. It has no charm."""
    january = inputs / "mceq/January.nc"
    ratio = (flux_in(january) / flux_in(paper)).round(2)
    assert 0.84 <= ratio.min() <= ratio.max() <= 1.11
    ratio = (flux_in(january, [1e6]) / flux_in(paper, [1e6])).round(1)
    assert 0.2 <= ratio.min() <= ratio.max() <= 0.5


def test_the_flux_rises_towards_the_horizon_as_the_papers_does(table, paper):
    """It rises 1.5 to 2.6 times; the hadronic model mostly cancels in the ratio."""
    ours, theirs = (flux[[1, 2]] / flux[[0, 3]] for flux in map(flux_in, (table, paper)))
    np.testing.assert_allclose(ours, theirs, rtol=0.05)


def test_upgoing_neutrinos_come_from_the_northern_air(inputs, table, paper):
    def excess_from_below(path):
        flux = flux_in(path)
        return flux[0] / flux[-1] - 1

    # Summer's thin air lets more mesons decay.
    assert (excess_from_below(inputs / "mceq/January.nc") < 0).all()
    assert (excess_from_below(inputs / "mceq/July.nc") > 0).all()
    # About 2% is left over a year, whose sign an upside-down table would reverse.
    np.testing.assert_allclose(excess_from_below(table), excess_from_below(paper), atol=0.005)


def test_the_table_is_the_mean_of_the_months(inputs, table):
    january, july = (xr.load_dataarray(inputs / f"mceq/{m}.nc") for m in ("January", "July"))
    np.testing.assert_allclose(xr.load_dataarray(table), (january + july) / 2)


def test_the_table_serves_as_the_atmosphere(table, tmp_path):
    run = snakemake(tmp_path, "--dry-run", atmosphere=str(table))
    assert run.returncode == 0, run.stderr
    ours, builtin = (
        configured_observatory(load_config(atmosphere=name)).sky for name in (str(table), "builtin")
    )
    band = ours.diffuse_spectrum
    # Another hadronic model, and four nodes miss the peak at the horizon.
    assert ours.atmosphere.total_flux(band) == pytest.approx(
        builtin.atmosphere.total_flux(band), rel=0.15
    )


def test_only_a_changed_database_solves_again(inputs, settings):
    def plan():
        return snakemake(inputs.parents[2], "mceq", "--dry-run", mceq=settings).stdout

    os.utime(settings["database"])
    assert "Nothing to be done" in plan()
    with h5py.File(settings["database"], "a") as database:
        database.attrs["note"] = "edited"
    os.utime(settings["database"], (0, 0))
    assert "rule mceq_month" in plan()


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        (
            {"interaction_model": "SIBYLL23C"},
            "Config key mceq.interaction_model is SIBYLL23C, but my copy.h5 offers QGSJETII04.\n",
        ),
        ({"database": "absent.h5"}, "absent.h5 is not MCEq's database; set mceq.database"),
    ],
)
def test_bad_settings_stop_before_any_month(settings, tmp_path, changes, line):
    run = snakemake(tmp_path, "mceq", mceq=settings | changes)
    assert run.returncode != 0
    assert line in run.stderr
    assert "Traceback" not in run.stderr
    assert "rule mceq_month" not in run.stderr
