"""A smearing table's joint density of Ê, AngErr and offset in one band of declination.

It is P(Ê | E) × P(AngErr | Ê, E) × P(offset | AngErr, Ê, E), for each of the table's own bins of
true energy. Released tables rest on a few hundred simulated events a block, so each factor is
smoothed.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from nucalib.arrays import FloatArray, IntArray, midpoints
from nucalib.detector.background.shrinkage import refined
from nucalib.detector.categorical import Categorical
from nucalib.detector.energy_resolution import RECO_EDGES, RECO_STEP, block_densities
from nucalib.detector.likelihood.ang_err_bins import ANG_ERR_EDGES, RECO_GROUP_EDGES, between_groups
from nucalib.detector.likelihood.offsets import (
    FIRST_OFFSET,
    NODES_PER_E_FOLD,
    OFFSET_NODES,
    RING_EDGES,
    fit_offsets,
    ring_weights,
)
from nucalib.detector.smearing import ANG_ERR, ENERGY, OFFSET, Smearing

# The offset's density is constant over so many bins of `RECO_EDGES`.
_RECO_BINS_POOLED = 20
_POINTS_IN_BOX = 6
_LEAST_DENSITY = 1e-20


@dataclass(frozen=True, eq=False)
class BandDensity:
    """Two factors, each with the bins of true energy along its last axis.

    `reco_and_ang_err[bin of RECO_EDGES, bin of AngErr]` is a probability per unit log Ê.
    `offset[pooled bin of Ê, bin of AngErr, node]` is one per steradian.
    """

    reco_and_ang_err: NDArray[np.float32]
    offset: NDArray[np.float32]

    def passing(self, log_energy_min: float, shift: int = 0) -> FloatArray:
        """Return the probability of each bin of `reco_and_ang_err` and of passing a cut on Ê.

        Every Ê lies `shift` bins higher than the table's.
        """
        width = np.clip(RECO_EDGES[1:] - log_energy_min, 0, RECO_STEP)
        shifted = self.reco_and_ang_err.take(np.arange(width.size) - shift, axis=0, mode="clip")
        return np.asarray(shifted * width[:, None, None])

    def draw(self, rng: np.random.Generator, true_bin: IntArray, first_bin: int) -> FloatArray:
        """Return log Ê, offset and AngErr (the first axis), with Ê in `first_bin` or above."""
        drawn = _reco_and_ang_err_draws(self, first_bin).draw(rng, true_bin)
        reco, ang_err = np.divmod(drawn, self.offset.shape[1])
        reco += first_bin
        pooled = (true_bin, reco // _RECO_BINS_POOLED, ang_err)
        shape = (self.offset.shape[-1], *self.offset.shape[:2])
        node = self._node_draws.draw(rng, np.ravel_multi_index(pooled, shape))
        ring = _ring_draws().draw(rng, node)
        within = rng.random((3, true_bin.size))
        return np.array(
            [
                RECO_EDGES[reco] + RECO_STEP * within[0],
                RING_EDGES[ring] + np.diff(RING_EDGES)[ring] * within[1],
                ANG_ERR_EDGES[ang_err] + np.diff(ANG_ERR_EDGES)[ang_err] * within[2],
            ]
        )

    @cached_property
    def _node_draws(self) -> Categorical:
        return Categorical.from_rows(np.moveaxis(self.offset, -1, 0) * ring_weights().sum(axis=1))


@lru_cache(maxsize=160)
def band_density(smearing: Smearing, band: int, blur: float = 0.0) -> BandDensity:
    """Return a band's density, sharpened in log Ê so that a `blur` of so many dex restores it."""
    if blur:
        plain = band_density(smearing, band)
        joint = plain.reco_and_ang_err.astype(float)
        joint *= joint / gaussian_filter1d(joint, blur / RECO_STEP, axis=0)
        return replace(plain, reco_and_ang_err=_stored(joint / joint.sum(axis=(0, 1)) / RECO_STEP))
    ang_err_counts, offset_counts = _histograms(smearing, band)
    lower, share = between_groups(midpoints(RECO_EDGES))
    ang_err = _fit_ang_err(ang_err_counts)
    ang_err = ang_err[:, lower] + share[:, None] * np.diff(ang_err, axis=1)[:, lower]
    joint = np.exp(block_densities(smearing, band))[..., None] * ang_err
    return BandDensity(
        *(_stored(np.moveaxis(x, 0, -1)) for x in (joint, fit_offsets(offset_counts)))
    )


@lru_cache(maxsize=512)
def passing_density(density: BandDensity, log_energy_min: float, shift: int = 0) -> FloatArray:
    """Return the offset's density of all `passing` events, as [bin of AngErr, node, true bin]."""
    joint = density.passing(log_energy_min, shift)
    pooled = joint.reshape(-1, _RECO_BINS_POOLED, *joint.shape[1:]).sum(axis=1)
    return np.asarray(np.einsum("eak,eank->ank", pooled, density.offset))


