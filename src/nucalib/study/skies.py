"""The skies of a scenario: simulated from a model, with or without sources."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.configured import true_backgrounds
from nucalib.analysis.sample import Sample
from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.bayes import Model
from nucalib.config import Config
from nucalib.config.checks import REFERENCE, Variant
from nucalib.config.physics import SYSTEMATICS
from nucalib.errors import InputError
from nucalib.simulate import SimulatedEvents, stream
from nucalib.simulate.reconstruction import closest_likelihood
from nucalib.sky import Backgrounds, Source
from nucalib.study.mixture_skies import SourceMixture
from nucalib.study.observatory import Observatory, with_livetime
from nucalib.study.replicates import Replicate
from nucalib.study.scenarios import Scenario, scenario_setting
from nucalib.study.variants import World, with_sampled_tables

_MOST_PRIOR_DRAWS = 1000
_NO_SYSTEMATICS = {key: {"distribution": "fixed"} for key in SYSTEMATICS}


@dataclass(frozen=True, eq=False)
class NearEvents(SimulatedEvents):
    """All events near the sources, whatever their energy. `row` tells them apart in any sky."""

    row: IntArray
    in_window: BoolArray


@dataclass(frozen=True, eq=False)
class Skies:
    """Draws a scenario's replicates from a `world`, for an `analysis` to be run on.

    `places` are those of its sources that are tested, with None for the whole list.
    """

    analysis: Analysis
    scenario: Scenario
    world: World
    places: tuple[int | None, ...] = (0,)

    @property
    def model(self) -> Model:
        """What the fit assumes."""
        return self.analysis.model

    def rng(self, number: int, purpose: str, place: int | None = 0) -> np.random.Generator:
        seed, labels = self.analysis.config.seed, self._labels(place)
        return stream(seed, self.scenario.content, number, purpose, *labels)

    def replicates(self, number: int) -> Iterator[Replicate]:
        """Yield a replicate for each of `places`. Without a source, all have the same sky."""
        first = self.replicate(number, self.places[0])
        yield first
        for place in self.places[1:]:
            is_shared = self.scenario.kind == "background"
            yield replace(first, place=place) if is_shared else self.replicate(number, place)

    def replicate(self, number: int, place: int | None = 0) -> Replicate:
        """Return one sky, with the scenario's source at `place`, or shared equally by all."""
        rng, scenario = self.rng(number, "sky", place), self.scenario
        if scenario.kind == "prior":
            assert scenario.max_excess_events is not None
            events, theta = prior_sky(
                self.world, self._backgrounds, scenario.max_excess_events, rng
            )
            return self._replicate(number, self.analysis, events, theta, place)
        theta, counts = self._background_truth.copy(), None
        injected = self.source_mixture.draw(rng) if scenario.kind == "mixture" else None
        if scenario.n_injected and scenario.index is not None:
            injected = scenario.n_injected, scenario.index
        if injected is not None:
            size = len(self.analysis.sources)
            shares = np.full(size, 1 / size) if place is None else np.eye(size)[place]
            for k in np.flatnonzero(shares):
                self._set_source(theta, int(k), injected[0] * shares[k], injected[1])
            if scenario.counts == "fixed":
                counts = np.diff(np.rint(injected[0] * shares.cumsum()), prepend=0).astype(int)
        return self._replicate(number, *self._sky(number, rng, theta, counts), theta, place)

    def empty_sky(self, rng: np.random.Generator) -> NearEvents:
        """Return the events of a sky with no source."""
        events = self.world.simulate(rng, self._background_truth)
        rows = rng.integers(2**62, size=len(events))
        return NearEvents(**vars(events), row=rows, in_window=np.ones(len(events), bool))

    def empty_replicate(self, number: int, near: NearEvents, place: int | None) -> Replicate:
        """Return the replicate that an `empty_sky` makes."""
        return self._replicate(number, *self._analysed(near), self._background_truth, place)

    @cached_property
    def source_mixture(self) -> SourceMixture:
        return SourceMixture(self.world.model, self._background_truth, self.analysis.config.tail)

    def _set_source(self, theta: FloatArray, place: int, events: float, index: float) -> None:
        """Give a source this index and so many expected events, in place."""
        source = self.world.model.components[place]
        theta[[source.norm, *source.shape]] = 0, *source.shape_at(index)
        theta[source.norm] = np.log(events) - source.log_count(theta[None])[0]

    def _sky(
        self, number: int, rng: np.random.Generator, theta: FloatArray, counts: IntArray | None
    ) -> tuple[Analysis, SimulatedEvents]:
        return self.analysis, self.world.simulate(rng, theta, counts)

    def _analysed(self, near: NearEvents) -> tuple[Analysis, SimulatedEvents]:
        return self.analysis, near

    def _replicate(
        self,
        number: int,
        analysis: Analysis,
        events: SimulatedEvents,
        theta: FloatArray,
        place: int | None,
    ) -> Replicate:
        world, labels = self.world.model, self._labels(place)
        return Replicate(self.scenario, number, analysis, events, world, theta, place, labels)

    def _labels(self, place: int | None) -> tuple[str, ...]:
        """A scenario with no position of its own serves many sources."""
        if self.scenario.dec_deg is not None or place is None:
            return ()
        source = self.analysis.sources[place]
        return (f"{source.ra:.9f} {source.dec:.9f}",)

    @cached_property
    def _backgrounds(self) -> Backgrounds:
        return true_backgrounds(self.analysis.config, self.analysis.sky)

    @cached_property
    def _background_truth(self) -> FloatArray:
        return background_truth(self.world.model, self._backgrounds)


