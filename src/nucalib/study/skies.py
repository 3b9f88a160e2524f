"""The simulated skies of a scenario."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes import Model, Priors, build_model
from nucalib.bayes.predictive import simulate_at
from nucalib.config import Config
from nucalib.errors import InputError
from nucalib.simulate import SimulatedEvents, Simulator, stream
from nucalib.sky import Source
from nucalib.study.observatory import Observatory, selection_around
from nucalib.study.scenarios import Scenario

_MOST_PRIOR_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Replicate:
    """One sky. `theta` is its truth in the model's parameters; an absent source's are NaN."""

    number: int
    events: SimulatedEvents
    theta: FloatArray


@dataclass(frozen=True, eq=False)
class Skies:
    """Draws a scenario's replicates. `model` holds the sources, the selection and the priors."""

    config: Config
    observatory: Observatory
    scenario: Scenario
    model: Model

    def rng(self, number: int, purpose: str) -> np.random.Generator:
        return stream(self.config.seed, self.scenario.content, number, purpose)

    def replicate(self, number: int) -> Replicate:
        rng, scenario = self.rng(number, "sky"), self.scenario
        if scenario.kind == "prior":
            return Replicate(number, *self._from_prior(rng))
        theta = self._background_truth.copy()
        if scenario.kind == "background":
            return Replicate(number, self.simulate(rng, theta), theta)
        assert scenario.n_injected is not None
        source = self.model.components[0]
        theta[[source.norm, *source.shape]] = 0, scenario.index
        theta[source.norm] = np.log(scenario.n_injected) - source.log_count(theta[None])[0]
        counts = [round(scenario.n_injected)] if scenario.counts == "fixed" else None
        return Replicate(number, self.simulate(rng, theta, counts), theta)

    def simulate(
        self, rng: np.random.Generator, theta: FloatArray, counts: list[int] | None = None
    ) -> SimulatedEvents:
        """A sky at one row of theta, with Poisson signal or just `counts` events of each source."""
        return simulate_at(self.model, self._simulator, theta, rng, counts)

    def _from_prior(self, rng: np.random.Generator) -> tuple[SimulatedEvents, FloatArray]:
        """Draw until the sky has few enough events.

        A rule on the data alone leaves each kept sky's posterior exact; one on theta would not.
        """
        assert self.scenario.max_excess_events is not None
        backgrounds = self.model.components[len(self.model.sources) :]
        most = sum(np.exp(c.log_count(self._background_truth[None])[0]) for c in backgrounds)
        most += self.scenario.max_excess_events
        for _ in range(_MOST_PRIOR_DRAWS):
            theta = self.model.draw_prior(rng, 1)[0]
            expected = sum(np.exp(c.log_count(theta[None])[0]) for c in self.model.components)
            # So bright a sky has no chance of passing, and might not fit in memory.
            if expected < 2 * most + 200 and len(events := self.simulate(rng, theta)) <= most:
                return events, theta
        raise InputError(
            f"Nearly every sky of {self.scenario.name} has more events than max_excess_events "
            "allows; raise it, or lower priors.luminosity."
        )

    @cached_property
    def _simulator(self) -> Simulator:
        observatory = self.observatory
        return Simulator(
            observatory.detector, self.model.selection, self.config.simulator, observatory.sky
        )

    @cached_property
    def _background_truth(self) -> FloatArray:
        theta, truth = np.full(len(self.model.priors), np.nan), self.observatory.backgrounds
        diffuse, atmospheric = self.model.components[-2:]
        theta[[diffuse.norm, atmospheric.norm]] = np.log(
            [truth.diffuse_flux, truth.atmospheric_flux]
        )
        theta[diffuse.shape[0]] = truth.diffuse_index
        return theta


def scenario_skies(config: Config, observatory: Observatory, scenario: Scenario) -> Skies:
    # Nothing depends on right ascension.
    sources = [Source("the source", np.pi, float(np.radians(scenario.dec_deg)), scenario.redshift)]
    selection = selection_around(sources, config.selection)
    priors = Priors.from_config(config.priors)
    model = build_model(observatory.detector, observatory.sky, selection, sources, priors)
    return Skies(config, observatory, scenario, model)
