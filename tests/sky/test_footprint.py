"""Footprints against directions that are drawn over the sphere and counted."""

import numpy as np
import pytest

from nucalib.simulate.scramble import RaScrambler
from nucalib.sky import Region
from nucalib.sky.angles import displaced, separation
from nucalib.sky.footprint import Footprint

SHAPES = [
    Footprint(0.05, 0.3, 0.25),
    Footprint(6.2, 0.0, 0.3, south=-0.1),
    Footprint(1.0, 1.45, 0.3),
    Footprint(0.1, half_ra=0.4, south=-0.5, north=0.2),
]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=["cone", "cut cone", "polar", "box"])


def plainly_inside(shape, ra, dec):
    turned = abs(np.angle(np.exp(1j * (ra - shape.ra))))
    in_cone = separation(shape.ra, shape.dec, ra, dec) <= shape.radius
    return in_cone & (turned <= shape.half_ra) & (dec >= shape.south) & (dec <= shape.north)


def sphere(size):
    rng = np.random.default_rng(0)
    return rng.uniform(0, 2 * np.pi, size), np.arcsin(rng.uniform(-1, 1, size))


@each_shape
def test_area_and_edge(shape):
    ra, dec = sphere(1_000_000)
    inside = plainly_inside(shape, ra, dec)
    assert np.array_equal(shape.contains(ra, dec), inside)
    assert np.array_equal(shape.depth(ra, dec) > 0, inside)
    assert shape.solid_angle == pytest.approx(4 * np.pi * inside.mean(), rel=0.03)


@each_shape
def test_a_region_ends_at_the_footprint(shape):
    centre = shape.ra + 0.2, shape.dec - 0.05
    region, offsets = Region(*np.array([centre]).T, 0.2, shape), np.linspace(0.01, 0.5, 9)
    ra, dec = displaced(
        shape.ra + 0.1, shape.dec, offsets[:, None], np.linspace(0, 2 * np.pi, 9999)
    )
    counted = (plainly_inside(shape, ra, dec) & (separation(*centre, ra, dec) < 0.2)).mean(axis=1)
    covered = region.ring_coverage(shape.ra + 0.1, shape.dec, offsets)
    np.testing.assert_allclose(covered, counted, atol=1e-3)


@each_shape
def test_scrambles_fill_it_evenly(shape):
    ra, dec = sphere(1_000_000)
    inside = plainly_inside(shape, ra, dec)
    ra, dec = ra[inside], dec[inside]
    moved = RaScrambler(shape, dec)(np.uint64(1), np.arange(dec.size))
    assert plainly_inside(shape, moved, dec).all()
    near = [(separation(ra[0], dec[0], own, dec) < 0.15).sum() for own in (ra, moved)]
    assert abs(near[0] - near[1]) < 4 * np.sqrt(2 * near[0])
