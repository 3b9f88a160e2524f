"""The likelihood ratio's inner loops, compiled.

At one spectrum, ln Λ(ns) = Σ_i ln(1 + ns x_i), with x_i = (S_i / B_i − f_j) / N_j for event i of
season j. Events beyond the search radius have S = 0, so those of one season share one term.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nucalib.arrays import FloatArray, IntArray

_COARSE_STRIDE = 4
_MOST_STEPS = 200
_REORDER_SUMS = {"reassoc", "contract"}


class Terms(NamedTuple):
    """Term t adds Σ_k `weight[t, k] × table[node, row[t], k]` to x of the near event `event[t]`.

    That sum is still to be multiplied by `per_event[season]`, which is 1 / N_j. `season` is that of
    each near event, `far` counts each season's other events, and `deficit[node, season]` is
    f_j / N_j.
    """

    event: IntArray
    row: IntArray
    weight: FloatArray
    per_event: FloatArray
    table: NDArray[np.float32]
    season: IntArray
    far: FloatArray
    deficit: FloatArray


class Slice(NamedTuple):
    """ln Λ along ns at one spectrum: x of the near events, and of each season's `far` ones."""

    near_x: FloatArray
    far_x: FloatArray
    far: FloatArray
    most_ns: float


@njit(cache=True, fastmath=False)  # or it would take the setting of its first caller
def cubic_weights(position: float, nodes: int) -> tuple[int, FloatArray]:
    """Return the first of four nodes, and their Lagrange weights as [derivative 0 to 2, node].

    >>> first, weights = cubic_weights(1.5, 4)
    >>> first, (16 * weights[0]).tolist()
    (0, [-1.0, 9.0, 9.0, -1.0])
    """
    first = min(max(int(position) - 1, 0), nodes - 4)
    weights = np.empty((3, 4))
    for k in range(4):
        a = position - first - (k + 1) % 4
        b = position - first - (k + 2) % 4
        c = position - first - (k + 3) % 4
        norm = (k - (k + 1) % 4) * (k - (k + 2) % 4) * (k - (k + 3) % 4)
        weights[0, k] = a * b * c / norm
        weights[1, k] = (a * b + a * c + b * c) / norm
        weights[2, k] = 2 * (a + b + c) / norm
    return first, weights


@njit(cache=True, fastmath=_REORDER_SUMS)
def slice_at(terms: Terms, position: float) -> Slice:
    """Return the slice at a spectrum's position, counted in nodes and cubic between them."""
    first, weights = int(position), np.ones(1)
    if position != first:
        first, cubic = cubic_weights(position, terms.table.shape[0])
        weights = cubic[0]
    near_x, far_x = np.zeros(terms.season.size), np.zeros(terms.far.size)
    for k in range(weights.size):
        densities, share = terms.table[first + k], weights[k]
        for t in range(terms.event.size):
            row, density = np.uintp(terms.row[t]), 0.0
            for column in range(densities.shape[1]):
                density += terms.weight[t, column] * densities[row, column]
            near_x[np.uintp(terms.event[t])] += share * density
        far_x -= share * terms.deficit[first + k]
    for i in range(near_x.size):
        season = np.uintp(terms.season[i])
        near_x[i] = max(near_x[i], 0.0) * terms.per_event[season] + far_x[season]
    # No season can hold more signal than it has events.
    most_ns = (1 - 1e-9) / -far_x.min() if far_x.min() < 0 else 0.0
    return Slice(near_x, far_x, terms.far, most_ns)


@njit(cache=True, fastmath=_REORDER_SUMS)
def log_ratio(line: Slice, ns: float) -> float:
    """Return ln Λ = Σ_i ln(1 + ns x_i), over the near and the far events."""
    total, x = 0.0, line.near_x
    whole = x.size - x.size % 8
    for start in range(0, whole, 8):  # a logarithm costs as much as dozens of products
        product = 1.0
        for i in range(8):
            product *= 1 + ns * x[np.uintp(start + i)]
        total += np.log(product)
    for i in range(whole, x.size):
        total += np.log1p(ns * x[i])
    for j in range(line.far.size):
        total += line.far[j] * np.log1p(ns * line.far_x[j])
    return total


