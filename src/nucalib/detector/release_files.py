"""Finds the tables of a release, in a folder or a zip, and reads their numbers."""

import hashlib
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import pandas as pd

from nucalib.arrays import BoolArray, FloatArray
from nucalib.errors import InputError

_MEMBER = re.compile(
    r"(?:^|/)(?:(?P<folder>events|uptime)/(?P<season>[^/.][^/]*)_exp(?:-\d+)?"
    r"|irfs/(?P<response>[^/.][^/]*)_(?P<table>effectiveArea|smearing))\.csv$"
)
_ROWS_PER_CHUNK = 500_000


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


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table, as `columns[column, row]`, and the file's line of each."""

    file: TableFile
    columns: FloatArray
    lines: FloatArray

    def require(self, valid: BoolArray, rule: str) -> None:
        if not valid.all():
            raise InputError(f"{self.file}, line {self.lines[valid.argmin()]}: {rule}.")


def find_tables(release: Path) -> dict[str, dict[str, TableFile]]:
    """Files by kind (events, uptime, effectiveArea, smearing), then by season or response."""
    if release.is_dir():
        patterns = ("*/*.csv", "*/*/*.csv")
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
    """A name for what the files hold, whatever their dates and wherever the release lies."""
    digest = hashlib.sha256(" ".join(file.member for file in files).encode())
    release = files[0].release
    for path in [release / file.member for file in files] if release.is_dir() else [release]:
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:32]


def read_chunks(file: TableFile, widths: tuple[int, ...]) -> Iterator[Chunk]:
    """The table's rows of finite numbers. Columns count by position: copies rename them."""
    try:
        with io.TextIOWrapper(file.open(), encoding="utf-8-sig") as text:
            first = next((item for item in enumerate(text) if _is_data(item[1])), None)
            if first is None:
                return
            text.seek(0)
            n_header, line = first
            separator = "," if "," in line else r"\s+"
            width = len(re.split(separator, line.strip()))
            if width not in widths:
                raise InputError(
                    f"{file}, line {n_header + 1}: found {width} columns, not {widths[0]}."
                )
            for _ in itertools.islice(text, n_header):
                pass
            for frame in pd.read_csv(
                text,
                sep=separator,
                header=None,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                chunksize=_ROWS_PER_CHUNK,
                low_memory=False,
            ):
                yield _numbers(file, frame.dropna(how="all"), n_header)
    except (pd.errors.ParserError, UnicodeError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file} can't be read: {str(error).strip()}.") from error


def read_table(file: TableFile, widths: tuple[int, ...]) -> Chunk:
    """A whole table, which may have no rows."""
    chunks = list(read_chunks(file, widths)) or [Chunk(file, np.empty((widths[0], 0)), np.empty(0))]
    return Chunk(file, np.hstack([c.columns for c in chunks]), np.hstack([c.lines for c in chunks]))


def _is_data(line: str) -> bool:
    return re.match(r'\s*"?[-+.]?\d', line) is not None


def _numbers(file: TableFile, frame: pd.DataFrame, n_header: int) -> Chunk:
    columns = np.array([pd.to_numeric(frame[name], errors="coerce") for name in frame], dtype=float)
    chunk = Chunk(file, columns, frame.index.to_numpy() + n_header + 1)
    chunk.require(np.isfinite(columns).all(axis=0), "a value is missing or is not a finite number")
    return chunk
