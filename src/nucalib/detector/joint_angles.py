"""The smearing table's joint density of AngErr and offset, given the true and reconstructed energy.

Released tables are sparse and noisy. So each conditional histogram is lightly smoothed, and shrunk
towards the histogram with one condition fewer, which takes over where the table holds little.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.energy_resolution import RECO_EDGES, reco_bin
from nucalib.detector.response import Response

# Rings of offset / AngErr, each of even density. The first is a disc.
RATIO_EDGES = np.append(0, np.geomspace(0.15, 400, 64))
RECO_POOLED, RECO_POOLED_FOR_OFFSET = 10, 25
WIDTHS_POOLED_FOR_OFFSET = 2
_DRAWS = 60_000
# A histogram that holds this fraction of its block counts as much as the one it shrinks towards.
_SHRINKAGE = 0.003


@dataclass(frozen=True, eq=False)
class JointAngles:
    """One band's `width[true bin, Ê bin, AngErr bin]` and `ring[true, Ê, AngErr, ring]`.

    Both are probabilities along their last axis; `ring` has coarser bins of Ê and AngErr.
    """

    log_width_edges: FloatArray
    width: FloatArray
    ring: FloatArray

    def width_probability(self, log_energy_reco: FloatArray, ang_err: FloatArray) -> FloatArray:
        """P(AngErr's bin | Ê, E), as [event, true bin]."""
        return self.width[:, reco_bin(log_energy_reco) // RECO_POOLED, self._bin(ang_err)].T

    def offset_density(
        self, log_energy_reco: FloatArray, ang_err: FloatArray, offset: FloatArray
    ) -> FloatArray:
        """Per steradian, given AngErr, Ê and E, as [event, true bin]."""
        ring = bin_index(RATIO_EDGES, offset / ang_err)
        energy = reco_bin(log_energy_reco) // RECO_POOLED_FOR_OFFSET
        probability = self.ring[:, energy, self._bin(ang_err) // WIDTHS_POOLED_FOR_OFFSET, ring]
        flat_area = np.pi * ang_err**2 * np.diff(RATIO_EDGES**2)[ring]
        return np.asarray((probability / (flat_area * np.sinc(offset / np.pi))).T)

    def containment(self, offset_edges: FloatArray, covered: FloatArray) -> FloatArray:
        """The chance to land where rings of offset are `covered`, as [true bin, bin of Ê]."""
        widths = np.exp(_within_bins(self.log_width_edges))
        ratios = np.sqrt(_within_bins(RATIO_EDGES**2))
        offsets = widths[:, None, :, None] * ratios[None, :, None, :]
        inside = (covered[bin_index(offset_edges, offsets)] * (offsets < np.pi)).mean(axis=(2, 3))
        rings = np.repeat(self.ring, WIDTHS_POOLED_FOR_OFFSET, axis=2)
        given_width = np.repeat((rings * inside).sum(axis=3), RECO_POOLED_FOR_OFFSET, axis=1)
        return np.asarray((np.repeat(self.width, RECO_POOLED, axis=1) * given_width).sum(axis=2))

    def _bin(self, ang_err: FloatArray) -> IntArray:
        return bin_index(self.log_width_edges, np.log(ang_err))


@lru_cache(maxsize=256)
def joint_angles(response: Response, band: int) -> JointAngles:
    smearing, log_width_edges = response.smearing, response.ang_err.log_edges[::2]
    energies, n_reco = midpoints(smearing.log_energy_edges), RECO_EDGES.size - 1
    true_bin = np.repeat(np.arange(energies.size), _DRAWS)
    rng = np.random.default_rng(0)  # a fixed sample: the same tables give the same density
    reco, offset, ang_err = smearing.draw(rng, np.full(true_bin.size, band), energies[true_bin])
    ang_err = np.maximum(ang_err, 1e-6)
    energy, width = reco_bin(reco), bin_index(log_width_edges, np.log(ang_err))
    n_widths = log_width_edges.size - 1
    widths = _histogram(
        (true_bin, energy // RECO_POOLED, width), (energies.size, n_reco // RECO_POOLED, n_widths)
    )
    rings = _histogram(
        (
            true_bin,
            energy // RECO_POOLED_FOR_OFFSET,
            width // WIDTHS_POOLED_FOR_OFFSET,
            bin_index(RATIO_EDGES, offset / ang_err),
        ),
        (
            energies.size,
            n_reco // RECO_POOLED_FOR_OFFSET,
            n_widths // WIDTHS_POOLED_FOR_OFFSET,
            RATIO_EDGES.size - 1,
        ),
    )
    rings[..., 1:] = gaussian_filter(rings[..., 1:], 0.6, axes=(3,))
    return JointAngles(
        log_width_edges,
        _shrunk(gaussian_filter(widths, 0.5, axes=(1, 2)), dropped=(0, 1)),
        _shrunk(rings, dropped=(1, 2, 0)),
    )


def _histogram(bins: tuple[IntArray, ...], shape: tuple[int, ...]) -> FloatArray:
    counts = np.bincount(np.ravel_multi_index(bins, shape), minlength=int(np.prod(shape)))
    return np.asarray(counts.reshape(shape) / _DRAWS)


def _shrunk(mass: FloatArray, dropped: tuple[int, ...]) -> FloatArray:
    """Probabilities along the last axis; the conditions are given up in the order `dropped`."""
    parent = np.full(mass.shape[-1], 1 / mass.shape[-1])
    if dropped:
        parent = _shrunk(mass.sum(axis=dropped[0], keepdims=True), dropped[1:])
    return np.asarray(
        (mass + _SHRINKAGE * parent) / (mass.sum(axis=-1, keepdims=True) + _SHRINKAGE)
    )


def _within_bins(edges: FloatArray) -> FloatArray:
    return midpoints(np.linspace(edges[:-1], edges[1:], 5, axis=1))
