"""Every spectrum and prior: against its formula, and through Stan, quadrature and the simulator."""

import numpy as np
import pytest
from bayes.cases import MOST_SIGMAS, case, named, source_at
from scipy import stats

from nucalib.bayes import Prior
from nucalib.bayes.predictive import simulate_at
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.bayes.quantities import source_flux
from nucalib.config.physics import EventsPrior
from nucalib.simulate import Simulator
from nucalib.study.methods.quadrature import disagreement

ENERGY = np.geomspace(300, 3e6, 9)
SMALL = {"livetime": "3 yr", "selection": {"radius": "2 deg"}}
# dN/dE up to a factor, at energy e in the spectrum's frame and parameters p.
FORMULAS = {
    "power_law": lambda e, p: e ** -p["gamma"],
    "cutoff": lambda e, p: e ** -p["gamma"] * np.exp(-e / 10 ** p["log10_cutoff_energy"]),
    "broken_power_law": lambda e, p: (
        (x := e / 10 ** p["log10_break_energy"]) ** -np.where(x < 1, p["gamma"], p["gamma_above"])
    ),
    "log_parabola": lambda e, p: (e / 1e3) ** -(p["gamma"] + p["curvature"] * np.log(e / 1e3)),
    "table": lambda e, p: e ** -(2 + p["parameter"]),
}
PRIORS = {
    "normal": ({"centre": 8, "width": 5}, stats.truncnorm(-1.5, 10.4, 8, 5)),
    "uniform": ({}, stats.uniform(0.5, 59.5)),
    "loguniform": ({}, stats.loguniform(0.5, 60)),
    "pareto": ({"alpha": 0.7}, stats.truncpareto(0.7, 120, scale=0.5)),
    "lognormal": ({"centre": 5.5, "width": 0.4}, stats.lognorm(0.4, scale=5.5)),
}


def events_prior(name):
    return {"distribution": name, "centre": 1, "width": 1, "min": 0.5, "max": 60} | PRIORS[name][0]


def with_spectrum(shape, frame, folder):
    spectrum = {"shape": shape, "frame": frame}
    if shape == "table":
        rows = [f"{e},{e ** -(2 + p)},{p}" for p in (0, 0.4, 1) for e in (10.0, 1e4, 1e9)]
        (folder / "family.csv").write_text("\n".join(["energy_gev,flux,parameter", *rows]))
        spectrum["table"] = str(folder / "family.csv")
    return case([source_at(redshift=0.5)], sky={"source_spectrum": spectrum}, **SMALL)


def assert_engines_agree(setup, signal):
    result = setup.fit(setup.sky(signal))
    assert result.diagnostics.converged, result.diagnostics
    assert disagreement(fit_by_quadrature(setup.model, result.mixture), result) < MOST_SIGMAS


@pytest.mark.parametrize("frame", ["source", "earth"])
@pytest.mark.parametrize("shape", FORMULAS)
def test_spectra_follow_their_formulas(shape, frame, tmp_path):
    model = with_spectrum(shape, frame, tmp_path).model
    theta = np.array([[prior.quantile(0.6) for prior in model.priors]])
    values = {name: draws.item() for name, draws in named(model, theta).items()}
    expected = FORMULAS[shape](ENERGY * (1.5 if frame == "source" else 1), values)
    flux = source_flux(model.components[0], theta, ENERGY)[0]
    assert flux / flux[0] == pytest.approx(expected / expected[0], rel=1e-6)


@pytest.mark.parametrize("shape", FORMULAS)
def test_spectra_are_simulated_and_fitted(shape, tmp_path):
    setup = with_spectrum(shape, "source", tmp_path)
    model, source = setup.model, setup.model.components[0]
    theta = np.array([prior.quantile(0.5) for prior in model.priors])
    theta[source.norm] += np.log(5000) - source.log_count(theta[None])[0]
    simulator = Simulator(model.detector, model.selection, "rayleigh", model.sky)
    events = simulate_at(model, simulator, theta, np.random.default_rng(0))
    assert (events.component == 0).sum() == pytest.approx(5000, abs=MOST_SIGMAS * 5000**0.5)
    assert_engines_agree(setup, (15, 2.0))


@pytest.mark.parametrize("logged", [True, False])
@pytest.mark.parametrize("name", PRIORS)
def test_priors_are_scipys(name, logged):
    prior, peer = Prior.from_config(EventsPrior(**events_prior(name)), logged), PRIORS[name][1]
    levels = np.linspace(0.02, 0.98, 9)
    held = prior.quantile(levels)
    value = np.exp(held) if logged else held
    assert value == pytest.approx(peer.ppf(levels), rel=1e-6)
    assert np.ptp(prior.log_density(held) - peer.logpdf(value) - logged * held) < 1e-9


@pytest.mark.parametrize("name", PRIORS)
def test_priors_are_fitted(name):
    priors = {"normalisation": "events", "events": events_prior(name)}
    assert_engines_agree(case([source_at(redshift=0.1)], priors=priors, **SMALL), (3, 2.0))
