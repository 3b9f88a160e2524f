"""The hypothesis of two unrelated downgoing muons, whose hits one upgoing track can join.

The modules are shared out between the two, and each share is fitted or integrated alone. That
is one term, and so a lower bound, of the integral over all ten parameters.
"""

import math
from dataclasses import dataclass

import numpy as np

from nucalib.arrays import BoolArray, FloatArray
from nucalib.tracks.light import LIGHT_SPEED
from nucalib.tracks.likelihood import DOWN, module_terms
from nucalib.tracks.line import kernel, track_in
from nucalib.tracks.model import LightModel
from nucalib.tracks.modules import Modules, centred
from nucalib.tracks.quality import laplace_integral
from nucalib.tracks.search import LAYER, VALUE, search

_FEWEST_TRIGGERED = 2


@dataclass(frozen=True)
class Share:
    """One muon's modules, its maxima, and Laplace's approximation of its integral."""

    modules: Modules
    maxima: FloatArray
    log_integral: float


def two_muons(model: LightModel, modules: Modules, down: FloatArray) -> list[Share]:
    """The better way to share the modules out, brighter muon first; empty if there is none.

    One way parts them at the widest gap. The other leaves to the second muon what the best
    single downgoing track, `down[0]`, fails to explain.
    """
    hits = modules.hits
    triggered = hits[:, 4] > 0
    explained = module_terms(model, hits, int(down[0, LAYER]), track_in(down[0])) > 2
    quick, best = model._replace(starts=max(model.starts // 3, 4)), list[Share]()
    for first in (_beyond_widest_gap(hits), explained):
        if min(triggered[first].sum(), triggered[~first].sum()) >= _FEWEST_TRIGGERED:
            shares = [_share(quick, modules, part) for part in (first, ~first)]
            if not best or _total(shares) > _total(best):
                best = shares
    return sorted(best, key=lambda share: -share.maxima[0, VALUE])


def _total(shares: list[Share]) -> float:
    return sum(share.log_integral for share in shares)


def _share(model: LightModel, modules: Modules, part: BoolArray) -> Share:
    own = centred(modules.hits[part], modules.origin)
    maxima = search(model, own.hits, DOWN)
    return Share(own, maxima, laplace_integral(model, own.hits, DOWN, maxima))


@kernel
def _beyond_widest_gap(hits: FloatArray) -> BoolArray:
    """Cuts the shortest tree through space and time where a long edge parts many modules."""
    count = hits.shape[0]
    parent, order = np.zeros(count, np.intp), np.empty(count, np.intp)
    gap, joined = np.full(count, np.inf), np.zeros(count, np.bool_)
    newest = 0
    while hits[newest, 4] == 0:
        newest += 1
    for step in range(count):
        order[step], joined[newest], nearest = newest, True, -1
        for i in range(count):
            if not joined[i]:
                # Untriggered modules are leaves, so that noise can't bridge a gap.
                if hits[newest, 4] > 0:
                    squares = ((hits[i, 3] - hits[newest, 3]) * LIGHT_SPEED / 2) ** 2
                    for k in range(3):
                        squares += (hits[i, k] - hits[newest, k]) ** 2
                    if math.sqrt(squares) < gap[i]:
                        gap[i], parent[i] = math.sqrt(squares), newest
                later = (hits[i, 4] == 0, gap[i])
                if nearest < 0 or later < (hits[nearest, 4] == 0, gap[nearest]):
                    nearest = i
        newest = nearest
    below, cut, widest = np.zeros(count), -1, 0.0
    for i in order[::-1]:
        below[i] += hits[i, 4] > 0
        if i != order[0]:
            below[parent[i]] += below[i]
    for i in order[1:]:
        smaller = min(below[i], below[order[0]] - below[i])
        if smaller >= _FEWEST_TRIGGERED and gap[i] * math.sqrt(smaller) > widest:
            cut, widest = i, gap[i] * math.sqrt(smaller)
    beyond = np.zeros(count, np.bool_)
    for i in order[1:]:
        beyond[i] = i == cut or beyond[parent[i]]
    return beyond
