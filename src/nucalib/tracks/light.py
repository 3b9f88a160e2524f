"""When Cherenkov light reaches a module: the direct time, and Pandel's delay by scattering."""

import math

import numpy as np
from scipy.special import gammainc, ndtr

from nucalib.arrays import FloatArray, Floats
from nucalib.config.tracks import Medium

LIGHT_SPEED = 0.299792458  # m / ns

# Bins of delay in ns, each 1% wider than the last. The first holds the spike of unscattered light.
_DELAY_EDGES = np.append(0, np.geomspace(0.02, 1e5, 1500))


def delay_per_metre(medium: Medium) -> float:
    """Direct light arrives this many ns later for each metre from the track.

    It is (n_group / sin θc − cot θc) / c, with cos θc = 1 / n_phase.
    """
    phase, group = medium.phase_index, medium.group_index
    return (group * phase - 1) / math.sqrt(phase**2 - 1) / LIGHT_SPEED


def pandel_rate(medium: Medium) -> float:
    """Rate, per ns, of the gamma density of delays. Its shape is distance / λ."""
    return 1 / medium.scattering_time + LIGHT_SPEED / medium.group_index / medium.absorption_length


def hit_chance(medium: Medium, distance: Floats) -> FloatArray:
    """Chance that a module is lit, relative to one on the track.

    A power law, since it averages over tracks of every brightness.
    """
    return np.asarray((1 + (distance / medium.reach) ** 2) ** (-medium.falloff / 2))


def bundle_jitter(medium: Medium, jitter: float, spread: float) -> float:
    """A muon that is `spread` nearer to a module than its bundle's axis lights it earlier."""
    return math.hypot(jitter, spread * delay_per_metre(medium))


def jittered_gamma(
    shapes: FloatArray, rate: float, jitter: float, times: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Density and survival [shape, time] of a gamma delay plus Gaussian jitter.

    The closed form cancels badly, so this sums over bins of delay, where every term is positive.
    """
    mass = np.diff(gammainc(shapes[:, None], rate * _DELAY_EDGES), axis=1)
    z = (_DELAY_EDGES[:, None] - times) / jitter
    widths = np.diff(z, axis=0)
    below = ndtr(z)
    below_integral = z * below + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    density = mass @ (np.diff(below, axis=0) / widths) / jitter
    survival = mass @ (np.diff(below_integral, axis=0) / widths)
    return density.clip(0), survival.clip(0, 1)


def first_photon_density(
    medium: Medium, jitter: float, photons: FloatArray, distances: FloatArray, times: FloatArray
) -> FloatArray:
    """Density [photons, distance, time] of the first photon's delay after the direct time.

    The first of N has density N · p · survival^(N − 1). A share of the modules sees only the
    later light of showers.
    """
    shapes = np.hypot(distances, 1) / medium.scattering_length
    density, survival = jittered_gamma(shapes, pandel_rate(medium), jitter, times)
    late, _ = jittered_gamma(np.ones(1), 1 / medium.late_delay, jitter, times)
    n = photons[:, None, None]
    first = n * density * survival ** (n - 1)
    return np.asarray((1 - medium.late_share) * first + medium.late_share * late)
