"""Reduces an event's hits to what the likelihood uses: each module's first photon and count."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.config.tracks import Medium
from nucalib.tracks.hits import Event
from nucalib.tracks.light import LIGHT_SPEED
from nucalib.tracks.line import kernel
from nucalib.tracks.model import ROW_PHOTONS

_VECTOR, _NEVER = 8, -1e18
_ROW_EDGES = np.sqrt(ROW_PHOTONS[1:-1] * ROW_PHOTONS[2:])


@dataclass(frozen=True)
class Modules:
    """`hits` as the kernels take them, in order of time, with x, y, z and t less `origin`.

    The kernels run four times faster on whole vectors of columns. So `hits` is in Fortran's order,
    and after `count` modules it is filled up with untriggered ones that no track can explain.
    """

    hits: FloatArray
    origin: FloatArray
    count: int


def lit_modules(event: Event, medium: Medium) -> Modules:
    """The modules with a triggered hit, and the others that light could have linked to them."""
    triggered = event.triggered if event.triggered.any() else ~event.triggered
    order = np.lexsort((*event.position.T, event.time, event.module))
    first, photons = _first_photons(
        event.module[order],
        event.time[order],
        event.charge[order],
        triggered[order],
        medium.burst_gap,
    )
    rows = np.where(photons < 0, 0, 1 + np.searchsorted(_ROW_EDGES, photons))
    hits = np.column_stack([event.position[order[first]], event.time[order[first]], rows])
    hits = hits[np.lexsort(hits.T[:4])]
    slowness = medium.group_index / LIGHT_SPEED
    return centred(hits[_linked(hits, 2 * medium.reach, slowness, medium.burst_gap)], np.zeros(4))


def centred(hits: FloatArray, origin: FloatArray) -> Modules:
    """Hits that are relative to `origin`, moved so that their bright middle is at zero."""
    middle = hits[:, 4] @ hits[:, :4] / hits[:, 4].sum()
    hits = hits[hits[:, 3] != _NEVER]
    filled = np.zeros((len(hits) + -len(hits) % _VECTOR, 5), order="F")
    filled[: len(hits)], filled[len(hits) :, 3] = hits - np.append(middle, 0), _NEVER
    return Modules(filled, origin + middle, len(hits))


@kernel
def _first_photons(
    module: IntArray, time: FloatArray, charge: FloatArray, triggered: BoolArray, gap: float
) -> tuple[IntArray, FloatArray]:
    """Each module's first hit of its main burst, and the charge from then on (−1 if untriggered).

    A burst is a chain of hits under `gap` apart. The main one is the first, unless a later one
    is much brighter or alone is triggered: noise that precedes the light must not hide it.
    """
    first, photons = np.empty(time.size, np.intp), np.empty(time.size)
    count, start, burst, fired, best, best_fired = -1, 0, 0.0, False, 0.0, False
    for i in range(time.size):
        if i == 0 or module[i] != module[i - 1]:
            count, best, best_fired = count + 1, -1.0, False
        burst, fired = burst + charge[i], fired or triggered[i]
        if i + 1 < time.size and module[i + 1] == module[i] and time[i + 1] - time[i] < gap:
            continue
        if fired > best_fired or (fired == best_fired and burst > 2 * best):
            first[count], best, best_fired = start, burst, fired
            photons[count] = burst if fired else -1.0
        start, burst, fired = i + 1, 0.0, False
    return first[: count + 1], photons[: count + 1]


@kernel
def _linked(hits: FloatArray, radius: float, slowness: float, slack: float) -> BoolArray:
    keep = np.zeros(hits.shape[0], np.bool_)
    for i in range(hits.shape[0]):
        keep[i] = hits[i, 4] > 0
        for j in range(hits.shape[0]):
            if keep[i]:
                break
            if hits[j, 4] > 0:
                x, y, z = hits[i, 0] - hits[j, 0], hits[i, 1] - hits[j, 1], hits[i, 2] - hits[j, 2]
                distance = np.sqrt(x * x + y * y + z * z)
                in_time = abs(hits[i, 3] - hits[j, 3]) < distance * slowness + slack
                keep[i] = distance < radius and in_time
    return keep
