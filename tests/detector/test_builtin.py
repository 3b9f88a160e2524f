"""The built-in model against the tables that it was fitted to."""

import json
import runpy
import sys

import numpy as np
import pytest
from scipy.stats import ks_2samp

from nucalib.detector import builtin
from nucalib.detector.seasons import SECONDS_PER_YEAR
from nucalib.files import PROJECT
from nucalib.sky import PowerLaw, builtin_atmosphere, read_atmosphere
from nucalib.sky.splines import read_model


@pytest.fixture(scope="module")
def responses(ten_years_of_ic86):
    return [d.seasons[0].response for d in (builtin.builtin_detector(), ten_years_of_ic86)]


def test_ten_unbroken_years_over_the_whole_sky():
    (season,) = builtin.builtin_detector().seasons
    assert (season.name, season.uptime.start.size) == ("IC86_II", 1)
    assert season.livetime == pytest.approx(10 * SECONDS_PER_YEAR)
    assert season.response.area.at(np.linspace(-1, 1, 101)).min() > 0


def exposure(response, dec, log_energy_min):
    passing = response.reco_probability(log_energy_min).sum(axis=1)
    return response.area.at(np.sin(dec)) * passing[response.smearing.band(dec)]


@pytest.mark.parametrize("log_energy_min", [0, np.log10(300), 3])
def test_counts_at_every_northern_declination(responses, test_data, log_energy_min):
    dec, edges = np.radians(np.linspace(-5, 90, 1901)), responses[0].log_energy_edges
    ours, tabulated = (exposure(response, dec, log_energy_min) for response in responses)
    spectra = PowerLaw(1e2, 1e9).cell_fractions(edges, np.linspace(1.5, 3.5, 21)).T
    np.testing.assert_allclose(ours @ spectra, tabulated @ spectra, rtol=0.05)

    fitted, mceq = (
        atmosphere.cell_intensity(edges, PowerLaw(1e2, 1e8)).at(np.sin(dec))
        for atmosphere in (
            builtin_atmosphere.builtin_atmosphere(),
            read_atmosphere(test_data / "mceq_h4a_sibyll23c.nc"),
        )
    )
    np.testing.assert_allclose((ours * fitted).sum(1), (tabulated * mceq).sum(1), rtol=0.05)


def test_hard_sources_in_the_south(responses):
    dec = np.radians(np.linspace(-90, -5, 851))
    spectra = PowerLaw(1e2, 1e9).cell_fractions(responses[0].log_energy_edges, np.array([1.5, 2.5]))
    ours, tabulated = (exposure(response, dec, 0) @ spectra.T for response in responses)
    np.testing.assert_allclose(ours, tabulated, rtol=0.05)


@pytest.mark.parametrize("band", range(3))
def test_distributions_of_every_block(responses, band):
    rng = np.random.default_rng(band)
    for log_energy in np.arange(2.25, 9, 0.5):
        truth = np.full(30_000, band), np.full(30_000, log_energy)
        ours, tabulated = (response.smearing.draw(rng, *truth) for response in responses)
        pairs = zip(
            [*ours, ours[1] / ours[2]], [*tabulated, tabulated[1] / tabulated[2]], strict=True
        )
        assert max(ks_2samp(*pair, method="asymp").statistic for pair in pairs) < 0.04


def test_script_reproduces_the_shipped_coefficients(release, test_data, tmp_path, monkeypatch):
    shipped = [builtin.MODEL_FILE, builtin_atmosphere.MODEL_FILE]
    for module, path in zip((builtin, builtin_atmosphere), shipped, strict=True):
        monkeypatch.setattr(module, "MODEL_FILE", tmp_path / path.name)
    monkeypatch.setattr(sys, "argv", ["", str(release), str(test_data / "mceq_h4a_sibyll23c.nc")])
    runpy.run_path(str(PROJECT / "scripts/fit_builtin.py"), run_name="__main__")
    for path in shipped:
        old, new = [], []
        json.loads(path.read_text(), parse_float=lambda text, to=old: to.append(float(text)))
        json.loads(
            (tmp_path / path.name).read_text(),
            parse_float=lambda text, to=new: to.append(float(text)),
        )
        assert new == pytest.approx(old, abs=0.02)
        assert read_model(path)["credit"].startswith("Fitted to")
