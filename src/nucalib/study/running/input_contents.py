"""Names a study's input files by what they hold, not by their dates. The Snakefile imports this."""

import hashlib
import json
import time
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from io import BufferedReader
from pathlib import Path

from nucalib.config import Config
from nucalib.config.fields import BUILTIN, Section
from nucalib.config.mceq import DOWNLOAD
from nucalib.config.population import KEYWORDS
from nucalib.config.tracks import BUILTIN_ARRAYS
from nucalib.errors import InputError
from nucalib.io.files import PROJECT, written_whole
from nucalib.release_layout import find_tables

# Each key that can name a file or a folder, with those of its values that name none.
FILE_KEYS: dict[str, tuple[str | None, ...]] = {
    "detector": (BUILTIN,),
    "atmosphere": (BUILTIN,),
    "sky.source_spectrum.table": (None,),
    "population.sources": KEYWORDS,
    "flares.catalogue": (BUILTIN,),
    "tracks.prior.table": (BUILTIN,),
    "tracks.study.array": tuple(BUILTIN_ARRAYS),
    "mceq.database": (DOWNLOAD,),
    "analysis.catalogue": (None,),
    "analysis.response": (None,),
}
# In the working folder, which every job of a cluster shares.
REMEMBERED = Path(".snakemake/checksums")
# The coarsest clock of a file system. A file that is younger could change and keep its times.
SETTLED_SECONDS = 2


def named_files(config: Config) -> dict[str, Path]:
    """Return each file or folder that a config names, under its key."""
    named = {}
    for key, keywords in FILE_KEYS.items():
        value: object = config
        for part in key.split("."):
            value = getattr(value, part, None)
        if value not in keywords:
            named[key] = Path(str(value)).expanduser()
    return named


def with_contents(config: Config) -> Config:
    """Return the config with a digest in place of each path, to make fingerprints from.

    A release's events count only if they are the study's background, or the events it calibrates.
    """
    with_events = config.background == "data" or config.analysis is not None
    digests = {
        key: release_digest(path, with_events and key == "detector")
        if key in ("detector", "analysis.response")
        else file_digest(path)
        for key, path in named_files(config).items()
    }
    if config.methods:
        from nucalib.analysis.methods.own.loading import load_method

        methods = (f"{own.digest}:{own.name}" for own in map(load_method, config.methods))
        config = config.model_copy(update={"methods": tuple(methods)})
    return with_values(config, digests)


def with_values(config: Config, values: Mapping[str, str]) -> Config:
    """Return the config with other values of some keys, which have dots between their levels."""
    for key, value in values.items():
        config = _replaced(config, key.split("."), value)
    return config


def file_digest(path: Path) -> str:
    """Return a file's SHA-256."""
    return _remembered(path, _sha256)


def release_digest(release: Path, with_events: bool) -> str:
    """Return a digest of a release's tables, which is the same for its folder and its zip.

    It rests on each table's CRC-32 and size, which a zip lists, so that none is unpacked.
    """
    members = {
        f"{kind}/{name}": file.member
        for kind, files in find_tables(release).items()
        for name, file in files.items()
        if with_events or kind != "events"
    }
    if release.is_dir():
        sums = {table: _remembered(release / member, _crc) for table, member in members.items()}
    else:
        with zipfile.ZipFile(release) as archive:
            listed = {table: archive.getinfo(member) for table, member in members.items()}
        sums = {table: f"{entry.CRC} {entry.file_size}" for table, entry in listed.items()}
    return hashlib.sha256(json.dumps(sums, sort_keys=True).encode()).hexdigest()


@cache
def stan_digest() -> str:
    """Return a digest of the text of all Stan programs."""
    texts = map(Path.read_bytes, sorted(PROJECT.glob("stan/**/*.stan")))
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def _replaced[S: Section](section: S, key: Sequence[str], value: str) -> S:
    first, *rest = key
    new = _replaced(getattr(section, first), rest, value) if rest else value
    return section.model_copy(update={first: new})


def _remembered(path: Path, checksum: Callable[[BufferedReader], str]) -> str:
    """Return a file's checksum, and read the file only if it may have changed since the last time.

    Its ctime tells that: every write, move and copy sets it, and no program can set it back.
    """
    note = REMEMBERED / hashlib.sha256(bytes(path.absolute())).hexdigest()[:32]
    try:
        status = path.stat()
        is_settled = time.time() - status.st_ctime > SETTLED_SECONDS
        facts = checksum.__name__, status.st_ino, status.st_size, status.st_mtime_ns
        state = f"{facts} {status.st_ctime_ns}\n"
        with suppress(OSError, ValueError):
            if (known := note.read_text(encoding="ascii")).startswith(state):
                return known.removeprefix(state)
        with path.open("rb") as file:
            found = checksum(file)
    except OSError:
        return "unreadable"  # a job that needs the file names the cause, and no other is held up
    if is_settled:
        with suppress(OSError, InputError), written_whole(note) as partial:
            partial.write_text(state + found, encoding="ascii")
    return found


def _sha256(file: BufferedReader) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()


def _crc(file: BufferedReader) -> str:
    crc = 0
    while block := file.read(2**20):
        crc = zlib.crc32(block, crc)
    return f"{crc} {file.tell()}"
