"""Fit the built-in detector and atmosphere, and write their coefficients into the package.

Usage: python scripts/fit_builtin.py RELEASE [MCEQ_TABLE]
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtr

from nucalib import __version__
from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector import builtin, read_detector
from nucalib.detector.area import AreaTable
from nucalib.detector.builtin import Arrays
from nucalib.detector.smearing import ANG_ERR, ENERGY, OFFSET, Smearing
from nucalib.io.files import written_whole
from nucalib.sky import Atmosphere, builtin_atmosphere, read_atmosphere
from nucalib.sky.splines import MODEL_VERSION, basis

type Model = dict[str, Any]
# For each parameter, its terms and their starting values.
type Formula = dict[str, dict[str, float]]

# Knots crowd where the tables bend: at the horizon, behind the Earth's core and at threshold.
AREA_KNOTS = (
    [
        *(-1, -0.85, -0.65, -0.4, -0.26, -0.18, -0.14, -0.1, -0.06, 0),
        *(0.1, 0.25, 0.45, 0.65, 0.78, 0.85, 0.9, 0.94, 0.98),
    ],
    [2.1, 2.5, 3, 3.6, 4.3, 5, 5.7, 6.5, 7.5, 8.7],
)
FLUX_KNOTS = (
    [-1, -0.5, -0.2, -0.08, 0, 0.08, 0.2, 0.5, 1],
    [1.05, 2, 3, 4, 4.7, 5.3, 5.9, 6.5, 7, 7.5, 8, 8.6, 9.25],
)
SMEARING_KNOTS = (
    [-0.96, -0.55, -0.28, -0.18, -0.12, -0.06, 0.05, 0.45, 0.78, 0.95],
    [2.25, 2.9, 3.5, 4.2, 5.1, 6.5, 8.75],
)

# The terms are those of builtin.reco_terms and builtin.ang_err_terms.
RECO: Formula = {"median": {"1": 4.0}} | {name: {"1": 0.0} for name in builtin.RECO_SLOPES}
ANG_ERR_GIVEN_RECO: Formula = {
    "level": {"1": 0.5, "e": 0, "e2": 0, "e3": 0},
    "ln_slope": {"1": 0.3, "e": 0, "e2": 0},
    "power": {"1": 0.7, "e": 0},
}
OFFSET_GIVEN_BOTH: Formula = {
    "ln_core": {"1": -0.7, "a": 1.5, "a2": 0, "floor": 0, "e": 0, "e2": 0, "ae": 0},
    "ln_tail": {"1": 0.3, "a": 0, "e": 0},
    "logit_stray": {"1": -3, "a": 0, "e": 0},
    "ln_stray_width": {"1": 3},
}
# Penalties on the squares of the coefficients' second and first differences.
BENDING, STRETCHING = 1.5, 0.5


@dataclass(frozen=True)
class Histogram:
    """Bins of one variable, sorted by block; `ends` holds the lower edges and then the upper."""

    block: IntArray
    ends: FloatArray
    count: FloatArray
    terms: Arrays


def fit_area(table: AreaTable) -> Model:
    """Penalised quasi-likelihood, since the table is a Monte Carlo histogram with empty bins."""
    log_energy = midpoints(table.log_energy_edges)
    share = builtin.simulated_share(table.log_energy_edges)
    covered = share > 0
    axes = midpoints(np.sin(table.dec_edges)), log_energy[covered]
    first, second = map(basis, AREA_KNOTS, axes)
    design, area = np.kron(first, second), (table.area[:, covered] / share[covered]).ravel()
    # Roughly what one simulated event adds to a bin, as the sparse bins show.
    quantum = np.tile(1e-5 * 10 ** axes[1], axes[0].size)
    roughness = 0.3 * _differences(first.shape[1], second.shape[1], order=2)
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


def fit_smearing(smearing: Smearing) -> Model:
    """Fit the factors of P(Ê) P(AngErr | Ê) P(offset | AngErr, Ê) in turn, over the whole sky."""
    axes = midpoints(np.sin(smearing.dec_edges)), midpoints(smearing.log_energy_edges)
    design = np.asarray(np.kron(*map(basis, SMEARING_KNOTS, axes)), float)
    # Empty blocks, which borrow a neighbour's rows, would shift the numbering.
    if smearing.starts.size - 1 != len(design):
        raise SystemExit("The smearing table has an empty block; use the 14-year release's IC86.")
    sizes = np.diff(smearing.starts)
    block = np.repeat(np.arange(sizes.size), sizes)
    ends = np.array([smearing.lower, smearing.upper], float)
    # The table doesn't give its numbers of simulated events. Each filled box holds at least one.
    count = smearing.probability * sizes[block]

    def summed(axis: int, given: list[int], terms: Arrays) -> Histogram:
        keys = np.column_stack([block, ends[0][:, [*given, axis]]])
        _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        own = {name: values[first] for name, values in terms.items()}
        return Histogram(block[first], ends[:, first, axis], np.bincount(group, count), own)

    reco_bins = summed(ENERGY, [], {"1": np.ones(block.size)})
    _, first_bins = np.unique(reco_bins.block, return_index=True)

    def reco_below(log_reco: FloatArray, parameters: Arrays) -> FloatArray:
        by_block = {name: values[first_bins] for name, values in parameters.items()}
        return _reco_below(log_reco, reco_bins.block, by_block)

    reco = _most_likely(reco_below, RECO, reco_bins, design)
    fitted = {name: design @ np.ravel(splines["1"]) for name, splines in reco.items()}
    terms = builtin.reco_terms(*_reco_below(ends[..., ENERGY], block, fitted))
    ang_err_bins = summed(ANG_ERR, [ENERGY], terms)
    terms |= builtin.ang_err_terms(ends[0, :, ANG_ERR], ends[1, :, ANG_ERR], terms["e"])
    offset_bins = Histogram(block, ends[..., OFFSET], count, terms)
    return {
        "smearing_knots": SMEARING_KNOTS,
        "reco": reco,
        "ang_err": _most_likely(builtin.ang_err_below, ANG_ERR_GIVEN_RECO, ang_err_bins, design),
        "offset": _most_likely(builtin.offset_below, OFFSET_GIVEN_BOTH, offset_bins, design),
    }


def _reco_below(log_reco: FloatArray, block: IntArray, parameters: Arrays) -> FloatArray:
    """The distribution function of Ê at `log_reco[:, row]`, for rows sorted by block."""
    parts = np.split(log_reco, np.flatnonzero(np.diff(block)) + 1, axis=1)
    pairs = zip(parts, builtin.reco_quantiles(parameters), strict=True)
    return np.asarray(ndtr(np.hstack([np.interp(part, q, builtin.SCORES) for part, q in pairs])))


def _most_likely(
    below: Callable[[FloatArray, Arrays], FloatArray],
    formula: Formula,
    bins: Histogram,
    design: FloatArray,
) -> Model:
    """Maximise Σ count ln(probability of the bin) − penalty, and return each term's coefficients.

    `below` is the distribution function, and `design` the spline basis as [block, function].
    The steps are Newton's, with the outer product of the scores for the Hessian.
    """
    columns = [(name, term) for name, terms in formula.items() for term in terms]
    shape = [len(knots) + 2 for knots in SMEARING_KNOTS]
    smoothing = BENDING * _differences(*shape, order=2) + STRETCHING * _differences(*shape, order=1)
    penalty = np.kron(np.eye(len(columns)), smoothing)
    splits = np.flatnonzero(np.diff(bins.block)) + 1
    basis_pairs = design[:, :, None] * design[:, None, :]

    def parameters(coefficients: FloatArray) -> dict[str, FloatArray]:
        values = {name: np.zeros(bins.block.size) for name in formula}
        splines = coefficients.reshape(len(columns), -1) @ design.T
        for (name, term), spline in zip(columns, splines, strict=True):
            values[name] += spline[bins.block] * bins.terms[term]
        return values

    def ln_probability(values: Arrays) -> FloatArray:
        lower, upper = below(bins.ends, values)
        # The constant keeps a lone outlier from pulling a whole block.
        return np.asarray(np.log(upper - lower + 1e-6))

    def cost(coefficients: FloatArray) -> float:
        fit = bins.count @ ln_probability(parameters(coefficients))
        return float(coefficients @ penalty @ coefficients / 2 - fit)

    def newton_step(coefficients: FloatArray) -> FloatArray:
        values = parameters(coefficients)
        here = ln_probability(values)
        slope = {
            name: (ln_probability(values | {name: values[name] + 1e-6}) - here) / 1e-6
            for name in formula
        }
        scores = np.column_stack([slope[name] * bins.terms[term] for name, term in columns])
        weighted = np.split(scores * bins.count[:, None], splits)
        gradient = np.array([part.sum(axis=0) for part in weighted]).T @ design
        outer = [w.T @ s for w, s in zip(weighted, np.split(scores, splits), strict=True)]
        hessian = np.tensordot(outer, basis_pairs, (0, 0)).transpose(0, 2, 1, 3)
        factor = cho_factor(hessian.reshape(penalty.shape) + penalty)
        return np.asarray(cho_solve(factor, gradient.ravel() - penalty @ coefficients))

    coefficients = np.repeat([float(formula[name][term]) for name, term in columns], len(smoothing))
    least = cost(coefficients)
    for _ in range(200):
        step = newton_step(coefficients)
        step /= max(1, abs(step).max() / 2)
        while not (reached := cost(coefficients + step)) <= least:
            step /= 2
        coefficients, gain, least = coefficients + step, least - reached, reached
        if gain < 0.05:
            break
    else:
        raise RuntimeError(f"The fit of {', '.join(formula)} did not converge.")
    splines = iter((coefficients.reshape(-1, *shape).round(2) + 0.0).tolist())
    return {name: {term: next(splines) for term in terms} for name, terms in formula.items()}


def _differences(rows: int, columns: int, *, order: int) -> FloatArray:
    """The quadratic form of the differences of one order, along both axes of the coefficients."""
    down = np.kron(np.diff(np.eye(rows), order, axis=0), np.eye(columns))
    across = np.kron(np.eye(rows), np.diff(np.eye(columns), order, axis=0))
    return np.asarray(down.T @ down + across.T @ across)


def _least_squares(knots: Any, axes: tuple[FloatArray, FloatArray], values: FloatArray) -> Model:
    first, second = (np.linalg.pinv(design) for design in map(basis, knots, axes))
    return _spline(knots, first @ values @ second.T)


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
    parser.add_argument("release", type=Path, help="folder or zip of the 14-year release")
    parser.add_argument("atmosphere", type=Path, nargs="?", help="netCDF table of the MCEq flux")
    arguments = parser.parse_args()
    response = read_detector(arguments.release).only(["IC86_II"]).seasons[0].response
    write_model(
        builtin.MODEL_FILE,
        "Fitted to the IC86 effective area and smearing table of the IceCube Collaboration's "
        "14-year release of track events, version 1.0, doi:10.7910/DVN/MMIIZA.",
        {"log10_area": fit_area(response.area_table)} | fit_smearing(response.smearing),
    )
    if arguments.atmosphere is None:
        return
    write_model(
        builtin_atmosphere.MODEL_FILE,
        "Fitted to a flux that the hierarchical_nu authors (MIT licence) computed with MCEq: "
        "H4a, SIBYLL 2.3c, NRLMSISE-00 at the South Pole.",
        {"log10_flux": fit_flux(read_atmosphere(arguments.atmosphere))},
    )


if __name__ == "__main__":
    main()
