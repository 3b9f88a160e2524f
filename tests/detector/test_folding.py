"""Expected counts by hand, and event rates that integrate to them."""

import numpy as np
import pytest

from nucalib.arrays import midpoints
from nucalib.detector import Detector, Events, Season, Selection, Uptime
from nucalib.detector.area import AreaTable
from nucalib.detector.builtin import builtin_detector
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP
from nucalib.detector.likelihood.folding import sky_exposure, sky_rows, source_exposure, source_rows
from nucalib.detector.response import build_response
from nucalib.detector.smearing import smearing_from_boxes
from nucalib.sky import Region, Source

SIGMA = np.radians(1)


@pytest.fixture(scope="module")
def plain():
    """One day of 1 cm² with AngErr 1°, and log Ê uniform from 2 to 6."""
    energy, dec, reco = np.array([2.0, 3.0]), np.radians([-90, 90]), np.linspace(2, 6, 21)
    lower, upper = (np.float32([[e, 0, SIGMA] for e in ends]) for ends in (reco[:-1], reco[1:]))
    smearing = smearing_from_boxes(energy, dec, np.zeros(20, int), lower, upper, np.ones(20))
    response = build_response(
        AreaTable(energy, dec, np.ones((1, 1))), smearing, np.linspace(2, 3, 11)
    )
    return Detector((Season("day", Uptime(np.zeros(1), np.ones(1)), response),))


def events_at(log_energy, ang_err, ra, dec):
    columns = [column.ravel() for column in np.broadcast_arrays(log_energy, ang_err, ra, dec)]
    return Events(np.zeros(columns[0].size, int), np.zeros(columns[0].size), *columns)


@pytest.mark.parametrize("dec", [0.0, 1.55, -np.pi / 2])
def test_circle_and_cut_by_hand(plain, dec):
    selection = Selection(Region.circle(1.0, dec, 2 * SIGMA), 4.0)
    source = source_exposure(plain, selection, Source("", 1.0, dec))
    np.testing.assert_allclose(source, 86400 * 0.5 * (1 - np.exp(-2)), rtol=1e-4)
    solid_angle = 2 * np.pi * (1 - np.cos(2 * SIGMA))
    np.testing.assert_allclose(sky_exposure(plain, selection), 86400 * 0.5 * solid_angle, rtol=1e-4)


def test_source_on_a_straight_edge_keeps_half(plain):
    exposure = source_exposure(plain, Selection(Region.north_of(0.0)), Source("", 2.0, 0.0))
    np.testing.assert_allclose(exposure, 86400 / 2, rtol=1e-4)


def test_source_rate_integrates_to_its_exposure(plain):
    source, rings = Source("", 0.0, 0.0), np.linspace(0, 1.5 * SIGMA, 201)
    reco = midpoints(RECO_EDGES)[150:]
    events = events_at(reco[:, None], SIGMA, 0.0, midpoints(rings))
    near, rows = source_rows(plain, events, source)
    weight = np.tile(-2 * np.pi * np.diff(np.cos(rings)), reco.size) * RECO_STEP
    exposure = source_exposure(plain, Selection(Region.circle(0, 0, rings[-1]), 3.0), source)
    np.testing.assert_allclose(weight[near] @ rows, exposure, rtol=1e-4)


def test_sky_rate_integrates_to_its_exposure():
    detector, reco = builtin_detector(), midpoints(RECO_EDGES)[150:]
    strips = np.sin(np.radians(np.linspace(-5, 90, 191)))
    rows = sky_rows(detector, events_at(reco[:, None], SIGMA, 0.0, np.arcsin(midpoints(strips))))
    weight = np.tile(2 * np.pi * np.diff(strips), reco.size) * RECO_STEP
    exposure = sky_exposure(detector, Selection(Region.north_of(np.radians(-5)), 3.0))
    np.testing.assert_allclose(weight @ rows, exposure, rtol=2e-3)


def test_another_livetime_scales_the_exposure(plain):
    selection = Selection(Region.north_of(0.0))
    longer = sky_exposure(plain.with_livetime(3 * 86400), selection)
    np.testing.assert_allclose(longer, 3 * 86400 * 2 * np.pi, rtol=1e-6)
