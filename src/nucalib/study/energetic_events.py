"""Scrambles that often put the most energetic events near a source, and their exact weights.

A statistic that weighs energy owes its far tail to two or three such events landing together, which
subset simulation of plain scrambles seldom finds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.simulate.null_skies import Placed
from nucalib.simulate.real_sky import RealSky
from nucalib.sky import Source
from nucalib.sky.angles import half_width
from nucalib.study.skies import NearEvents

# The k-th most energetic event of each band is placed with a chance of `_CHANCE` / k^1.5.
_BANDS, _EVENTS, _CHANCE = np.radians([0.4, 1, 2.5]), 10, 0.15


@dataclass(frozen=True, eq=False)
class EnergeticEvents:
    """Each event at `rows` has a `chance` to be put within `width` of the right ascension `ra`.

    A scramble puts it there, and in the time window, with the chance `plain`.
    """

    ra: float
    rows: IntArray
    dec: FloatArray
    width: FloatArray
    chance: FloatArray
    plain: FloatArray

    @classmethod
    def of(cls, sky: RealSky, source: Source, radius: float) -> Self:
        """Return those of a source whose region has this `radius`, in radians."""
        events, footprint = sky.events, sky.footprint
        apart, span = abs(events.dec - source.dec), footprint.half_width(events.dec)
        chance, width = np.zeros(len(events)), np.zeros(len(events))
        # An event must land in the footprint, and in the region, outside which no sky lists it.
        room = span - abs(footprint.from_centre(source.ra)) * footprint.cuts_ra
        room = np.minimum(
            room, half_width(np.full(len(events), 0.99 * radius), events.dec, source.dec)
        )
        for band in _BANDS[::-1]:
            rows = np.flatnonzero((apart < band) & (room > 0))
            rows = rows[np.argsort(-events.log_energy_reco[rows], kind="stable")[:_EVENTS]]
            chance[rows] += _CHANCE / np.arange(1, rows.size + 1) ** 1.5
            width[rows] = np.minimum(max(band, _BANDS[1]) / np.cos(events.dec[rows]), room[rows])
        rows = np.flatnonzero(chance)
        plain = width[rows] / span[rows] * sky.share[events.season[rows]]
        return cls(source.ra, rows, events.dec[rows], width[rows], chance[rows], plain)

    def draw(self, rng: np.random.Generator) -> Placed:
        """Return the events that one sky places."""
        own = np.flatnonzero(rng.random(self.rows.size) < self.chance)
        ra = (self.ra + self.width[own] * rng.uniform(-1, 1, own.size)) % (2 * np.pi)
        return Placed(np.zeros(own.size, np.intp), self.rows[own], ra, self.dec[own])

    def density_ratio(self, near: NearEvents) -> float:
        """Return a sky's density over a scramble's: Π (1 − chance + [is there] chance / plain)."""
        own = np.flatnonzero(near.in_window & np.isin(near.row, self.rows))
        number = np.searchsorted(self.rows, near.row[own])
        offset = abs((near.ra[own] - self.ra + np.pi) % (2 * np.pi) - np.pi)
        there = np.bincount(number, offset <= self.width[number], self.rows.size)
        return float(np.prod(1 - self.chance + there * self.chance / self.plain))
