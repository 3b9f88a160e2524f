"""The built-in detector: a smooth fit to IceCube's IC86, made by scripts/fit_builtin.py.

The smearing is P(Ê) P(AngErr | Ê) P(offset | AngErr, Ê). Each factor's parameters are sums of terms
in Ê and AngErr, and each term's coefficient is a spline in sin δ and true log E.
The model is expanded to tables like the release's, so all later code treats the two alike.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, exprel, ndtr, ndtri

from nucalib.arrays import FloatArray, midpoints
from nucalib.detector.area import AreaTable
from nucalib.detector.response import build_response, true_energy_edges
from nucalib.detector.seasons import SECONDS_PER_DAY, SECONDS_PER_YEAR, Detector, Season, Uptime
from nucalib.detector.smearing import Smearing, smearing_from_boxes
from nucalib.sky.splines import Spline, basis, read_model

type Arrays = Mapping[str, FloatArray]

MODEL_FILE = Path(__file__).with_suffix(".json")
ANG_ERR_FLOOR = np.radians(0.2)
# Normal scores z = Φ⁻¹(P(log Ê below a value)), at which the quantiles of log Ê are tabulated.
SCORES = np.linspace(-7, 7, 141)

_SLOPE_BASIS = basis([-3, -1.5, -0.5, 0.4, 1.2, 2, 3.2], midpoints(SCORES))
RECO_SLOPES = [f"ln_slope_{number}" for number in range(_SLOPE_BASIS.shape[1])]

# In log10(E/GeV). The release's area falls by half in the bin about this, and is zero above it.
_AREA_END = 8.7
_FIRST_MJD = 56043.0
_YEARS = 10
_LOG_ENERGY_EDGES = np.linspace(2, 9, 15)
# Narrow at the horizon, where the event selection changes quickly.
_DEC_EDGES = np.arcsin(
    [-1, -0.65, -0.3, -0.2, -0.15, -0.1, -0.075, -0.05, 0, 0.1, 0.3, 0.6, 0.8, 0.9, 1]
)
_RECO_BINS = 17
_RECO_SCORE_RANGE = -3.1, 3.6
_OFFSET_EDGES = np.radians(
    [0, 0.06, 0.11, 0.18, 0.28, 0.43, 0.65, 1, 1.5, 2.3, 3.5, 5.5, 9, 16, 32, 75, 180]
)
_ANG_ERR_EDGES = ANG_ERR_FLOOR * 10 ** (0.1 * np.r_[0:10, 10:21:2])
_LEAST_PROBABILITY = 1e-7


@cache
def builtin_detector() -> Detector:
    """Return an IceCube-like detector: one season, IC86_II, with ten years of unbroken uptime."""
    model = read_model(MODEL_FILE)
    tables = _area_table(model["log10_area"]), _smearing(model)
    response = build_response(*tables, true_energy_edges([tables]))
    days = _YEARS * SECONDS_PER_YEAR / SECONDS_PER_DAY
    uptime = Uptime(np.array([_FIRST_MJD]), np.array([_FIRST_MJD + days]))
    return Detector((Season("IC86_II", uptime, response),))


def reco_quantiles(parameters: Arrays) -> FloatArray:
    """Return log10(Ê/GeV) at each of `SCORES`, as [block, score].

    It is Q(z) = median + ∫₀ᶻ exp(s(t)) dt, where s is the cubic spline whose coefficients are the
    parameters named in `RECO_SLOPES`. Each parameter has one value for each block.
    """
    slope = np.exp(np.stack([parameters[name] for name in RECO_SLOPES], axis=1) @ _SLOPE_BASIS.T)
    rise = np.pad(np.cumsum(slope * np.diff(SCORES), axis=1), ((0, 0), (1, 0)))
    return np.asarray(parameters["median"][:, None] + rise - rise[:, [SCORES.size // 2]])


def ang_err_below(ang_err: FloatArray, parameters: Arrays) -> FloatArray:
    """Return the probability of an AngErr below `ang_err`, in radians.

    It is Φ(level + slope (v^power − 1) / power), with v = (1 + 2 ln(AngErr / 0.2°)) / 3: a
    lognormal if the power is 1. All that would lie below the floor of 0.2° lies just above it.
    """
    ln_v = np.log((1 + 2 * np.log(ang_err / ANG_ERR_FLOOR)) / 3)
    stretched = ln_v * exprel(parameters["power"] * ln_v)
    below = ndtr(parameters["level"] + np.exp(parameters["ln_slope"]) * stretched)
    return np.where(ang_err > 1.001 * ANG_ERR_FLOOR, below, 0)


def offset_below(offset: FloatArray, parameters: Arrays) -> FloatArray:
    """Return the probability of an offset ψ below `offset`, in radians.

    It is a mixture of two King profiles, 1 − (1 + ψ² / (2 tail width²))^−tail, each cut off at
    180°. One is the core; the other, with a tail of 1, holds the misreconstructed events.
    The parameters give the widths in degrees.
    """

    def king(ln_width: FloatArray, tail: FloatArray | float) -> FloatArray:
        scale = 2 * tail * np.radians(np.exp(ln_width)) ** 2
        below, whole = (np.expm1(-tail * np.log1p(end**2 / scale)) for end in (offset, np.pi))
        return np.asarray(below / whole)

    core = king(parameters["ln_core"], np.exp(parameters["ln_tail"]))
    stray = king(parameters["ln_stray_width"], 1.0)
    return np.asarray(core + expit(parameters["logit_stray"]) * (stray - core))


def reco_terms(below_lower: FloatArray, below_upper: FloatArray) -> dict[str, FloatArray]:
    """Return the terms of bins of Ê, given the distribution function of Ê at their edges.

    They are powers of e = z / 2, where z is the normal score of the bin's median, held to ±2.5.
    """
    e = np.clip(ndtri((below_lower + below_upper) / 2), -2.5, 2.5) / 2
    return {"1": np.ones_like(e), "e": e, "e2": e**2, "e3": e**3}


def ang_err_terms(lower: FloatArray, upper: FloatArray, e: FloatArray) -> dict[str, FloatArray]:
    """Return the terms of bins of AngErr with these edges in radians, and with `e` of `reco_terms`.

    They are powers of a = ln(AngErr / 0.6°) / 2 at the bin's centre, and a flag for the first bin.
    """
    a = np.log(np.sqrt(lower * upper) / np.radians(0.6)) / 2
    return {"a": a, "a2": a**2, "ae": a * e, "floor": 1.0 * (lower < 1.001 * ANG_ERR_FLOOR)}


def simulated_share(log_energy_edges: FloatArray) -> FloatArray:
    """Return the share of each bin of log10(E/GeV) that lies below the end of the area."""
    return np.diff(np.minimum(log_energy_edges, _AREA_END)) / np.diff(log_energy_edges)


def _area_table(log_area: Spline) -> AreaTable:
    sin_dec, log_energy = np.linspace(-1, 1, 51), np.linspace(2, 9, 36)
    area = 10 ** log_area.on_grid(midpoints(sin_dec), midpoints(log_energy))
    return AreaTable(log_energy, np.arcsin(sin_dec), area * simulated_share(log_energy))


def _smearing(model: dict[str, Any]) -> Smearing:
    # Arrays here are [block, Ê, offset, AngErr].
    reco_edges, reco_below = _reco_bins(model)
    terms = reco_terms(reco_below[:, :-1, None, None], reco_below[:, 1:, None, None])
    ang_err = ang_err_below(_ANG_ERR_EDGES, _parameters(model, "ang_err", terms))
    ang_err[..., -1] = 1
    terms |= ang_err_terms(_ANG_ERR_EDGES[:-1], _ANG_ERR_EDGES[1:], terms["e"])
    offset = offset_below(_OFFSET_EDGES[:, None], _parameters(model, "offset", terms))
    weight = np.diff(reco_below)[..., None, None] * np.diff(ang_err) * np.diff(offset, axis=2)

    kept = weight > _LEAST_PROBABILITY
    block, reco_bin, offset_bin, ang_err_bin = np.nonzero(kept)
    lower, upper = (
        np.stack(
            [
                reco_edges[block, reco_bin + up],
                _OFFSET_EDGES[offset_bin + up],
                _ANG_ERR_EDGES[ang_err_bin + up],
            ],
            axis=1,
            dtype=np.float32,
        )
        for up in (0, 1)
    )
    return smearing_from_boxes(_LOG_ENERGY_EDGES, _DEC_EDGES, block, lower, upper, weight[kept])


def _reco_bins(model: dict[str, Any]) -> tuple[FloatArray, FloatArray]:
    """Even edges of log Ê, and the distribution function at them, each as [block, edge]."""
    parameters = _parameters(model, "reco", {"1": np.ones(1)})
    quantiles = reco_quantiles({name: values.ravel() for name, values in parameters.items()})
    lowest, highest = np.transpose([np.interp(_RECO_SCORE_RANGE, SCORES, q) for q in quantiles])
    edges = np.linspace(lowest, highest, _RECO_BINS + 1, axis=1)
    scores = [np.interp(e, q, SCORES) for e, q in zip(edges, quantiles, strict=True)]
    return edges, np.asarray(ndtr(scores), float)


def _parameters(model: dict[str, Any], factor: str, terms: Arrays) -> dict[str, FloatArray]:
    """Each parameter of one factor at the blocks' centres, as [block, Ê, offset, AngErr]."""
    centres = midpoints(np.sin(_DEC_EDGES)), midpoints(_LOG_ENERGY_EDGES)

    def in_blocks(coefficients: list[list[float]]) -> FloatArray:
        return Spline(model["smearing_knots"], coefficients).on_grid(*centres).reshape(-1, 1, 1, 1)

    return {
        name: np.asarray(sum(in_blocks(spline) * terms[term] for term, spline in splines.items()))
        for name, splines in model[factor].items()
    }
