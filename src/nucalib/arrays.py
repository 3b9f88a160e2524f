"""Array types used throughout."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]
type Floats = float | FloatArray


def midpoints(edges: FloatArray) -> FloatArray:
    """Centres of the bins with these edges, along the last axis."""
    return (edges[..., 1:] + edges[..., :-1]) / 2


def bin_index(edges: FloatArray, values: Floats) -> IntArray:
    """Bin of each value; values beyond the edges count to the first or last bin."""
    return np.asarray(np.searchsorted(edges[1:-1], values, side="right"))


def has_sharp_start(ordered: FloatArray, most: float) -> bool:
    """Return whether the lower half of these lowest values spans at `most` so many times the upper.

    After a cut the two spans are alike. In a tail that fades, the lower is about five times wider.
    """
    middle = ordered[ordered.size // 2]
    return bool(middle - ordered[0] <= most * (ordered[-1] - middle))
