"""The simulated skies of a scenario."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nucalib.analysis.configured import selection_around
from nucalib.arrays import FloatArray
from nucalib.bayes import Model, Priors, build_model
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.quantities import source_quantities
from nucalib.config import Config
from nucalib.config.physics import SYSTEMATICS, PriorsConfig
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.errors import InputError
from nucalib.simulate import SimulatedEvents, stream
from nucalib.simulate.reconstruction import closest_likelihood
from nucalib.sky import Source
from nucalib.sky.footprint import Footprint
from nucalib.study.mixture_skies import SourceMixture
from nucalib.study.observatory import Observatory, with_livetime
from nucalib.study.scenarios import Scenario, scenario_setting
from nucalib.study.variants import World, with_sampled_tables

_MOST_PRIOR_DRAWS = 1000
_NO_SYSTEMATICS = {key: {"distribution": "fixed"} for key in SYSTEMATICS}


def reported_quantities(model: Model, theta: FloatArray) -> dict[str, FloatArray]:
    """The quantities of a model's one source, at each row of theta."""
    return {name: values[:, 0] for name, values in source_quantities(model, theta).items()}


@dataclass(frozen=True, eq=False)
class Replicate:
    """One sky. `theta` is its truth in the model's parameters; an absent source's are NaN."""

    skies: "Skies"
    number: int
    events: SimulatedEvents
    theta: FloatArray

    @cached_property
    def truth(self) -> dict[str, float]:
        """The true `reported_quantities`: n̄ is what the simulator gives on average."""
        if np.isnan(self.theta[0]):
            return self.skies.no_source
        quantities = reported_quantities(self.skies.world.model, self.theta[None])
        return {name: float(values[0]) for name, values in quantities.items()}

    @cached_property
    def mixture(self) -> Mixture:
        return self.skies.model.mixture(self.events)


@dataclass(frozen=True, eq=False)
class Skies:
    """Draws a scenario's replicates from `world`. `model` is what the fit assumes of them.

    Estimates come from `interval_model`, which differs if `priors.intervals` is `flat`.
    """

    config: Config
    observatory: Observatory
    scenario: Scenario
    model: Model
    world: World
    interval_model: Model

    @property
    def checks_estimates(self) -> bool:
        return _checks_estimates(self.scenario)

    def fitted_with(self, priors: PriorsConfig, likelihood: LikelihoodName) -> Self:
        """Return the same skies, for a fit that assumes otherwise."""
        models = _models(self.config, self.observatory, self.scenario, priors, likelihood)
        return replace(self, model=models[0], interval_model=models[1])

    def rng(self, number: int, purpose: str) -> np.random.Generator:
        return stream(self.config.seed, self.scenario.content, number, purpose)

    def replicate(self, number: int) -> Replicate:
        rng, scenario = self.rng(number, "sky"), self.scenario
        if scenario.kind == "prior":
            return Replicate(self, number, *self._from_prior(rng))
        theta, counts = self._background_truth.copy(), None
        injected = self.source_mixture.draw(rng) if scenario.kind == "mixture" else None
        if scenario.n_injected and scenario.index is not None:
            injected = scenario.n_injected, scenario.index
        if injected is not None:
            source = self.world.model.components[0]
            theta[[source.norm, *source.shape]] = 0, *source.shape_at(injected[1])
            theta[source.norm] = np.log(injected[0]) - source.log_count(theta[None])[0]
            counts = [round(injected[0])] if scenario.counts == "fixed" else None
        return Replicate(self, number, self.world.simulate(rng, theta, counts), theta)

    @cached_property
    def source_mixture(self) -> SourceMixture:
        return SourceMixture(self.world.model, self._background_truth, self.config.tail)

    @cached_property
    def no_source(self) -> dict[str, float]:
        return dict.fromkeys(
            reported_quantities(self.world.model, self._background_truth[None]), np.nan
        )

    def _from_prior(self, rng: np.random.Generator) -> tuple[SimulatedEvents, FloatArray]:
        assert self.scenario.max_excess_events is not None
        return prior_sky(self.world, self.observatory, self.scenario.max_excess_events, rng)

    @cached_property
    def _background_truth(self) -> FloatArray:
        return background_truth(self.world.model, self.observatory)


