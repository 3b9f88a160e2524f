"""The built-in detector: a smooth fit to IceCube's IC86_II, made by scripts/fit_builtin.py.

The model is expanded to tables like the release's, so all later code treats the two alike.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtr

from nucalib.arrays import FloatArray, Floats, midpoints
from nucalib.detector.area import AreaTable
from nucalib.detector.response import build_response, true_energy_edges
from nucalib.detector.seasons import SECONDS_PER_DAY, SECONDS_PER_YEAR, Detector, Season, Uptime
from nucalib.detector.smearing import Smearing, smearing_from_boxes
from nucalib.sky.splines import Spline, read_model

MODEL_FILE = Path(__file__).with_suffix(".json")
ANG_ERR_FLOOR = np.radians(0.2)

_FIRST_MJD = 56043.0
_YEARS = 10
_RECO_BINS = 20
_OFFSET_EDGES = np.radians(np.append(0, np.geomspace(0.02, 60, 20)))
_ANG_ERR_EDGES = np.geomspace(ANG_ERR_FLOOR, np.radians(12), 23)
_LEAST_PROBABILITY = 1e-8


@cache
def builtin_detector() -> Detector:
    """One season, IC86_II, with ten years of unbroken uptime."""
    model = read_model(MODEL_FILE)
    tables = _area_table(model["log10_area"]), _smearing(model)
    response = build_response(*tables, true_energy_edges([tables]))
    days = _YEARS * SECONDS_PER_YEAR / SECONDS_PER_DAY
    uptime = Uptime(np.array([_FIRST_MJD]), np.array([_FIRST_MJD + days]))
    return Detector((Season("IC86_II", uptime, response),))


def ang_err_below(ang_err: FloatArray, log_median: FloatArray, log_width: float) -> FloatArray:
    """Distribution function of a lognormal AngErr whose lowest values are raised to the floor."""
    lognormal = ndtr((np.log(ang_err) - log_median) / log_width)
    return np.where(ang_err > 1.001 * ANG_ERR_FLOOR, lognormal, 0)


def offset_below(offset: FloatArray, core: FloatArray, tail: Floats) -> FloatArray:
    """Distribution function of King's profile, (1 + ψ² / (2 tail core²))^−tail per steradian."""
    return np.asarray(1 - (1 + (offset / core) ** 2 / (2 * tail)) ** (1 - tail))


def _area_table(log_area: Spline) -> AreaTable:
    sin_dec, log_energy = np.linspace(-1, 1, 51), np.linspace(2, 9, 36)
    area = 10 ** log_area.on_grid(midpoints(sin_dec), midpoints(log_energy))
    return AreaTable(log_energy, np.arcsin(sin_dec), area)


def _smearing(model: dict[str, Any]) -> Smearing:
    log_energy_edges = np.linspace(2, 9, 15)
    bands = [_band(band, midpoints(log_energy_edges)) for band in model["bands"]]
    reco_edges, weight = (np.concatenate(parts) for parts in zip(*bands, strict=True))
    kept = weight > _LEAST_PROBABILITY
    cell, reco, offset, ang_err = np.nonzero(kept)
    lower, upper = (
        np.stack(
            [reco_edges[cell, reco + up], _OFFSET_EDGES[offset + up], _ANG_ERR_EDGES[ang_err + up]],
            axis=1,
            dtype=np.float32,
        )
        for up in (0, 1)
    )
    dec_edges = np.radians(model["band_edges_deg"])
    return smearing_from_boxes(log_energy_edges, dec_edges, cell, lower, upper, weight[kept])


def _band(band: dict[str, Any], log_energy: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Edges of log Ê for each true energy, and probabilities as [energy, Ê, offset, AngErr]."""
    # The quantiles of log Ê are a function of the standard normal's.
    knots = band["reco_quantile"].knots[1]
    normal = np.linspace(knots[0], knots[-1], 200)
    quantiles = np.sort(band["reco_quantile"].on_grid(log_energy, normal), axis=1)
    edges = np.linspace(quantiles[:, 0], quantiles[:, -1], _RECO_BINS + 1, axis=1)
    below = ndtr([np.interp(e, q, normal) for e, q in zip(edges, quantiles, strict=True)])
    log_median = band["ln_median_ang_err"].on_grid(midpoints(edges).ravel())
    ang_err = np.diff(ang_err_below(_ANG_ERR_EDGES, log_median[:, None], band["ang_err_width"]))
    core = np.exp(band["ln_core_per_ang_err"].on_grid(log_energy))[:, None, None]
    core = core * midpoints(_ANG_ERR_EDGES)
    offset = np.diff(offset_below(_OFFSET_EDGES[:, None], core, band["tail"]), axis=1)
    offset /= offset.sum(axis=1, keepdims=True)
    reco_and_ang_err = np.diff(below)[..., None] * ang_err.reshape(log_energy.size, _RECO_BINS, -1)
    return edges, reco_and_ang_err[:, :, None, :] * offset[:, None, :, :]
