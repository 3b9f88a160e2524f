"""Settings of the source population, and of which sources a simulated sky holds."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from nucalib.config.fields import (
    Declination,
    Integer,
    Luminosity,
    Number,
    Positive,
    Redshift,
    Section,
    SpectralIndex,
    between,
    in_unit,
)

PAPER, DRAWN, NONE = KEYWORDS = ("paper", "drawn", "none")

_DENSITY, _ENERGY_FLUX = in_unit("sr / Gpc3"), in_unit("erg / (cm2 s)")
Slope = Annotated[Number, between(-5, 5, closed=True)]


def _keyword_or_file(value: str) -> str:
    if value in KEYWORDS:
        return value
    if not (path := Path(value).expanduser()).is_file():
        raise ValueError(f"there is no such file; give a catalogue, or {', '.join(KEYWORDS)}")
    return str(path)


class RedshiftDistribution(Section):
    density: Annotated[float, *_DENSITY, between(0)]
    rise: Annotated[Number, between(0, closed=True)]
    peak: Positive
    decay: Annotated[Number, between(0, 20, closed=True)]
    max: Redshift


class LuminosityDistribution(Section):
    min: Annotated[Luminosity, between(1e30, 1e55, "erg / s", closed=True)]
    knee: Luminosity
    max: Annotated[Luminosity, between(1e30, 1e55, "erg / s", closed=True)]
    slope_below: Slope
    slope_above: Slope

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not self.min < self.knee < self.max:
            raise ValueError("knee must lie between min and max")
        if 1 in (self.slope_below, self.slope_above):
            raise ValueError("popsynth can't draw a slope of exactly 1; give 1.001")
        return self


class IndexDistribution(Section):
    centre: SpectralIndex
    width: Positive
    min: SpectralIndex
    max: SpectralIndex

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.min < self.centre < self.max:
            raise ValueError("centre must lie between min and max")
        return self


class PopulationConfig(Section):
    sources: Annotated[str, AfterValidator(_keyword_or_file)]
    draws: Annotated[Integer, between(0, 10_000, closed=True)]
    draws_per_job: Annotated[Integer, between(0)]
    min_dec: Declination
    min_flux: Annotated[float, *_ENERGY_FLUX, between(0)]
    redshift: RedshiftDistribution
    luminosity: LuminosityDistribution
    index: IndexDistribution

    @property
    def batches(self) -> list[range]:
        """The numbers of the populations that each job draws."""
        size = self.draws_per_job
        return [range(n, min(n + size, self.draws)) for n in range(0, self.draws, size)]

    @model_validator(mode="after")
    def _has_draws(self) -> Self:
        if self.sources == DRAWN and not self.draws:
            raise ValueError("sources is drawn, so draws must be at least 1")
        return self
