"""Priors. A normalisation or an energy is held as its natural logarithm, and so is its prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from nucalib.arrays import FloatArray, Floats
from nucalib.config.physics import Intervals, Normalisation, PriorConfig, PriorsConfig
from nucalib.errors import InputError
from nucalib.sky import Spectrum
from nucalib.sky.spectra import SPECTRAL_PARAMETERS, TabulatedSpectrum

# A bound of zero becomes a finite one this far down in the logarithm, with nothing beyond it.
_LOG_DEPTH = 40.0
# Where a flat prior on n̄ ends: beyond the events of any sky.
_MOST_EVENTS = 1e8


class Warp(IntEnum):
    """The function u(x) of the held value x in which a prior is normal, flat or exponential."""

    NONE = 0
    EXP = 1
    LOG = 2


@dataclass(frozen=True)
class Prior:
    """A density ∝ exp(−½ ((u − centre) / width)² − decay × u), for x within [low, high].

    An infinite `width` makes it flat, or with `decay` exponential.
    """

    centre: float
    width: float
    low: float
    high: float
    decay: float = 0.0
    warp: Warp = Warp.NONE

    @classmethod
    def flat(cls, low: float, high: float) -> Self:
        """Return a prior that is uniform from `low` to `high`."""
        return cls((low + high) / 2, math.inf, low, high)

    @classmethod
    def flat_from_zero(cls, log_high: float) -> Self:
        """Return the prior of x = ln(value) that is flat in the value, up to exp(`log_high`)."""
        return cls(math.exp(log_high) / 2, math.inf, log_high - _LOG_DEPTH, log_high, warp=Warp.EXP)

    @classmethod
    def lognormal(cls, centre: float, width: float, low: float, high: float) -> Self:
        """Return the normal prior of x = ln(value), about `centre`, for values in [low, high]."""
        log_low = math.log(low) if low > 0 else math.log(centre) - max(100, 10 * width)
        return cls(math.log(centre), width, log_low, math.log(high))

    @classmethod
    def from_config(cls, settings: PriorConfig, logged: bool) -> Self:
        """Return the prior that a config states: of ln(value) if `logged`, or else of the value."""
        kind, low, high = settings.distribution, settings.min, settings.max
        if kind in ("normal", "uniform"):
            prior = cls.flat(low, high)
            if kind == "normal":
                prior = cls(settings.centre, settings.normal_width or math.inf, low, high)
            if not logged:
                return prior
            # Logarithms could not resolve a range that reaches far beyond a narrow normal.
            log_high = math.log(min(high, prior.centre + 1000 * prior.width))
            log_low = math.log(low) if low > 0 else log_high - _LOG_DEPTH
            return replace(prior, low=log_low, high=log_high, warp=Warp.EXP)
        if kind == "lognormal":
            prior = cls.lognormal(settings.centre, settings.width, low, high)
        else:
            prior = cls.flat(math.log(low), math.log(high))
            prior = replace(prior, decay=settings.alpha if kind == "pareto" else 0.0)
        return (
            prior if logged else replace(prior, low=math.exp(prior.low), high=high, warp=Warp.LOG)
        )

    @property
    def is_plain(self) -> bool:
        """Whether x itself is normal or flat."""
        return self.warp is Warp.NONE and not self.decay

    @property
    def middle(self) -> float:
        """A typical x."""
        return self.centre if self.is_plain else float(self.quantile(0.5))

    @property
    def spread(self) -> float:
        """Roughly the range of x over which the log density is straight."""
        slope = math.exp(self._warped(self.middle)[1])
        return min(self.width / slope, (self.high - self.low) / math.sqrt(12))

    def bulk(self, sigmas: float) -> tuple[float, float]:
        """Return the range of x that holds as much as ±`sigmas` of a normal distribution.

        >>> Prior(centre=2.0, width=0.25, low=1.0, high=4.0).bulk(6)
        (1.0, 3.5)
        """
        if not self.is_plain:
            return float(self.quantile(ndtr(-sigmas))), float(self.quantile(ndtr(sigmas)))
        half_width = sigmas * self.width
        return max(self.centre - half_width, self.low), min(self.centre + half_width, self.high)

    def log_density(self, value: Floats) -> FloatArray:
        """Return ln p(x) up to a constant, for x within the bounds."""
        if self.is_plain:
            return np.asarray(-0.5 * ((value - self.centre) / self.width) ** 2)
        u, log_slope = self._warped(np.clip(value, self.low, self.high))
        return np.asarray(log_slope - 0.5 * ((u - self.centre) / self.width) ** 2 - self.decay * u)

    def quantile(self, probability: Floats) -> FloatArray:
        """Return the x below which this `probability` lies.

        >>> float(Prior.flat(1.0, 4.0).quantile(0.5))
        2.5
        """
        low, high = (float(self._warped(bound)[0]) for bound in (self.low, self.high))
        if self.decay:
            u = low - np.log1p(probability * math.expm1(self.decay * (low - high))) / self.decay
        elif math.isinf(self.width):
            u = np.asarray(low + probability * (high - low))
        else:
            u = normal_quantile(probability, self.centre, self.width, low, high)
        u = np.clip(u, low, high)
        if self.warp is Warp.NONE:
            return np.asarray(u)
        return np.asarray(np.log(u) if self.warp is Warp.EXP else np.exp(u))

    def _warped(self, value: Floats) -> tuple[Floats, Floats]:
        """u, and ln du/dx."""
        if self.warp is Warp.NONE:
            return value, 0.0
        if self.warp is Warp.EXP:
            return np.exp(value), value
        return np.log(value), -np.log(value)


FLAT_IN_COUNT = Prior.flat_from_zero(math.log(_MOST_EVENTS))


def normal_quantile(
    probability: Floats, centre: Floats, width: Floats, low: float, high: float
) -> FloatArray:
    """Return quantiles of a normal distribution cut to [low, high]."""
    first, last = ndtr((low - centre) / width), ndtr((high - centre) / width)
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
    """Return ln Normal(value | mean, spread), normalised between the `bounds` of a prior."""
    spread = np.exp(log_spread)
    inside = ndtr((bounds.high - mean) / spread) - ndtr((bounds.low - mean) / spread)
    return np.asarray(-0.5 * ((value - mean) / spread) ** 2 - np.log(spread * inside))


@dataclass(frozen=True)
class Priors:
    """Table 1 of Capel et al. (2024), or the user's own.

    `strength` is the prior of a source's `normalisation`. `shapes` has the settings of every
    spectrum's parameters, of which `for_spectrum` picks some. A systematic error that is fixed has
    its value in place of a prior.
    """

    normalisation: Normalisation
    strength: Prior
    shapes: Mapping[str, PriorConfig]
    diffuse_flux: Prior
    diffuse_index: Prior
    atmospheric_flux: Prior
    background_scale: Prior
    atmospheric_tilt: Prior | float
    energy_scale: Prior | float
    angular_scale: Prior | float
    luminosity_spread: Prior
    index_spread: Prior
    intervals: Intervals = "stated"

    @classmethod
    def from_config(cls, settings: PriorsConfig) -> Self:
        """Return the priors under a config's key `priors`."""

        def logged(key: str) -> Prior:
            return Prior.from_config(getattr(settings, key), logged=True)

        def systematic(own: PriorConfig, logged: bool) -> Prior | float:
            return own.centre if own.distribution == "fixed" else Prior.from_config(own, logged)

        return cls(
            normalisation=settings.normalisation,
            strength=logged(settings.normalisation),
            shapes={p.name: getattr(settings, p.name) for p in SPECTRAL_PARAMETERS},
            diffuse_flux=logged("diffuse_flux"),
            diffuse_index=Prior.from_config(settings.diffuse_index, logged=False),
            atmospheric_flux=logged("atmospheric_flux"),
            background_scale=logged("background_scale"),
            atmospheric_tilt=systematic(settings.atmospheric_tilt, logged=False),
            energy_scale=systematic(settings.energy_scale, logged=True),
            angular_scale=systematic(settings.angular_scale, logged=True),
            luminosity_spread=logged("luminosity_spread"),
            index_spread=logged("index_spread"),
            intervals=settings.intervals,
        )

    def for_intervals(self, pooling: str = "independent") -> Self:
        """Return the priors that estimates and intervals come from.

        They are these very priors if `intervals` is `stated`, and otherwise the same with a prior
        flat in n̄ from 0 up. The normalisation says what `shared` sources have in common, so there
        it stays, and the prior is flat in it. Under `partial` pooling a source's prior is its
        population, which nothing can replace.
        """
        if self.intervals == "stated" or pooling == "partial":
            return self
        if pooling == "shared" and self.normalisation != "events":
            return replace(self, strength=Prior.flat_from_zero(self.strength.high))
        return replace(self, normalisation="events", strength=FLAT_IN_COUNT)

    def for_spectrum(self, spectrum: Spectrum) -> tuple[dict[str, Prior], dict[str, float]]:
        """Return the priors of a spectrum's free parameters, and the values of its fixed ones."""
        free, fixed = {}, {}
        for parameter in spectrum.declared:
            settings = self.shapes[parameter.name]
            if isinstance(spectrum, TabulatedSpectrum):
                if spectrum.values.size == 1:
                    continue
                settings = _within(settings, *spectrum.values[[0, -1]])
            if settings.distribution == "fixed":
                fixed[parameter.name] = settings.centre
            else:
                free[parameter.name] = Prior.from_config(settings, parameter.is_logged)
        return free, fixed


def _within(settings: PriorConfig, first: float, last: float) -> PriorConfig:
    low, high = max(settings.min, float(first)), min(settings.max, float(last))
    has_centre = settings.distribution in ("fixed", "normal", "lognormal")
    if low >= high or (has_centre and not low <= settings.centre <= high):
        raise InputError(
            f"Config key priors.parameter lies outside the table's range, {first:g} to {last:g}."
        )
    return settings.model_copy(update={"min": low, "max": high})
