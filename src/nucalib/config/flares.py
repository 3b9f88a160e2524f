"""Settings of the multi-flare stage."""

from typing import Annotated

from pydantic import AfterValidator, Field

from nucalib.config.calibration import ShelteredDeclination
from nucalib.config.fields import (
    BUILTIN_OR_PATH,
    DISTINCT,
    Integer,
    Number,
    Positive,
    Section,
    SpectralIndex,
    between,
    in_unit,
)
from nucalib.config.llh import Trials

Days = Annotated[float, *in_unit("d"), between(1e-4, 200, "d", closed=True)]


def _with_duration(emission: "SimulatedEmission") -> "SimulatedEmission":
    if (emission.at is None) != (emission.duration is None):
        raise ValueError("a flare needs both `at` and `duration`")
    return emission


class SimulatedEmission(Section):
    """Steady, or a flare `at` the time by which this fraction of the livetime has passed."""

    name: str
    events: Annotated[Integer, between(0, 10_000)]
    index: SpectralIndex
    at: Annotated[Number, between(0, 1, closed=True)] | None = None
    duration: Days | None = None


class FlarePerformanceConfig(Section):
    declinations: Annotated[
        tuple[ShelteredDeclination, ...], Field(min_length=1, max_length=200), DISTINCT
    ]
    durations: Annotated[tuple[Days, ...], Field(min_length=1, max_length=50), DISTINCT]
    events: Annotated[tuple[Annotated[Positive, between(0, 10_000)], ...], Field(min_length=1)]
    injected_trials: Annotated[Integer, between(0, 10**6)]


class FlaresConfig(Section):
    catalogue: Annotated[str, BUILTIN_OR_PATH]
    simulated: tuple[Annotated[SimulatedEmission, AfterValidator(_with_duration)], ...]
    trials: Trials
    posterior_trials: Annotated[Integer, between(0, 10**7)]
    variability: Annotated[Integer, between(0, 1000)]
    precision: Annotated[Number, between(0.005, 0.5, closed=True)]
    performance: FlarePerformanceConfig