def background_truth(model: Model, observatory: Observatory) -> FloatArray:
    """theta with the true backgrounds, the systematic errors' typical values, and otherwise NaN."""
    theta, truth = np.full(len(model.priors), np.nan), observatory.backgrounds
    theta[model.nuisance_columns] = [model.priors[n].middle for n in model.nuisance_columns]
    if model.measured is not None:
        theta[model.components[-1].norm] = 0
        return theta
    diffuse, atmospheric = model.components[-2:]
    theta[[diffuse.norm, atmospheric.norm]] = np.log([truth.diffuse_flux, truth.atmospheric_flux])
    theta[diffuse.shape[0]] = truth.diffuse_index
    return theta


def prior_sky(
    world: World, observatory: Observatory, max_excess_events: int, rng: np.random.Generator
) -> tuple[SimulatedEvents, FloatArray]:
    """A sky and its theta from the prior, drawn until the sky has few enough events.

    A rule on the data alone leaves each kept sky's posterior exact; one on theta would not.
    """

    def expected(theta: FloatArray) -> float:
        return float(np.nansum([np.exp(c.log_count(theta[None])) for c in world.model.components]))

    most = expected(background_truth(world.model, observatory)) + max_excess_events
    for _ in range(_MOST_PRIOR_DRAWS):
        theta = world.model.draw_prior(rng, 1)[0]
        # A far brighter sky has no chance of passing, and might not fit in memory.
        if expected(theta) < 2 * most + 200 and len(events := world.simulate(rng, theta)) <= most:
            return events, theta
    raise InputError(
        "Nearly every sky drawn from the prior has more events than max_excess_events allows; "
        "raise it, or lower the prior on the source's strength."
    )


def scenario_skies(config: Config, observatory: Observatory, scenario: Scenario) -> Skies:
    config, variant = scenario_setting(config, scenario)
    detector = with_livetime(config, observatory.detector)
    real_sky = observatory.real_sky if scenario.variant is None else None
    observatory = replace(observatory, detector=detector, real_sky=real_sky)
    if real_sky is None:
        mend = "the checks simulate theirs at the first of calibration.positions"
        detector.site.require_sight("The source", np.radians(scenario.dec_deg), mend)
    # Skies have systematic errors only if the study's likelihood has them.
    priors = (
        config.priors if config.likelihood == "table" else config.priors.changed(_NO_SYSTEMATICS)
    )
    truthful = closest_likelihood(detector, config.simulator_kind).name
    world = World(
        _model(config, observatory, scenario, Priors.from_config(priors), truthful),
        config.simulator_kind,
        variant,
    )
    assumed = observatory
    if variant.table_sample:
        rng = stream(config.seed, "table")
        assumed = replace(
            observatory, detector=with_sampled_tables(detector, variant.table_sample, rng)
        )
    models = _models(
        config, assumed, scenario, config.priors.changed(variant.priors), config.likelihood
    )
    return Skies(config, observatory, scenario, models[0], world, models[1])


def _model(
    config: Config,
    observatory: Observatory,
    scenario: Scenario,
    priors: Priors,
    likelihood: LikelihoodName,
) -> Model:
    """Return the model of a scenario's source, over real events if the observatory has any."""
    real_sky, dec = observatory.real_sky, float(np.radians(scenario.dec_deg))
    # Right ascension matters only in a cut-out, and there the source takes the middle.
    footprint = real_sky.footprint if real_sky else Footprint()
    footprint.require(f"declination {scenario.dec_deg:g}°", footprint.ra, dec)
    sources = [Source("the source", footprint.ra, dec, scenario.redshift)]
    selection = selection_around(sources, config.selection).within(footprint)
    return build_model(
        observatory.detector,
        observatory.sky,
        selection,
        sources,
        priors,
        likelihood=likelihood,
        measured=real_sky.background(selection, likelihood, away=False) if real_sky else None,
    )


def _models(
    config: Config,
    observatory: Observatory,
    scenario: Scenario,
    settings: PriorsConfig,
    likelihood: LikelihoodName,
) -> tuple[Model, Model]:
    """Those of detection and of estimates, which may be one."""
    priors = Priors.from_config(settings)
    model = _model(config, observatory, scenario, priors, likelihood)
    if not _checks_estimates(scenario) or priors.for_intervals() is priors:
        return model, model
    return model, _model(config, observatory, scenario, priors.for_intervals(), likelihood)


def _checks_estimates(scenario: Scenario) -> bool:
    """A fixed source checks what users are told. Truths from the prior check the inference."""
    return scenario.kind == "injected" and scenario.variant is None
