"""Stan's log density, associations and true energies against the paper's equations."""

import numpy as np
import pytest
from bayes.cases import SOURCE_1, THREE_SOURCES, case, named, with_events_near
from bayes.plain import PlainModel, free_parameters, log_prior
from scipy.signal import find_peaks

from nucalib.bayes.associations import associations
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.stan.compression import Compressed
from nucalib.bayes.stan.data import stan_data
from nucalib.bayes.stan.pilot import pilot_coordinates
from nucalib.bayes.stan.sampler import load_program
from nucalib.detector import read_detector

# So small a region loses a good part of a source's events across its edge.
SMALL = {"livetime": "2 yr", "selection": {"radius": "1.5 deg"}}


def one_draw(model, theta):
    return {name: draws[0] for name, draws in named(model, theta[None]).items()}


def assert_stan_is_the_paper(setup, events, pooling):
    model, plain = setup.model, PlainModel(setup, events)
    mixture = model.mixture(events)
    coordinates = pilot_coordinates(model, mixture)
    data = stan_data(coordinates, Compressed.all_events(mixture))
    program, size = load_program(compiled_program()), len(model.priors)

    def values_at(z):
        return one_draw(model, coordinates.theta(z[None])[0][0])

    stan, paper = [], []
    for z in 1.5 * np.random.default_rng(0).standard_normal((8, size)):
        stan.append(program.log_prob({"z": z}, data, sig_figs=12)["lp__"].item())
        slopes = [
            free_parameters(values_at(z + step), pooling)
            - free_parameters(values_at(z - step), pooling)
            for step in 1e-5 * np.eye(size)
        ]
        values, log_jacobian = values_at(z), np.linalg.slogdet(slopes)[1]
        paper.append(plain.log_likelihood(values) + log_prior(values, pooling) + log_jacobian)
        assert values["n"] == pytest.approx(plain.counts(values)[:-2], rel=1e-4)
    assert np.ptp(paper) > 3
    assert np.ptp(np.subtract(stan, paper)) < 2e-3


def test_one_source():
    setup = case(**SMALL)
    assert_stan_is_the_paper(setup, setup.sky((6, 2.05)), "independent")


@pytest.mark.parametrize("pooling", ["independent", "shared", "partial"])
def test_three_sources(pooling):
    setup = case(THREE_SOURCES, pooling, **SMALL)
    assert_stan_is_the_paper(setup, setup.sky((12, 2.05), (3, 2.3)), pooling)


def test_seasons_with_different_responses(release):
    setup = case(detector=read_detector(release).only(["IC40", "IC79", "IC86_III"]), **SMALL)
    events = setup.sky((8, 2.05))
    assert set(events.season) == {0, 1, 2}
    assert_stan_is_the_paper(setup, events, "independent")


@pytest.mark.parametrize("sources", [[SOURCE_1], THREE_SOURCES], ids=["one", "three"])
def test_associations_and_energies_follow_equation_6(sources):
    setup = case(sources, **SMALL)
    result = setup.fit(setup.sky(*[(5, 2.05)] * len(sources)))
    result = type(result)(**vars(result) | {"theta": result.theta[::-15]})
    plain, expected = PlainModel(setup, result.events), 0
    for theta in result.theta:
        rates = plain.rates(one_draw(setup.model, theta))
        expected += np.array([event / event.sum() for event in rates]) / len(result.theta)
    found = associations(result)
    assert found.origin == pytest.approx(expected.sum(axis=2), abs=1e-6)
    assert found.energy == pytest.approx(expected.sum(axis=1), abs=1e-6)


def test_an_event_of_even_odds_has_a_peak_in_energy_for_each_origin():
    """Only a hard source's peak lies far enough from the atmosphere's to stand apart."""
    setup = case(selection={"radius": "2 deg"}, priors={"index": {"centre": 1.2, "width": 0.05}})
    offsets = np.linspace(0.05, 0.6, 8)
    events = with_events_near(setup.sky((30, 1.2)), SOURCE_1, [3.3] * 8, 0.2, offsets)
    found = associations(setup.fit(events))
    event = len(events) - 8 + np.argmin(abs(found.origin[-8:, 0] - 0.5))
    assert 0.35 < found.origin[event, 0] < 0.65
    energy, log_energy = found.energy[event], setup.model.detector.log_energy_edges
    atmospheric, source = log_energy[find_peaks(energy, prominence=0.05 * energy.max())[0]]
    assert atmospheric < 4 < 5 < source
