"""MCEq's database is not at hand, so its solver is a mock with the real signatures."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest.mock import create_autospec

import numpy as np
import pytest

from nucalib.config import load_config
from nucalib.errors import InputError
from nucalib.sky import read_atmosphere
from nucalib.study.mceq import checked_database, mean_flux, month_flux, write_flux

core, h5py, models = map(pytest.importorskip, ["MCEq.core", "h5py", "crflux.models"])
ENERGY = np.geomspace(10, 1e9, 9)


def write_database(path):
    with h5py.File(path, "w") as database:
        for model in ("SIBYLL23C", "SIBYLL23C_indptrs", "EPOSLHC"):
            database[f"hadronic_interactions/air/{model}"] = [0]


@pytest.fixture
def solver(monkeypatch):
    """Its flux is E⁻³ (1 + θ) for neutrinos and half that for antineutrinos, tripled in July."""
    solver = create_autospec(core.MCEqRun)
    run, solved = solver.return_value, {}
    run.e_grid = ENERGY

    def solve():
        density, angle = solver.call_args.kwargs["density_model"], run.set_theta_deg.call_args[0][0]
        density.set_theta(angle)  # the real atmosphere refuses an angle that it lacks
        flux = ENERGY**-3 * (1 + angle) * (3 if 182 <= density._msis.inp.doy <= 212 else 1)
        solved.update(total_numu=flux, total_antinumu=flux / 2)

    run.solve.side_effect, run.get_solution.side_effect = solve, solved.__getitem__
    monkeypatch.setattr(core, "MCEqRun", solver)
    monkeypatch.setattr(core.config, "mceq_db_fname", core.config.mceq_db_fname)
    return solver


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that MCEq downloads from, served on loopback."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(core.config, "base_url", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(core.config, "release_tag", "")
    monkeypatch.setattr(core.config, "data_dir", tmp_path)
    yield folder
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("site", "angles"), [("SouthPole", [180, 120, 90, 60, 0]), ("Geneva", [0, 60, 90, 60, 0])]
)
def test_the_table_is_the_mean_over_months_of_both_kinds(solver, tmp_path, site, angles):
    config = load_config(mceq={"site": site, "zenith_nodes": 5, "months": ["January", "July"]})
    paths = [tmp_path / f"{month}.nc" for month in config.mceq.months]
    for month, path in zip(config.mceq.months, paths, strict=True):
        write_flux(month_flux(config.mceq, month, tmp_path / "database.h5"), path, config)
    write_flux(mean_flux(paths), tmp_path / "table.nc", config)
    table = read_atmosphere(tmp_path / "table.nc")
    np.testing.assert_allclose(table.cos_zenith, [-1, -0.5, 0, 0.5, 1])
    np.testing.assert_allclose(table.flux, 2 * 1.5 * np.outer(np.add(angles, 1), ENERGY**-3))
    assert solver.call_args.kwargs["interaction_model"] == "SIBYLL23C"
    assert solver.call_args.kwargs["primary_model"] == (models.HillasGaisser2012, "H4a")


def test_the_database_is_downloaded(served, tmp_path):
    write_database(served / core.config.mceq_db_fname)
    assert checked_database(load_config().mceq) == tmp_path / core.config.mceq_db_fname


def test_a_failed_download_names_the_alternatives_and_leaves_no_file(served, tmp_path):
    with pytest.raises(InputError, match=r"404.*mceq\.database.*atmosphere: builtin"):
        checked_database(load_config().mceq)
    assert list(tmp_path.iterdir()) == [served]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"interaction_model": "QGSJET"}, r"offers EPOSLHC, SIBYLL23C\."),
        ({"primary_model": "Gaisser"}, "no model of crflux"),
        ({"primary_tag": "H5a"}, "no model of crflux"),
        ({"site": "Atlantis"}, "site is Atlantis"),
    ],
)
def test_settings_are_checked_before_any_solving(tmp_path, changes, message):
    write_database(path := tmp_path / "copy.h5")
    with pytest.raises(InputError, match=message):
        checked_database(load_config(mceq={"database": str(path), **changes}).mceq)
