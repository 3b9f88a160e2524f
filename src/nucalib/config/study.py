"""The top level of a study's config."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from nucalib.config.analysis import AnalysisConfig, Methods
from nucalib.config.calibration import CalibrationConfig
from nucalib.config.checks import RanksConfig, TailConfig, WrongModelsConfig
from nucalib.config.fields import (
    BUILTIN,
    BUILTIN_OR_PATH,
    DISTINCT,
    Degrees,
    Integer,
    Section,
    Years,
    between,
)
from nucalib.config.flares import FlaresConfig
from nucalib.config.llh import LlhConfig
from nucalib.config.mceq import MceqConfig
from nucalib.config.paper import PaperConfig
from nucalib.config.physics import PriorsConfig, SelectionConfig, SkyConfig
from nucalib.config.population import PopulationConfig
from nucalib.config.tracks import TracksConfig
from nucalib.config.whole_sky import WholeSkyConfig


def _folder_name(name: object) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", str(name)) or name is None:
        raise ValueError("it names a folder, so use only letters, digits, '_', '-' and '.'")
    return str(name)


def _season_list(value: object) -> object:
    if value == "all":
        return None
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


class Config(Section):
    """`seasons` is None for all of them, and `livetime` None for the seasons' own uptime."""

    name: Annotated[str, BeforeValidator(_folder_name)]
    folder: str | None
    seed: Annotated[Integer, Field(ge=0, lt=2**63)]
    detector: Annotated[str, BUILTIN_OR_PATH]
    seasons: Annotated[
        Annotated[tuple[str, ...], Field(min_length=1), DISTINCT] | None,
        BeforeValidator(_season_list),
    ]
    livetime: Annotated[Years | None, BeforeValidator(lambda v: None if v == "uptime" else v)]
    atmosphere: Annotated[str, BUILTIN_OR_PATH]
    simulator: Literal["matched", "detector"]
    likelihood: Literal["rayleigh", "table"]
    background: Literal["model", "data"]
    ang_err_systematic: Annotated[Degrees, between(0, 10, "deg", closed=True)]
    selection: SelectionConfig
    sky: SkyConfig
    priors: PriorsConfig
    source_priors: dict[str, dict[str, Any]]
    analysis: AnalysisConfig | None
    methods: Methods
    calibration: CalibrationConfig
    ranks: RanksConfig
    wrong_models: WrongModelsConfig
    tail: TailConfig
    population: PopulationConfig
    mceq: MceqConfig
    whole_sky: WholeSkyConfig
    paper: PaperConfig
    llh: LlhConfig
    flares: FlaresConfig
    tracks: TracksConfig
    also_run: Annotated[tuple[Literal["wrong_models", "tail", "flares"], ...], DISTINCT]
    batch_size: Annotated[Integer, between(0)]

    @model_validator(mode="after")
    def _seasons_exist(self) -> Self:
        if self.detector == BUILTIN and self.seasons not in (None, ("IC86_II",)):
            raise ValueError("seasons: the built-in detector has only IC86_II; name a release")
        return self

    @model_validator(mode="after")
    def _has_events(self) -> Self:
        if self.background == "data" and self.detector == BUILTIN:
            raise ValueError("background: data needs events; set detector to a release")
        if self.background == "data" and self.livetime is not None:
            raise ValueError("livetime: real events have their own; set it to uptime")
        return self

    @model_validator(mode="after")
    def _changed_priors_hold(self) -> Self:
        variants = enumerate(self.wrong_models.variants)
        changes = {f"wrong_models.variants[{n}].priors": variant.priors for n, variant in variants}
        changes |= {f"source_priors.{name}": own for name, own in self.source_priors.items()}
        for parent, change in changes.items():
            try:
                self.priors.changed(change)
            except ValidationError as error:
                problem = error.errors()[0]
                key = ".".join(map(str, problem["loc"]))
                raise ValueError(f"{parent}.{key}: {problem['msg']}") from None
        return self

    @property
    def fits_index(self) -> bool:
        """The paper's figures are of γ, so they need it."""
        tabulated = self.sky.source_spectrum.shape == "table"
        return not tabulated and self.priors.index.distribution != "fixed"

    @property
    def simulator_kind(self) -> Literal["detector", "rayleigh", "table"]:
        """`detector`, or the likelihood that a `matched` simulator follows."""
        return "detector" if self.simulator == "detector" else self.likelihood

    def for_paper(self) -> Self:
        """Return this config with the simulator, likelihood and livetime of `paper`."""
        changes = self.paper.model_dump(include={"simulator", "likelihood"})
        if self.detector == BUILTIN and self.livetime is None:
            changes["livetime"] = self.paper.livetime
        return self.model_copy(update=changes)

    def resolved(self, *keys: str) -> dict[str, Any]:
        """Plain data that `resolve_config` reads back: every setting, or only these keys."""
        return self.model_dump(mode="json", include=set(keys) or None)
