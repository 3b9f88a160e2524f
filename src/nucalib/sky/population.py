"""The distributions of Table 2 of Capel et al. (2024), as sources per unit of each quantity."""

import numpy as np
from scipy.special import ndtr

from nucalib.arrays import FloatArray
from nucalib.config.population import (
    IndexDistribution,
    LuminosityDistribution,
    RedshiftDistribution,
)
from nucalib.sky.cosmology import CM_PER_MPC, Cosmology


def sources_per_redshift(
    redshift: FloatArray, shape: RedshiftDistribution, cosmology: Cosmology
) -> FloatArray:
    """dN/dz over the whole sky. Table 2's density multiplies the volume of one steradian."""

    def volume(z: FloatArray) -> FloatArray:
        return (cosmology.luminosity_distance(z) / (1 + z) / (1e3 * CM_PER_MPC)) ** 3 / 3

    step = 1e-5
    density = (
        shape.density * (1 + shape.rise * redshift) / (1 + (redshift / shape.peak) ** shape.decay)
    )
    return density * (volume(redshift + step) - volume(redshift - step)) / (2 * step)


def luminosity_density(luminosity: FloatArray, shape: LuminosityDistribution) -> FloatArray:
    """The broken power law, per erg/s, within its bounds."""
    below, above = 1 - shape.slope_below, 1 - shape.slope_above
    total = (1 - (shape.min / shape.knee) ** below) / below
    total += ((shape.max / shape.knee) ** above - 1) / above
    slope = np.where(luminosity <= shape.knee, shape.slope_below, shape.slope_above)
    return np.asarray((luminosity / shape.knee) ** -slope / (total * shape.knee))


def index_density(index: FloatArray, shape: IndexDistribution) -> FloatArray:
    """The truncated normal, within its bounds."""
    low, high = ndtr((np.array([shape.min, shape.max]) - shape.centre) / shape.width)
    normal = np.exp(-(((index - shape.centre) / shape.width) ** 2) / 2)
    return np.asarray(normal / (np.sqrt(2 * np.pi) * shape.width * (high - low)))
