"""Settings of track reconstruction and of its study. Lengths are held in m, and times in ns."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from nucalib.config.fields import (
    DISTINCT,
    Integer,
    Number,
    Positive,
    Probability,
    Section,
    between,
    in_unit,
)

BUILTIN_ARRAYS = {"icecube": "ice", "amanda_b10": "ice", "sea": "water"}

_METRES, _NANOSECONDS, _HERTZ = in_unit("m"), in_unit("ns"), in_unit("Hz")
_PER_M2_S = in_unit("/ (m2 s)")

Length = Annotated[float, *_METRES, between(0, 1e5, "m")]
Duration = Annotated[float, *_NANOSECONDS, between(0, 1e5, "ns")]
Jitter = Annotated[float, *_NANOSECONDS, between(0.5, 100, "ns", closed=True)]
Frequency = Annotated[float, *_HERTZ, between(0, 1e5, "Hz", closed=True)]
MuonFlux = Annotated[float, *_PER_M2_S, between(0, 1e3, "/ (m2 s)", closed=True)]
Share = Annotated[Number, Field(ge=0, lt=1)]
Index = Annotated[Number, between(1, 2)]
EventCount = Annotated[Integer, between(10, 10**7, closed=True)]
MediumName = Literal["ice", "water"]


def _builtin_or_file(*builtin: str) -> AfterValidator:
    def check(value: str) -> str:
        if value in builtin:
            return value
        if not Path(value).expanduser().is_file():
            raise ValueError(f"there is no such file; give one, or {' or '.join(builtin)}")
        return str(Path(value).expanduser())

    return AfterValidator(check)


class Bundle(Section):
    """Parallel muons, `spread` from their axis along each direction across it."""

    spread: Length
    share: Probability


class Medium(Section):
    """config/stages/tracks.yaml says what each constant is."""

    phase_index: Index
    group_index: Index
    scattering_length: Length
    scattering_time: Duration
    absorption_length: Length
    jitter_first_hit: Jitter
    jitter_first_of_n: Jitter
    late_share: Share
    late_delay: Duration
    reach: Length
    falloff: Annotated[Number, between(2, 20)]
    noise_floor: Annotated[Number, between(1e-12, 1e-2, closed=True)]
    untriggered_noise_factor: Annotated[Number, between(1, 1e6, closed=True)]
    burst_gap: Duration
    bundles: Annotated[tuple[Bundle, ...], Field(max_length=6)]
    second_muon_flux: MuonFlux
    light_yield: Annotated[Number, between(0, 1000)]
    attenuation_length: Length
    noise_rate: Frequency

    @model_validator(mode="after")
    def _leaves_single_muons(self) -> Self:
        if sum(bundle.share for bundle in self.bundles) >= 1:
            raise ValueError("the bundles' shares must add up to less than 1")
        return self


class Media(Section):
    ice: Medium
    water: Medium


class PriorConfig(Section):
    table: Annotated[str, _builtin_or_file("builtin")]
    muons_per_neutrino: Annotated[Number, between(1e-3, 1e12, closed=True)]


class EventCounts(Section):
    """Triggered events of each kind."""

    neutrino: EventCount
    single: EventCount
    bundle: EventCount
    coincident: EventCount


class TracksStudy(Section):
    array: Annotated[str, _builtin_or_file(*BUILTIN_ARRAYS)]
    medium: MediumName | Literal["auto"]
    trigger_modules: Annotated[Integer, between(5, 100, closed=True)]
    bundle_share: Probability
    coincident_share: Probability
    events: EventCounts
    purities: Annotated[tuple[Probability, ...], Field(min_length=1), DISTINCT]
    spacings: Annotated[
        tuple[Annotated[Positive, between(0.2, 5)], ...], Field(min_length=1), DISTINCT
    ]
    events_per_spacing: EventCount
    model_events: EventCount

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.bundle_share + self.coincident_share >= 1:
            raise ValueError("bundle_share and coincident_share must add up to less than 1")
        if self.medium == "auto" and self.array not in BUILTIN_ARRAYS:
            raise ValueError("an array from a file needs its medium, ice or water")
        return self

    @property
    def medium_name(self) -> str:
        return BUILTIN_ARRAYS[self.array] if self.medium == "auto" else self.medium

    @property
    def samples(self) -> dict[str, tuple[int, int]]:
        """Each sample's number of events, and how many of them are about a minute's work."""
        samples = {kind: (count, 25_000) for kind, count in self.events}
        return samples | {
            "neutrino": (self.events.neutrino, 2500),
            "regimes": (self.events_per_spacing, 200),
            "model": (self.model_events, 1000),
        }


class TracksConfig(Section):
    likelihood: Literal["first_of_n", "first_hit"]
    starts: Annotated[Integer, between(4, 1000, closed=True)]
    survivor_log_ratio: Annotated[Number, Field(le=0)]
    prior: PriorConfig
    media: Media
    study: TracksStudy

    def medium(self, name: str) -> Medium:
        return dict[str, Medium](self.media)[name]

    def sample_settings(self, sample: str) -> dict[str, Any]:
        """What the events of one of the study's samples depend on."""
        study = {"array", "medium", "spacings" if sample == "regimes" else "trigger_modules"}
        settings = self.model_dump(mode="json", exclude={"study"})
        return settings | self.study.model_dump(mode="json", include=study)
