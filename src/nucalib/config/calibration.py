"""Settings of the calibration study: which skies to simulate, and which rates to aim at."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from nucalib.config.fields import (
    DISTINCT,
    Declination,
    Integer,
    Number,
    Probability,
    Redshift,
    Replicates,
    Section,
    SpectralIndex,
    between,
)

SOUTHERN_LIMIT_DEG = -5.0


def _northern(dec: float) -> float:
    if dec < SOUTHERN_LIMIT_DEG:
        raise ValueError(
            f"the atmospheric neutrino background holds only north of {SOUTHERN_LIMIT_DEG:g} deg, "
            "where muons don't dominate; choose a declination there"
        )
    return dec


NorthernDeclination = Annotated[Declination, AfterValidator(_northern)]


class Position(Section):
    dec: NorthernDeclination
    redshift: Redshift


class BackgroundSkies(Section):
    replicates: Annotated[Replicates, between(2, closed=True)]


class InjectedSkies(Section):
    replicates: Replicates
    events: Annotated[tuple[Annotated[Number, between(0, 100_000)], ...], DISTINCT]
    index: SpectralIndex
    counts: Literal["poisson", "fixed"]

    @model_validator(mode="after")
    def _countable(self) -> Self:
        if self.counts == "fixed" and not all(events.is_integer() for events in self.events):
            raise ValueError("fixed counts need whole numbers of events")
        return self


class PriorSkies(Section):
    replicates: Replicates
    max_excess_events: Annotated[Integer, between(100, 100_000, closed=True)]


class CalibrationConfig(Section):
    engine: Literal["stan", "quadrature"]
    positions: Annotated[tuple[Position, ...], Field(min_length=1), DISTINCT]
    background: BackgroundSkies
    injected: InjectedSkies
    prior: PriorSkies
    target_rates: Annotated[tuple[Probability, ...], Field(min_length=1), DISTINCT]
    alpha: Probability
