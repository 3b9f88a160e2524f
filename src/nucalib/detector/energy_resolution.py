"""P(Ê | E), smooth and nowhere zero, after appendix A of Capel et al. (2024)."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from nucalib.arrays import FloatArray, Floats, IntArray, midpoints
from nucalib.detector.smearing import ENERGY, Smearing

RECO_STEP = 0.02
RECO_EDGES = np.linspace(0, 10, 501)
FLANK_INDEX = 15
_FLANK_SLOPE = FLANK_INDEX * np.log(10)
_CORRECTIONS = 3


def reco_bin(log_energy_reco: Floats) -> IntArray:
    """Return the bin of `RECO_EDGES`. Releases round to 0.01, so a value on an edge goes above it.

    >>> reco_bin(np.array([3.0, 3.01, 3.02])).tolist()
    [150, 150, 151]
    """
    position = np.asarray(log_energy_reco) / RECO_STEP + 1e-9
    return np.asarray(np.clip(position, 0, RECO_EDGES.size - 2).astype(np.intp))


def smooth_energy_density(smearing: Smearing, log_energy_true: FloatArray) -> FloatArray:
    """Return P(Ê | E) per unit log Ê, as [band, bin of `RECO_EDGES`, true energy].

    Both interpolations are of the logarithm, by splines that can't overshoot a sparse histogram.
    """
    centres = midpoints(smearing.log_energy_edges)
    bands = []
    for band in range(smearing.n_bands):
        stack = block_densities(smearing, band)
        if centres.size > 1:
            stack = PchipInterpolator(centres, stack)(np.clip(log_energy_true, *centres[[0, -1]]))
        density = np.exp(np.broadcast_to(stack, (log_energy_true.size, stack.shape[1]))).T
        bands.append(density / (density.sum(axis=0) * RECO_STEP))
    return np.array(bands)


def block_densities(smearing: Smearing, band: int) -> FloatArray:
    """Return ln of the density per unit log Ê, as [bin of true energy, bin of `RECO_EDGES`]."""
    bins = range(smearing.log_energy_edges.size - 1)
    return np.array([_log_density(smearing, band, energy_bin) for energy_bin in bins])


def _log_density(smearing: Smearing, band: int, energy_bin: int) -> FloatArray:
    """One block's histogram on the fine grid, with gaps bridged and power-law flanks."""
    edges, mass = _bridged(*_histogram(smearing, smearing.rows(band, energy_bin)))
    grid, centres = midpoints(RECO_EDGES), midpoints(edges)
    inside = np.clip(grid, centres[0], centres[-1])
    core = _through_bins(edges, mass)(inside) if mass.size > 1 else 0.0
    beyond = np.maximum(abs(grid - inside) - (edges[1] - edges[0]) / 2, 0)
    smooth = core - _FLANK_SLOPE * beyond
    return np.asarray(smooth - np.log(np.exp(smooth).sum() * RECO_STEP))


def _through_bins(edges: FloatArray, mass: FloatArray) -> PchipInterpolator:
    """A log density that keeps each bin's probability. One through their heights is too wide."""
    centres, target = midpoints(edges), np.log(mass / np.diff(edges))
    steps = np.linspace(edges[:-1], edges[1:], 9, axis=1)
    points = np.clip(midpoints(steps), centres[0], centres[-1])
    heights = target
    for _ in range(_CORRECTIONS):
        reached = np.exp(PchipInterpolator(centres, heights)(points)).mean(axis=1)
        # Each flank's probability comes out of the end bin's.
        reached[[0, -1]] += np.exp(heights[[0, -1]]) / (_FLANK_SLOPE * (edges[1] - edges[0]))
        # Limited, since no height makes up for a far heavier neighbour.
        heights = heights + np.clip(target - np.log(reached), -0.3, 0.3)
    return PchipInterpolator(centres, heights)


def _bridged(edges: FloatArray, mass: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The histogram between its outermost filled bins, with no bin empty.

    Each gap takes its probability from the two bins beside it, mostly from the lighter. Filling
    it to their height would multiply a sparse tail, where one stray event can span many bins.
    """
    filled = np.flatnonzero(mass > 1e-12)
    lower, upper, mass = edges[filled], edges[filled + 1], mass[filled]
    meeting = upper[:-1] + (lower[1:] - upper[:-1]) * mass[1:] / (mass[1:] + mass[:-1])
    kept = edges[filled[0] : filled[-1] + 2]
    below = np.interp(kept, [lower[0], *meeting, upper[-1]], np.append(0, mass.cumsum()))
    return kept, np.diff(below)


def _histogram(smearing: Smearing, rows: slice) -> tuple[FloatArray, FloatArray]:
    """A block's marginal in log Ê, in equal bins as wide as its typical box."""
    ends = smearing.lower[rows, ENERGY] + 1j * smearing.upper[rows, ENERGY].astype(float)
    boxes, box = np.unique(ends, return_inverse=True)
    lower, width = boxes.real, np.maximum(boxes.imag - boxes.real, 1e-6)
    mass = np.bincount(box, smearing.probability[rows])
    first, last = lower.min(), (lower + width).max()
    step = max(np.average(width, weights=mass), RECO_STEP)
    edges = np.linspace(first, last, max(round((last - first) / step), 1) + 1)
    binned = np.diff(np.clip((edges[:, None] - lower) / width, 0, 1) @ mass)
    # Rounded edges leave slivers of a filled box in the empty bin beside it.
    neighbour = np.maximum(np.append(binned[1:], 0), np.append(0, binned[:-1]))
    own = np.histogram(lower + width / 2, edges)[0] > 0
    return edges, np.where(own | (binned > 0.02 * neighbour), binned, 0)
