"""The paper's formulation, with a latent energy for each event, against the fast one."""

import numpy as np
import pytest
from bayes.cases import SOURCE_1, assert_same_mean, assert_same_posterior, case, with_events_near

from nucalib.arrays import bin_index, midpoints
from nucalib.bayes.associations import associations
from nucalib.bayes.stan.latent import fit_latent
from nucalib.simulate import stream


@pytest.fixture(scope="module")
def fits():
    setup = case(livetime="1 yr", selection={"radius": "1.2 deg"})
    events = with_events_near(setup.sky((5, 2.05)), SOURCE_1, [4.0], 0.4, 1.0)
    return setup.fit(events), fit_latent(setup.model, events, stream(3))


def by_draw(fast, of_joint):
    """A function of each draw's probabilities [draw, event, component, cell], given theta."""
    joint = cell_rates(fast)
    return of_joint(joint / joint.sum(axis=(2, 3), keepdims=True))


def cell_rates(result):
    """As [draw, event, component, cell]."""
    model, mixture = result.model, result.mixture
    rows = [reach.rows for reach in mixture.reaches[:-1]]
    rows.append(model.atmospheric_rows(result.events, rows[-1]))
    rates = np.zeros(
        (len(result.theta), mixture.n_events, len(rows), rows[-1].shape[1]), np.float32
    )
    for j, (component, reach) in enumerate(zip(mixture.components, mixture.reaches, strict=True)):
        rates[:, reach.events, j] = component.flux(result.theta)[:, None] * rows[j]
    return rates


def test_parameters_agree(fits):
    fast, latent = fits
    assert latent.diagnostics.converged, latent.diagnostics
    assert_same_posterior(fast, latent)
    assert latent.log_odds == pytest.approx(fast.log_odds, abs=0.05)


def test_associations_agree(fits):
    """Equation 6 at each event's sampled energy, which the fast model never has."""
    fast, latent = fits
    cell = bin_index(latent.model.detector.log_energy_edges, latent.log_energy_true)
    rates = np.take_along_axis(cell_rates(latent), cell[:, :, None, None], axis=3)[..., 0]
    from_source = rates[..., 0] / rates.sum(axis=2)
    expected = by_draw(fast, lambda joint: joint[:, :, 0].sum(axis=2))
    assert expected.mean(axis=0) == pytest.approx(associations(fast).origin[:, 0], abs=5e-3)
    telling = expected.mean(axis=0) > 0.02
    assert telling.sum() >= 5
    assert_same_mean(from_source[:, telling], expected[:, telling], "association")


def test_true_energies_agree(fits):
    fast, latent = fits
    edges = fast.model.detector.log_energy_edges
    mean = by_draw(fast, lambda joint: joint.sum(axis=2) @ midpoints(edges))
    assert_same_mean(latent.log_energy_true, mean, "mean energy")
    cumulative = associations(fast).energy.cumsum(axis=1)
    for level in (0.2, 0.8):
        last = abs(cumulative - level).argmin(axis=1)
        lower_cells = np.arange(edges.size - 1) <= last[:, None]
        below = by_draw(fast, lambda joint, m=lower_cells: (joint.sum(axis=2) * m).sum(axis=2))
        assert_same_mean(latent.log_energy_true < edges[last + 1], below, f"quantile {level}")
