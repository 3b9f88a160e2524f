"""Joint fits, and above all of sources whose regions overlap."""

import numpy as np
import pytest
from astropy.coordinates import angular_separation
from bayes.cases import MOST_SIGMAS, THREE_SOURCES, case, named, source_at

from nucalib.bayes.associations import associations
from nucalib.bayes.summary import source_summary, total_summary

# A ring of 3° across right ascension 0, so that each 5° circle overlaps its six nearest or more.
RING = [
    source_at(20 + 3 * np.sin(angle), 0.04, 3.2 * np.cos(angle) % 360, f"source {number}")
    for number, angle in enumerate(np.arange(8) * np.pi / 4)
]
COUNTS = np.array([60, 0, 25, 0, 120, 12, 0, 40])
ONE_TEV = {"min_energy_reco": "1 TeV"}


def in_any_circle(ra, dec):
    return np.any([angular_separation(s.ra, s.dec, ra, dec) <= np.radians(5) for s in RING], axis=0)


@pytest.fixture(scope="module")
def ring():
    """The fit is given the events of one wide circle, of which it must choose its own."""
    wide = case(RING, selection=ONE_TEV | {"radius": "9 deg"})
    events, setup = (
        wide.sky(*((int(count), 2.0) for count in COUNTS)),
        case(RING, selection=ONE_TEV),
    )
    return setup, events, setup.fit(events)


def test_each_event_counts_once(ring):
    _, events, result = ring
    inside = in_any_circle(events.ra, events.dec)
    assert 0.2 < inside.mean() < 0.8
    assert np.array_equal(result.events.mjd, events.mjd[inside])
    assert associations(result).origin.sum(axis=1) == pytest.approx(np.ones(inside.sum()))


def test_each_piece_of_sky_counts_once(ring):
    setup, _, result = ring
    season, edges = setup.model.detector.seasons[0], setup.model.detector.log_energy_edges
    step = np.radians(0.04)
    dec, ra = (np.arange(*np.radians(ends), step) for ends in ((11.01, 29), (-10.01, 10)))
    solid_angle = in_any_circle(ra, dec[:, None]).sum(axis=1) * np.cos(dec) * step**2
    response, sky = season.response, setup.observatory.sky
    passing = response.reco_probability(3.0).sum(axis=1)[response.smearing.band(dec)]
    exposure = season.livetime * solid_angle[:, None] * response.area.at(np.sin(dec)) * passing
    values = {name: draws[0] for name, draws in named(setup.model, result.theta).items()}
    expected = [
        values["diffuse_flux"] * sky.diffuse_cell_intensity(edges, values["diffuse_gamma"]),
        values["atmospheric_flux"] * sky.atmospheric_cell_intensity(edges).at(np.sin(dec)),
    ]
    counts = np.exp(result.mixture.log_counts(result.theta[:1])[0, -2:])
    assert counts == pytest.approx([(exposure * flux).sum() for flux in expected], rel=1e-3)


def test_overlapping_sources_are_recovered(ring):
    setup, _, result = ring
    assert result.diagnostics.converged, result.diagnostics
    draws, summary = named(setup.model, result.theta), source_summary(result)
    truth = {
        "n": COUNTS,
        "gamma": 2.0,
        "atmospheric_flux": setup.observatory.backgrounds.atmospheric_flux,
    }
    for name, value in truth.items():
        assert np.all(abs(draws[name].mean(axis=0) - value) < 3.5 * draws[name].std(axis=0)), name
    assert list(summary["name"]) == [source.name for source in RING]
    assert (summary["p_detect"][COUNTS >= 25] > 0.999).all()
    assert (summary["p_detect"][COUNTS == 0] < 0.99).all()
    total, summed = total_summary(result), draws["n"].sum(axis=1)
    assert total["n_mean"] == pytest.approx(COUNTS.sum(), abs=MOST_SIGMAS * summed.std())
    assert np.mean(summed > total["n_lower_bound"]) == pytest.approx(0.95, abs=0.002)


def test_each_source_keeps_its_own_prior():
    centres = np.array([[43.0, 1.6], [44.5, 2.0], [42.0, 2.8]])
    own = [
        {
            "luminosity": {"centre": f"{10**log_l} erg / s", "width": 0.1},
            "index": {"centre": index, "width": 0.05},
        }
        for log_l, index in centres
    ]
    setup = case(THREE_SOURCES, own_priors=own, livetime="10 d")
    summary = source_summary(setup.fit(setup.sky()))
    found = summary[["log10_luminosity_mean", "gamma_mean"]].to_numpy()
    assert found == pytest.approx(centres, abs=0.01)
