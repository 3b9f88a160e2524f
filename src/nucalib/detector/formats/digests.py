"""Hashes of a release's files, which serve as keys of the cache."""

import hashlib
import zipfile

from nucalib.errors import InputError
from nucalib.release_layout import TableFile


def content_digest(files: list[TableFile]) -> str:
    """Return 32 hex digits that hash the files' names and contents, wherever the release lies."""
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
