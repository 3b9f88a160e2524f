"""The kinds of sky that a study simulates, and their batches. The Snakefile imports this."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from nucalib import __version__
from nucalib.config import Config
from nucalib.config.analysis import method_parts
from nucalib.config.checks import FIXED_VARIANTS, MATCHED, PAPER, REFERENCE, Engine, Variant
from nucalib.config.paper import Case
from nucalib.config.population import DRAWN
from nucalib.study.running.input_contents import stan_digest

type Kind = Literal["background", "injected", "prior", "mixture", "tail", "stated", "fixed"]

_JOINT_KINDS: tuple[Kind, ...] = ("stated", "background", "fixed", "prior")
# The settings that a replicate's row depends on, besides its scenario.
FIT_KEYS = (
    *("seed", "detector", "seasons", "livetime", "atmosphere", "simulator", "likelihood"),
    *("background", "ang_err_systematic", "selection", "sky", "priors"),
)
# Quadrature is so much cheaper than Stan that its batches can be this many times longer. A
# user's analysis has few scenarios, and needs shorter ones to fill the cores.
_QUADRATURE_BATCH, _ANALYSIS_BATCH = 16, 2
# A tail takes about as long as so many Stan fits.
_FITS_IN_A_TAIL = 100


@dataclass(frozen=True)
class Scenario:
    """One kind of sky: with no source, `n_injected` events, a draw from the prior or a mixture.

    The source lies at `dec_deg`. Without that, the sources are those of the config's `analysis`,
    or with a `case` those of its population, which that joint model fits. The replicates of the
    kind `tail` are an analysis's tests, each with its weighted skies. `variant` names a way in
    which skies and fit disagree. A `label` tells sources of one strength apart. `method` names a
    user's own, which fits the same skies in batches of its own.
    """

    kind: Kind
    dec_deg: float | None = None
    redshift: float | None = None
    n_injected: float | None = None
    index: float | None = None
    counts: Literal["poisson", "fixed"] = "poisson"
    max_excess_events: int | None = None
    variant: str | None = None
    engine: Engine = "stan"
    label: str | None = None
    case: Case | None = None
    method: str | None = None

    @property
    def name(self) -> str:
        truth = f"n{self.n_injected:.12g}" if self.kind == "injected" else self.kind
        place = self.case and f"joint_{self.case}"
        if self.dec_deg is not None:
            place = f"dec{self.dec_deg:.12g}_z{self.redshift:.12g}"
        return "_".join(filter(None, [place, truth, self.label, self.variant]))

    @property
    def content(self) -> str:
        """What, with the seed and a replicate's number, sets that replicate's random streams.

        Variants, engines and methods share their streams, so that they are compared on like skies.
        """
        stated = asdict(self) | dict.fromkeys(["variant", "engine", "method"])
        return json.dumps({k: v for k, v in stated.items() if v is not None}, sort_keys=True)

    def folder(self, config: Config) -> str:
        """Return a name for all that the rows depend on. `config` is that of `with_contents`."""
        config, variant = scenario_setting(config, self)
        settings: list[Any] = [
            config.resolved(*FIT_KEYS),
            asdict(self),
            variant.model_dump(mode="json"),
        ]
        settings += [one for one in config.methods if method_parts(one)[1] == self.method]
        if self.kind == "mixture":
            settings += [config.tail.events, config.tail.indices]
        if self.case:
            settings += [config.paper.joint.model_dump(mode="json"), source_settings(config)]
        elif config.analysis:
            is_tail = self.kind == "tail"
            unused = None if is_tail else {"tail_replicates"}
            settings += [
                config.analysis.model_dump(mode="json", exclude=unused),
                config.source_priors,
            ]
            settings += [min(config.calibration.target_rates)] * is_tail
        name = ".".join(filter(None, [self.name, self.method]))
        return f"{name}-{fingerprint(stan_digest(), *settings)}"

    def batch_size(self, config: Config, sources: int = 1) -> int:
        """Return the replicates in one job, of which each has so many `sources` to test."""
        if self.case:
            return config.paper.ensembles.batch_size
        if self.kind == "tail":
            return max(config.batch_size // _FITS_IN_A_TAIL, 1)
        is_quick = self.engine == "quadrature" and not self.method
        longer = (_ANALYSIS_BATCH if config.analysis else _QUADRATURE_BATCH) if is_quick else 1
        return max(config.batch_size * longer // sources, 1)


def scenario_setting(config: Config, scenario: Scenario) -> tuple[Config, Variant]:
    """Return the config with the scenario's own simulator and likelihood, and its variant."""
    named = {variant.name: variant for variant in (*FIXED_VARIANTS, *config.wrong_models.variants)}
    variant = named[scenario.variant or REFERENCE.name]
    if variant is PAPER or scenario.case:
        config = config.for_paper()
    changes = variant.model_dump(include={"simulator", "likelihood"}, exclude_none=True)
    return config.model_copy(update=changes), variant