def background_truth(model: Model, backgrounds: Backgrounds) -> FloatArray:
    """theta with the true backgrounds, the systematic errors' typical values, and otherwise NaN."""
    theta, truth = np.full(len(model.priors), np.nan), backgrounds
    theta[model.nuisance_columns] = [model.priors[n].middle for n in model.nuisance_columns]
    if model.measured is not None:
        theta[model.components[-1].norm] = 0
        return theta
    diffuse, atmospheric = model.components[-2:]
    theta[[diffuse.norm, atmospheric.norm]] = np.log([truth.diffuse_flux, truth.atmospheric_flux])
    theta[diffuse.shape[0]] = truth.diffuse_index
    return theta


def prior_sky(
    world: World, backgrounds: Backgrounds, max_excess_events: int, rng: np.random.Generator
) -> tuple[SimulatedEvents, FloatArray]:
    """A sky and its theta from the prior, drawn until the sky has few enough events.

    A rule on the data alone leaves each kept sky's posterior exact; one on theta would not.
    """

    def expected(theta: FloatArray) -> float:
        return float(np.nansum([np.exp(c.log_count(theta[None])) for c in world.model.components]))

    most = expected(background_truth(world.model, backgrounds)) + max_excess_events
    for _ in range(_MOST_PRIOR_DRAWS):
        theta = world.model.draw_prior(rng, 1)[0]
        # A far brighter sky has no chance of passing, and might not fit in memory.
        if expected(theta) < 2 * most + 200 and len(events := world.simulate(rng, theta)) <= most:
            return events, theta
    raise InputError(
        "Nearly every sky drawn from the prior has more events than max_excess_events allows; "
        "raise it, or lower the prior on the source's strength."
    )


def true_world(analysis: Analysis, variant: Variant = REFERENCE) -> World:
    """Return what simulates an analysis's skies, whose truths are those of the simulator."""
    config = analysis.config
    # Skies have systematic errors only if the analysis's likelihood has them.
    priors = config.priors.changed({} if config.likelihood == "table" else _NO_SYSTEMATICS)
    truthful = closest_likelihood(analysis.sample.detector, config.simulator_kind).name
    analysis = replace(analysis, hides_sources=False).changed(priors=priors, likelihood=truthful)
    return World(analysis.model, config.simulator_kind, variant)


def scenario_skies(config: Config, observatory: Observatory, scenario: Scenario) -> Skies:
    """Return the skies of one source at a scenario's position, whose background the fit knows."""
    assert scenario.dec_deg is not None
    config, variant = scenario_setting(config, scenario)
    detector, dec = with_livetime(config, observatory.detector), float(np.radians(scenario.dec_deg))
    sample = Sample(detector, observatory.real_sky if scenario.variant is None else None)
    if sample.observed is None:
        fix = "the checks simulate theirs at the first of calibration.positions"
        detector.site.require_sight("The source", dec, fix)
    # Right ascension matters only in a cut-out, and there the source takes the middle.
    source = Source("the source", sample.footprint.ra, dec, scenario.redshift)
    sample.footprint.require(f"declination {scenario.dec_deg:g}°", source.ra, dec)
    analysis = Analysis(sample, (source,), config, observatory.sky, hides_sources=False)
    world = true_world(analysis, variant)
    if variant.table_sample:
        rng = stream(config.seed, "table")
        assumed = with_sampled_tables(detector, variant.table_sample, rng)
        analysis = replace(analysis, sample=Sample(assumed))
    return Skies(analysis.changed(priors=config.priors.changed(variant.priors)), scenario, world)
