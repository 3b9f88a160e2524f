"""What each of the two simulators reconstructs of a neutrino."""

from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector import Response
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP

type SimulatorKind = Literal["matched", "detector"]


def reconstruct(
    rng: np.random.Generator,
    kind: SimulatorKind,
    response: Response,
    band: IntArray,
    cell: IntArray,
) -> FloatArray:
    """log Ê, offset and AngErr (the first axis) of neutrinos in these bands and energy cells.

    `matched` draws from just the densities that the likelihood uses. `detector` draws all three
    jointly from the smearing table, whose offsets have heavier tails.
    """
    if kind == "detector":
        return response.smearing.draw(rng, band, midpoints(response.log_energy_edges)[cell])
    reco_bin = response.draw_reco_bins(rng, band, cell)
    ang_err = response.ang_err.draw(rng, reco_bin)
    log_energy = RECO_EDGES[reco_bin] + RECO_STEP * rng.random(cell.size)
    return np.array([log_energy, rng.rayleigh(ang_err), ang_err])
