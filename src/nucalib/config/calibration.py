"""Settings of the calibration study: which skies to simulate, and which rates to aim at."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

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
from nucalib.site import SOUTH_POLE, Site


def _sheltered(dec: float, info: ValidationInfo) -> float:
    site: Site = (info.context or {}).get("site", SOUTH_POLE)
    if not site.sees(dec):
        raise ValueError(f"{site.atmospheric_rule}; choose a declination there")
    return dec


def _with_background(dec: float, info: ValidationInfo) -> float:
    return dec if (info.context or {}).get("background") == "data" else _sheltered(dec, info)


# One that the Earth shelters from muons, so that its background can be simulated.
ShelteredDeclination = Annotated[Declination, AfterValidator(_sheltered)]


class Position(Section):
    dec: Annotated[Declination, AfterValidator(_with_background)]
    redshift: Redshift


class BackgroundSkies(Section):
    replicates: Annotated[Replicates, between(2, closed=True)]


EventCounts = Annotated[tuple[Annotated[Number, between(0, 100_000)], ...], DISTINCT]


class InjectedSkies(Section):
    replicates: Replicates
    events: EventCounts
    index: SpectralIndex
    soft_events: EventCounts
    soft_index: SpectralIndex
    counts: Literal["poisson", "fixed"]

    @model_validator(mode="after")
    def _countable(self) -> Self:
        whole = all(events.is_integer() for events in (*self.events, *self.soft_events))
        if self.counts == "fixed" and not whole:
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
