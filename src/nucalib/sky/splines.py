"""The cubic tensor splines of the built-in models, and the JSON files that hold them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import BSpline

from nucalib.arrays import FloatArray
from nucalib.errors import InputError

MODEL_VERSION = 1


def basis(knots: Sequence[float], points: FloatArray) -> FloatArray:
    """Cubic B-splines as [point, function]; they are constant beyond the first and last knot."""
    clamped = np.pad(np.asarray(knots, float), 3, mode="edge")
    return BSpline.design_matrix(np.clip(points, knots[0], knots[-1]), clamped, 3).toarray()


@dataclass(frozen=True)
class Spline:
    """A function of as many variables as it has lists of `knots`."""

    knots: Sequence[Sequence[float]]
    coefficients: Sequence[Any]

    def on_grid(self, *axes: FloatArray) -> FloatArray:
        """Values at every combination of the axes' points."""
        values = np.asarray(self.coefficients, float)
        for knots, points in zip(self.knots, axes, strict=True):
            values = np.tensordot(values, basis(knots, points), (0, 1))
        return values


def read_model(path: Path) -> dict[str, Any]:
    """A model's JSON file, with each object that has `knots` as a `Spline`."""
    model: dict[str, Any] = json.loads(
        path.read_text(encoding="utf-8"),
        object_hook=lambda fields: Spline(**fields) if "knots" in fields else fields,
    )
    if model["format_version"] != MODEL_VERSION:
        raise InputError(f"{path} is not in format {MODEL_VERSION}; install nucalib again.")
    return model
