"""Fit the built-in detector and atmosphere, and write their coefficients into the package.

Usage: python scripts/fit_builtin.py RELEASE MCEQ_TABLE
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from nucalib import __version__
from nucalib.arrays import FloatArray, midpoints
from nucalib.detector import builtin, read_detector
from nucalib.detector.area import AreaTable
from nucalib.detector.smearing import ANG_ERR, ENERGY, OFFSET, Smearing
from nucalib.files import written_whole
from nucalib.sky import Atmosphere, builtin_atmosphere, read_atmosphere
from nucalib.sky.splines import MODEL_VERSION, basis

type Model = dict[str, Any]

# Knots crowd where the tables bend: at the horizon, behind the Earth's core and at threshold.
AREA_KNOTS = (
    [-1, -0.7, -0.4, -0.26, -0.18, -0.14, -0.1, -0.06, 0, 0.1, 0.3, 0.6, 0.78, 0.85, 0.91, 1],
    [2, 2.5, 3, 3.6, 4.3, 5, 5.7, 6.5, 7.5, 9],
)
FLUX_KNOTS = (
    [-1, -0.5, -0.2, -0.08, 0, 0.08, 0.2, 0.5, 1],
    [1.05, 2, 3, 4, 4.7, 5.3, 5.9, 6.5, 7, 7.5, 8, 8.6, 9.25],
)
ENERGY_KNOTS = [2.25, 3, 3.75, 4.5, 5.25, 6.25, 7.25, 8.75]
NORMAL_KNOTS = [-3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5]
RECO_KNOTS = [2, 3, 4, 5, 7]


def fit_area(table: AreaTable) -> Model:
    """Penalised quasi-likelihood, since the table is a Monte Carlo histogram with empty bins."""
    log_energy = midpoints(table.log_energy_edges)
    covered = log_energy < AREA_KNOTS[1][-1]
    axes = midpoints(np.sin(table.dec_edges)), log_energy[covered]
    first, second = map(basis, AREA_KNOTS, axes)
    design, area = np.kron(first, second), table.area[:, covered].ravel()
    # Roughly what one simulated event adds to a bin, as the sparse bins show.
    quantum = np.tile(1e-5 * 10 ** axes[1], axes[0].size)
    roughness = _roughness(first.shape[1], second.shape[1])
    log_area = np.log(area + quantum)
    for _ in range(100):
        weighted = design.T / (0.01**2 + quantum / np.exp(log_area))
        target = log_area + np.minimum(area / np.exp(log_area) - 1, 3)
        coefficients = np.linalg.solve(weighted @ design + roughness, weighted @ target)
        log_area = (log_area + design @ coefficients) / 2
    return _spline(AREA_KNOTS, coefficients / np.log(10))


def fit_flux(table: Atmosphere) -> Model:
    axes = table.cos_zenith, np.log10(table.energy)
    return _least_squares(FLUX_KNOTS, axes, np.log10(table.flux))


def fit_band(smearing: Smearing, band: int) -> Model:
    """Quantiles of Ê by least squares; AngErr and the offset by maximum likelihood."""
    log_energy = midpoints(smearing.log_energy_edges)
    blocks = [np.r_[smearing.rows(band, index)] for index in range(log_energy.size)]
    normal = np.linspace(NORMAL_KNOTS[0], NORMAL_KNOTS[-1], 71)
    quantiles = np.array([_reco_quantiles(smearing, rows, ndtr(normal)) for rows in blocks])
    rows = np.concatenate(blocks)
    ends = np.array([smearing.lower[rows].T, smearing.upper[rows].T], float)
    centre, weight = ends.mean(axis=0), smearing.probability[rows]
    of_reco = basis(RECO_KNOTS, centre[ENERGY])
    of_truth = basis(ENERGY_KNOTS, np.repeat(log_energy, [block.size for block in blocks]))

    def ang_err_bins(values: FloatArray) -> FloatArray:
        below = builtin.ang_err_below(ends[:, ANG_ERR], of_reco @ values[1:], values[0])
        return np.asarray(below[1] - below[0])

    def offset_bins(values: FloatArray) -> FloatArray:
        core = centre[ANG_ERR] * np.exp(of_truth @ values[1:])
        below = builtin.offset_below(ends[:, OFFSET], core, values[0])
        return np.asarray((below[1] - below[0]) / builtin.offset_below(last, core, values[0]))

    last = ends[1, OFFSET].max()
    ang_err = _most_likely(ang_err_bins, weight, 0.7, 0.1, np.full(of_reco.shape[1], -4.5))
    offset = _most_likely(offset_bins, weight, 2.0, 1.1, np.zeros(of_truth.shape[1]))
    return {
        "reco_quantile": _least_squares(
            (ENERGY_KNOTS, NORMAL_KNOTS), (log_energy, normal), quantiles
        ),
        "ln_median_ang_err": _spline([RECO_KNOTS], ang_err[1:]),
        "ang_err_width": round(ang_err[0], 3),
        "ln_core_per_ang_err": _spline([ENERGY_KNOTS], offset[1:]),
        "tail": round(offset[0], 3),
    }


def _reco_quantiles(smearing: Smearing, rows: Any, levels: FloatArray) -> FloatArray:
    lower, upper = smearing.lower[rows, ENERGY], smearing.upper[rows, ENERGY]
    edges = np.unique([lower, upper])
    inside = np.clip((edges[:, None] - lower) / np.maximum(upper - lower, 1e-6), 0, 1)
    return np.asarray(np.interp(levels, inside @ smearing.probability[rows], edges))


def _most_likely(
    probability: Callable[[FloatArray], FloatArray],
    weight: FloatArray,
    shape: float,
    least_shape: float,
    coefficients: FloatArray,
) -> FloatArray:
    """A shape parameter and a spline's coefficients, from these starting values."""

    def cost(values: FloatArray) -> float:
        return float(-weight @ np.log(probability(values) + 1e-12))

    fit = minimize(
        cost,
        np.append(shape, coefficients),
        bounds=[(least_shape, None)] + [(None, None)] * coefficients.size,
    )
    if not fit.success:
        raise RuntimeError(f"The fit did not converge: {fit.message}")
    return fit.x


