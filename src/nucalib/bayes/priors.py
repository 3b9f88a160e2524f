"""Priors. A normalisation's is held on its natural logarithm, which is what fits work with."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from nucalib.arrays import FloatArray, Floats
from nucalib.config.physics import PriorConfig, PriorsConfig


@dataclass(frozen=True)
class Prior:
    """A normal distribution cut to [low, high]; an infinite `width` makes it flat."""

    centre: float
    width: float
    low: float
    high: float

    @classmethod
    def flat(cls, low: float, high: float) -> Self:
        return cls((low + high) / 2, math.inf, low, high)

    @classmethod
    def lognormal(cls, centre: float, width: float, low: float, high: float) -> Self:
        # A bound of zero becomes a finite one with no probability beyond it.
        log_low = math.log(low) if low > 0 else math.log(centre) - max(100, 10 * width)
        return cls(math.log(centre), width, log_low, math.log(high))

    @classmethod
    def from_config(cls, settings: PriorConfig) -> Self:
        match settings.distribution:
            case "uniform":
                return cls.flat(settings.min, settings.max)
            case "loguniform":
                return cls.flat(math.log(settings.min), math.log(settings.max))
            case "lognormal":
                return cls.lognormal(settings.centre, settings.width, settings.min, settings.max)
        return cls(settings.centre, settings.width, settings.min, settings.max)

    @property
    def spread(self) -> float:
        """Roughly the standard deviation."""
        return min(self.width, (self.high - self.low) / math.sqrt(12))

    def bulk(self, sigmas: float) -> tuple[float, float]:
        reach = sigmas * self.width
        return max(self.centre - reach, self.low), min(self.centre + reach, self.high)

    def log_density(self, value: Floats) -> FloatArray:
        """Up to a constant, and within the bounds."""
        return np.asarray(-0.5 * ((value - self.centre) / self.width) ** 2)

    def quantile(self, probability: Floats) -> FloatArray:
        if math.isinf(self.width):
            return np.asarray(self.low + probability * (self.high - self.low))
        return normal_quantile(probability, self.centre, self.width, self)


def normal_quantile(
    probability: Floats, centre: Floats, width: Floats, bounds: Prior
) -> FloatArray:
    """Quantiles of a normal distribution cut to the bounds of a prior."""
    first, last = ndtr((bounds.low - centre) / width), ndtr((bounds.high - centre) / width)
    return np.asarray(centre + width * ndtri(first + probability * (last - first)))


@dataclass(frozen=True)
class Pool:
    """Columns of theta that are normal about column `mean`. The next column is their log spread."""

    mean: int
    members: tuple[int, ...]

    @property
    def log_spread(self) -> int:
        return self.mean + 1


def pooled_log_density(
    value: Floats, mean: Floats, log_spread: Floats, bounds: Prior
) -> FloatArray:
    """A member's log prior given its population, normalised between the bounds of a prior."""
    spread = np.exp(log_spread)
    inside = ndtr((bounds.high - mean) / spread) - ndtr((bounds.low - mean) / spread)
    return np.asarray(-0.5 * ((value - mean) / spread) ** 2 - np.log(spread * inside))


@dataclass(frozen=True)
class Priors:
    """Table 1 of Capel et al. (2024), or the user's own."""

    luminosity: Prior
    index: Prior
    diffuse_flux: Prior
    diffuse_index: Prior
    atmospheric_flux: Prior
    luminosity_spread: Prior
    index_spread: Prior

    @classmethod
    def from_config(cls, settings: PriorsConfig) -> Self:
        return cls(**{name: Prior.from_config(prior) for name, prior in settings})
