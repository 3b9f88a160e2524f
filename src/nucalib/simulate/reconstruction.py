"""What each of the two simulators reconstructs of a neutrino."""

from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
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


@lru_cache(maxsize=16)
def above_cut(
    kind: SimulatorKind, response: Response, log_energy_min: float
) -> tuple[Response, FloatArray]:
    """Return a response that draws only log Ê near or above a cut, and their share [band, cell].

    Under a hard cut, nearly every draw from the whole response would be thrown away.
    """
    if kind == "detector":
        smearing, chance = response.smearing.above(log_energy_min)
        bins = bin_index(smearing.log_energy_edges, midpoints(response.log_energy_edges))
        return replace(response, smearing=smearing), chance[:, bins]
    kept = response.energy_density * (log_energy_min < RECO_EDGES[1:])[:, None]
    chance = kept.sum(axis=1) / response.energy_density.sum(axis=1)
    density = np.where(chance[:, None] > 0, kept, response.energy_density)
    return replace(response, energy_density=density), chance
