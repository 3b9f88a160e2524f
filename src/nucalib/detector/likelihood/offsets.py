"""The density of the offset ψ between an event's reconstructed and true direction.

It is held per steradian at `OFFSET_NODES`, linear in ln ψ between them and constant beyond. To a
table's sparse histograms it is fitted as a sum of Gaussians of fixed widths. That sum is smooth,
flat at the centre and falls outwards, and its tail can be as heavy as the table's.
"""

from functools import cache

import numpy as np

from nucalib.arrays import FloatArray, midpoints
from nucalib.detector.background.shrinkage import refined
from nucalib.detector.likelihood.ang_err_bins import ANG_ERR_CENTRES

FIRST_OFFSET, NODES_PER_E_FOLD = float(np.radians(0.02)), float(10 / np.log(10))
OFFSET_NODES = FIRST_OFFSET * np.exp(np.arange(40) / NODES_PER_E_FOLD)
# Thin rings that integrals over the offset are sums of.
RING_EDGES = np.append(0, np.geomspace(FIRST_OFFSET, np.pi, 633))
RINGS = midpoints(RING_EDGES)

# The Gaussians' widths in units of AngErr, and their weights before any table is seen.
_WIDTHS = 10 ** np.arange(-0.8, 3.01, 0.2)
_FIRST_WEIGHTS = 1 / ((_WIDTHS / 0.6) ** -6 + _WIDTHS)
# Rounds of expectation maximisation at each level, whose steps are lengthened by the power.
_ROUNDS_BY_BLOCK, _ROUNDS_BY_ANG_ERR, _ROUNDS_BY_RECO, _POWER = 25, 14, 5, 1.5


@cache
def ring_weights() -> FloatArray:
    """Return the solid angle in steradians that each node has in each ring, as [node, ring]."""
    position = np.interp(np.log(RINGS), np.log(OFFSET_NODES), np.arange(OFFSET_NODES.size))
    shares = np.maximum(1 - abs(position - np.arange(OFFSET_NODES.size)[:, None]), 0)
    return np.asarray(shares * 4 * np.pi * np.diff(np.sin(RING_EDGES / 2) ** 2))


def fit_offsets(counts: FloatArray) -> FloatArray:
    """Return the density at each node, from `counts[true bin, bin of Ê, bin of AngErr, node]`.

    The weights are fitted to each block of true energy as a whole. They are then corrected for
    AngErr, and last for Ê, each as far as the counts can tell.
    """
    by_ang_err = counts.sum(axis=1, keepdims=True)
    weights = np.tile(_FIRST_WEIGHTS / _FIRST_WEIGHTS.sum(), (len(counts), 1, 1, 1))
    for _ in range(_ROUNDS_BY_BLOCK):
        # A block of two or three events far from the source must not borrow a core.
        shares = _shared_out(weights, by_ang_err).sum(axis=2, keepdims=True)
        weights = _step(weights, refined(weights, shares, widths=(), prior_events=0.3))
    for rounds, own, widths in (
        (_ROUNDS_BY_ANG_ERR, by_ang_err, (0, 0, 2)),
        (_ROUNDS_BY_RECO, counts, (0, 0.7, 4)),
    ):
        for _ in range(rounds):
            shares = _shared_out(weights, own)
            weights = _step(weights, refined(weights, shares, widths, prior_events=20))
    return _for_each_ang_err(weights, _gaussians()[0])


def _step(weights: FloatArray, target: FloatArray) -> FloatArray:
    moved = weights * (target / weights) ** _POWER + 1e-9
    return np.asarray(moved / moved.sum(axis=-1, keepdims=True))


def _shared_out(weights: FloatArray, counts: FloatArray) -> FloatArray:
    """The part of the counts that each Gaussian accounts for, along the last axis."""
    probability = _gaussians()[1]
    surprise = counts / _for_each_ang_err(weights, probability)
    return weights * _for_each_ang_err(surprise, probability.mT)


def _for_each_ang_err(values: FloatArray, matrices: FloatArray) -> FloatArray:
    """Σ_m values[..., AngErr, m] × matrices[AngErr, m, n]."""
    stacked = values.reshape(-1, *values.shape[-2:]).swapaxes(0, 1) @ matrices
    return stacked.swapaxes(0, 1).reshape(*values.shape[:-2], len(matrices), -1)


@cache
def _gaussians() -> tuple[FloatArray, FloatArray]:
    """Their densities at the nodes and their counts' shares there, as [AngErr, width, node]."""
    sigma = ANG_ERR_CENTRES[:, None, None] * _WIDTHS[:, None]
    density = np.exp(np.maximum((np.cos(OFFSET_NODES) - 1) / sigma**2, -40))
    rings = ring_weights()
    density /= (density @ rings.sum(axis=1))[..., None]
    return density, density @ rings @ (rings / rings.sum(axis=0)).T
