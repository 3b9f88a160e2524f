"""The part of the sky that a list of events covers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, Floats, IntArray, midpoints
from nucalib.errors import InputError
from nucalib.sky.angles import half_width, separation

# A footprint is inferred from events, which stop a little short of its edge.
_MARGIN = np.radians(0.5)
# On a shorter circle of declination, as within 10° of a pole, a source is much of the events.
_SHORT_RING = 2 * np.pi * np.sin(np.radians(10))
_STRIPS, _MOST_TRIES = 400, 2**20


class NoExposure(InputError):
    """The data can say nothing of a direction."""


@dataclass(frozen=True)
class Footprint:
    """The sky within `radius` of (`ra`, `dec`), within `half_ra` of `ra`, and `south` to `north`.

    Angles are in radians. `radius` and `half_ra` are each under π/2, or else π for no limit. By
    default it is the whole sky.
    """

    ra: float = np.pi
    dec: float = 0.0
    radius: float = np.pi
    half_ra: float = np.pi
    south: float = -np.pi / 2
    north: float = np.pi / 2

    @property
    def is_cut(self) -> bool:
        return self != Footprint()

    @property
    def cuts_ra(self) -> bool:
        """Whether it is a cone or a box, and not whole circles of declination."""
        return min(self.radius, self.half_ra) < np.pi

    @property
    def circle(self) -> tuple[float, float, float]:
        """The right ascension, declination and radius of a circle that holds a cone or a box."""
        if self.radius < np.pi:
            return self.ra, self.dec, self.radius
        middle = (self.south + self.north) / 2
        return self.ra, middle, float(separation(0, middle, self.half_ra, self.strip_edges).max())

    def half_width(self, dec: Floats) -> FloatArray:
        """Return how far it reaches from `ra` in right ascension, at each declination."""
        width: Floats = self.half_ra
        if self.radius < np.pi:
            width = np.minimum(half_width(self.radius, dec, self.dec), width)
        return np.asarray(width * ((dec >= self.south) & (dec <= self.north)))

    def from_centre(self, ra: Floats) -> FloatArray:
        """Return right ascensions less `ra`, between −π and π."""
        return np.asarray((ra - self.ra + np.pi) % (2 * np.pi) - np.pi)

    def contains(self, ra: FloatArray, dec: FloatArray) -> BoolArray:
        width = self.half_width(dec)
        return np.asarray((abs(self.from_centre(ra)) <= width) & (width > 0))

    def ring_length(self, dec: Floats) -> FloatArray:
        """Return the length in radians of its part of each circle of declination."""
        return np.asarray(2 * self.half_width(dec) * np.cos(dec))

    def has_short_ring(self, dec: Floats) -> BoolArray:
        """Return whether a source at each declination is much of its own background."""
        return np.asarray(self.ring_length(dec) < _SHORT_RING)

    @property
    def strip_edges(self) -> FloatArray:
        """Declinations that crowd towards its ends, where a cone's width changes fastest."""
        steps = (1 - np.cos(np.linspace(0, np.pi, _STRIPS + 1))) / 2
        return np.asarray(self.south + (self.north - self.south) * steps)

    @property
    def solid_angle(self) -> float:
        edges = self.strip_edges
        return float(2 * self.half_width(midpoints(edges)) @ np.diff(np.sin(edges)))

    @property
    def holes(self) -> FloatArray:
        """Circles whose union is the rest of the sky, as [ra, dec or radius; circle]."""
        side = self.half_ra + np.pi / 2
        circles = [
            (self.ra + np.pi, -self.dec, np.pi - self.radius),
            (0, -np.pi / 2, np.pi / 2 + self.south),
            (0, np.pi / 2, np.pi / 2 - self.north),
            *((self.ra + sign * side, 0, np.pi / 2 * (self.half_ra < np.pi)) for sign in (1, -1)),
        ]
        return np.array([circle for circle in circles if circle[2] > 0]).reshape(-1, 3).T

    def depth(self, ra: Floats, dec: Floats) -> FloatArray:
        """Return the angle from directions to its edge, which is negative outside."""
        beyond = [separation(lon, lat, ra, dec) - radius for lon, lat, radius in self.holes.T]
        return np.asarray(np.min([np.pi + 0 * ra, *beyond], axis=0))

    def require(self, name: str, ra: float, dec: float) -> None:
        """Raise `NoExposure` for a source that lies clearly outside."""
        if self.depth(ra, dec) < -_MARGIN:
            raise NoExposure(f"The events cover {self}, and {name} lies outside; leave it out.")

    def drawn_inside(
        self, size: int, draw: Callable[[IntArray], tuple[FloatArray, FloatArray]]
    ) -> FloatArray:
        """Return [ra or dec, item] from `draw(items)`, drawing again whatever falls outside."""
        found, tries = np.array(draw(np.arange(size))), 4
        while self.is_cut and (left := np.flatnonzero(~self.contains(*found))).size:
            if tries > _MOST_TRIES:
                break
            drawn = np.array(draw(left.repeat(tries))).reshape(2, left.size, tries)
            found[:, left] = drawn[:, np.arange(left.size), self.contains(*drawn).argmax(axis=1)]
            tries *= 4
        return found

    def __str__(self) -> str:
        ra, dec, radius, half_ra, south, north = np.degrees(list(vars(self).values()))
        band = f"Dec {south:+.2f}° to {north:+.2f}°"
        if not self.cuts_ra:
            return band
        if self.radius == np.pi:
            return f"RA {(ra - half_ra) % 360:.2f}° to {(ra + half_ra) % 360:.2f}°, {band}"
        return f"a cone of {radius:.2f}° about RA {ra:.2f}°, Dec {dec:+.2f}°, from {band}"
