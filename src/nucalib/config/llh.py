"""Settings of the likelihood-ratio stage."""

from typing import Annotated

from pydantic import Field

from nucalib.config.calibration import ShelteredDeclination
from nucalib.config.fields import DISTINCT, Integer, Number, Section, SpectralIndex, between

Trials = Annotated[Integer, between(500, 10**7, closed=True)]


class SensitivityConfig(Section):
    declinations: Annotated[tuple[ShelteredDeclination, ...], Field(max_length=200), DISTINCT]
    index: SpectralIndex
    background_trials: Trials
    max_injected_trials: Trials
    precision: Annotated[Number, between(0.005, 0.5, closed=True)]


class SkyllhConfig(Section):
    declinations: Annotated[tuple[ShelteredDeclination, ...], Field(max_length=200), DISTINCT]
    positions: Annotated[Integer, between(0, 10_000)]


class LlhConfig(Section):
    sensitivity: SensitivityConfig
    skyllh: SkyllhConfig
