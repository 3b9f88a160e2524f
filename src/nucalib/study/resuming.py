"""What lets the same command finish an interrupted study. The Snakefile imports this."""

import os
import re
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from nucalib.errors import InputError
from nucalib.files import check_space, locked

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MARKS, _RECORDS = Path(".snakemake/incomplete"), Path(".snakemake/metadata")
_FINGERPRINTED_BATCH = re.compile(r".*-[0-9a-f]{10}/\d+-\d+\.nc")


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


def is_cut_short(path: str) -> bool:
    """Whether a netCDF file is shorter than its header says, which is far quicker than opening it.

    The offsets are those of the superblock in the HDF5 file format specification.
    """
    try:
        with Path(path).open("rb") as file:
            header, size = file.read(52), os.fstat(file.fileno()).st_size
    except FileNotFoundError:
        return False
    if len(header) < 52 or not header.startswith(_HDF5_SIGNATURE):
        return True
    offset = {0: 40, 1: 44}.get(header[8], 28)
    return size < int.from_bytes(header[offset : offset + 8], "little")


def review_stored_rows(paths: Iterable[str]) -> list[str]:
    """Correct Snakemake's marks on incomplete netCDF files. Returns those that are cut short.

    These get a mark, and so are made again. A whole batch whose job outlived Snakemake, as a
    cluster's jobs do, loses its mark: its folder names its settings, and its date tells the rest.
    """
    _MARKS.mkdir(parents=True, exist_ok=True)
    marked = {mark.name for mark in _MARKS.glob("*")}
    damaged = []
    for path in paths:
        name = urlsafe_b64encode(path.encode()).decode()
        if is_cut_short(path):
            damaged.append(path)
            with suppress(OSError):  # without a mark, the job that reads it names it
                (_MARKS / name).write_text("{}", encoding="utf-8")
        elif name in marked and _FINGERPRINTED_BATCH.fullmatch(path) and Path(path).exists():
            (_RECORDS / name).unlink(missing_ok=True)  # of an earlier file of this name
            (_MARKS / name).unlink(missing_ok=True)
    return damaged
