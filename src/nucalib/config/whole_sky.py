"""Settings of the sky that `nucalib simulate` writes."""

from typing import Annotated, Literal

from nucalib.config.fields import Degrees, Energy, Integer, Section, between


class WholeSkyConfig(Section):
    min_dec: Annotated[Degrees, between(-90, 89, "deg", closed=True)]
    min_energy_reco: Energy
    southern_filler: Annotated[Integer, between(0, 200_000, closed=True)]
    counts: Literal["stated", "poisson"]
    population: Annotated[Integer, between(0, closed=True)]
