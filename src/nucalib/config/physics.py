"""Settings of the physical model: the selection, the sky and the priors."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, create_model, model_validator

from nucalib.config.fields import (
    Degrees,
    DifferentialFlux,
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
from nucalib.sky.spectra import SPECTRA, SPECTRAL_PARAMETERS, Parameter

Tilt = Annotated[Number, between(-1, 1, closed=True)]
ResponseScale = Annotated[Number, between(0.5, 2, closed=True)]
Count = Annotated[Number, between(0, 1e9, closed=True)]
type Shape = Literal[*(kind.name for kind in SPECTRA)]  # type: ignore[valid-type]
type Normalisation = Literal["luminosity", "flux", "events"]
type Intervals = Literal["stated", "flat"]
type Distribution = Literal["normal", "lognormal", "uniform", "loguniform", "pareto"]

SYSTEMATICS = ("atmospheric_tilt", "energy_scale", "angular_scale")
_PARAMETERS = {parameter.name: parameter for parameter in SPECTRAL_PARAMETERS}
# Each scenario or command gives the index, so it has no value under sky.source_spectrum.
_VALUED = [parameter for parameter in SPECTRAL_PARAMETERS if parameter.name != "index"]


def spectrum_defaults() -> dict[str, Any]:
    """Return the values and priors that the spectra declare, as part of a config.

    >>> spectrum_defaults()["sky"]["source_spectrum"]["cutoff_energy"]
    '100000.0 GeV'
    """

    def written(value: object, parameter: Parameter) -> object:
        return f"{value} {parameter.unit}" if parameter.unit else value

    values = {p.name: written(p.default, p) if p.bounds else None for p in _VALUED}
    with_unit = ("centre", "min", "max", "sd")
    priors = {
        p.name: {key: written(x, p) if key in with_unit else x for key, x in p.prior.items()}
        for p in SPECTRAL_PARAMETERS
    }
    return {"sky": {"source_spectrum": values}, "priors": priors}


def _value_type(parameter: Parameter) -> Any:
    if parameter.bounds is None:
        return Number | None
    kind = Energy if parameter.unit else Number
    return Annotated[kind, between(*parameter.bounds, parameter.unit, closed=True)]


def _with_keys[T: Section](types: Mapping[str, Any]) -> Callable[[type[T]], type[T]]:
    """Return a decorator that gives a section further keys, of these types."""

    def extended(section: type[T]) -> type[T]:
        if taken := types.keys() & section.model_fields.keys():
            raise ValueError(f"The config already has a key {min(taken)}; rename that parameter.")
        fields: dict[str, Any] = {name: (kind, ...) for name, kind in types.items()}
        return create_model(section.__name__, __base__=section, __doc__=section.__doc__, **fields)

    return extended


def _existing_file(name: str) -> str:
    if not (path := Path(name).expanduser()).is_file():
        raise ValueError("there is no such file; give a path that exists")
    return str(path)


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


@_with_keys({parameter.name: _value_type(parameter) for parameter in _VALUED})
class SourceSpectrum(EnergyRange):
    """Shape parameters other than the index have the values here, unless a fit varies them."""

    frame: Literal["source", "earth"]
    shape: Shape
    pivot: Annotated[Energy, between(100, 1e10, "GeV", closed=True)]
    table: Annotated[str, AfterValidator(_existing_file)] | None
    table_units: str | None
    table_column: str | int | None
    table_rows: (
        tuple[tuple[Positive, Annotated[Number, between(0, closed=True)], Number], ...] | None
    )

    @model_validator(mode="after")
    def _table_is_used(self) -> Self:
        if (self.shape == "table") != (self.table is not None) + bool(self.table_rows):
            raise ValueError("set shape to table and name a table, or do neither")
        return self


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
    """Every distribution is cut to [`min`, `max`], but for `fixed`, which is just `centre`.

    `width` is the standard deviation of a normal, or of a lognormal's natural logarithm. The
    density of `pareto` falls from `min` as value^−(alpha + 1).
    """

    distribution: str
    centre: float
    width: Annotated[Positive, between(0.01, 20, closed=True)]
    min: float
    max: float
    alpha: Annotated[Number, between(0, 20)] = 1.0

    @property
    def normal_width(self) -> float | None:
        return self.width

    @model_validator(mode="after")
    def _proper(self) -> Self:
        kind = self.distribution
        if self.min >= self.max:
            raise ValueError("min must lie below max")
        if kind.endswith("normal") and not self.min <= self.centre <= self.max:
            raise ValueError("centre must lie between min and max")
        if kind in ("loguniform", "pareto") and self.min <= 0:
            raise ValueError(f"a {kind} prior needs a min above 0")
        if kind == "lognormal" and (self.centre <= 0 or self.min < 0):
            raise ValueError("a lognormal prior needs a centre above 0, and no negative min")
        if kind == "normal" and not self.normal_width:
            raise ValueError("a normal prior here needs its standard deviation, sd, with a unit")
        return self


class PriorWithUnit(PriorConfig):
    """A normal distribution takes `sd`, which has the unit, in place of `width`."""

    distribution: Distribution
    sd: float | None = None

    @property
    def normal_width(self) -> float | None:
        return self.sd


class LuminosityPrior(PriorWithUnit):
    centre: Luminosity
    width: Annotated[Positive, between(0.05, 20, closed=True)]
    min: Luminosity
    max: Luminosity
    sd: Luminosity | None = None


class SourceFluxPrior(PriorWithUnit):
    centre: DifferentialFlux
    width: Annotated[Positive, between(0.05, 20, closed=True)]
    min: DifferentialFlux
    max: DifferentialFlux
    sd: DifferentialFlux | None = None


class EventsPrior(PriorConfig):
    distribution: Distribution
    centre: Count
    width: Annotated[Positive, between(0.05, 1e6, closed=True)]
    min: Count
    max: Count


class ShapePrior(PriorConfig):
    """The prior of a spectrum's parameter, which may be fixed."""

    distribution: Distribution | Literal["fixed"]

    def __reduce__(self) -> tuple[Any, ...]:
        # pickle can't find a class of `_prior_type` by its name.
        name = next(name for name in _PARAMETERS if _prior_type(name) is type(self))
        return _stored_prior, (name, dict(self))