@njit(cache=True, fastmath=_REORDER_SUMS, error_model="numpy")
def _derivatives(line: Slice, ns: float) -> tuple[float, float]:
    """The slope of ln Λ in ns, and minus its curvature."""
    slope = curvature = 0.0
    x = line.near_x
    for i in range(x.size):
        term = x[i] / (1 + ns * x[i])
        slope += term
        curvature += term * term
    for j in range(line.far.size):
        term = line.far_x[j] / (1 + ns * line.far_x[j])
        slope += line.far[j] * term
        curvature += line.far[j] * term * term
    return slope, curvature


@njit(cache=True)
def best_ns(line: Slice, guess: float) -> tuple[float, float]:
    """Return the best ns ≥ 0 and its score: ln Λ, or at ns = 0 the slope, which is not positive.

    ln Λ is concave in ns, so Newton's steps within a shrinking bracket find its one maximum.
    """
    slope = _derivatives(line, 0.0)[0]
    if slope <= 0:
        return 0.0, slope
    low, high = 0.0, line.most_ns
    ns = min(guess if guess > 0 else 1.0, high / 2)
    for _ in range(_MOST_STEPS):
        slope, curvature = _derivatives(line, ns)
        low, high = (ns, high) if slope > 0 else (low, ns)
        step = slope / curvature
        if not low <= ns + step <= high:
            step = (low + high) / 2 - ns
        ns += step
        if abs(step) < 1e-4 * min(ns, line.most_ns - ns):
            break
    return ns, max(log_ratio(line, ns), 0.0)


@njit(cache=True)
def maximise(terms: Terms) -> tuple[float, float, float]:
    """Return the greatest ln Λ, its ns and its position among the spectra.

    Soft and hard events can make two maxima, so every maximum on a coarse grid is climbed.
    """
    last = terms.table.shape[0] - 1
    ns, score = np.zeros(last + 1), np.full(last + 1, -np.inf)
    coarse = np.append(np.arange(0, last, _COARSE_STRIDE), last)
    guess = 0.0
    for node in coarse:
        ns[node], score[node] = best_ns(slice_at(terms, float(node)), guess)
        guess = ns[node]
    for k in range(coarse.size):
        peak = coarse[k]
        if score[peak] < score[coarse[max(k - 1, 0) : k + 2]].max():
            continue
        for stride in (2, 1):
            for node in (peak - stride, peak + stride):
                if 0 <= node <= last:
                    if score[node] == -np.inf:
                        ns[node], score[node] = best_ns(slice_at(terms, float(node)), ns[peak])
                    if score[node] > score[peak]:
                        peak = node
    top = int(score.argmax())
    best = (max(score[top], 0.0), ns[top], float(top))
    if last < 2 or score[top] <= 0:
        return best
    middle = min(max(top, 1), last - 1)
    left, centre, right = score[middle - 1], score[middle], score[middle + 1]
    if min(left, centre, right) > 0 and left + right < 2 * centre:
        vertex = middle + (left - right) / (2 * (left + right - 2 * centre))
        if 0 < vertex < last:
            vertex_ns, vertex_score = best_ns(slice_at(terms, vertex), ns[top])
            if vertex_score > best[0]:
                best = (vertex_score, vertex_ns, vertex)
    return best


@njit(cache=True)
def ns_range(line: Slice, height: float) -> tuple[float, float]:
    """Return the least and greatest ns with ln Λ ≥ `height`, or else the best ns as both."""
    peak, score = best_ns(line, 0.0)
    if max(score, 0.0) <= height or line.most_ns == 0:
        return peak, peak
    lower = 0.0 if height <= 0 else _crossing(line, height, peak, 0.0)
    return lower, _crossing(line, height, peak, line.most_ns)


@njit(cache=True, error_model="numpy")
def _crossing(line: Slice, height: float, inside: float, outside: float) -> float:
    reach = min(np.sqrt(inside + 1), abs(outside - inside) / 2)
    ns = inside + np.sign(outside - inside) * reach
    for _ in range(_MOST_STEPS):
        above = log_ratio(line, ns) - height
        inside, outside = (ns, outside) if above > 0 else (inside, ns)
        step = -above / _derivatives(line, ns)[0]
        if not min(inside, outside) <= ns + step <= max(inside, outside):
            step = (inside + outside) / 2 - ns
        ns += step
        if abs(step) < 1e-5 * ns:
            break
    return float(ns)
