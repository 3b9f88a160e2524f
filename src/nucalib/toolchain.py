"""Finds the programs that pip can't install. The Snakefile imports this."""

import os
import shutil
import sys
from pathlib import Path

from nucalib.errors import InputError

INSTALL_CMDSTAN = "conda install -c conda-forge cmdstan"


def cmdstan_folder() -> Path:
    """The environment's own CmdStan, or else the one that `CMDSTAN` names."""
    for folder in (Path(sys.prefix, "bin", "cmdstan"), Path(os.environ.get("CMDSTAN", os.devnull))):
        if (folder / "makefile").exists():
            return folder
    raise InputError(f"CmdStan is missing; install it, and its compiler, with: {INSTALL_CMDSTAN}")


def require_conda() -> None:
    if shutil.which("conda") is None:
        raise InputError(
            "Drawing populations needs conda; install conda-forge's packages conda and cmdstan "
            "into this environment, or set population.draws to 0."
        )
