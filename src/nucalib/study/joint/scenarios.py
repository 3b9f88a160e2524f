"""The ensembles of joint fits, and the files of their batches. The Snakefile imports this."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from nucalib.config import Config
from nucalib.config.paper import Case
from nucalib.config.population import DRAWN
from nucalib.study.running.batch_plan import batch_paths
from nucalib.study.running.input_contents import stan_digest
from nucalib.study.running.other_settings import set_aside_path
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


def source_settings(config: Config) -> list[Any]:
    """Return all that the list of sources depends on. `config` is that of `with_contents`."""
    if config.population.sources != DRAWN:
        return [config.population.sources]
    drawing = config.population.model_dump(mode="json", exclude={"draws_per_job"})
    return [drawing, config.seed, config.sky.cosmology.model_dump(mode="json")]


def joint_folder(config: Config, scenario: JointScenario) -> str:
    """Return a name for all that the rows depend on. `config` is that of `with_contents`."""
    content = fingerprint(
        config.for_paper().resolved(*FIT_KEYS),
        config.paper.joint.model_dump(mode="json"),
        source_settings(config),
        stan_digest(),
        config.calibration.prior.max_excess_events if scenario.kind == "prior" else None,
    )
    return f"{scenario.name}-{content}"


def joint_batch_files(
    config: Config, results: Path, planned: Mapping[JointScenario, int]
) -> list[Path]:
    size = config.paper.ensembles.batch_size
    return [
        path
        for scenario, replicates in planned.items()
        for folder in [results / "joint_batches" / joint_folder(config, scenario)]
        for path in batch_paths(folder, replicates, size, aside=set_aside_path(results, folder))
    ]
