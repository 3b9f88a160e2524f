"""MCEq itself, with a small database in place of its own. The workflow's tests check the flux."""

import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import xarray as xr

from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.stages.mceq.flux import checked_database, month_flux

mceq_config = pytest.importorskip("MCEq.config")

# The models that MCEq's docs/v14v13_diff.rst lists for the database of version 1.4.
DOCUMENTED_MODELS = [
    *("Sibyll-2.1", "QGSjetII04", "Epos-LHC"),
    *("Sibyll-2.3d", "Sibyll-2.3e", "QGSjetIII", "DPMJetIII-19.3", "Epos-LHC-R"),
]


def settings(**changes):
    return load_config(mceq={"interaction_model": "QGSJETII04", **changes}).mceq


@pytest.fixture
def database(test_data):
    return test_data / "mceq_substitute_database.h5"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Takes the place of the folder in MCEq's package."""
    (folder := tmp_path / "data").mkdir()
    monkeypatch.setattr(mceq_config, "data_dir", folder)
    monkeypatch.setattr(mceq_config, "mceq_db_fname", mceq_config.mceq_db_fname)
    return folder


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The folder that MCEq downloads from, served on loopback."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(mceq_config, "base_url", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(mceq_config, "release_tag", "")
    yield folder
    server.shutdown()
    server.server_close()


def test_the_default_model_is_in_mceqs_database():
    from MCEq.misc import normalize_hadronic_model_name

    offered = map(normalize_hadronic_model_name, DOCUMENTED_MODELS)
    assert load_config().mceq.interaction_model in offered


def test_another_site_mirrors_its_own_sky(database, test_data):
    flux = month_flux(settings(site="Geneva", zenith_nodes=4), "April", database)
    np.testing.assert_array_equal(flux, flux[::-1])
    # At 100 GeV most mesons decay in any air, so the South Pole's table is a guide.
    paper = xr.load_dataarray(test_data / "mceq_h4a_sibyll23c.nc")
    ours, theirs = (
        np.exp(np.log(table).interp(cos_zenith=flux.cos_zenith, energy=100))
        for table in (flux, paper)
    )
    np.testing.assert_allclose(ours, theirs, rtol=0.16)


def test_solving_with_a_copy_leaves_mceqs_folder_alone(database, own_folder, capfd):
    """MCEq 1.4.3 deletes its previous database, by this name."""
    copy = shutil.copyfile(database, own_folder / "mceq_db_lext_dpm193_v142.h5")
    month_flux(settings(site="Tokyo", zenith_nodes=4), "April", copy)
    assert list(own_folder.iterdir()) == [copy]
    assert copy.read_bytes() == database.read_bytes()
    assert capfd.readouterr() == ("", "")  # neither MCEq nor the server has anything to say


def test_a_database_that_has_gone_is_not_downloaded_over(tmp_path):
    with pytest.raises(InputError, match="is gone"):
        month_flux(settings(), "April", tmp_path / "moved.h5")
    assert not (tmp_path / "moved.h5").exists()


def test_the_database_is_downloaded(database, served, own_folder):
    shutil.copyfile(database, served / mceq_config.mceq_db_fname)
    assert checked_database(settings()) == own_folder / mceq_config.mceq_db_fname


def test_a_failed_download_names_the_alternatives_and_leaves_no_file(own_folder):
    with pytest.raises(InputError, match=r"404.*mceq\.database.*atmosphere: builtin"):
        checked_database(settings())
    assert list(own_folder.iterdir()) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"interaction_model": "SIBYLL2.3c"}, r"is SIBYLL2\.3c, but \S+ offers QGSJETII04\.$"),
        ({"primary_model": "Gaisser"}, "no model of crflux"),
        ({"primary_tag": "H5a"}, "no model of crflux"),
        ({"site": "Atlantis"}, "site is Atlantis, but MCEq offers SouthPole, Karlsruhe"),
    ],
)
def test_settings_are_checked_before_any_solving(database, changes, message):
    with pytest.raises(InputError, match=message):
        checked_database(settings(database=str(database), **changes))
