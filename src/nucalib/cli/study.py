import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from nucalib.errors import InputError


def init(folder: Annotated[Path, Argument(help="Where the study is to run.")] = Path()) -> None:
    """Write a study's configs and profiles into a folder. No file is replaced."""
    from nucalib.study.running.folder import init_study

    new, kept = init_study(folder)
    also = f", and kept {len(kept)} that were there" if kept else ""
    print(f"Wrote {len(new)} files to {folder.absolute()}{also}.")
    print("Edit config/config.yaml there if you wish, and then: nucalib run --cores all")


def run(context: Context) -> None:
    """Run this folder's study. All arguments go to Snakemake.

    For example: nucalib run --cores 2 --configfile config/smoke.yaml, nucalib run --dry-run,
    or nucalib run calibration --profile profiles/slurm.
    """
    from nucalib.study.running.folder import is_study

    if not is_study(Path()):
        raise InputError("This folder holds no study; make one with: nucalib init")
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *context.args])
