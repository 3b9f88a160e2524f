"""The kinds of sky that a study simulates, and their batches. The Snakefile imports this."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from nucalib import __version__
from nucalib.config import Config

type Kind = Literal["background", "injected", "prior"]

# The settings that a replicate's row depends on, besides its scenario.
FIT_KEYS = (
    *("seed", "detector", "seasons", "livetime", "atmosphere", "simulator"),
    *("selection", "sky", "priors"),
)


@dataclass(frozen=True)
class Scenario:
    """One source, which is absent, fixed at `n_injected` events, or drawn from the prior."""

    kind: Kind
    dec_deg: float
    redshift: float
    n_injected: float | None = None
    index: float | None = None
    counts: Literal["poisson", "fixed"] = "poisson"
    max_excess_events: int | None = None

    @property
    def name(self) -> str:
        truth = f"n{self.n_injected:.12g}" if self.kind == "injected" else self.kind
        return f"dec{self.dec_deg:.12g}_z{self.redshift:.12g}_{truth}"

    @property
    def content(self) -> str:
        """What, with the seed and a replicate's number, sets that replicate's random streams."""
        stated = {key: value for key, value in asdict(self).items() if value is not None}
        return json.dumps(stated, sort_keys=True)


def scenarios(config: Config) -> dict[Scenario, int]:
    """Each scenario, with its number of replicates."""
    settings = config.calibration
    injected, prior = settings.injected, settings.prior
    planned = {}
    for position in settings.positions:
        place = position.dec, position.redshift
        planned[Scenario("background", *place, 0.0)] = settings.background.replicates
        for events in injected.events:
            scenario = Scenario("injected", *place, events, injected.index, injected.counts)
            planned[scenario] = injected.replicates
        scenario = Scenario("prior", *place, max_excess_events=prior.max_excess_events)
        planned[scenario] = prior.replicates
    return planned


def fingerprint(*settings: Any) -> str:
    """Names a folder of batches, so that rows made with other settings are never mixed in."""
    text = json.dumps([__version__, *settings], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def batch_ranges(replicates: int, batch_size: int) -> list[range]:
    """More replicates leave every full batch as it was."""
    return [range(i, min(i + batch_size, replicates)) for i in range(0, replicates, batch_size)]
