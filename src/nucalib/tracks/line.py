"""A track's geometry, and the five coordinates of tracks near it.

A track is the tuple (ux, uy, uz, x, y, z, t): its direction of travel, its point nearest to the
origin, and the time at which it passes there. A neighbour's coordinates are its two slopes
against the track, where it crosses the plane through that point, and when.
"""

import math
from collections.abc import Callable
from typing import Any, cast

from numba import njit

from nucalib.arrays import FloatArray
from nucalib.tracks.light import LIGHT_SPEED

type Vector = tuple[float, float, float]
type Track = tuple[float, float, float, float, float, float, float]
type Step = tuple[float, float, float, float, float]

PARAMETERS = 5


# Sums may be reordered, but infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function."""
    return cast(F, njit(**_OPTIONS)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small function of an inner loop into its callers."""
    return cast(F, njit(forceinline=True, **_OPTIONS)(function))


@inlined
def track_through(direction: Vector, point: Vector, time: float) -> Track:
    """The track that passes `point` at `time`. The direction may have any length."""
    (ux, uy, uz), (x, y, z) = direction, point
    norm = 1 / math.sqrt(ux * ux + uy * uy + uz * uz)
    ux, uy, uz = ux * norm, uy * norm, uz * norm
    s = ux * x + uy * y + uz * z
    return ux, uy, uz, x - s * ux, y - s * uy, z - s * uz, time - s / LIGHT_SPEED


@inlined
def track_in(row: FloatArray) -> Track:
    return row[0], row[1], row[2], row[3], row[4], row[5], row[6]


@inlined
def store(track: Track, row: FloatArray) -> None:
    for i in range(7):
        row[i] = track[i]


@inlined
def axes_across(track: Track) -> tuple[Vector, Vector]:
    """Two unit vectors across a track, by a formula with no pole (Duff et al. 2017)."""
    ux, uy, uz = track[0], track[1], track[2]
    sign = math.copysign(1.0, uz)
    a = -1 / (sign + uz)
    b = ux * uy * a
    return (1 + sign * ux * ux * a, sign * b, -sign * ux), (b, sign + uy * uy * a, -uy)


@inlined
def moved(track: Track, step: Step) -> Track:
    """The track with these coordinates about another."""
    e, f = axes_across(track)
    a, b, p, q, t = step
    return track_through(
        (
            track[0] + a * e[0] + b * f[0],
            track[1] + a * e[1] + b * f[1],
            track[2] + a * e[2] + b * f[2],
        ),
        (
            track[3] + p * e[0] + q * f[0],
            track[4] + p * e[1] + q * f[1],
            track[5] + p * e[2] + q * f[2],
        ),
        track[6] + t,
    )


@inlined
def cosine_between(track: Track, other: Track) -> float:
    return track[0] * other[0] + track[1] * other[1] + track[2] * other[2]


@inlined
def coordinates(track: Track, other: Track) -> Step:
    """The inverse of `moved`, for a track within 90° of the first.

    In these coordinates the even measure dΩ dA dt of tracks has density cos⁴ of the angle.
    """
    e, f = axes_across(track)
    secant = 1 / cosine_between(track, other)
    x, y, z = other[3] - track[3], other[4] - track[4], other[5] - track[5]
    s = -(x * track[0] + y * track[1] + z * track[2]) * secant
    x, y, z = x + s * other[0], y + s * other[1], z + s * other[2]
    return (
        (other[0] * e[0] + other[1] * e[1] + other[2] * e[2]) * secant,
        (other[0] * f[0] + other[1] * f[1] + other[2] * f[2]) * secant,
        x * e[0] + y * e[1] + z * e[2],
        x * f[0] + y * f[1] + z * f[2],
        other[6] + s / LIGHT_SPEED - track[6],
    )


@inlined
def distance_and_delay(
    track: Track, x: float, y: float, z: float, t: float, delay_per_metre: float
) -> tuple[float, float]:
    """A hit's distance from a track, and its delay after the direct light."""
    x, y, z = x - track[3], y - track[4], z - track[5]
    along = x * track[0] + y * track[1] + z * track[2]
    distance = math.sqrt(max(x * x + y * y + z * z - along * along, 0.0))
    return distance, t - track[6] - along / LIGHT_SPEED - distance * delay_per_metre


@kernel
def draw_track(
    cos_zenith: float, centre: Vector, radius: float, time: float, uniforms: Vector
) -> Track:
    """From three uniform numbers, a track of any azimuth that passes evenly within `radius`."""
    across, azimuth = math.sqrt(1 - cos_zenith**2), 2 * math.pi * uniforms[0]
    direction = (across * math.cos(azimuth), across * math.sin(azimuth), -cos_zenith)
    miss, turn = radius * math.sqrt(uniforms[1]), 2 * math.pi * uniforms[2]
    step = (0.0, 0.0, miss * math.cos(turn), miss * math.sin(turn), 0.0)
    return moved(track_through(direction, centre, time), step)
