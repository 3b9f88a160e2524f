"""Angles against astropy, and regions against points thrown over the whole sky."""

import numpy as np
import pytest
from astropy.coordinates import angular_separation, position_angle
from scipy.stats import ks_2samp

from nucalib.arrays import midpoints
from nucalib.sky import Region
from nucalib.sky.angles import bearing, displaced, separation

REGIONS = {
    "across ra 0": Region.circle(0.05, 0.1, 0.3),
    "north pole": Region.circle(1.0, np.pi / 2, 0.3),
    "over the south pole": Region.circle(1.0, -1.45, 0.3),
    "eight overlapping": Region(
        np.linspace(-0.4, 0.5, 8) % (2 * np.pi), np.tile([0.4, 0.6], 4), 0.2
    ),
    "around a hole at the pole": Region(np.arange(8) * np.pi / 4, np.full(8, 1.3), 0.2),
    "twice the same": Region(np.ones(2), np.ones(2), 0.3),
    "north of -5": Region.north_of(np.radians(-5)),
    "whole sky": Region.north_of(-np.pi / 2),
}
each_region = pytest.mark.parametrize("region", REGIONS.values(), ids=REGIONS)


def isotropic(rng, count):
    return rng.uniform(0, 2 * np.pi, count), np.arcsin(rng.uniform(-1, 1, count))


def inside(region, ra, dec):
    angles = angular_separation(ra[:, None], dec[:, None], region.ra, region.dec)
    return (angles <= region.radius).any(axis=1)


def test_angles_match_astropy():
    rng = np.random.default_rng(1)
    pairs = *isotropic(rng, 1000), *isotropic(rng, 1000)
    np.testing.assert_allclose(separation(*pairs), angular_separation(*pairs), atol=1e-12)
    expected = position_angle(*pairs).rad
    np.testing.assert_allclose(bearing(*pairs) % (2 * np.pi), expected, atol=1e-10)
    np.testing.assert_allclose(separation(1.0, 0.0, 1.0, 1e-10), 1e-10)


@pytest.mark.parametrize("dec", [-np.pi / 2, -0.3, 1.5, np.pi / 2])
def test_displacement_has_its_offset_and_bearing(dec):
    rng = np.random.default_rng(2)
    offset, angle = rng.uniform(1e-3, 3.1, 500), rng.uniform(-3.14, 3.14, 500)
    moved = displaced(6.2, dec, offset, angle)
    np.testing.assert_allclose(angular_separation(6.2, dec, *moved), offset, atol=1e-9)
    np.testing.assert_allclose(bearing(6.2, dec, *moved), angle, atol=1e-7)


@each_region
def test_membership_area_and_scatter(region):
    rng = np.random.default_rng(3)
    ra, dec = isotropic(rng, 200_000)
    member = inside(region, ra, dec)
    assert np.array_equal(region.contains(ra, dec), member)
    assert region.dec_range[0] <= dec[member].min() < dec[member].max() <= region.dec_range[1]

    edges = np.linspace(0, np.pi, 4001)
    covered = region.ring_coverage(0.0, np.pi / 2, midpoints(edges))
    fraction = covered @ -np.diff(np.cos(edges)) / 2
    assert member.sum() == pytest.approx(fraction * ra.size, abs=4 * member.sum() ** 0.5)

    scattered = region.scatter(rng, 20_000 / (4 * np.pi * fraction))
    assert scattered[0].size == pytest.approx(20_000, abs=4 * 20_000**0.5)
    assert inside(region, *scattered).all()
    for drawn, thrown in zip(scattered, (ra[member], dec[member]), strict=True):
        assert ks_2samp(drawn, thrown, method="asymp").pvalue > 1e-4


@each_region
def test_rings_about_a_centre_and_about_other_points(region):
    angle, offsets = np.linspace(0, 2 * np.pi, 2000), np.array([0.01, 0.15, 0.25, 0.5, 1.7, 3.0])
    for ra, dec in [(region.ra[0], region.dec[0]), (0.2, 0.3), (4.0, -np.pi / 2)]:
        walked = [inside(region, *displaced(ra, dec, offset, angle)).mean() for offset in offsets]
        np.testing.assert_allclose(region.ring_coverage(ra, dec, offsets), walked, atol=0.005)
