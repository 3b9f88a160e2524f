"""The kinds of sky that a study simulates, and their batches. The Snakefile imports this."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from nucalib import __version__
from nucalib.config import Config
from nucalib.config.checks import FIXED_VARIANTS, MATCHED, PAPER, REFERENCE, Engine, Variant
from nucalib.study.running.input_contents import stan_digest

type Kind = Literal["background", "injected", "prior", "mixture"]

# The settings that a replicate's row depends on, besides its scenario.
FIT_KEYS = (
    *("seed", "detector", "seasons", "livetime", "atmosphere", "simulator", "likelihood"),
    *("background", "ang_err_systematic", "selection", "sky", "priors"),
)
# Quadrature is so much cheaper than Stan that its batches can be this many times longer.
_QUADRATURE_BATCH = 16


@dataclass(frozen=True)
class Scenario:
    """One source: absent, fixed at `n_injected` events, drawn from the prior, or from a mixture.

    `variant` names a way in which skies and fit disagree; None is the study's own config. A
    `label` tells sources of one strength apart.
    """

    kind: Kind
    dec_deg: float
    redshift: float
    n_injected: float | None = None
    index: float | None = None
    counts: Literal["poisson", "fixed"] = "poisson"
    max_excess_events: int | None = None
    variant: str | None = None
    engine: Engine = "stan"
    label: str | None = None

    @property
    def name(self) -> str:
        truth = f"n{self.n_injected:.12g}" if self.kind == "injected" else self.kind
        place = f"dec{self.dec_deg:.12g}_z{self.redshift:.12g}"
        return "_".join(filter(None, [place, truth, self.label, self.variant]))

    @property
    def content(self) -> str:
        """What, with the seed and a replicate's number, sets that replicate's random streams.

        Variants and engines share their streams, so that they are compared on like skies.
        """
        stated = asdict(self) | {"variant": None, "engine": None}
        return json.dumps({k: v for k, v in stated.items() if v is not None}, sort_keys=True)

    def settings(self, config: Config) -> list[Any]:
        """All that this scenario's rows depend on. `config` is that of `with_contents`."""
        config, variant = scenario_setting(config, self)
        mixture = [config.tail.events, config.tail.indices] if self.kind == "mixture" else None
        own = [asdict(self), variant.model_dump(mode="json"), mixture]
        return [config.resolved(*FIT_KEYS), stan_digest(), *own]

    def batch_size(self, config: Config) -> int:
        return config.batch_size * (_QUADRATURE_BATCH if self.engine == "quadrature" else 1)


def scenario_setting(config: Config, scenario: Scenario) -> tuple[Config, Variant]:
    """Return the config with the scenario's own simulator and likelihood, and its variant."""
    named = {variant.name: variant for variant in (*FIXED_VARIANTS, *config.wrong_models.variants)}
    variant = named[scenario.variant or REFERENCE.name]
    if variant is PAPER:
        config = config.for_paper()
    changes = variant.model_dump(include={"simulator", "likelihood"}, exclude_none=True)
    return config.model_copy(update=changes), variant


def scenarios(config: Config) -> dict[Scenario, int]:
    """Each scenario of the calibration, with its number of replicates."""
    settings = config.calibration
    injected, prior = settings.injected, settings.prior
    planned = {}
    for position in settings.positions:
        place = position.dec, position.redshift
        planned[Scenario("background", *place, 0.0)] = settings.background.replicates
        for events in injected.events:
            scenario = Scenario("injected", *place, events, injected.index, injected.counts)
            planned[scenario] = injected.replicates
        for events in injected.soft_events if config.sky.source_spectrum.shape != "table" else ():
            scenario = Scenario("injected", *place, events, injected.soft_index, injected.counts)
            planned[replace(scenario, label="soft")] = injected.replicates
        scenario = Scenario("prior", *place, max_excess_events=prior.max_excess_events)
        planned[scenario] = prior.replicates
    return {replace(s, engine=settings.engine): count for s, count in planned.items()}


def rank_scenarios(config: Config) -> dict[Scenario, int]:
    """Ranks need skies that follow the likelihood; if the study's do, its fits serve both."""
    position, most = config.calibration.positions[0], config.calibration.prior.max_excess_events
    own = (config.simulator, config.background) == ("matched", "model")
    scenario = Scenario("prior", position.dec, position.redshift, max_excess_events=most)
    return {replace(scenario, variant=None if own else MATCHED.name): config.ranks.replicates}


def wrong_model_scenarios(config: Config) -> dict[Scenario, int]:
    settings, calibration = config.wrong_models, config.calibration
    place = calibration.positions[0].dec, calibration.positions[0].redshift
    most = calibration.prior.max_excess_events
    injected = Scenario("injected", *place, settings.events, calibration.injected.index)
    skies = {
        Scenario("background", *place, 0.0): settings.background_replicates,
        injected: settings.injected_replicates,
        Scenario("prior", *place, max_excess_events=most): settings.prior_replicates,
    }
    return {
        replace(scenario, variant=variant.name, engine=settings.engine): replicates
        for variant in (REFERENCE, *settings.variants)
        for scenario, replicates in skies.items()
    }


def tail_scenarios(config: Config) -> dict[Scenario, int]:
    """Weights need the simulator's exact density, and the tail is always of the paper's model."""
    settings = config.tail
    planned = {
        Scenario("mixture", dec, redshift): settings.replicates
        for dec in settings.declinations
        for redshift in settings.redshifts
    }
    plain = Scenario("background", settings.declinations[0], settings.redshifts[0], 0.0)
    planned[plain] = settings.plain_replicates
    return {replace(s, variant=PAPER.name, engine="quadrature"): n for s, n in planned.items()}


def fingerprint(*settings: Any) -> str:
    """Names a folder of batches, so that rows made with other settings are never mixed in."""
    text = json.dumps([__version__, *settings], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]