class EnergyPrior(ShapePrior, PriorWithUnit):
    distribution: Distribution | Literal["fixed"]  # type: ignore[assignment]
    sd: Energy | None = None


class IndexPrior(PriorConfig):
    distribution: Distribution | Literal["fixed"]
    centre: SpectralIndex
    min: SpectralIndex
    max: SpectralIndex


class DiffuseIndexPrior(IndexPrior):
    distribution: Distribution


@cache
def _prior_type(name: str) -> type[ShapePrior]:
    parameter = _PARAMETERS[name]
    fields: dict[str, Any] = {"width": (Positive, ...)}
    if parameter.bounds:
        fields = dict.fromkeys(("centre", "min", "max"), (_value_type(parameter), ...))
    base = EnergyPrior if parameter.unit else ShapePrior
    return create_model(f"{name.title().replace('_', '')}Prior", __base__=base, **fields)


def _stored_prior(name: str, values: dict[str, Any]) -> ShapePrior:
    return _prior_type(name).model_construct(**values)


class FluxPrior(PriorWithUnit):
    centre: Flux
    min: Flux
    max: Flux
    sd: Flux | None = None


class ScalePrior(PriorConfig):
    distribution: Literal["lognormal", "loguniform"]
    centre: Positive
    min: Annotated[Number, between(0.01, closed=True)]
    max: Positive


class TiltPrior(PriorConfig):
    distribution: Literal["normal", "uniform", "fixed"]
    centre: Tilt
    min: Tilt
    max: Tilt


class ResponseScalePrior(PriorConfig):
    distribution: Literal["lognormal", "loguniform", "fixed"]
    centre: ResponseScale
    min: ResponseScale
    max: ResponseScale


class AngularScalePrior(ResponseScalePrior):
    @model_validator(mode="after")
    def _narrow(self) -> Self:
        # Rates are parabolas in this scale's logarithm, which hold no farther.
        if self.distribution != "fixed" and self.max > 2 * self.min:
            raise ValueError("max may be at most twice min, unless the scale is fixed")
        return self


@_with_keys({parameter.name: _prior_type(parameter.name) for parameter in _VALUED})
class PriorsConfig(Section):
    """`normalisation` names which of luminosity, flux and events sets a source's strength.

    Estimates and intervals come from that `stated` prior, or from one that is `flat` in n̄.
    """

    normalisation: Normalisation
    intervals: Intervals
    luminosity: LuminosityPrior
    flux: SourceFluxPrior
    events: EventsPrior
    index: IndexPrior
    diffuse_flux: FluxPrior
    diffuse_index: DiffuseIndexPrior
    atmospheric_flux: FluxPrior
    background_scale: ScalePrior
    atmospheric_tilt: TiltPrior
    energy_scale: ResponseScalePrior
    angular_scale: AngularScalePrior
    luminosity_spread: ScalePrior
    index_spread: ScalePrior

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Return these priors with some of their keys replaced."""
        return self.model_validate(merged(self.model_dump(mode="json"), changes))
