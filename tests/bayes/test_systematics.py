"""The table likelihood's tilt and scales, against a response that is distorted by hand."""

from dataclasses import replace

import numpy as np
import pytest
from bayes.cases import SOURCE_1, THREE_SOURCES, case, named

from nucalib.arrays import midpoints
from nucalib.bayes.associations import associations
from nucalib.bayes.conditional import Conditional
from nucalib.bayes.limits import upper_limits
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.config import load_config
from nucalib.config.physics import SYSTEMATICS
from nucalib.errors import InputError
from nucalib.simulate import Simulator, stream
from nucalib.simulate.reconstruction import Miscalibration
from nucalib.sky.angles import separation
from nucalib.study.skies import background_truth

TABLE = {"likelihood": "table", "livetime": "3 yr", "selection": {"radius": "3 deg"}}
FIXED = {key: {"distribution": "fixed"} for key in SYSTEMATICS}


@pytest.fixture(scope="module")
def setup():
    return case(**TABLE)


def theta_at(setup, tilt=0.0, energy_scale=1.0, angular_scale=1.0):
    model, theta = setup.model, background_truth(setup.model, setup.observatory.backgrounds)
    theta[:2], theta[model.components[-1].shape[0]] = (np.log(1e44), 2.4), -tilt
    theta[list(model.scale_columns.values())] = np.log([energy_scale, angular_scale])
    return theta[None]


def test_templates_give_the_rates_of_events_that_are_moved_back(setup):
    """A shift of 0.08 dex is four bins of Ê, and lies between two templates."""
    model, events, likelihood = setup.model, setup.sky((300, 2.4)), setup.model.likelihood
    theta, mixture = theta_at(setup, tilt=0.15, energy_scale=10**0.08), model.mixture(events)
    moved = replace(events, log_energy_reco=events.log_energy_reco - 0.08)
    tilt = (10 ** midpoints(model.detector.log_energy_edges) / 1e3) ** 0.15
    plain = model.atmospheric_rows(moved, likelihood.sky_rows(moved)) @ tilt
    plain *= setup.observatory.backgrounds.atmospheric_flux
    error = np.log(mixture.component_rates(2, theta)[:, 0] / plain)
    assert abs(error.mean()) < 0.003
    assert np.quantile(abs(error), 0.95) < 0.03

    theta, own = theta_at(setup, angular_scale=1.15), events.component == 0
    offset = separation(SOURCE_1.ra, SOURCE_1.dec, events.ra, events.dec) / 1.15
    row, weight = likelihood.source_terms(events, SOURCE_1, offset)
    table = likelihood.spectrum_table(SOURCE_1, model.components[0].flux(theta))[0]
    plain = (weight * table[row]).sum(axis=1) / 1.15**2
    error = np.log(mixture.component_rates(0, theta)[:, 0] / plain)[own]
    assert np.quantile(abs(error), 0.95) < 0.03


@pytest.mark.parametrize("truth", [(0.15, 0.85, 1.1), (-0.1, 1.2, 0.9)])
def test_a_bright_sky_gives_its_tilt_and_scales_back(setup, truth):
    model, theta, rng = setup.model, theta_at(setup, *truth), stream(3)
    scales = Miscalibration(*truth[1:])
    simulator = Simulator(model.detector, model.selection, "table", model.sky, scales=scales)
    backgrounds = replace(setup.observatory.backgrounds, atmospheric_tilt=truth[0])
    source = simulator.fixed_signal(rng, SOURCE_1, model.components[0].flux(theta)[0], 1500)
    result = setup.fit(type(source).concatenate([simulator.background(rng, backgrounds), source]))
    assert result.converged
    draws = named(model, result.theta)
    for name, value in zip(SYSTEMATICS, truth, strict=True):
        assert abs(draws[name].mean() - value) < 3.5 * draws[name].std()
    assert draws["energy_scale"].std() < 0.03
    assert draws["angular_scale"].std() < 0.03
    assert draws["gamma"].mean() == pytest.approx(2.4, abs=0.1)


@pytest.mark.parametrize("pooling", ["independent", "shared"])
def test_the_conditional_likelihood_is_the_whole_one(pooling):
    setup = case(THREE_SOURCES, pooling, **TABLE)
    model, mixture = setup.model, setup.model.mixture(setup.sky((12, 2.2), (30, 2.5)))
    group, theta = model.groups[0], model.draw_prior(stream(4), 45)
    theta[:, [group.norm, *group.shape]] = np.log(1e44), 2.3
    without = theta.copy()
    without[:, group.norm] -= 60
    found = Conditional.given(mixture, group, theta).log_likelihood(
        np.array([[2.3]]), theta[:1, :1]
    )
    assert found[:, 0, 0] == pytest.approx(
        mixture.log_likelihood(theta) - mixture.log_likelihood(without), abs=0.01
    )


@pytest.mark.parametrize(
    "priors",
    [
        FIXED,
        FIXED | {"energy_scale": {"distribution": "fixed", "centre": 0.9}},
        {"atmospheric_tilt": {"distribution": "uniform", "min": -0.1, "max": 0.4}},
        {"energy_scale": {"distribution": "loguniform", "min": 0.5, "max": 2}},
    ],
    ids=["none", "known", "flat tilt", "any energy scale"],
)
def test_stan_and_quadrature_agree_with_any_priors(priors):
    setup = case(**TABLE, priors=priors)
    result = setup.fit(setup.sky((5, 2.1)))
    assert result.converged
    assert fit_by_quadrature(setup.model, result.mixture).log_odds == pytest.approx(
        result.log_odds[0], abs=0.2
    )
    free = {key for key in SYSTEMATICS if priors.get(key, {}).get("distribution") != "fixed"}
    assert free == named(setup.model, result.theta).keys() & set(SYSTEMATICS)


def test_no_event_gives_poissons_limit(setup):
    limits = upper_limits(setup.fit(setup.sky()[:0]))
    assert limits["events"].to_numpy() == pytest.approx(2.303, rel=0.02)


def test_true_energies_have_no_sawtooth(setup):
    """In the table's own bins, each posterior would jump at every fifth cell.

    The first two cells are left out, as the area is constant below its first bin's centre.
    """
    found = associations(setup.fit(setup.sky((30, 2.0))), 200)
    assert found.energy.sum(axis=1) == pytest.approx(1)
    bends = abs(np.diff(found.energy[:, 2:], 2)).max(axis=1) / found.energy.max(axis=1)
    assert np.quantile(bends, 0.99) < 0.25


def test_an_angular_scale_wider_than_its_parabola_is_refused():
    with pytest.raises(InputError, match=r"angular_scale.*twice min"):
        load_config(priors={"angular_scale": {"min": 0.5, "max": 2}})
