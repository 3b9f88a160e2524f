"""The simulated skies of a joint scenario, within the union of its sources' regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes import Model
from nucalib.bayes.quantities import source_quantities
from nucalib.config import Config
from nucalib.config.checks import REFERENCE
from nucalib.simulate import SimulatedEvents, stream
from nucalib.sky.catalogue import Entry
from nucalib.study.joint.models import expected_events, joint_model, regions
from nucalib.study.observatory import Observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import prior_sky
from nucalib.study.variants import World
from nucalib.study.whole_sky import simulate_sky


@dataclass(frozen=True, eq=False)
class JointReplicate:
    """One sky and each source's true n̄. Only a sky from the prior has a true `theta`."""

    events: SimulatedEvents
    true_n: FloatArray
    theta: FloatArray | None = None


def scenario_config(config: Config, scenario: Scenario) -> Config:
    """Skies from the prior check the fit itself, so they must follow its likelihood."""
    return (
        config.model_copy(update={"simulator": "matched"}) if scenario.kind == "prior" else config
    )


@dataclass(frozen=True, eq=False)
class JointSkies:
    """Draws one population's replicates. But for those from the prior, all cases get the same."""

    config: Config
    observatory: Observatory
    scenario: Scenario
    entries: Sequence[Entry]

    @cached_property
    def model(self) -> Model:
        assert self.scenario.case is not None
        return joint_model(self.config, self.observatory, self.entries, self.scenario.case)

    @cached_property
    def interval_model(self) -> Model:
        """What estimates of fixed sources come from; see `Priors.for_intervals`."""
        case, is_flat = self.scenario.case, self.config.priors.intervals == "flat"
        if not (is_flat and self.scenario.kind == "fixed" and case in ("independent", "shared")):
            return self.model
        return joint_model(self.config, self.observatory, self.entries, case, for_intervals=True)

    def replicate(self, number: int) -> JointReplicate:
        kind, config = self.scenario.kind, self.config
        if kind == "prior":
            rng = stream(config.seed, self.scenario.name, number, "sky")
            most = config.calibration.prior.max_excess_events
            events, theta = prior_sky(self._world, self.observatory.backgrounds, most, rng)
            return JointReplicate(events, source_quantities(self.model, theta[None])["n"][0], theta)
        # A stated count holds before the joint fits' further cut.
        selection = regions(config, self.entries) if kind == "stated" else self.model.selection
        events = simulate_sky(
            self.observatory,
            selection,
            [] if kind == "background" else self.entries,
            config.simulator_kind,
            config.seed,
            *("joint", kind, number),
            stated_counts=kind == "stated",
        )
        true_n = np.zeros(len(self.entries)) if kind == "background" else self._expected
        return JointReplicate(events[self.model.selection.passes(events)], true_n)

    @cached_property
    def _expected(self) -> FloatArray:
        setting = self.config, self.observatory, self.model.selection
        return np.array([expected_events(*setting, entry) for entry in self.entries])

    @cached_property
    def _world(self) -> World:
        return World(self.model, self.config.simulator_kind, REFERENCE)
