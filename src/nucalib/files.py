"""Where the package's files lie, and how any file is written whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries config/ and stan/ inside the package; a checkout has them at its root.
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
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
