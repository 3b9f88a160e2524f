# The study's settings. Every cluster job reads this again, so its imports are light.
import os
import sys
from functools import reduce
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from nucalib.config import resolve_config
from nucalib.config.fields import BUILTIN, merged
from nucalib.config.loading import DEFAULTS, check_config_files, typed_settings
from nucalib.errors import InputError
from nucalib.study.running.input_contents import release_digest, stan_digest, with_contents
from nucalib.study.scenarios import FIT_KEYS, fingerprint


def checked(function, *arguments, key=None):
    """Call a function, and end on bad input with its one line alone."""
    try:
        return function(*arguments)
    except InputError as error:
        print(f"Config key {key}: {error}" if key else error, file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would add a traceback to any exception, SystemExit too


def analysis_settings():
    """A user's analysis starts from the defaults of `nucalib calibrate`, not from the study's."""
    from nucalib.analysis.methods.calibration_query import CalibrationQuery

    stated = [*check_config_files(EDITED_CONFIGS), workflow.config_settings.overwrite_config, TYPED]
    query = CalibrationQuery.of_study(reduce(merged, stated))
    return query.study_config(), len(query.sources())


CONFIG_FILES = [DEFAULTS[0], *EDITED_CONFIGS, *workflow.config_settings.configfiles]
TYPED = checked(typed_settings, CONFIG_FILES, workflow.config_settings.config_args)
# The jobs' scripts read `config` too.
config.update(merged(config, TYPED))
if config.get("analysis") is None:
    SETTINGS, SOURCES = checked(resolve_config, config), 1
else:
    SETTINGS, SOURCES = checked(analysis_settings)
    config.update(SETTINGS.resolved())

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
RESULTS = Path(SETTINGS.folder or f"results/{SETTINGS.name}")
LOGS = RESULTS / "logs"

# Rules run in the environment that runs Snakemake, which environment.yml and pyproject.toml define.
# To name it here would activate it twice for each job, and refit all after any `pip install`.
ENVIRONMENT = lambda wildcards: None
os.environ.update(PATH=os.pathsep.join([f"{sys.prefix}/bin", *os.get_exec_path()]))
if not SETTINGS.population.draws:  # only popsynth has an environment of its own
    workflow.deployment_settings.deployment_method -= {DeploymentMethod.CONDA}
