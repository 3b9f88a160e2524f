# Names that all rule files use. Every cluster job reads this again, so its imports are light.

import os
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from nucalib.config import resolve_config
from nucalib.config.fields import BUILTIN, merged
from nucalib.config.loading import DEFAULTS, typed_settings
from nucalib.errors import InputError
from nucalib.release_layout import find_tables
from nucalib.study.running.batch_plan import batch_paths
from nucalib.study.running.input_contents import release_digest, stan_digest, with_contents
from nucalib.study.running.other_settings import set_aside_path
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


def figure_files(*names, folder="figures"):
    return [RESULTS / folder / f"{name}.{kind}" for name in names for kind in ("png", "pdf")]


def check_seasons():
    seasons = find_tables(Path(SETTINGS.detector))["uptime"]
    if unknown := set(SETTINGS.seasons or []) - set(seasons):
        raise InputError(f"it has no season {min(unknown)}; choose from {', '.join(seasons)}.")


def check_atmosphere():
    from nucalib.sky import read_atmosphere

    read_atmosphere(Path(SETTINGS.atmosphere))


def check_spectrum():
    from nucalib.analysis.configured import configured_spectrum

    configured_spectrum(SETTINGS.sky.source_spectrum)


def scenario_folder(scenario):
    return f"{scenario.name}-{fingerprint(*scenario.settings(CONTENTS))}"


def batch_files(planned):
    """Stages that ask for different numbers of one scenario's replicates share its batches."""
    return [
        path
        for scenario, replicates in planned.items()
        for folder in [RESULTS / "batches" / scenario_folder(scenario)]
        for path in batch_paths(
            folder,
            replicates,
            scenario.batch_size(SETTINGS),
            cuts=[plan[scenario] for plan in PLANS if scenario in plan],
            aside=set_aside_path(RESULTS, folder),
        )
    ]


CONFIG_FILES = [DEFAULTS[0], *EDITED_CONFIGS, *workflow.config_settings.configfiles]
TYPED = checked(typed_settings, CONFIG_FILES, workflow.config_settings.config_args)
config.update(merged(config, TYPED))  # the jobs' scripts read it too
SETTINGS = checked(resolve_config, config)

# A rule's `params` hold all that its results depend on, upstream too. They are made from CONTENTS,
# which has a digest in place of each path. No file that the config names counts by its date.
# Never mark another rule's output as `ancient`: Snakemake then skips missing files downstream.
CONTENTS = checked(with_contents, SETTINGS)
PAPER_CONTENTS = CONTENTS.for_paper()
WHOLE_RELEASE = None
if SETTINGS.detector != BUILTIN:
    WHOLE_RELEASE = release_digest(Path(SETTINGS.detector), with_events=True)
# For pages, figures and summary tables, which are quick to make and state the whole config.
ALL_SETTINGS = [
    SETTINGS.model_dump(mode="json", exclude={"batch_size"}),
    fingerprint(CONTENTS.model_dump(mode="json", exclude={"batch_size", "mceq"})),
    WHOLE_RELEASE,
    stan_digest(),
]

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
# By rule, the files that it writes only under some settings, or for several wildcards.
MAY_WRITE = {}
# The names of the files and folders that carry a fingerprint of the present settings.
FINGERPRINTED = set()
