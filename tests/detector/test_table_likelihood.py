"""The table likelihood, against the published boxes that it smooths."""

import itertools

import numpy as np
import pytest
from scipy.stats import ks_2samp

from nucalib.detector import Detector, Events, Season, Selection, Uptime, read_detector
from nucalib.detector.area import AreaTable
from nucalib.detector.background.shrinkage import refined
from nucalib.detector.likelihood.ang_err_bins import ANG_ERR_CENTRES, ang_err_bin
from nucalib.detector.likelihood.band_density import band_density
from nucalib.detector.likelihood.table import TableLikelihood
from nucalib.detector.response import build_response
from nucalib.detector.smearing import smearing_from_boxes
from nucalib.frequentist import unit_flux
from nucalib.simulate import SourceSimulator, stream
from nucalib.sky import Region, Source


@pytest.fixture(scope="module")
def detector(test_data):
    return read_detector(test_data / "icecube_14year_partial.zip").only(["IC40", "IC86_I"])


def rates(likelihood, events, source, offset, flux):
    row, weight = likelihood.source_terms(events, source, offset)
    return (weight * likelihood.spectrum_table(source, flux[None])[0, row]).sum(axis=1)


def test_bands_share_an_edge_equally_and_stand_alone_far_from_it():
    energy, dec = np.array([2.0, 3.0]), np.radians([-90, -10, -8, 90])
    boxes = np.float32([[3, 0, 0.01]] * 3)
    table = smearing_from_boxes(energy, dec, np.arange(3), boxes, 2 * boxes, np.ones(3))
    shares = table.band_shares(np.radians([-90, -11, -10.5, -10, -9, -8, -7, 90]))
    assert shares[:, 1] == pytest.approx([0, 0, 0.25, 0.5, 1, 0.5, 0, 0])
    assert shares.sum(axis=1) == pytest.approx(1)


def test_without_smoothing_the_prior_counts_as_so_many_events():
    found = refined(np.array([0.5, 0.5]), np.array([8.0, 0.0]), (), prior_events=2)
    assert found == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize(("season", "dec"), list(itertools.product([0, 1], [-40, 3, 70])))
def test_the_smoothed_density_keeps_the_tables_distributions(detector, season, dec):
    table, rng = detector.seasons[season].response.smearing, stream(0)
    band, true_bin = table.band(np.radians(dec)), rng.integers(7 if dec < 0 else 1, 11, 40_000)
    smooth = band_density(table, int(band)).draw(rng, true_bin, 0)
    boxes = table.draw(rng, np.full(true_bin.size, band), 2.25 + true_bin / 2)
    for of in (
        lambda x: x[0],
        lambda x: x[1],
        lambda x: ang_err_bin(x[2]),
        lambda x: x[1] / ANG_ERR_CENTRES[ang_err_bin(x[2])],
    ):
        assert ks_2samp(of(smooth), of(boxes), method="asymp").statistic < 0.03


def test_the_rate_integrates_to_the_expected_count(detector):
    """By Monte Carlo over Ê, AngErr and offset, in a region that loses a good part."""
    source, rng, size = Source("on an edge", 1.0, 0.0), stream(1), 2_000_000
    selection = Selection(Region.circle(1.0, 0.0, np.radians(1.5)), 3.05)
    likelihood, flux = TableLikelihood(detector), unit_flux(detector.log_energy_edges, 2.3)
    offset, zeros = np.radians(1.5) * rng.random(size), np.zeros(size)
    energy, ang_err = rng.uniform(3.05, 8, size), rng.choice(ANG_ERR_CENTRES, size)
    events = Events(rng.integers(2, size=size), zeros, energy, ang_err, zeros, zeros)
    volume = 2 * (8 - 3.05) * ANG_ERR_CENTRES.size * np.radians(1.5) * 2 * np.pi * np.sin(offset)
    expected = likelihood.source_exposure(selection, source) @ flux
    assert np.mean(rates(likelihood, events, source, offset, flux) * volume) == pytest.approx(
        expected, rel=0.02
    )
    simulated = SourceSimulator(detector, selection, "detector").poisson_signal(
        rng, source, flux * 50_000 / expected
    )
    assert len(simulated) == pytest.approx(50_000, rel=0.03)


def test_an_events_rate_has_no_step_at_any_bands_edge(detector):
    likelihood, flux = TableLikelihood(detector), unit_flux(detector.log_energy_edges, 2.5)
    ones = np.ones(3)
    events = Events(np.ones(3, np.intp), ones, np.array([3.0, 4.0, 5.0]), ones / 100, ones, ones)
    for edge in detector.seasons[1].response.smearing.dec_edges[16:-1:3]:
        sources = [Source("here", 0.0, edge + step * 1e-7) for step in (-1, 1)]
        south, north = (rates(likelihood, events, source, ones / 100, flux) for source in sources)
        assert south == pytest.approx(north, rel=1e-3)


def test_seasons_may_bin_true_energy_differently():
    def season(energy_edges):
        """Each block has one box, whose Ê is its own true energy."""
        size, whole = energy_edges.size - 1, np.radians([-90, 90])
        lower = np.float32([[low, 0, 0.005] for low in energy_edges[:-1]])
        upper = np.float32([[high, 0.01, 0.006] for high in energy_edges[1:]])
        table = smearing_from_boxes(
            energy_edges, whole, np.arange(size), lower, upper, np.ones(size)
        )
        area = AreaTable(energy_edges, whole, np.ones((1, size)))
        uptime = Uptime(np.zeros(1), np.ones(1))
        return Season("s", uptime, build_response(area, table, np.linspace(2, 5, 31)))

    seasons = season(np.array([2.0, 3, 4, 5])), season(np.array([2.0, 3.5, 5]))
    source, ones, flux = Source("here", 0.0, 0.3), np.ones(2), np.geomspace(1, 0.1, 30)

    def of(own, number):
        events = Events(np.full(2, number), ones, np.array([3.2, 3.8]), ones / 180, ones, ones)
        return rates(TableLikelihood(Detector(own)), events, source, ones / 300, flux)

    for number, alone in enumerate(seasons):
        assert of(seasons, number) == pytest.approx(of((alone,), 0), rel=1e-9)
