"""Which sources of a list can be mistaken for each other."""

from collections.abc import Sequence

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.sky import Source
from nucalib.sky.angles import separation

# Sources this close are one to any telescope, and a fit of both would be degenerate.
SAME_PLACE_DEG = 0.1
_SAME_PLACE = np.radians(SAME_PLACE_DEG)
# Sources this close share events even if neither shows an excess.
_ALWAYS = np.radians(2)
# A source with this TS alone has events of its own, whose tail reaches further.
CLEAR_TS = 6.0
# The tail's density falls about as offset⁻³. That of 40 events is lost in the background by 5°.
_TAIL_RADIUS, _TAIL_EVENTS, _TAIL_RANGE = np.radians(5), 40, np.radians([3, 20])
# Scrambles would spread so bright a source's events over every other at a like declination.
_RING_TS, _RING_EVENTS, _RING_WIDTH = 100, 60, np.radians(3)
MOST_NEIGHBOURS = 12
FARTHEST_TAIL = float(_TAIL_RANGE[1])


def find_neighbours(
    sources: Sequence[Source], ts: FloatArray, events: FloatArray
) -> list[list[int]]:
    """Return, for each source, the numbers of the others whose events it could take for its own.

    `ts` and `events` are each source's best fit alone. A neighbour lies within 2°, or if its TS is
    above `CLEAR_TS`, within 5° × (events / 40)^⅓. One of TS > 100 and 60 events may lie at
    any right ascension, within 3° in declination. Of a crowd, the `MOST_NEIGHBOURS` count that put
    the most events at the source. Sources within `SAME_PLACE_DEG` of each other count as one.
    """
    ra, dec = np.array([(source.ra, source.dec) for source in sources]).T
    tail = np.clip(_TAIL_RADIUS * np.cbrt(events / _TAIL_EVENTS), *_TAIL_RANGE)
    radius, found = np.where(ts > CLEAR_TS, tail, _ALWAYS), []
    fills_ring = (ts > _RING_TS) & (events > _RING_EVENTS)
    for source in sources:
        near = np.flatnonzero(abs(dec - source.dec) <= radius)
        offset = separation(source.ra, source.dec, ra[near], dec[near])
        on_ring = fills_ring[near] & (abs(dec[near] - source.dec) <= _RING_WIDTH)
        inside = ((offset <= radius[near]) | on_ring) & (offset >= _SAME_PLACE)
        near, offset = near[inside], offset[inside]
        spill = (events[near] + 1) / (offset + _ALWAYS / 4) ** 3
        kept: list[int] = []
        for other in near[np.argsort(-spill, kind="stable")].tolist():
            if (separation(ra[other], dec[other], ra[kept], dec[kept]) >= _SAME_PLACE).all():
                kept.append(other)
            if len(kept) == MOST_NEIGHBOURS:
                break
        found.append(sorted(kept))
    return found


def neighbour_names(sources: Sequence[Source], neighbours: list[list[int]]) -> list[str]:
    """Return the summary's column `neighbours`: each source's, joined by semicolons."""
    return ["; ".join(sources[number].name for number in own) for own in neighbours]
