"""Reads the numbers in a release's tables, and names what they hold."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator

import numpy as np

from nucalib.detector.numeric_text import Chunk, Layout, numeric_chunks
from nucalib.errors import InputError
from nucalib.release_layout import TableFile


def content_digest(files: list[TableFile]) -> str:
    """A name for what the files hold, wherever they lie."""
    digest = hashlib.sha256()
    for file in files:
        digest.update("/".join(file.member.split("/")[-2:]).encode() + _checksum(file))
    return digest.hexdigest()[:32]


def _checksum(file: TableFile) -> bytes:
    """A zip lists its members' checksums, which spares every run the reading of gigabytes."""
    if not file.release.is_dir():
        with zipfile.ZipFile(file.release) as archive:
            member = archive.getinfo(file.member)
        return f"{member.CRC} {member.file_size} {member.compress_size}".encode()
    try:
        with (file.release / file.member).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError as error:
        raise InputError(f"{file} can't be read: {error.strerror}.") from error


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
