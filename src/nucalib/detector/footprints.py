"""Infers which part of the sky a list of events covers: a band of declinations, a cone or a box."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.spatial import ConvexHull, KDTree
from scipy.special import bdtr
from scipy.stats import rankdata

from nucalib.arrays import FloatArray, IntArray, has_sharp_start
from nucalib.detector.background.peaks import PeakMask
from nucalib.detector.coverage import clearest_gap, coverage_problem
from nucalib.detector.events import Events
from nucalib.detector.seasons import Detector
from nucalib.errors import InputError
from nucalib.sky.angles import bearing, separation, unit_vectors
from nucalib.sky.footprint import Footprint

# So many events touch the smallest footprint about them, and it lacks about their share of sky.
_TOUCHING = 3
_FEWEST_FOR_A_SHAPE, _MOST_FITTED = 25, 2000
# A cut in declination shows in the spacing of so many events, and leaves room for so many more.
_EDGE_EVENTS, _EVENTS_BEYOND = 40, 10
# A footprint is filled to its edge if its outer tenth holds its share of the outer half's events.
_RIM, _FLANK, _RIM_CHANCE = 0.9, 0.5, 1e-5
# Up to so many events, their voids are compared with those of scrambles.
_MOST_FOR_VOIDS, _SCRAMBLES, _PROBES, _VOID_SIGMAS = 4000, 40, 1500, 5
# A source has so many times the usual events within the first angle, and ends at the second.
_SOURCE_CONTRAST, _SOURCE_CORE, _SOURCE_RADIUS = 2.5, np.radians(0.5), np.radians(1.7)
# The outermost events' mean rank in AngErr exceeds this by chance in 2 of 100,000 fields.
_OUTERMOST, _HIGH_RANK = 12, 0.82
_REMEDY = (
    "They must fill all of them, or one cone or box of up to 180° across, in every season; or name "
    "a cone that they fill with --cone."
)


def covered_sky(detector: Detector, events: Events, peaks: PeakMask) -> Footprint:
    """Return the footprint of `events`, which are in order of declination.

    Unless the detector has a stated one, it is a band if they cover all right ascensions, and
    otherwise the cone or box that fits them best. Raises `InputError` if they don't fill it.
    """
    band = _band(events.dec)
    if (stated := detector.footprint) is not None:
        found = replace(
            stated, south=max(stated.south, band.south), north=min(stated.north, band.north)
        )
        if not _reaches_edge(events, found):
            raise InputError("The events leave a part of --cone empty; name a smaller one.")
        return found
    if not (problem := coverage_problem(detector, events, peaks)):
        return band
    if len(events) >= _FEWEST_FOR_A_SHAPE and (shapes := _enclosing(events)):
        found = min(shapes, key=lambda one: _misfit(one, events.dec))
        seasons = [events[events.season == number] for number in np.unique(events.season)]
        parts = [events, *seasons] if len(seasons) > 1 else [events]
        if all(_fills(part, found) for part in parts) and not _has_voids(events, found):
            return found
    raise InputError(f"{problem}. {_REMEDY}")


def _band(dec: FloatArray) -> Footprint:
    """It ends where the ordered declinations stop at once, and don't fade or reach a pole."""
    ends = []
    for sign in (1, -1):
        heights = 1 + sign * np.sin(dec[::sign][: 2 * _EDGE_EVENTS + 1])
        spacing = np.ptp(heights) / heights.size
        is_cut = has_sharp_start(heights, 2) and heights[0] > _EVENTS_BEYOND * spacing
        end = np.arcsin(heights[0] - spacing - 1) - 1e-9 if is_cut else -np.pi / 2
        ends.append(sign * float(end))
    return Footprint(south=ends[0], north=ends[1])


