"""Arrays of optical modules to simulate. The built-in ones resemble real detectors, no more."""

from pathlib import Path

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.tracks.hits import read_geometry


def module_positions(array: str) -> FloatArray:
    """x, y and z in m of each module of `icecube`, `amanda_b10`, `sea` or a geometry file."""
    if array == "icecube":
        return _strings(_triangular_grid(78, 125), 60, 17)
    if array == "sea":
        return _strings(_triangular_grid(115, 90), 18, 36)
    if array == "amanda_b10":
        inner, outer = np.vstack([[0, 0], _ring(3, 35)]), _ring(6, 60)
        return np.vstack([_strings(inner, 20, 20), _strings(outer, 37, 10)])
    return read_geometry(Path(array)).to_numpy()


def _strings(feet: FloatArray, modules: int, spacing: float) -> FloatArray:
    heights = (np.arange(modules) - (modules - 1) / 2) * spacing
    return np.column_stack([feet.repeat(modules, axis=0), np.tile(heights, len(feet))])


def _ring(count: int, radius: float) -> FloatArray:
    turns = 2 * np.pi * np.arange(count) / count
    return np.column_stack([radius * np.cos(turns), radius * np.sin(turns)])


def _triangular_grid(count: int, spacing: float) -> FloatArray:
    i, j = np.mgrid[-10:11, -10:11].reshape(2, -1)
    nearest = np.argsort(i**2 + i * j + j**2, kind="stable")[:count]
    return spacing * np.column_stack([i + j / 2, j * np.sqrt(3) / 2])[nearest]
