"""Settings of the stages that test the calibration: ranks, wrong models and the far tail."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from nucalib.config.calibration import ShelteredDeclination
from nucalib.config.fields import (
    DISTINCT,
    Energy,
    Integer,
    Number,
    Positive,
    Probability,
    Redshift,
    Replicates,
    Section,
    SpectralIndex,
    between,
)

type Engine = Literal["stan", "quadrature"]
Factor = Annotated[Number, between(0.1, 10, closed=True)]


class RanksConfig(Section):
    replicates: Replicates


class Variant(Section):
    """How skies differ from what the fit assumes.

    A `simulator` or `likelihood` of None is the study's own.
    """

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,40}$")]
    simulator: Literal["matched", "detector"] | None = None
    likelihood: Literal["rayleigh", "table"] | None = None
    ang_err_factor: Factor = 1.0
    energy_factor: Factor = 1.0
    exposure_factor: Factor = 1.0
    atmospheric_tilt: Annotated[Number, between(-1, 1, closed=True)] = 0.0
    source_cutoff: Energy | None = None
    table_sample: Annotated[Integer, between(1000, 10**9, closed=True)] | None = None
    priors: dict[str, Any] = Field(default_factory=dict)


# What wrong models are set beside; skies that follow the likelihood; and the paper's model.
REFERENCE = Variant(name="reference")
MATCHED = Variant(name="matched", simulator="matched")
PAPER = Variant(name="paper", simulator="matched", likelihood="rayleigh")
FIXED_VARIANTS = (REFERENCE, MATCHED, PAPER)


class WrongModelsConfig(Section):
    engine: Engine
    background_replicates: Annotated[Replicates, between(2, closed=True)]
    injected_replicates: Annotated[Replicates, between(0)]
    prior_replicates: Annotated[Replicates, between(0)]
    target_rate: Probability
    events: Annotated[Positive, between(0, 100_000)]
    variants: tuple[Variant, ...]

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        names = [variant.name for variant in (*FIXED_VARIANTS, *self.variants)]
        if len(set(names)) < len(names):
            raise ValueError(
                "give each variant a name of its own, other than reference, matched and paper"
            )
        return self


class TailConfig(Section):
    declinations: Annotated[tuple[ShelteredDeclination, ...], Field(min_length=1), DISTINCT]
    redshifts: Annotated[tuple[Redshift, ...], Field(min_length=1), DISTINCT]
    replicates: Annotated[Replicates, between(0)]
    rates: Annotated[tuple[Probability, ...], Field(min_length=1), DISTINCT]
    events: Annotated[
        tuple[Annotated[Number, between(0, 1000)], ...], Field(min_length=1), DISTINCT
    ]
    indices: Annotated[tuple[SpectralIndex, ...], Field(min_length=1), DISTINCT]
    plain_replicates: Replicates
