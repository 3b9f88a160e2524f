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
