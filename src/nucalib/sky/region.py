"""A region of interest: the union of circles of one radius."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.sky.angles import bearing, displaced, separation, unit_vectors
from nucalib.sky.footprint import Footprint


@dataclass(frozen=True, eq=False)
class Region:
    """Circles about (`ra`, `dec`), as far as they lie `within` a footprint.

    Sky that lies in several of them counts once.
    """

    ra: FloatArray
    dec: FloatArray
    radius: float
    within: Footprint = field(default_factory=Footprint)

    @classmethod
    def circle(cls, ra: float, dec: float, radius: float) -> Self:
        return cls(np.array([ra]), np.array([dec]), radius)

    @classmethod
    def north_of(cls, dec: float) -> Self:
        """All sky north of a declination; −π/2 gives the whole sky."""
        return cls.circle(0.0, np.pi / 2, np.pi / 2 - dec)

    @property
    def dec_range(self) -> tuple[float, float]:
        return (
            max(self.dec.min() - self.radius, self.within.south),
            min(self.dec.max() + self.radius, self.within.north),
        )

    @property
    def summed_solid_angle(self) -> float:
        """Solid angle of all circles, with overlaps counted as often as they are covered."""
        return float(self.ra.size * 4 * np.pi * np.sin(self.radius / 2) ** 2)

    def nearest(self, ra: FloatArray, dec: FloatArray) -> tuple[IntArray, FloatArray]:
        """The nearest centre to each direction, and the angle to it."""
        points, centres = unit_vectors(ra, dec), unit_vectors(self.ra, self.dec)
        index, closeness = np.zeros(ra.size, np.intp), centres[:, 0] @ points
        for circle in range(1, self.ra.size):
            cosine = centres[:, circle] @ points
            index[cosine > closeness] = circle
            np.maximum(closeness, cosine, out=closeness)
        return index, np.arccos(np.clip(closeness, -1, 1))

    def contains(self, ra: FloatArray, dec: FloatArray) -> BoolArray:
        inside = self.nearest(ra, dec)[1] <= self.radius
        return inside & self.within.contains(ra, dec) if self.within.is_cut else inside

    def scatter(self, rng: np.random.Generator, density: float) -> tuple[FloatArray, FloatArray]:
        """Directions from a Poisson process with `density` points per steradian in the region."""
        ra, dec, own = self.propose(rng, rng.poisson(density * self.summed_solid_angle))
        return ra[own], dec[own]

    def propose(
        self, rng: np.random.Generator, count: int
    ) -> tuple[FloatArray, FloatArray, BoolArray]:
        """Directions spread over every circle, and a mask that leaves them even over the region."""
        circle = rng.integers(self.ra.size, size=count) if self.ra.size > 1 else np.zeros(1, int)
        offset = 2 * np.arcsin(np.sqrt(rng.random(count)) * np.sin(self.radius / 2))
        angle = rng.uniform(0, 2 * np.pi, count)
        ra, dec = displaced(self.ra[circle], self.dec[circle], offset, angle)
        own = self.nearest(ra, dec)[0] == circle if self.ra.size > 1 else np.ones(count, bool)
        return ra, dec, own & self.within.contains(ra, dec) if self.within.is_cut else own

    def ring_coverage(self, ra: float, dec: float, offsets: FloatArray) -> FloatArray:
        """Fraction inside the region of each ring at `offsets` (in (0, π)) about a direction."""
        holes = self.within.holes
        circles = np.hstack([holes, [self.ra, self.dec, np.full(self.ra.size, self.radius)]])
        covered = _covered(circles, ra, dec, offsets)
        return np.maximum(covered - _covered(holes, ra, dec, offsets), 0) if holes.size else covered


def _covered(circles: FloatArray, ra: float, dec: float, offsets: FloatArray) -> FloatArray:
    """The fraction of each ring in the union of `circles[ra, dec or radius; circle]`."""
    distance, ring = separation(ra, dec, *circles[:2]), offsets[:, None]
    # The law of cosines gives half the arc that each circle cuts from each ring.
    cosine = (np.cos(circles[2]) - np.cos(ring) * np.cos(distance)) / np.maximum(
        np.sin(ring) * np.sin(distance), 1e-300
    )
    half_arc = np.arccos(np.clip(cosine, -1, 1))
    start = (bearing(ra, dec, *circles[:2]) - half_arc) % (2 * np.pi)
    return _union_of_arcs(start, start + 2 * half_arc) / (2 * np.pi)


def _union_of_arcs(start: FloatArray, stop: FloatArray) -> FloatArray:
    """Length of the union of each row's arcs, which start in [0, 2π) and may run past 2π."""
    order = np.argsort(start, axis=1)
    start, stop = np.take_along_axis(start, order, 1), np.take_along_axis(stop, order, 1)
    wrapped = stop.max(axis=1, keepdims=True) - 2 * np.pi
    reached = np.maximum.accumulate(np.hstack([wrapped, stop[:, :-1]]), axis=1)
    return np.asarray(np.maximum(stop - np.maximum(start, reached), 0).sum(axis=1))
