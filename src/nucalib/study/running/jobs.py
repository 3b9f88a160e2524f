"""What every script of the workflow does around its few lines of work."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from nucalib.config import Config, resolve_config
from nucalib.errors import InputError

# In a log, the cause follows this.
FAILURE = "The job failed. "


def study_settings(snakemake: Any) -> dict[str, Any]:
    """Return the study's own settings, for the provenance of a folder that all jobs share."""
    return resolve_config(snakemake.config).resolved()


def own_batches(snakemake: Any) -> dict[str, list[str]]:
    """Return a rule's inputs that are batches of the user's methods, by the methods' names."""
    named = snakemake.input.items()
    return {name.removeprefix("own_"): paths for name, paths in named if name.startswith("own_")}


@contextmanager
def job(snakemake: Any, for_paper: bool = False) -> Iterator[Config]:
    """Yield the config, log to the rule's log, and end on bad input with one line.

    `for_paper` gives the config of the paper's results.
    """
    logging.basicConfig(
        filename=snakemake.log[0], filemode="w", format="%(asctime)s %(name)s: %(message)s"
    )
    logging.captureWarnings(True)
    log = logging.getLogger("nucalib")
    log.setLevel(logging.INFO)
    try:
        # The order of a threaded sum, and so its rounding, would depend on the number of cores.
        with threadpool_limits(1):
            config = resolve_config(snakemake.config)
            yield config.for_paper() if for_paper else config
    except InputError as error:
        log.error("%s%s", FAILURE, error)
        sys.exit(str(error))
    except Exception:
        log.exception("%s", FAILURE)
        raise
