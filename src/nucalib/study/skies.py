"""The simulated skies of a scenario."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes import Model, Priors, build_model
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.quantities import source_quantities
from nucalib.config import Config
from nucalib.detector import Detector
from nucalib.detector.likelihoods import LikelihoodName
from nucalib.errors import InputError
from nucalib.simulate import SimulatedEvents, stream
from nucalib.sky import Source
from nucalib.study.mixture_skies import SourceMixture
from nucalib.study.observatory import Observatory, selection_around
from nucalib.study.scenarios import Scenario, scenario_variant
from nucalib.study.variants import World, with_sampled_tables

_MOST_PRIOR_DRAWS = 1000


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
        return dict.fromkeys(reported_quantities(self.model, self._background_truth[None]), np.nan)

    def _from_prior(self, rng: np.random.Generator) -> tuple[SimulatedEvents, FloatArray]:
        assert self.scenario.max_excess_events is not None
        return prior_sky(self.world, self.observatory, self.scenario.max_excess_events, rng)

    @cached_property
    def _background_truth(self) -> FloatArray:
        return background_truth(self.model, self.observatory)


def background_truth(model: Model, observatory: Observatory) -> FloatArray:
    """theta with the true backgrounds, and NaN in every other column."""
    theta, truth = np.full(len(model.priors), np.nan), observatory.backgrounds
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
    # Nothing depends on right ascension.
    sources = [Source("the source", np.pi, float(np.radians(scenario.dec_deg)), scenario.redshift)]
    selection, variant = (
        selection_around(sources, config.selection),
        scenario_variant(config, scenario),
    )
    detector, sky = observatory.detector, observatory.sky
    measured = None
    if observatory.real_sky is not None and scenario.variant is None:
        measured = observatory.real_sky.background(selection, away=False)
    else:
        mend = "the checks simulate theirs at the first of calibration.positions"
        detector.site.require_sight("The source", sources[0].dec, mend)

    def model_of(detector: Detector, priors: Priors, likelihood: LikelihoodName) -> Model:
        return build_model(
            detector, sky, selection, sources, priors, likelihood=likelihood, measured=measured
        )

    truthful: LikelihoodName = "table" if variant.simulator == "detector" else "rayleigh"
    world = World(model_of(detector, Priors.from_config(config.priors), truthful), variant)
    if variant.table_sample:
        detector = with_sampled_tables(detector, variant.table_sample, stream(config.seed, "table"))
    priors = Priors.from_config(config.priors.changed(variant.priors))
    model = interval_model = model_of(detector, priors, variant.likelihood)
    if _checks_estimates(scenario) and priors.for_intervals() is not priors:
        interval_model = model_of(detector, priors.for_intervals(), variant.likelihood)
    return Skies(config, observatory, scenario, model, world, interval_model)


def _checks_estimates(scenario: Scenario) -> bool:
    """A fixed source checks what users are told. Truths from the prior check the inference."""
    return scenario.kind == "injected" and scenario.variant is None
