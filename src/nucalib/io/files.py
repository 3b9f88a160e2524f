"""Where the package's files lie, and how any file is written whole or not at all."""

import errno
import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from platformdirs import user_cache_path

from nucalib.errors import InputError

_FULL_BELOW_BYTES = 2**16
_PACKAGE = Path(__file__).resolve().parents[1]

# A wheel carries config/, stan/ and the workflow in the package; a checkout has them at its root.
PROJECT = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[1]


def cache_folder() -> Path:
    """Folder of converted releases and compiled programs, whose names come from their content."""
    return Path(os.environ.get("NUCALIB_CACHE") or user_cache_path("nucalib")).absolute()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        # Or else a crash could leave the new name on a file whose content never reached the disk.
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, RuntimeError):
        check_space(path.parent)  # netCDF's errors don't name this cause
        raise
    finally:
        partial.unlink(missing_ok=True)


def check_space(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _FULL_BELOW_BYTES:
        raise InputError(f"The disk of {folder} is full; free some space, and run the same again.")


def locked(path: Path, wait: bool = True) -> IO[str]:
    """A lock that ends when the returned file is closed or its process dies, however it dies.

    Without `wait`, a lock that is held raises `BlockingIOError`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        # Some clusters' file systems have no locks. Files are written whole, so only time is lost.
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            file.close()
            raise
    return file
