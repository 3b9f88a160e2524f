"""Text with commas, semicolons, bars, tabs or spaces between its columns, parsed by pandas."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd

from nucalib.errors import InputError
from nucalib.io.columns import NUMBER, TYPOGRAPHY, Column, Headings, Table, plain

CHUNK_CHARACTERS = 2**22
_TOP_LINES, _LONGEST_LINE, _ROWS_THAT_SHOW_A_WIDTH = 1000, 100_000, 50
# A source called #1 and a spreadsheet's #DIV/0! start no comment.
_COMMENT = r"[ \t]*#(?!\d+[,;|\s]|N/A|[A-Z/0]+[!?])"
_UNIT_WORDS = r"deg(rees?)?|rad(ians?)?|h(ours?|ms)?|[kmgtp]?ev|ns|days?|[ck]?m2?"
_SPACED_CELL = r'(?:"[^"]*"|\s*\[[^\]]*\]|\s*\([^)]*\)|\S)+'


@dataclass(frozen=True)
class _Header:
    """The rows start after so many `lines`."""

    lines: int
    delimiter: str
    headings: list[str]


def delimited_tables(
    text: IO[str], name: str, headings: Headings, labels: Collection[str] | None
) -> Iterator[Table]:
    """Yield chunks of rows. The fields in `labels` stay text; with None, all do, in one chunk."""
    top = list(islice(iter(lambda: text.readline(_LONGEST_LINE), ""), _TOP_LINES))
    if any("\0" in line for line in top):
        raise InputError(f"{name} is no table in a known format; save it as CSV in UTF-8.")
    top = [re.sub(r'^"([^"\n]*)"$', r"\1", line) for line in top]
    header = _header(top, headings)
    line, mark, notes = header.lines, header.delimiter, "".join(top[: header.lines - 1])
    units = _units(top[line] if line < len(top) else "", header)
    columns, line = list(map(Column.headed, header.headings, units)), line + any(units)
    sample = "\n".join(cell for row in top[line:] for cell in _cells(row, mark))
    decimal_comma = _has_decimal_commas(sample, mark)
    wanted = " ".join(headings[label] for label in labels or ())
    dtype = {n: str for n, c in enumerate(columns) if labels is None or c.rank(wanted) < np.inf}
    block = "".join(top[line:]) + text.read(-1 if labels is None else 0) + text.readline()
    while True:
        frame = _parsed(block, header, dtype, name, line)
        parts = {"place": f"{name}, line", "decimal_comma": decimal_comma}
        own = [replace(c, cells=frame[n], **parts) for n, c in enumerate(columns)]  # type: ignore[arg-type]
        yield Table(name, own, headings, notes)
        line += block.count("\n")
        if not (block := text.read(CHUNK_CHARACTERS) + text.readline()):
            return


def _header(top: list[str], headings: Headings) -> _Header:
    """The line above the rows that names two fields. With none, the rows are those of numbers."""
    named: list[tuple[bool, _Header]] = []
    for number, line in enumerate(top, start=1):
        is_comment = bool(re.match(_COMMENT, line))
        if named and not is_comment and _is_row(_cells(line, named[-1][1].delimiter)):
            # A title or a comment may mention fields too.
            fits = [(len(_cells(line, h.delimiter)) == len(h.headings), *rest, h.lines)
                    for *rest, h in named]  # fmt: skip
            return named[fits.index(max(fits))][1]
        for mark in ",;|\t ":
            cells = _headings(line, mark)
            columns = [Column.headed(cell) for cell in cells if re.search(r"[^\W\de]|^e", cell)]
            if sum(any(c.rank(own) < np.inf for c in columns) for own in headings.values()) > 1:
                named.append((not is_comment, _Header(number, mark, cells)))
                break
    if named:
        return max(named, key=lambda one: (one[0], -one[1].lines))[1]
    above = ""
    for number, line in enumerate(top):
        is_spaced = len(line.split()) > 1 and not re.search(r",\s|\s,|,\S*\.|\.\S*,", line.strip())
        mark = next((mark for mark in ";|" if mark in line), " " if is_spaced else ",")
        cells = [] if re.match(_COMMENT, line) else _cells(line, mark)
        if _is_row(cells, 0.5) and cells != list(map(str, range(len(cells)))):  # pandas' 0, 1, 2
            own = _headings(above, mark)
            return _Header(number, mark, own if len(own) == len(cells) else [""] * len(cells))
        above = line if line.strip() else above
    return _Header(len(top), ",", _headings(top[0], ",") if top else [])


def _units(line: str, header: _Header) -> list[str]:
    """The cells of the line below the header if that is one of units, and otherwise empty ones."""
    cells, none = _cells(line.lstrip("# "), header.delimiter), [""] * len(header.headings)
    fits = len(cells) == len(none) or (header.delimiter != " " and len(cells) < len(none))
    named = any(re.fullmatch(_UNIT_WORDS, plain(cell)) for cell in cells)
    return cells + none if fits and named and not _is_row(cells) else none


def _headings(line: str, mark: str) -> list[str]:
    """Tabs that line headings up count as spaces."""
    cells = _cells(re.sub(rf"^\s*#+(?![{mark.strip()},])", "", line), mark)
    return [] if mark == "\t" and re.search(r"\S *\t[ \t]*\t *\S", line) else cells


def _cells(line: str, mark: str) -> list[str]:
    line = line.rstrip(f"{mark} \t\n")
    if mark == " ":
        cells = re.findall(_SPACED_CELL, line.partition(" # ")[0])
    else:
        cells = re.findall(rf'(?:^|[{mark}])((?:"[^"]*"|[^{mark}])*)', f" {line}")
    return [cell.strip().strip('"') for cell in cells]


def _is_row(cells: list[str], share: float = 0.0) -> bool:
    numbers = sum(bool(re.match(r"[-+]?[.,]?\d", cell.translate(TYPOGRAPHY))) for cell in cells)
    return numbers >= max(2, share * len(cells))


def _has_decimal_commas(cells: str, mark: str) -> bool:
    """1,234 alone may be a thousand, and is refused where a number is needed."""
    clear = re.search(r"(?m)^\W?0,\d|\d{4},\d|\d,(\d\d?|\d{4,}|\d+[eE].*)\D?$", cells)
    return bool(clear or mark == ";") and not re.search(rf"(?m)^(?=.*\.){NUMBER}$", cells)


def _parsed(
    block: str, header: _Header, dtype: dict[int, type[str]], name: str, before: int
) -> pd.DataFrame:
    """The rows of a block of lines, indexed by their line. Empty cells are missing values."""
    mark, width = header.delimiter, max(len(header.headings), 1)
    if _is_cut_short(block, mark, width):
        line = before + 1 + block.count("\n")
        raise InputError(f"{name}, line {line}: the file is cut short here.")
    if mark != " " or re.search(r"[^\d\s.+e-]|--", block[:_LONGEST_LINE]) or "#" in block:
        repeated = rf"\W*?{r'[^\w\n]+'.join(map(re.escape, header.headings))}[^\w\n]*$"
        skipped = rf"^(?:{_COMMENT}.*|[-=:+|,; \t\x1a]+$|(?!\s){repeated})"
        block = re.sub(rf"(?m){skipped}|{' # .*' if mark == ' ' else f'[{mark} ]+$'}", "", block)
    if '"' in block:
        block = re.sub(r'(?m)^"([^"\n]*)"$', r"\1", block)
    try:
        frame = pd.read_csv(
            # A first line of full width makes pandas refuse any wider one.
            io.BytesIO(
                f"{mark.join(map(str, range(width)))}\n{mark.join('0' * width)}\n{block}".encode()
            ),
            sep=r"\s+" if mark == " " else mark,
            header=0,
            names=range(width),
            dtype=dtype,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )[1:]
    except pd.errors.ParserError as error:
        numbers = list(map(int, re.findall(r"\d+", str(error))))
        if len(numbers) == 3:
            raise _misfit(name, before + numbers[1] - 2, numbers[2], width) from None
        raise InputError(
            f"{name}, line {before + numbers[0] - 1}: a quote is not closed."
        ) from None
    frame.index += before
    filled = frame.notna().to_numpy().sum(axis=1)
    # Editors drop empty cells at a row's end. Between spaces, any cell could be the lost one.
    if mark == " " and (short := (filled > 0) & (filled < width)).any():
        raise _misfit(name, frame.index[short][0], filled[short][0], width)
    return frame if filled.all() else frame[filled > 0]


def _is_cut_short(block: str, mark: str, width: int) -> bool:
    """Whether a last line with no break lacks cells, or the length that all before it have."""
    *rows, last = block[-_LONGEST_LINE:].split("\n")[-_ROWS_THAT_SHOW_A_WIDTH - 1 :]
    if re.match(_COMMENT, last) or not re.search(r"\w", last):
        return False
    lengths = {len(row.rstrip()) for row in rows}
    is_odd = len(rows) == _ROWS_THAT_SHOW_A_WIDTH and len(lengths) == 1
    return (is_odd and len(last) < min(lengths)) or len(_cells(f"{last}x", mark)) < width


def _misfit(name: str, line: int, found: int, width: int) -> InputError:
    return InputError(
        f"{name}, line {line}: found {found} values under {width} headings; is a value missing, or "
        "does one need quotes?"
    )
