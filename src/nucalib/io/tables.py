"""The one reader of users' tables. A file's content tells its format, and its name nothing."""

import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any, Protocol

import numpy as np
import pandas as pd

from nucalib.errors import InputError
from nucalib.io.columns import Column, Headings, Table
from nucalib.io.delimited import delimited_tables

MAX_MEGABYTES = 50
_PARQUET_ROWS, _SIGNATURE_BYTES = 50_000, 2**18
_SIGNATURES = {
    "parquet": rb"\APAR1",
    "spreadsheet": rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)",
    "fits": rb"\ASIMPLE  =",
    "votable": rb"(?s)\A\W*<.*?VOTABLE",
    "ascii.ecsv": rb"# %ECSV",
    "ascii.cds": rb"(?m)^ *Byte-by-byte Description",
    "ascii.ipac": rb"(?m)\A(\\.*\n|\s*\n)*(\|(?![ :]*-[-:| ]*$).*\|\s*\n)+[^|\n]+$",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "fits": {"hdu": 1},
    "votable": {"use_names_over_ids": True, "table_id": 0},
    "parquet": {},
}
# Where VOTable and FITS state the frame of coordinates, which astropy's tables drop.
_FRAME = rb"<COOSYS[^>]*>|(?:EQUINOX |EPOCH   |RADESYS |RADECSYS)=.{21}"


class File(Protocol):
    """A path, or a member of a zip."""

    def open(self, mode: Any) -> IO[bytes]: ...


def read_table(file: File, headings: Headings) -> Table:
    """Return a whole table of up to 50 MB. docs/tables.md lists the formats.

    Text may be UTF-8, UTF-16 or Windows-1252. Raises `InputError` if it can't be read.
    """
    with _opened(file) as (stream, kind):
        content = stream.read(MAX_MEGABYTES * 10**6 + 1)
        if len(content) > MAX_MEGABYTES * 10**6:
            raise InputError(f"{file} holds over {MAX_MEGABYTES} MB, the limit for such a table.")
        if kind == "parquet" and not _has_units(io.BytesIO(content)):
            return table_of(pd.read_parquet(io.BytesIO(content)), str(file), headings)
        if kind in _OPTIONS:
            frames = b"\n".join(re.findall(_FRAME, content[:_SIGNATURE_BYTES])).decode("latin-1")
            return replace(_by_astropy(io.BytesIO(content), kind, file, headings), notes=frames)
        from bs4.dammit import UnicodeDammit

        decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
        text = io.StringIO(decoded, newline=None)
        if kind:
            return _by_astropy(text.read().splitlines(), kind, file, headings)
        return next(delimited_tables(text, str(file), headings, None))


def read_chunks(file: File, headings: Headings, labels: Collection[str] = ()) -> Iterator[Table]:
    """Yield a long table of UTF-8 text or Parquet in parts, and one of another format whole.

    The fields in `labels` are kept as text, since they may be too long for a float.
    """
    with _opened(file) as (stream, kind):
        if kind == "parquet" and not _has_units(stream):
            from pyarrow.parquet import ParquetFile

            first, parquet = 1, ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            for batch in parquet.iter_batches(_PARQUET_ROWS, use_threads=False):
                yield table_of(batch.to_pandas(ignore_metadata=True), str(file), headings, first)
                first += len(batch)
        elif kind:
            yield read_table(file, headings)
        else:
            text = io.TextIOWrapper(stream, "utf-8-sig", errors="replace")
            yield from delimited_tables(text, str(file), headings, labels)


def table_of(data: Any, name: str, headings: Headings, first: int = 1) -> Table:
    """Return the `Table` of a pandas or astropy table. A SkyCoord becomes ICRS `ra` and `dec`."""
    if isinstance(data, pd.DataFrame):
        data = data.reset_index() if any(data.index.names) else data
        found = [(Column.headed(str(heading)), cells) for heading, cells in data.items()]
        notes = ""
    else:
        found = [pair for key in data.colnames for pair in _astropy_columns(key, data[key])]
        notes = "\n".join(f"{key} {value}" for key, value in data.meta.items())
    rows = pd.RangeIndex(first, first + len(data))
    columns = [replace(c, cells=cells.set_axis(rows), place=f"{name}, row") for c, cells in found]
    return Table(name, columns, headings, notes)


def _astropy_columns(heading: str, values: Any) -> list[tuple[Column, "pd.Series"]]:
    if hasattr(values, "icrs"):
        angles = values.icrs.spherical
        parts = {"ra": angles.lon.deg, "dec": angles.lat.deg}
        return [(Column.headed(key, "deg"), pd.Series(part)) for key, part in parts.items()]
    unit, array = str(getattr(values, "unit", None) or ""), np.asarray(values)
    if array.ndim != 1 or array.dtype.names:
        cells: pd.Series = pd.Series(["an array"] * len(values))
    else:
        array = np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array
        cells = pd.Series(array.astype(array.dtype.newbyteorder("=")))
        cells = cells.mask(np.broadcast_to(getattr(values, "mask", False), array.shape))
    return [(Column.headed(heading, unit, values.info.description or ""), cells)]


def _has_units(parquet: IO[bytes]) -> bool:
    """Whether astropy wrote this Parquet file, and so only it can read the units."""
    from pyarrow.parquet import read_schema

    return b"table_meta_yaml" in (read_schema(parquet).metadata or {})


def _by_astropy(content: Any, kind: str, file: File, headings: Headings) -> Table:
    from astropy import table

    try:
        with warnings.catch_warnings(action="ignore"):  # about the units of unused columns
            data = table.Table.read(content, format=kind, **_OPTIONS.get(kind, {}))
    except Exception as error:  # a damaged file can raise almost any kind
        raise _unreadable(file, error) from None
    return table_of(data, str(file), headings)


@contextmanager
def _opened(file: File) -> Iterator[tuple[IO[bytes], str]]:
    """The content without any gzip, and the key of its format in `_SIGNATURES`, or "" for text."""
    try:
        with file.open("rb") as raw:
            stream: Any = gzip.GzipFile(fileobj=raw) if raw.read(2) == b"\x1f\x8b" else raw
            raw.seek(0)
            head = stream.read(_SIGNATURE_BYTES).replace(b"\0", b"")
            stream.seek(0)
            kind = next((key for key, mark in _SIGNATURES.items() if re.search(mark, head)), "")
            if kind == "spreadsheet":
                raise InputError(f"{file} is a spreadsheet or a zip; save the table as CSV.")
            yield stream, kind
    except InputError:
        raise
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise _unreadable(file, error) from None


def _unreadable(file: File, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:300]
    return InputError(f"{file} can't be read: {cause.rstrip('.')}.")