@njit(cache=True, fastmath={"contract"})
def add_densities(
    total: FloatArray,
    weight: FloatArray,
    bins: IntArray,
    offset: FloatArray,
    shift: int,
    reco_and_ang_err: NDArray[np.float32],
    offset_density: NDArray[np.float32],
    true_bins: IntArray,
) -> None:
    """Add `weight[event]` times a `BandDensity` at `true_bins` to `total[event, true bin]`.

    `bins` are the events' of Ê and of AngErr, as [2, event].
    """
    for i in range(weight.size):
        if weight[i] == 0:
            continue
        node, share = _between_nodes(offset[i])
        reco, ang_err = bins[0, i], bins[1, i]
        joint = reco_and_ang_err[min(max(reco - shift, 0), len(reco_and_ang_err) - 1), ang_err]
        inner = offset_density[reco // _RECO_BINS_POOLED, ang_err, node]
        outer = offset_density[reco // _RECO_BINS_POOLED, ang_err, node + 1]
        row, near, far = total[i], weight[i] * (1 - share), weight[i] * share
        for k in range(row.size):
            own = np.uintp(true_bins[k])
            row[k] += joint[own] * (near * inner[own] + far * outer[own])


@njit(cache=True, fastmath={"contract"})
def add_marginals(
    total: FloatArray,
    weight: FloatArray,
    reco: IntArray,
    ang_err: IntArray,
    reco_and_ang_err: NDArray[np.float32],
    true_bins: IntArray,
) -> None:
    """Add `weight[event]` × P(Ê, AngErr | E) to `total`, for each bin `reco[event, shift]` of Ê."""
    for i in range(weight.size):
        for shift in range(reco.shape[1] if weight[i] else 0):
            joint = reco_and_ang_err[
                min(max(reco[i, shift], 0), len(reco_and_ang_err) - 1), ang_err[i]
            ]
            row = total[i, shift]
            for k in range(row.size):
                row[k] += weight[i] * joint[np.uintp(true_bins[k])]


@njit(cache=True, inline="always")
def _between_nodes(offset: float) -> tuple[int, float]:
    position = math.log(max(offset / FIRST_OFFSET, 1.0)) * NODES_PER_E_FOLD
    node = min(int(position), OFFSET_NODES.size - 2)
    return node, min(position - node, 1.0)


def _stored(density: FloatArray) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.maximum(density, _LEAST_DENSITY), np.float32)


def _fit_ang_err(counts: FloatArray) -> FloatArray:
    """P(AngErr | Ê, E) from `counts[true bin, group of Ê, bin of AngErr]`, from coarse to fine."""
    probability = np.full(counts.shape[-1], 1 / counts.shape[-1])
    probability = refined(probability, counts.sum(axis=1, keepdims=True), (), 0.5)
    for widths in ((0.6, 4, 1), (0, 2, 1), (0, 2, 0)):
        probability = refined(probability, counts, widths, 20)
    return probability


def _histograms(smearing: Smearing, band: int) -> tuple[FloatArray, FloatArray]:
    """The counts that `_fit_ang_err` and `fit_offsets` take.

    A table doesn't say how many events filled a block. It is at least one for each filled box.
    """
    blocks = [smearing.rows(band, k) for k in range(smearing.log_energy_edges.size - 1)]
    bins, pooled_edges = ANG_ERR_EDGES.size - 1, RECO_EDGES[::_RECO_BINS_POOLED].copy()
    ang_err = np.zeros((len(blocks), RECO_GROUP_EDGES.size - 1, bins))
    offset = np.zeros((len(blocks), pooled_edges.size - 1, bins, OFFSET_NODES.size))
    for k, rows in enumerate(blocks):
        events = smearing.probability[rows] * (rows.stop - rows.start)
        boxes = smearing.lower[rows], smearing.upper[rows]
        _count_boxes(ang_err[k], offset[k], events, *boxes, RECO_GROUP_EDGES.copy(), ANG_ERR_EDGES)
    return ang_err, offset


@njit(cache=True)
def _count_boxes(
    ang_err_counts: FloatArray,
    offset_counts: FloatArray,
    events: FloatArray,
    lower: NDArray[np.float32],
    upper: NDArray[np.float32],
    reco_edges: FloatArray,
    ang_err_edges: FloatArray,
) -> None:
    """Spread each box's `events` evenly over the bins that it overlaps."""
    groups_pooled = len(ang_err_counts) // len(offset_counts)
    nodes, outer = np.empty(_POINTS_IN_BOX, np.intp), np.empty(_POINTS_IN_BOX)
    for box in range(events.size):
        low, high = lower[box], upper[box]
        for p in range(_POINTS_IN_BOX):
            offset = low[OFFSET] + (high[OFFSET] - low[OFFSET]) * (p + 0.5) / _POINTS_IN_BOX
            nodes[p], outer[p] = _between_nodes(offset)
        first_group, in_groups = _overlaps(reco_edges, low[ENERGY], high[ENERGY])
        first_bin, in_bins = _overlaps(ang_err_edges, low[ANG_ERR], high[ANG_ERR])
        for g in range(in_groups.size):
            for b in range(in_bins.size):
                count = events[box] * in_groups[g] * in_bins[b]
                ang_err_counts[first_group + g, first_bin + b] += count
                by_node = offset_counts[(first_group + g) // groups_pooled, first_bin + b]
                for p in range(_POINTS_IN_BOX):
                    by_node[nodes[p]] += count * (1 - outer[p]) / _POINTS_IN_BOX
                    by_node[nodes[p] + 1] += count * outer[p] / _POINTS_IN_BOX


@njit(cache=True)
def _overlaps(edges: FloatArray, low: float, high: float) -> tuple[int, FloatArray]:
    """The first bin that an interval overlaps, and its share in each; the end bins are open."""
    inner = edges[1:-1]
    first, last = np.searchsorted(inner, low), np.searchsorted(inner, high)
    shares, start = np.ones(last - first + 1), float(low)
    if last > first:
        for k in range(shares.size):
            stop = inner[first + k] if first + k < last else float(high)
            shares[k], start = (stop - start) / (float(high) - float(low)), stop
    return int(first), shares


@lru_cache(maxsize=16)
def _reco_and_ang_err_draws(density: BandDensity, first_bin: int) -> Categorical:
    joint = density.reco_and_ang_err[first_bin:]
    return Categorical.from_rows(joint.reshape(-1, joint.shape[-1]).T.astype(float))


@lru_cache(maxsize=1)
def _ring_draws() -> Categorical:
    return Categorical.from_rows(ring_weights())
