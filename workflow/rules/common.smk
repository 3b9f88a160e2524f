# Names that all rule files use. Every cluster job reads this again, so its imports are light.

import os
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from nucalib.config import resolve_config
from nucalib.config.fields import BUILTIN
from nucalib.config.loading import check_config_files
from nucalib.errors import InputError
from nucalib.release_layout import find_tables
from nucalib.study.batch_plan import batch_paths
from nucalib.study.scenarios import (
    FIT_KEYS,
    fingerprint,
    rank_scenarios,
    scenarios,
    tail_scenarios,
    wrong_model_scenarios,
)


def checked(function, *arguments, key=None):
    """Call a function, and end on bad input with its one line alone."""
    try:
        return function(*arguments)
    except InputError as error:
        print(f"Config key {key}: {error}" if key else error, file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would add a traceback to any exception, SystemExit too


def figure_files(*names):
    return [RESULTS / f"figures/{name}.{kind}" for name in names for kind in ("png", "pdf")]


def release_files(with_events=False):
    """The files of a release that make its detector; reading their names checks its layout."""
    if SETTINGS.detector == BUILTIN:
        return []
    release = Path(SETTINGS.detector)
    tables = find_tables(release)
    if unknown := set(SETTINGS.seasons or []) - set(tables["uptime"]):
        raise InputError(
            f"it has no season {min(unknown)}; choose from {', '.join(tables['uptime'])}."
        )
    if not release.is_dir():
        return [release]
    kinds = [kind for kind in tables if with_events or kind != "events"]
    return [str(file) for kind in kinds for file in tables[kind].values()]


def atmosphere_files():
    if SETTINGS.atmosphere == BUILTIN:
        return []
    from nucalib.sky import read_atmosphere

    read_atmosphere(Path(SETTINGS.atmosphere))
    return [SETTINGS.atmosphere]


def spectrum_files():
    if SETTINGS.sky.source_spectrum.table is None:
        return []
    from nucalib.study.spectrum import configured_spectrum

    configured_spectrum(SETTINGS.sky.source_spectrum)
    return [SETTINGS.sky.source_spectrum.table]


def scenario_folder(scenario):
    return f"{scenario.name}-{fingerprint(*scenario.settings(SETTINGS))}"


def batch_files(planned):
    """Stages that ask for different numbers of one scenario's replicates share its batches."""
    return [
        path
        for scenario, replicates in planned.items()
        for path in batch_paths(
            RESULTS / "batches" / scenario_folder(scenario),
            replicates,
            scenario.batch_size(SETTINGS),
            [plan[scenario] for plan in PLANS if scenario in plan],
        )
    ]


checked(check_config_files, workflow.config_settings.configfiles)
SETTINGS = checked(resolve_config, config)
PAPER_SETTINGS = SETTINGS.for_paper()
RESULTS = Path("results") / SETTINGS.name
LOGS = RESULTS / "logs"
PLANS = [
    plan(SETTINGS) for plan in (scenarios, rank_scenarios, wrong_model_scenarios, tail_scenarios)
]

# Rules run in the environment that runs Snakemake, which environment.yml and pyproject.toml define.
# To name it here would activate it twice for each job, and refit all after any `pip install`.
ENVIRONMENT = lambda wildcards: None
os.environ.update(PATH=os.pathsep.join([f"{sys.prefix}/bin", *os.get_exec_path()]))
if not SETTINGS.population.draws:  # only popsynth has an environment of its own
    workflow.deployment_settings.deployment_method -= {DeploymentMethod.CONDA}

# Each stage of the default target adds its chapter of the report.
CHAPTERS = []
# The chapters of each target that has a report of its own, <target>.html.
TARGET_CHAPTERS = {}