def _misfit(footprint: Footprint, dec: FloatArray) -> float:
    """−ln of the likelihood of right ascensions that are even within it, at these declinations."""
    some = dec[:: 1 + dec.size // _MOST_FITTED]
    return float(np.log(footprint.half_width(some) + 1e-12).mean() * dec.size)


def _enclosing(events: Events) -> list[Footprint]:
    """The smallest cone and the smallest box, if they are under 180° across."""
    ra, dec, spare = events.ra, events.dec, 1 + _TOUCHING / (2 * len(events))
    margin = max(np.ptp(dec) / len(events), 1e-6)
    band = Footprint(south=max(dec[0] - margin, -np.pi / 2), north=min(dec[-1] + margin, np.pi / 2))
    turns = np.sort(ra % (2 * np.pi))
    gaps = np.diff(turns, append=turns[0] + 2 * np.pi)
    half = float(np.pi - gaps.max() / 2)
    centre = float((turns[gaps.argmax()] - half) % (2 * np.pi))
    boxes = [replace(band, ra=centre, half_ra=min(spare * half, np.pi / 2))]
    return boxes * (0 < half <= np.pi / 2) + _cones(events, band, spare)


def _cones(events: Events, band: Footprint, spare: float) -> list[Footprint]:
    """The cone of least `_misfit`. Its centre may lie outside the band."""
    # The smallest whole cone's axis points to where the events' convex hull is nearest the origin.
    ra, dec, points = events.ra, events.dec, unit_vectors(events.ra, events.dec)
    x, y, z = points @ nnls(np.vstack([points, np.ones(ra.size)]), np.array([0.0, 0, 0, 1]))[0]
    axis = np.array([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    offset, angle = separation(axis[0], axis[1], ra, dec), bearing(axis[0], axis[1], ra, dec)
    if not 0 < (size := offset.max()) < np.pi / 2:
        return []
    plane = np.tan(offset)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    outer = ConvexHull(plane, qhull_options="QJ").vertices

    def cone(centre: FloatArray) -> Footprint:
        lon, lat = float(centre[0] % (2 * np.pi)), float(np.clip(centre[1], -np.pi / 2, np.pi / 2))
        radius = spare * float(separation(lon, lat, ra[outer], dec[outer]).max())
        ends = max(band.south, lat - radius), min(band.north, lat + radius)
        return Footprint(lon, lat, radius, np.pi, *ends)

    def misfit(centre: FloatArray) -> float:
        return _misfit(found, dec) if (found := cone(centre)).radius <= np.pi / 2 else 1e300

    simplices = (axis + size * np.array([[0, 0], [0.1, 0], [0, step]]) for step in (-0.5, 0.5))
    options: dict[str, Any] = {"xatol": 1e-4 * size, "fatol": np.inf}
    starts: list[Any] = [options | {"initial_simplex": simplex} for simplex in simplices]
    fits = [minimize(misfit, axis, method="Nelder-Mead", options=start) for start in starts]
    best = min(fits, key=lambda fit: fit.fun).x
    # Any gain that is within the scatter of a few events is left.
    return [cone(best if misfit(best) < misfit(axis) - _TOUCHING else axis)]


def _fills(events: Events, footprint: Footprint) -> bool:
    """A cut such as "offset < 3° + AngErr" leaves only events of great AngErr at the edge."""
    outermost = np.argsort(footprint.depth(events.ra, events.dec))[:_OUTERMOST]
    spread = np.union1d(_uncrowded(events, footprint), outermost)
    ranks = (rankdata(events.ang_err[spread]) - 0.5) / spread.size
    is_sharp = ranks[np.isin(spread, outermost)].mean() <= _HIGH_RANK
    return bool(is_sharp) and _reaches_edge(events, footprint)


def _reaches_edge(events: Events, footprint: Footprint) -> bool:
    """Whether its rim is filled, and its circles of declination, stretched whole, have no gap."""
    spread = events[_uncrowded(events, footprint)]
    across = footprint.from_centre(spread.ra) / footprint.half_width(spread.dec)
    rim, flank = (int((abs(across) > end).sum()) for end in (_RIM, _FLANK))
    gap = clearest_gap(np.pi * (1 + across), spread.dec, np.ones(len(spread), bool), 0, sharp=False)
    return not gap and bool(bdtr(rim, flank, (1 - _RIM) / (1 - _FLANK)) >= _RIM_CHANCE)


def _uncrowded(events: Events, footprint: Footprint) -> IntArray:
    """The rows that are left if each cell keeps only a few, so that no source outweighs the rest.

    Cells hold 3 events on average, of those that are left, and keep up to 6.
    """
    east, rows = footprint.from_centre(events.ra) * np.cos(events.dec), np.arange(len(events))
    mixed = np.random.default_rng(0).permutation(len(events))
    for _ in range(4):
        size = np.sqrt(3 * footprint.solid_angle / rows.size)
        cells = (np.floor(east / size) * 2**24 + np.floor(events.dec / size))[mixed]
        order = np.argsort(cells, kind="stable")
        place = np.arange(order.size) - np.searchsorted(cells[order], cells[order])
        rows = np.sort(mixed[order[place < 6]])
    return rows


def _has_voids(events: Events, footprint: Footprint) -> bool:
    """Whether points of the footprint lie clearly farther from any event than in scrambles.

    The brightest source's surroundings are left out, since its events would fill the scrambles.
    """
    if len(events) > _MOST_FOR_VOIDS:
        return False
    rng, points = np.random.default_rng(0), unit_vectors(events.ra, events.dec).T
    crowd = KDTree(points).query_ball_point(points, _SOURCE_CORE, return_length=True)
    is_source = crowd.max() > _SOURCE_CONTRAST * (np.quantile(crowd, 0.25) + 1)
    peak, nearest = points[crowd.argmax()], np.cos(_SOURCE_RADIUS) if is_source else 2.0
    kept = np.flatnonzero(points @ peak < nearest)
    kept = kept[_uncrowded(events[kept], footprint)] if kept.size else kept
    if kept.size < _FEWEST_FOR_A_SHAPE:
        return False

    def spread_out(dec: FloatArray) -> FloatArray:
        ra = footprint.ra + footprint.half_width(dec) * rng.uniform(-1, 1, (8, dec.size))
        tries = unit_vectors(ra, dec + 0 * ra).T
        return np.asarray(tries[np.arange(dec.size), (tries @ peak < nearest).argmax(axis=1)])

    probes = spread_out(rng.choice(events.dec[kept], _PROBES))
    skies = [points[kept], *(spread_out(events.dec[kept]) for _ in range(_SCRAMBLES))]
    real, *scrambled = (np.log(np.mean(KDTree(sky).query(probes)[0] ** 2)) for sky in skies)
    return bool(real > np.mean(scrambled) + _VOID_SIGMAS * np.std(scrambled))