def _least_squares(knots: Any, axes: tuple[FloatArray, FloatArray], values: FloatArray) -> Model:
    first, second = (np.linalg.pinv(design) for design in map(basis, knots, axes))
    return _spline(knots, first @ values @ second.T)


def _roughness(rows: int, columns: int) -> FloatArray:
    """The quadratic form of second differences along both axes of the coefficients."""
    down = np.kron(np.diff(np.eye(rows), 2, axis=0), np.eye(columns))
    across = np.kron(np.eye(rows), np.diff(np.eye(columns), 2, axis=0))
    return np.asarray(3 * down.T @ down + 0.3 * across.T @ across)


def _spline(knots: Any, coefficients: FloatArray) -> Model:
    shape = [len(axis) + 2 for axis in knots]
    return {"knots": knots, "coefficients": coefficients.reshape(shape).round(3).tolist()}


def write_model(path: Path, credit: str, fields: Model) -> None:
    """One line for each top-level key."""
    model = {"format_version": MODEL_VERSION, "nucalib_version": __version__, "credit": credit}
    lines = [
        f'"{key}": {json.dumps(value, separators=(",", ":"))}'
        for key, value in (model | fields).items()
    ]
    with written_whole(path) as partial:
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="folder or zip with IC86_II's tables")
    parser.add_argument("atmosphere", type=Path, help="netCDF table of the MCEq flux")
    arguments = parser.parse_args()
    response = read_detector(arguments.release).only(["IC86_II"]).seasons[0].response
    smearing = response.smearing
    write_model(
        builtin.MODEL_FILE,
        "Fitted to the IC86_II effective area of IceCube Collaboration (2021), "
        "doi:10.7910/DVN/VKL316, and to a stand-in for its smearing table that follows published "
        "marginals (PLEnuM, Hnu.jl, icecube_tools). The resolutions are approximate.",
        {
            "log10_area": fit_area(response.area_table),
            "band_edges_deg": np.degrees(smearing.dec_edges).round(6).tolist(),
            "bands": [fit_band(smearing, band) for band in range(smearing.n_bands)],
        },
    )
    write_model(
        builtin_atmosphere.MODEL_FILE,
        "Fitted to a flux that the hierarchical_nu authors (MIT licence) computed with MCEq: "
        "H4a, SIBYLL 2.3c, NRLMSISE-00 at the South Pole.",
        {"log10_flux": fit_flux(read_atmosphere(arguments.atmosphere))},
    )


if __name__ == "__main__":
    main()
