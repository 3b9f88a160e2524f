"""What every script of the workflow does around its few lines of work."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from nucalib.config import Config, resolve_config
from nucalib.errors import InputError


def study_settings(snakemake: Any) -> dict[str, Any]:
    """Return the study's own settings, for the provenance of a folder that all jobs share."""
    return resolve_config(snakemake.config).resolved()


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
        log.error("%s", error)
        sys.exit(str(error))
    except Exception:
        log.exception("The job failed.")
        raise
