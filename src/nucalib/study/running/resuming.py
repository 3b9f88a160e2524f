"""What lets the same command finish an interrupted study. The Snakefile imports this."""

import os
from pathlib import Path
from typing import IO

from nucalib.errors import InputError
from nucalib.io.files import check_space, locked

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def claim_study(results: Path) -> IO[str]:
    """Lock a study. Snakemake's own locks outlive a killed Snakemake, and refuse the next run."""
    try:
        lock = locked(results / ".lock", wait=False)
    except BlockingIOError:
        raise InputError(
            f"Another run is making {results}; wait for it, or give this study another name."
        ) from None
    check_space(results)
    return lock


def remove_cut_short(results: Path) -> list[Path]:
    """Remove, so that they are made again, the batches that have lost their ends."""
    folders = (results / name for name in ("batches", "joint_batches", "tracks/batches"))
    batches = (path for folder in folders for path in folder.glob("*/[0-9]*-[0-9]*.nc"))
    damaged = [path for path in batches if _is_cut_short(path)]
    for path in damaged:
        path.unlink(missing_ok=True)
    return damaged


def _is_cut_short(path: Path) -> bool:
    """Whether a file is shorter than its header says, which is far quicker than opening it.

    The offsets are those of the superblock in the HDF5 file format specification.
    """
    try:
        with path.open("rb") as file:
            header, size = file.read(52), os.fstat(file.fileno()).st_size
    except OSError:
        return False
    if len(header) < 52 or not header.startswith(_HDF5_SIGNATURE):
        return True
    offset = {0: 40, 1: 44}.get(header[8], 28)
    return size < int.from_bytes(header[offset : offset + 8], "little")
