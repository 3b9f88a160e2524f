"""The ensembles of joint fits, and the files of their batches. The Snakefile imports this."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from nucalib.config import Config
from nucalib.config.paper import Case
from nucalib.config.population import DRAWN
from nucalib.study.batch_plan import batch_paths
from nucalib.study.scenarios import FIT_KEYS, fingerprint

JointKind = Literal["stated", "background", "fixed", "prior"]


@dataclass(frozen=True)
class JointScenario:
    """One kind of sky, fitted by one joint model."""

    kind: JointKind
    case: Case

    @property
    def name(self) -> str:
        return f"joint_{self.case}_{self.kind}"


def joint_scenarios(config: Config) -> dict[JointScenario, int]:
    """Each scenario that has any replicate, with their number."""
    return {
        JointScenario(kind, case): replicates
        for kind in get_args(JointKind)
        for case in config.paper.cases
        if (replicates := getattr(config.paper.ensembles, kind).replicates_of(case))
    }


def joint_folder(config: Config, scenario: JointScenario) -> str:
    """Named for all that its rows depend on, but for a catalogue's content, which is an input."""
    population = config.population
    sources = population.model_dump(mode="json", exclude={"draws_per_job"})
    content = fingerprint(
        config.for_paper().resolved(*FIT_KEYS),
        config.paper.joint.model_dump(mode="json"),
        sources if population.sources == DRAWN else population.sources,
        config.calibration.prior.max_excess_events if scenario.kind == "prior" else None,
    )
    return f"{scenario.name}-{content}"


def joint_batch_files(
    config: Config, results: Path, planned: Mapping[JointScenario, int]
) -> list[Path]:
    folder, size = results / "joint_batches", config.paper.ensembles.batch_size
    return [
        path
        for scenario, replicates in planned.items()
        for path in batch_paths(folder / joint_folder(config, scenario), replicates, size)
    ]
