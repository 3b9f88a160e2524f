"""Spherical geometry, in radians."""

import numpy as np

from nucalib.arrays import FloatArray, Floats


def separation(ra: Floats, dec: Floats, other_ra: Floats, other_dec: Floats) -> FloatArray:
    """Angle between directions, by the haversine formula, which keeps small angles exact."""
    haversine = (
        np.sin((dec - other_dec) / 2) ** 2
        + np.cos(dec) * np.cos(other_dec) * np.sin((ra - other_ra) / 2) ** 2
    )
    return np.asarray(2 * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def bearing(ra: Floats, dec: Floats, to_ra: Floats, to_dec: Floats) -> FloatArray:
    """Position angle of one direction as seen from another, from north through east."""
    east = np.cos(to_dec) * np.sin(to_ra - ra)
    north = np.cos(dec) * np.sin(to_dec) - np.sin(dec) * np.cos(to_dec) * np.cos(to_ra - ra)
    return np.asarray(np.arctan2(east, north))


def displaced(
    ra: Floats, dec: Floats, offset: Floats, position_angle: Floats
) -> tuple[FloatArray, FloatArray]:
    """Right ascension and declination at `offset` from a direction; valid at the poles too."""
    along, across = np.cos(offset), np.sin(offset)
    north, east = across * np.cos(position_angle), across * np.sin(position_angle)
    sin_dec, cos_dec = np.sin(dec), np.cos(dec)
    outward = along * cos_dec - north * sin_dec
    up = along * sin_dec + north * cos_dec
    return (ra + np.arctan2(east, outward)) % (2 * np.pi), np.arcsin(np.clip(up, -1, 1))


def unit_vectors(ra: FloatArray, dec: FloatArray) -> FloatArray:
    """Return directions as [x, y or z; direction]."""
    cos_dec = np.cos(dec)
    return np.array([cos_dec * np.cos(ra), cos_dec * np.sin(ra), np.sin(dec)])


def half_width(reach: Floats, dec: Floats, centre_dec: float) -> FloatArray:
    """Return the half width in right ascension, at `dec`, of a circle of radius `reach`."""
    spare = np.sin(np.minimum(reach, np.pi) / 2) ** 2 - np.sin((dec - centre_dec) / 2) ** 2
    haversine = np.clip(spare / (np.cos(dec) * np.cos(centre_dec)), 0, 1)
    return np.asarray(2 * np.arcsin(np.sqrt(haversine)))
