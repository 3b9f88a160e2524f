"""Settings of the stage that reproduces Capel et al. (2024)."""

from typing import Annotated, Literal

from pydantic import Field

from nucalib.config.fields import (
    DISTINCT,
    Degrees,
    Energy,
    Integer,
    Number,
    Replicates,
    Section,
    Years,
    between,
)

# The paper's cases 1 to 3, and the partial pooling that it leaves to the future.
Case = Literal["shared", "independent", "informed", "partial"]
Count = Annotated[Integer, between(0, closed=True)]
PriorWidth = Annotated[Number, between(0.01, 20, closed=True)]


class PaperSky(Section):
    min_dec: Annotated[Degrees, between(-90, 89, "deg", closed=True)]
    counts: Literal["stated", "poisson"]
    population: Count


class SingleSource(Section):
    program: Literal["point_sources", "latent_energies"]
    kept_events: Annotated[tuple[Count, ...], Field(max_length=6), DISTINCT]


class JointFits(Section):
    min_energy_reco: Energy
    luminosity_width: PriorWidth
    index_width: PriorWidth


class Ensemble(Section):
    """`partial` limits the replicates of partial pooling, whose fits cost the most."""

    replicates: Replicates
    partial: Replicates | None

    def replicates_of(self, case: Case) -> int:
        limited = case == "partial" and self.partial is not None
        return min(self.replicates, self.partial or 0) if limited else self.replicates


class Ensembles(Section):
    stated: Ensemble
    background: Ensemble
    fixed: Ensemble
    prior: Ensemble
    batch_size: Annotated[Integer, between(0)]


class PaperConfig(Section):
    simulator: Literal["matched", "detector"]
    likelihood: Literal["rayleigh", "table"]
    livetime: Years
    sky: PaperSky
    single_source: SingleSource
    cases: Annotated[tuple[Case, ...], Field(min_length=1), DISTINCT]
    joint: JointFits
    ensembles: Ensembles
