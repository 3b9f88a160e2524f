"""Settings of the physical model: the selection, the sky and the priors."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from nucalib.config.fields import (
    Degrees,
    Energy,
    Flux,
    HubbleConstant,
    Intensity,
    Luminosity,
    Number,
    Positive,
    Section,
    SpectralIndex,
    between,
    merged,
)


class SelectionConfig(Section):
    radius: Annotated[Degrees, between(0.1, 30, "deg", closed=True)]
    min_energy_reco: Energy


class CosmologyConfig(Section):
    hubble_constant: HubbleConstant
    omega_matter: Annotated[Number, between(0, 1, closed=True)]


class EnergyRange(Section):
    energy_min: Energy
    energy_max: Energy

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.energy_min >= self.energy_max:
            raise ValueError("energy_min must lie below energy_max")
        return self


class SourceSpectrum(EnergyRange):
    frame: Literal["source", "earth"]


class DiffuseConfig(Section):
    intensity: Intensity
    at_energy: Energy
    index: SpectralIndex


class SkyConfig(Section):
    cosmology: CosmologyConfig
    source_spectrum: SourceSpectrum
    background_spectrum: EnergyRange
    diffuse: DiffuseConfig

    @model_validator(mode="after")
    def _diffuse_is_defined(self) -> Self:
        bounds = self.background_spectrum
        if not bounds.energy_min <= self.diffuse.at_energy <= bounds.energy_max:
            raise ValueError("diffuse.at_energy must lie within background_spectrum")
        return self


class PriorConfig(Section):
    """A flat distribution uses only `min` and `max`."""

    distribution: str
    centre: float
    width: Annotated[Positive, between(0.01, 20, closed=True)]
    min: float
    max: float

    @property
    def is_flat(self) -> bool:
        return self.distribution.endswith("uniform")

    @model_validator(mode="after")
    def _proper(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must lie below max")
        if not self.is_flat and not self.min <= self.centre <= self.max:
            raise ValueError("centre must lie between min and max")
        if self.distribution == "loguniform" and self.min == 0:
            raise ValueError("a loguniform prior needs a min above 0")
        if self.distribution == "lognormal" and self.centre == 0:
            raise ValueError("a lognormal prior needs a centre above 0")
        return self


class IndexPrior(PriorConfig):
    distribution: Literal["normal", "uniform"]
    centre: SpectralIndex
    min: SpectralIndex
    max: SpectralIndex


class LuminosityPrior(PriorConfig):
    distribution: Literal["lognormal", "loguniform"]
    centre: Luminosity
    width: Annotated[Positive, between(0.05, 20, closed=True)]
    min: Luminosity
    max: Luminosity


class FluxPrior(PriorConfig):
    distribution: Literal["lognormal", "loguniform"]
    centre: Flux
    min: Flux
    max: Flux


class SpreadPrior(PriorConfig):
    distribution: Literal["lognormal", "loguniform"]
    centre: Positive
    min: Annotated[Number, between(0.01, closed=True)]
    max: Positive


class PriorsConfig(Section):
    luminosity: LuminosityPrior
    index: IndexPrior
    diffuse_flux: FluxPrior
    diffuse_index: IndexPrior
    atmospheric_flux: FluxPrior
    luminosity_spread: SpreadPrior
    index_spread: SpreadPrior

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """These priors with some of their keys replaced."""
        return self.model_validate(merged(self.model_dump(mode="json"), changes))
