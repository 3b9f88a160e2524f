"""Reads CSV (gzipped or not) and Parquet tables a chunk at a time, and says where one is wrong."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nucalib.arrays import BoolArray, FloatArray
from nucalib.errors import InputError

CHUNK_ROWS = 50_000
_TITLE_LINES = 30
_FLAGS = {
    "true": 1,
    "t": 1,
    "yes": 1,
    "1": 1,
    "1.0": 1,
    "false": 0,
    "f": 0,
    "no": 0,
    "0": 0,
    "0.0": 0,
}

# A column's name here, and the names that it may have in a file.
type Columns = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Table:
    """Rows of a file, indexed by their line (CSV) or their row (Parquet), from 1."""

    frame: pd.DataFrame
    path: Path
    place: str

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def require(self, holds: BoolArray, rule: str, column: str | None = None) -> None:
        if holds.all():
            return
        row = int(np.argmin(holds))
        if column is not None:
            value = self.frame[column].iloc[row]
            rule = f"{column} is {'empty' if pd.isna(value) else repr(str(value)[:40])}; {rule}"
        raise InputError(f"{self.path}, {self.place} {self.frame.index[row]}: {rule}.")

    def numbers(self, column: str) -> FloatArray:
        values = self.frame[column]
        if not pd.api.types.is_numeric_dtype(values):
            values = values.astype(str).str.replace("−", "-").str.strip()
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
        self.require(np.isfinite(numbers), "it must be a number", column)
        return numbers

    def flags(self, column: str) -> BoolArray:
        values = self.frame[column]
        if not pd.api.types.is_numeric_dtype(values):
            values = values.astype(str).str.strip().str.lower().map(_FLAGS)
        self.require(values.notna().to_numpy(), "it must be true, false, 1 or 0", column)
        return np.asarray(values.to_numpy() != 0)

    def labels(self, column: str) -> "pd.Series[str]":
        """Names of events or sensors, as text: they may be too long for a float, or no number."""
        values = self.frame[column]
        labels = values.astype(str).str.strip().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
        self.require((values.notna() & (labels != "")).to_numpy(), "each row needs one", column)
        return labels


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Table:
    chunks = list(read_chunks(path, required, optional or {}))
    return Table(pd.concat([chunk.frame for chunk in chunks]), path, chunks[0].place)


def read_chunks(path: Path, required: Columns, optional: Columns) -> Iterator[Table]:
    """The named columns, in chunks that are never empty. The format comes from the file's name."""
    parquet = path.suffix.lower() in (".parquet", ".pq")
    rows = 0
    try:
        for frame in (_parquet if parquet else _csv)(path, required, optional):
            if len(frame):
                rows += len(frame)
                yield Table(frame, path, "row" if parquet else "line")
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text; give a .csv, .csv.gz or .parquet file."
        ) from None
    except (
        OSError,
        EOFError,
        zlib.error,
        csv.Error,
        pd.errors.ParserError,
        pa.ArrowException,
    ) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path} can't be read: {cause.rstrip('.')}.") from None
    if not rows:
        raise InputError(f"{path} holds no rows.")


def _parquet(path: Path, required: Columns, optional: Columns) -> Iterator[pd.DataFrame]:
    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        header = file.schema_arrow.names
        names = {header[i]: name for i, name in _located(path, header, required, optional).items()}
        first = 1
        for batch in file.iter_batches(CHUNK_ROWS, columns=list(names), use_threads=False):
            # Without its metadata, the column that pandas stored as an index is one like the rest.
            frame = batch.to_pandas(ignore_metadata=True).rename(columns=names)
            yield frame.set_axis(range(first, first + len(frame)))
            first += len(frame)


def _csv(path: Path, required: Columns, optional: Columns) -> Iterator[pd.DataFrame]:
    opened = gzip.open if path.suffix.lower() == ".gz" else open
    with opened(path, "rt", encoding="utf-8-sig") as file:
        top = [
            line.lstrip("# ")
            for line in islice(iter(lambda: file.readline(10_000), ""), _TITLE_LINES)
        ]
        known = {name for names in {**required, **optional}.values() for name in names}
        candidates = [
            (
                number,
                mark,
                next(csv.reader([line.strip(" \n")], delimiter=mark, skipinitialspace=True), []),
            )
            for number, line in enumerate(top or [""], 1)
            for mark in ",;\t| "
        ]
        number, mark, header = max(candidates, key=lambda c: len(known & set(map(_plain, c[2]))))
        names = _located(path, header, required, optional)
        file.seek(0)
        chunks = pd.read_csv(
            file,
            sep=r"\s+" if mark == " " else mark,
            skiprows=number,
            # A spare column shows a row with too many fields.
            names=range(len(header) + 1),
            index_col=False,
            dtype={i: str for i, name in names.items() if name in ("event", "sensor")},
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            chunksize=CHUNK_ROWS,
        )
        for chunk in chunks:
            chunk.index += number + 1
            rule = "it has more fields than the header"
            Table(chunk, path, "line").require(chunk[len(header)].isna().to_numpy(), rule)
            frame = chunk[list(names)].rename(columns=names).dropna(how="all")
            if mark != ",":
                for name in map(str, frame.select_dtypes("str")):
                    frame[name] = frame[name].str.replace(
                        r"^([-−+]?\d+),(\d)", r"\1.\2", regex=True
                    )
            yield frame


def _plain(name: str) -> str:
    """A column's name, without its case or a unit that is the one expected."""
    name = re.sub(r"\s*[(\[](m|ns|pe)[)\]]$|_(m|ns)$", "", name.strip().lower())
    return re.sub(r"[\s-]+", "_", name)


def _located(path: Path, header: list[str], required: Columns, optional: Columns) -> dict[int, str]:
    plain, located = list(map(_plain, header)), {}
    for name, spellings in {**required, **optional}.items():
        found = next((spelling for spelling in spellings if spelling in plain), None)
        if found is None:
            if name in required:
                raise InputError(f"{path} needs a column named {' or '.join(spellings)}.")
        elif plain.count(found) > 1:
            raise InputError(f"{path} has two columns named {found}.")
        else:
            located[plain.index(found)] = name
    return located