def scenarios(config: Config) -> dict[Scenario, int]:
    """Each scenario of the calibration, with its number of replicates."""
    settings = config.calibration
    injected, prior = settings.injected, settings.prior
    planned = {}
    for place in _places(config):
        planned[Scenario("background", *place, 0.0)] = settings.background.replicates
        for events in injected.events:
            scenario = Scenario("injected", *place, events, injected.index, injected.counts)
            planned[scenario] = injected.replicates
        for events in injected.soft_events if config.sky.source_spectrum.shape != "table" else ():
            scenario = Scenario("injected", *place, events, injected.soft_index, injected.counts)
            planned[replace(scenario, label="soft")] = injected.replicates
        scenario = Scenario("prior", *place, max_excess_events=prior.max_excess_events)
        if config.analysis is None:
            planned[scenario] = prior.replicates
    return {replace(s, engine=settings.engine): count for s, count in planned.items()}


def rank_scenarios(config: Config) -> dict[Scenario, int]:
    """Ranks need skies that follow the likelihood; if the study's do, its fits serve both."""
    own = config.analysis or (config.simulator, config.background) == ("matched", "model")
    most = config.calibration.prior.max_excess_events
    scenario = Scenario("prior", *_places(config)[0], max_excess_events=most)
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


def tail_scenarios(config: Config, sources: int = 1) -> dict[Scenario, int]:
    """Return the weighted skies: for each test of an analysis, or else of the paper's model.

    The latter's weights need the simulator's exact density.
    """
    if config.analysis:
        return {Scenario("tail", engine="quadrature"): sources + bool(config.analysis.joint)}
    settings = config.tail
    planned = {
        Scenario("mixture", dec, redshift): settings.replicates
        for dec in settings.declinations
        for redshift in settings.redshifts
    }
    plain = Scenario("background", settings.declinations[0], settings.redshifts[0], 0.0)
    planned[plain] = settings.plain_replicates
    return {replace(s, variant=PAPER.name, engine="quadrature"): n for s, n in planned.items()}


def joint_scenarios(config: Config) -> dict[Scenario, int]:
    """Return the ensembles of joint fits of the paper's stage that have any replicate."""
    most = config.calibration.prior.max_excess_events
    return {
        Scenario(kind, case=case, max_excess_events=most if kind == "prior" else None): replicates
        for kind in _JOINT_KINDS
        for case in config.paper.cases
        if (replicates := getattr(config.paper.ensembles, kind).replicates_of(case))
    }


def by_own_method(config: Config, planned: dict[Scenario, int]) -> dict[str, dict[Scenario, int]]:
    """Return the same scenarios for each of the user's methods, by its name."""
    names = [method_parts(stated)[1] for stated in config.methods]
    return {name: {replace(s, method=name): n for s, n in planned.items()} for name in names}


def source_settings(config: Config) -> list[Any]:
    """Return all that the population's sources depend on. `config` is that of `with_contents`."""
    if config.population.sources != DRAWN:
        return [config.population.sources]
    drawing = config.population.model_dump(mode="json", exclude={"draws_per_job"})
    return [drawing, config.seed, config.sky.cosmology.model_dump(mode="json")]


def _places(config: Config) -> list[tuple[float | None, float | None]]:
    positions = config.calibration.positions
    return [(None, None)] if config.analysis else [(one.dec, one.redshift) for one in positions]


def fingerprint(*settings: Any) -> str:
    """Names a folder of batches, so that rows made with other settings are never mixed in."""
    text = json.dumps([__version__, *settings], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]
