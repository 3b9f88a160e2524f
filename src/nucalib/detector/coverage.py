"""The check of whether a list of events covers all right ascensions.

The background's estimate and the scrambles both spread events along their circles of declination.
Where an unknown part of a circle was cut away, the rest of it would look like a source.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nucalib.arrays import BoolArray, FloatArray
from nucalib.detector.background.peaks import PeakMask, SkyCells
from nucalib.detector.events import Events
from nucalib.detector.seasons import Detector

# Events in a strip of declination. No source that escapes the mask can fill the smallest strip,
# and the largest shows a gap of 2° in right ascension.
_STRIP_SIZES = 100 * 2 ** np.arange(7)
# A gap is no accident if so many events belong in it: the chance of that is 10⁻¹⁴.
_MISSING_EVENTS = 32
# A cut has sharp edges, which a bright source's tail has not: on either side of the gap, so many
# events lie within half its width.
_EDGE_EVENTS = 4
_FEWEST_AWAY_FROM_PEAKS = 20
# However bright a source is, a whole list may be taken to hold this many other events.
_SURE_BACKGROUND = 50
# With cells of this mean count, sources must outnumber the background eight to one before the lone
# events fall to this share. Chance takes the fewest expected that low with a probability of 10⁻⁷.
_EVENTS_IN_CELL, _LONE_SHARE, _FEWEST_LONE = 1.4, 0.4, 60
_FILLED_SHARE = 0.7
# Smaller cells would show how the directions were rounded.
_SMALLEST_CELL = np.radians(1)


def coverage_problem(detector: Detector, events: Events, peaks: PeakMask) -> str:
    """Return how any season, or all together, leaves part of the sky empty; or "".

    Whole circles of declination may be empty. The events of bright sources, which `peaks` marks,
    are no evidence of how many belong elsewhere.
    """
    groups = [("The events", np.arange(len(events)), _FEWEST_AWAY_FROM_PEAKS)]
    if len(detector.seasons) > 1:
        for number, name in enumerate(detector.season_names):
            groups.append((f"The events of {name}", np.flatnonzero(events.season == number), 1))
    for subject, rows, fewest in groups:
        ra, dec, away = events.ra[rows], events.dec[rows], ~peaks.masked[rows]
        only_peaks = away.sum() < fewest and (~away).sum() >= _FEWEST_AWAY_FROM_PEAKS
        cause = clearest_gap(ra, dec, away, peaks.tail)
        if not cause and (only_peaks or _is_patchy(ra, dec, away, peaks.tail)):
            cause = "they lie in small patches of sky"
        if cause:
            return f"{subject} don't cover all right ascensions: {cause}"
    return ""


def _is_patchy(ra: FloatArray, dec: FloatArray, away: BoolArray, tail: float) -> bool:
    """Whether far fewer cells hold an event, and far fewer a lone one, than would in a scramble.

    That shows many small cut-outs, between which no single gap is beyond chance.
    """
    if ra.size < _FEWEST_LONE or not away.any():
        return False
    # Faint peaks may be cut-outs themselves; a bright one must not make the cells small.
    events = ra.size if tail < _FEWEST_LONE else away.sum()
    area = 2 * np.pi * np.ptp(np.sin(dec)) * _EVENTS_IN_CELL / events
    grid = SkyCells.of(ra, dec, max(np.sqrt(area), _SMALLEST_CELL))
    counts, strip = grid.counts, grid.strip
    in_strip, missed = np.bincount(strip, counts), 1 - 1 / grid.cells
    lone = in_strip @ missed ** (in_strip - 1)
    filled = np.bincount(strip, counts > 0) / np.maximum(grid.cells * (1 - missed**in_strip), 1)
    # By event, as sources alone make a strip patchy where a hard cut leaves no background.
    is_sparse = np.median(filled[strip[grid.of_event[away]]]) < _FILLED_SHARE
    return bool(is_sparse and lone >= _FEWEST_LONE and (counts == 1).sum() < _LONE_SHARE * lone)


def clearest_gap(
    ra: FloatArray, dec: FloatArray, away: BoolArray, tail: float, sharp: bool = True
) -> str:
    """Describe the empty box that is least likely by chance, or return "" if all may be chance.

    n events avoid a share g of their strip with probability exp(−m), where m = −n ln(1 − g).
    Only those `away` from peaks count to n, less a source's whole `tail`. With `sharp`, only a
    box with sharp edges counts.
    """
    if ra.size < 2 * _EDGE_EVENTS:
        return ""
    turns, before = (ra / (2 * np.pi) % 1).astype(np.float32), np.append(0, away.cumsum())
    most_missing, description = float(_MISSING_EVENTS), ""
    for size in [*_STRIP_SIZES[ra.size > _STRIP_SIZES], ra.size]:
        starts = np.append(np.arange(0, ra.size - size, size // 2), ra.size - size)
        strips = np.sort(sliding_window_view(turns, size)[starts], axis=1)
        last = np.diff(strips, append=strips[:, :1] + 1).argmax(axis=1)
        around = last[:, None] + [-_EDGE_EVENTS, 0, 1, 1 + _EDGE_EVENTS]
        borders = np.take_along_axis(strips, around % size, axis=1) + around // size
        west, gap, east = np.diff(borders).T
        witnesses = before[starts + size] - before[starts] - tail
        if size == ra.size:
            witnesses = np.maximum(witnesses, min(before[-1], _SURE_BACKGROUND))
        missing = -witnesses * np.log(np.maximum(1 - gap, 1e-6))
        missing[sharp & (np.maximum(west, east) > gap / 2)] = 0
        if missing[best := missing.argmax()] > most_missing:
            most_missing = missing[best]
            south, north = np.degrees(dec[[starts[best], starts[best] + size - 1]])
            first, final = borders[best, 1:3] % 1 * 360
            description = (
                f"between declinations {south:.1f} and {north:.1f} deg, none lies from right "
                f"ascension {first:.1f} to {final:.1f} deg"
            )
    return description
