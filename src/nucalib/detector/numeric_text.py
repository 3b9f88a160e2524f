"""Reads a table of numbers from text, as released or as a spreadsheet or pandas saves it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.errors import InputError

_CHARACTERS_PER_CHUNK = 2**23
_MOST_HEADER_LINES = 1000
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE | re.A)
_UNIT = re.compile(r"(?:\[(.*)\]|[(_](deg|days?|rad|arcmin|k?m\^?2|cm\^?2)\)?)$")
_FOREIGN_UNIT = re.compile(r"rad\w*|arc\w+|hours?|k?m\W*2|[tpm]ev|s|sec\w*")
_ROWS_THAT_SHOW_A_WIDTH = 50


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table, as `columns[column, row]`, and the file's line of each."""

    file: str
    columns: FloatArray
    lines: IntArray

    def require(self, valid: BoolArray, rule: str) -> None:
        if not valid.all():
            raise InputError(f"{self.file}, line {self.lines[valid.argmin()]}: {rule}.")


@dataclass(frozen=True)
class Layout:
    """The columns that are wanted of a table.

    Copies rename them, so they are found by name only if the header has all of `names`, or their
    `aliases`. Otherwise they run on from column `first[width]`, for a table of that many columns.
    """

    names: Sequence[str]
    first: dict[int, int]
    aliases: dict[str, str] = field(default_factory=dict)


def numeric_chunks(text: IO[str], file: str, layout: Layout) -> Iterator[Chunk]:
    """The wanted columns, all finite. `#` starts a comment; a header alone is an empty table."""
    header, line_number, line = _find_first_row(text, file, layout)
    if not line:
        return
    fields, form = _fields(line), _plain_form(line)
    wanted = _wanted_columns(layout, header, fields, f"{file}, line {line_number}")
    block = line + text.read(_CHARACTERS_PER_CHUNK) + text.readline()
    while block:
        lines = _plain(block, form).split("\n")
        filled = [n for n, row in enumerate(lines) if row.lstrip()[:1] not in ("", "#")]
        if filled:
            numbers = np.array(filled) + line_number
            values = _parse([lines[n] for n in filled], numbers, len(fields), file)
            chunk = Chunk(file, values.T[wanted], numbers)
            chunk.require(np.isfinite(chunk.columns).all(axis=0), "a value is not a finite number")
            if filled[-1] == len(lines) - 1 and _ends_within_a_number([lines[n] for n in filled]):
                raise InputError(f"{file}, line {numbers[-1]}: the file is cut short here.")
            yield chunk
        line_number += len(lines) - 1
        block = text.read(_CHARACTERS_PER_CHUNK) + text.readline()


def _ends_within_a_number(rows: list[str]) -> bool:
    """Whether a last row with no line break is shorter than all others, which are equally long."""
    *widths, last = (len(row.rstrip()) for row in rows)
    return len(widths) >= _ROWS_THAT_SHOW_A_WIDTH and last < min(widths) == max(widths)


def _plain_form(line: str) -> dict[int, int]:
    """The translation to numbers between spaces, for a table that has this line."""
    spaced = len(line.split()) > 1 and "." not in line and re.search(r"\d,\d", line)
    comma = "." if ";" in line or spaced else " "
    return str.maketrans(',;"−', f"{comma}  -")


def _fields(line: str) -> list[str]:
    return _plain(line, _plain_form(line)).partition("#")[0].split()


def _plain(text: str, form: dict[int, int]) -> str:
    """A spreadsheet's error cell starts with `#`, and its row must not pass for a comment."""
    return re.sub(r"#(?:N/A|[A-Z/0]+[!?])", "nan", text).translate(form)


def _find_first_row(text: IO[str], file: str, layout: Layout) -> tuple[list[str], int, str]:
    """The last header line's names, then the first row's line number and text ("" if none)."""
    header: list[str] = []
    uncommented = 0
    for line_number, line in zip(range(1, _MOST_HEADER_LINES), text, strict=False):
        fields = _fields(line)
        # Half will do, so that a damaged first row is reported and not taken for a header.
        numeric = 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in fields) >= len(fields) > 0
        unnamed = fields == [str(column) for column in range(len(fields))]  # pandas' 0, 1, 2, ...
        if numeric and not unnamed:
            return header, line_number, line
        if names := _fields(line.replace("#", " ")):
            header = ["", *names] if re.match(r'("")?[,;\t]', line) else names  # an index column
        uncommented += bool(fields)
    known = set(_bare(header)) & set(_bare(layout.names))
    if uncommented > 1 or not known or text.read(1):
        raise InputError(f"{file} holds no rows of numbers; it must be a table in UTF-8 text.")
    return header, 0, ""


def _bare(names: Sequence[str]) -> list[str]:
    """Names without their case, units and punctuation."""
    return [re.sub(r"[\W_]", "", _UNIT.sub("", name.lower())) for name in names]


def _wanted_columns(layout: Layout, header: list[str], row: list[str], where: str) -> list[int]:
    if len(header) == len(row) + 1 and not header[0]:  # an indented header, and no index after all
        header = header[1:]
    if len(header) != len(row):
        header = [""] * len(row)
    names = _bare(layout.names)
    found = _bare([layout.aliases.get(name, name) for name in _bare(header)])
    if all(found.count(name) == 1 for name in names):
        wanted = [found.index(name) for name in names]
    elif len(row) in layout.first:
        wanted = [layout.first[len(row)] + column for column in range(len(names))]
    else:
        widths = " or ".join(map(str, layout.first))
        raise InputError(f"{where}: found {len(row)} columns, not {widths}.")
    for name, column in zip(names, wanted, strict=True):
        if name in found and found[column] != name:
            raise InputError(
                f"{where}: the columns are in an unusual order; name them {' '.join(layout.names)}."
            )
        unit = _UNIT.search(header[column].lower())
        if unit and _FOREIGN_UNIT.fullmatch(unit[1] or unit[2] or ""):
            raise InputError(
                f"{where}: {header[column]} has the wrong unit; use days, GeV, degrees and cm^2."
            )
    return wanted


def _parse(rows: list[str], lines: IntArray, width: int, file: str) -> FloatArray:
    try:
        return np.loadtxt(rows, ndmin=2).reshape(len(rows), width)
    except ValueError as error:
        for row, line in zip(rows, lines, strict=True):
            fields = row.partition("#")[0].split()
            if words := [cell for cell in fields if not _NUMBER.fullmatch(cell)]:
                problem = f"{words[0][:40]!r} is not a number"
            elif len(fields) != width:
                problem = f"found {len(fields)} values, but the first row has {width}"
            else:
                continue
            raise InputError(f"{file}, line {line}: {problem}.") from error
        raise
