"""Writes long columns of numbers as text, ten times faster than pandas does."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from numpy.typing import ArrayLike
from pyarrow import csv

from nucalib.io.files import written_whole


def write_numbers(
    path: Path, header: str, columns: Sequence[ArrayLike], delimiter: str = " "
) -> None:
    """Write the `header` line and then the rows, each number in the fewest digits that hold it."""
    table = pa.table(list(columns), names=[str(number) for number in range(len(columns))])
    with written_whole(path) as partial, partial.open("wb") as file:
        file.write(f"{header}\n".encode())
        csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter=delimiter))
