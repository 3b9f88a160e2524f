"""Names that all rule files use. Every cluster job reads this again, so its imports are light."""

import os
import sys
from pathlib import Path

from nucalib.config import resolve_config
from nucalib.errors import InputError


def checked(function, *arguments, key=None):
    """Call a function, and end on bad input with its one line alone."""
    try:
        return function(*arguments)
    except InputError as error:
        print(f"Config key {key}: {error}" if key else error, file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would add a traceback to any exception, SystemExit too


def figure_files(*names):
    return [RESULTS / f"figures/{name}.{kind}" for name in names for kind in ("png", "pdf")]


SETTINGS = checked(resolve_config, config)
RESULTS = Path("results") / SETTINGS.name
LOGS = RESULTS / "logs"

# Rules run in the environment that runs Snakemake, whether or not it was activated.
ENVIRONMENT = sys.prefix
os.environ.update(PATH=os.pathsep.join([f"{sys.prefix}/bin", *os.get_exec_path()]))

# Each stage of the default target adds its chapter of the report.
CHAPTERS = []
