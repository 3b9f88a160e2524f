"""The likelihood of the strengths of components of known shape, over a known background."""

import numpy as np
from numba import njit

from nucalib.arrays import FloatArray, IntArray

_MOST_STEPS, _LEAST_GAIN = 300, 1e-5


@njit(cache=True)
def log_likelihoods(ratios: FloatArray, starts: IntArray, counts: FloatArray) -> FloatArray:
    """Return Σ_i ln(1 + n r_i) − n as [sky, spectrum, column], for each n of `counts`.

    `ratios[spectrum, event]` are the r_i, of which sky t has those from `starts[t]` on. Each row of
    `counts[spectrum, column]` rises. Products save nearly all the logarithms.
    """
    values = np.empty((starts.size - 1, counts.shape[0], counts.shape[1]))
    product = np.empty(counts.shape[1])
    for sky in range(starts.size - 1):
        for node in range(counts.shape[0]):
            total, own = values[sky, node], counts[node]
            total[:], product[:] = -own, 1.0
            for ratio in ratios[node, starts[sky] : starts[sky + 1]]:
                for column in range(own.size):
                    product[column] *= 1 + own[column] * ratio
                if product[-1] > 1e200:
                    total += np.log(product)
                    product[:] = 1.0
            total += np.log(product)
    return values


@njit(cache=True)
def best_amplitudes(
    ratios: FloatArray, base: FloatArray, start: FloatArray
) -> tuple[float, FloatArray]:
    """Return the maximum over a ≥ 0 of Σ_i ln(base_i + Σ_k a_k ratios[k, i]) − Σ_k a_k, and its a.

    With `ratios` a component's density per event over the background's rate, and a `base` of 1,
    that is ln Λ and a_k the expected number of events. It is concave, so Newton's steps among the
    components that are free to move find its one maximum from any `start`.

    >>> best_amplitudes(np.ones((1, 3)), np.ones(3), np.zeros(1))[1].round(1).tolist()
    [2.0]
    """
    amplitudes = start.copy()
    total = base + amplitudes @ ratios
    value = np.log(total).sum() - amplitudes.sum()
    for _ in range(_MOST_STEPS):
        inverse = 1 / total
        gradient = ratios @ inverse - 1
        step = _newton_step(ratios, inverse, gradient, amplitudes)
        if gradient @ step < _LEAST_GAIN:
            break
        length, change = 1.0, step @ ratios
        for k in range(step.size):
            if step[k] < 0:
                length = min(length, amplitudes[k] / -step[k])
        for _ in range(_MOST_STEPS):
            moved = np.maximum(total + length * change, base)
            reached = np.log(moved).sum() - amplitudes.sum() - length * step.sum()
            if reached >= value - 1e-9:
                break
            length /= 2
        amplitudes += length * step
        amplitudes[amplitudes < 1e-12] = 0.0
        total, value = moved, reached
    return value, amplitudes


@njit(cache=True)
def _newton_step(
    ratios: FloatArray, inverse: FloatArray, gradient: FloatArray, amplitudes: FloatArray
) -> FloatArray:
    """A component at zero stays there unless both the gradient and the step would raise it."""
    step, free = np.zeros(gradient.size), np.flatnonzero((amplitudes > 0) | (gradient > 0))
    if not free.size:
        return step
    scaled = ratios[free] * inverse
    curvature = scaled @ scaled.T
    # Components may be identical, or zero at every event.
    curvature += np.diag(1e-9 * np.diag(curvature) + 1e-12)
    moving = np.arange(free.size)
    while moving.size:
        own = np.linalg.solve(curvature[moving][:, moving], gradient[free[moving]])
        blocked = (own < 0) & (amplitudes[free[moving]] == 0)
        if not blocked.any():
            step[free[moving]] = own
            break
        moving = moving[~blocked]
    return step
