"""Finds the tables of a release, in a folder or a zip, and reads their numbers."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from nucalib.detector.numeric_text import Chunk, Layout, numeric_chunks
from nucalib.errors import InputError

# Dataverse hands out single tables as .tab.
_MEMBER = re.compile(
    r"(?:^|/)(?:(?P<folder>events|uptime)/(?P<season>[^/.][^/]*)_exp(?:-\d+)?"
    r"|irfs/(?P<response>[^/.][^/]*)_(?P<table>effectiveArea|smearing))\.(?:csv|tab)$"
)


@dataclass(frozen=True)
class TableFile:
    """One table: `member` of the folder or zip `release`."""

    release: Path
    member: str

    def __str__(self) -> str:
        return str(self.release / self.member)

    def open(self) -> IO[bytes]:
        if self.release.is_dir():
            return (self.release / self.member).open("rb")
        with zipfile.ZipFile(self.release) as archive:
            return archive.open(self.member)


def find_tables(release: Path) -> dict[str, dict[str, TableFile]]:
    """Files by kind (events, uptime, effectiveArea, smearing), then by season or response."""
    if release.is_dir():
        patterns = ("*/*", "*/*/*")
        members = [p.relative_to(release).as_posix() for g in patterns for p in release.glob(g)]
    elif zipfile.is_zipfile(release):
        with zipfile.ZipFile(release) as archive:
            members = archive.namelist()
    else:
        problem = "is neither a folder nor a whole zip" if release.exists() else "does not exist"
        raise InputError(f"{release} {problem}; name the folder or zip of a data release.")
    tables: dict[str, dict[str, TableFile]] = {
        kind: {} for kind in ("events", "uptime", "effectiveArea", "smearing")
    }
    for member in sorted(members):
        if member.startswith("/") or ".." in PurePosixPath(member).parts:
            raise InputError(f"{release} has a member that points outside it: {member}.")
        if match := _MEMBER.search(member):
            kind, name = match["folder"] or match["table"], match["season"] or match["response"]
            if other := tables[kind].get(name):
                raise InputError(f"{release} has both {other.member} and {member}; remove one.")
            tables[kind][name] = TableFile(release, member)
    if not tables["uptime"]:
        raise InputError(f"{release} has no uptime/<season>_exp.csv; name a data release.")
    return tables


def content_digest(files: list[TableFile]) -> str:
    """A name for what the files hold, wherever they lie. A zip is hashed whole, unopened."""
    names = ("/".join(file.member.split("/")[-2:]) for file in files)
    digest = hashlib.sha256(" ".join(names).encode())
    release = files[0].release
    for path in [release / file.member for file in files] if release.is_dir() else [release]:
        try:
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path} can't be read: {error.strerror}.") from error
    return digest.hexdigest()[:32]


def read_chunks(file: TableFile, layout: Layout) -> Iterator[Chunk]:
    """The table's rows, a few MB at a time."""
    try:
        # Only a header can have other than ASCII, and a stray byte there does no harm.
        with io.TextIOWrapper(file.open(), encoding="utf-8-sig", errors="replace") as text:
            yield from numeric_chunks(text, str(file), layout)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file} can't be read: {error}.") from error


def read_table(file: TableFile, layout: Layout) -> Chunk:
    """A whole table, which may have no rows."""
    empty = Chunk(str(file), np.empty((len(layout.names), 0)), np.empty(0, np.intp))
    chunks = [empty, *read_chunks(file, layout)]
    columns, lines = np.hstack([c.columns for c in chunks]), np.hstack([c.lines for c in chunks])
    return Chunk(str(file), columns, lines)
