"""Finds the box that holds a density of a few parameters, by evaluating it on coarse grids."""

from collections.abc import Callable, Sequence

import numpy as np

from nucalib.arrays import FloatArray, midpoints

type GridFunction = Callable[[list[FloatArray]], FloatArray]

# The box reaches to where the log density has dropped by this much.
DEPTH = 12.0
_MOST_STEPS = 40


def grid_points(axes: Sequence[FloatArray]) -> FloatArray:
    """Return every combination of the axes' values, as [point, axis]; with no axis, one point."""
    if not axes:
        return np.empty((1, 0))
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def cell_centres(box: FloatArray, sizes: Sequence[int]) -> list[FloatArray]:
    """Return for each axis of a box [axis, (low, high)] the centres of `sizes` equal cells."""
    return [midpoints(np.linspace(a, b, n + 1)) for (a, b), n in zip(box, sizes, strict=True)]


def zoom(
    log_density: GridFunction, box: FloatArray, limits: FloatArray, sizes: Sequence[int]
) -> FloatArray | None:
    """Return a box [axis, (low, high)] within `limits` that holds the density; None if it is 0.

    A side that cuts through the density moves out; any other moves in to one cell beyond it.
    """
    for _ in range(_MOST_STEPS):
        axes = cell_centres(box, sizes)
        values = log_density(axes)
        if values.max() == -np.inf:
            return None
        inside = np.argwhere(values > values.max() - DEPTH)
        ends = np.column_stack([inside.min(axis=0), inside.max(axis=0)])
        width, size = np.diff(box), np.array(sizes)[:, None]
        cut = (ends == np.hstack([0 * size, size - 1])) & (box != limits)
        tight = box[:, :1] + np.clip(ends + np.array([-0.5, 1.5]), 0, size) * width / size
        box = np.clip(np.where(cut, box + width * [-0.5, 0.5], tight), limits[:, :1], limits[:, 1:])
        # Rounding must not lift a side off its limit.
        box = np.where(abs(box - limits) < 1e-9 * width, limits, box)
        if not cut.any() and (np.diff(box) > 0.35 * width).all():
            break
    return box
