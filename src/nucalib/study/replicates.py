"""One sky of a study, with its truth and the analysis that is run on it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from nucalib.analysis.analysis import Analysis
from nucalib.arrays import FloatArray
from nucalib.bayes import Model
from nucalib.bayes.mixture import Mixture
from nucalib.bayes.quantities import source_quantities
from nucalib.simulate import SimulatedEvents, stream
from nucalib.study.scenarios import Scenario


def reported_quantities(
    model: Model, theta: FloatArray, place: int | None = 0
) -> dict[str, FloatArray]:
    """Return the quantities of the source at `place`, or with None the total n̄, as [draw]."""
    quantities = source_quantities(model, theta, place)
    return {name: quantities[name].sum(axis=1) for name in (["n"] if place is None else quantities)}


@dataclass(frozen=True, eq=False)
class Replicate:
    """The selected `events` of one sky, in which the source at `place` of the `analysis` is tested.

    A `place` of None tests the whole list. `theta` is the truth in the parameters of the `world`
    that the sky came from, with NaN for an absent source. `labels` tell apart the random streams of
    a list's sources.
    """

    scenario: Scenario
    number: int
    analysis: Analysis
    events: SimulatedEvents
    world: Model
    theta: FloatArray
    place: int | None = 0
    labels: tuple[str, ...] = ()

    def rng(self, purpose: str) -> np.random.Generator:
        seed = self.analysis.config.seed
        return stream(seed, self.scenario.content, self.number, purpose, *self.labels)

    @cached_property
    def truth(self) -> dict[str, float]:
        """The true `reported_quantities`: n̄ is what the simulator gives on average."""
        if np.isnan(self.theta[self.world.components[self.place or 0].norm]):
            return _no_source(self.world, self.place)
        quantities = reported_quantities(self.world, self.theta[None], self.place)
        return {name: float(values[0]) for name, values in quantities.items()}

    @cached_property
    def mixture(self) -> Mixture:
        return self.analysis.model.mixture(self.events)

    @cached_property
    def alone(self) -> tuple[SimulatedEvents, Analysis]:
        """The events and the analysis of the tested source, without its neighbours."""
        if self.place is None or len(self.analysis.sources) == 1:
            return self.events, self.analysis
        analysis = self.analysis.only([self.analysis.sources[self.place]])
        return self.events[analysis.selection.passes(self.events)], analysis

    @property
    def checks_intervals(self) -> bool:
        """A fixed source checks what users are told. Truths from the prior check the inference."""
        return self.scenario.kind in ("injected", "fixed") and self.scenario.variant is None

    @property
    def has_source(self) -> bool:
        """Whether estimates are wanted; the other kinds of sky serve only the statistic."""
        return self.scenario.kind in ("injected", "prior")


@lru_cache(maxsize=1024)
def _no_source(world: Model, place: int | None) -> dict[str, float]:
    middle = np.array([[prior.middle for prior in world.priors]])
    return dict.fromkeys(reported_quantities(world, middle, place), np.nan)
