"""Conditional distributions from sparse histograms."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from nucalib.arrays import FloatArray

_RATIO_PRIOR_EVENTS = 40.0


def refined(
    prior: FloatArray, counts: FloatArray, widths: Sequence[float], prior_events: float
) -> FloatArray:
    """Return probabilities along the last axis: the `prior`'s, corrected towards the `counts`.

        p ∝ prior × (K ∗ counts + κ prior) / (K ∗ expected + κ prior)

    `expected` are the counts that the prior predicts, and κ is `prior_events`. K is a Gaussian with
    a peak of 1 and these `widths` in bins along each axis. It blurs only the correction, so what
    the prior already holds stays sharp (Jones, Linton and Nielsen 1995).

    With no blurring, p is the counts plus κ events that follow the prior, normalised:

    >>> refined(np.array([0.5, 0.5]), np.array([6.0, 0.0]), widths=(), prior_events=4).round(3)
    array([0.8, 0.2])
    """
    expected = counts.sum(axis=-1, keepdims=True) * prior
    seen, predicted = (
        _blurred(values, widths) + prior_events * prior for values in (counts, expected)
    )
    corrected = prior * seen / predicted + 1e-12
    return np.asarray(corrected / corrected.sum(axis=-1, keepdims=True))


def smoothed_ratio(
    shape: FloatArray, counts: FloatArray, rounds: Sequence[Sequence[float]]
) -> FloatArray:
    """Return the factor that brings a `shape` towards the `counts`, along the last axis.

    Each of the `rounds` gives the widths of the K of `refined`, and multiplies the factor by

        (K ∗ counts + κ) / (K ∗ expected + κ)

    for κ = 40 events. `expected` is shape × factor, scaled to the counts' total.

    >>> smoothed_ratio(np.array([1.0, 1.0]), np.array([20.0, 0.0]), rounds=[()])
    array([1.2, 0.8])
    """
    totals, factor = counts.sum(axis=-1, keepdims=True), np.ones(counts.shape)
    for widths in rounds:
        expected = shape * factor
        expected *= totals / np.maximum(expected.sum(axis=-1, keepdims=True), 1e-300)
        seen, predicted = (_blurred(values, widths) for values in (counts, expected))
        factor *= (seen + _RATIO_PRIOR_EVENTS) / (predicted + _RATIO_PRIOR_EVENTS)
    return factor


def _blurred(values: FloatArray, widths: Sequence[float]) -> FloatArray:
    """Return K ∗ values, for the K of `refined`."""
    for axis, width in enumerate(widths):
        if not width:
            continue
        kernel = _kernel(values.shape[axis], width)
        if axis == values.ndim - 1:
            values = values @ kernel
        else:
            stacked = values.reshape(*values.shape[: axis + 1], -1)
            values = (kernel @ stacked).reshape(values.shape)
    return values


@cache
def _kernel(size: int, width: float) -> FloatArray:
    distance = abs(np.subtract.outer(np.arange(size), np.arange(size))) / width
    return np.asarray(np.exp(-0.5 * np.minimum(distance, 6) ** 2) * (distance < 6))
