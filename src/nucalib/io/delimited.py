"""Text with commas, semicolons, bars, tabs or spaces between its columns, parsed by pandas."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from nucalib.errors import InputError
from nucalib.io.columns import NUMBER, TYPOGRAPHY, Column, Headings, Table, plain

CHUNK_CHARACTERS = 2**22
_TOP_LINES, _LONGEST_LINE, _ROWS_THAT_SHOW_A_WIDTH = 2000, 100_000, 50
# A spreadsheet's #DIV/0! starts no comment.
_COMMENT = r"[ \t]*#(?!N/A|[A-Z/0]+[!?](?! [^\W\d]))"
_UNIT_WORDS = r"deg(rees?)?|rad(ians?)?|h(ours?|h?mm?ss?)?|[kmgtp]?ev|[mnuµ]s|days?|[ckm]?m2?"
_SPACED_CELL = r'(?:"[^"]*"|\s*\[[^\]]*\]|\s*\([^)]*\)|\S)+'


class _Header(NamedTuple):
    """The rows start after so many `lines`, and have the delimiter `mark`."""

    lines: int
    mark: str
    headings: list[str]


def delimited_tables(
    text: IO[str], name: str, headings: Headings, labels: Collection[str] | None
) -> Iterator[Table]:
    """Yield chunks of rows. The fields in `labels` stay text; with None, all do, in one chunk."""
    top = list(islice(iter(lambda: text.readline(_LONGEST_LINE), ""), _TOP_LINES))
    if any("\0" in line for line in top):
        raise InputError(f"{name} is no table in a known format; save it as CSV in UTF-8.")
    top = [re.sub(r'^"([^"\n]*)"$', r"\1", line) for line in top]
    line, mark, names = header = _named_header(top, headings) or _numbers_header(top)
    units = _units("".join(top[line : line + 1]), header)
    columns, line = list(map(Column.headed, names, units)), line + any(units)
    notes = "".join(row for n, row in enumerate(top) if n < line or re.match(_COMMENT, row))
    comma = _has_decimal_commas(
        [cell for row in top[line:][:200] for cell in _cells(row, mark)], mark
    )
    wanted = " ".join(headings[label] for label in labels or ())
    dtype = {n: str for n, c in enumerate(columns) if labels is None or c.rank(wanted) < np.inf}
    # Papers number their sources as in #1.
    is_named = bool(columns) and columns[0].rank(headings.get("name", "")) < np.inf
    comment = _COMMENT + rf"(?!\d+ *[{mark}])" * is_named
    block = "".join(top[line:]) + text.read(-1 if labels is None else 0) + text.readline()
    while True:
        if _is_cut_short(block, header):
            line += 1 + block.count("\n")
            raise InputError(f"{name}, line {line}: the file is cut short here, or lacks a value.")
        frame = _parsed(_cleaned(block, header, comment), header, dtype, f"{name}, line", line)
        own = (replace(column, cells=frame[n]) for n, column in enumerate(columns))
        yield Table(
            name,
            [replace(c, place=f"{name}, line", decimal_comma=comma) for c in own],
            headings,
            notes,
        )
        line += block.count("\n")
        if not (block := text.read(CHUNK_CHARACTERS) + text.readline()):
            return


def _named_header(top: list[str], headings: Headings) -> _Header | None:
    """The line above the rows that names two fields. A title or a comment may name them too."""
    named: list[_Header] = []
    row = ""
    for number, line in enumerate(top, start=1):
        is_row = named and (_is_row(_cells(line, named[-1].mark)) or _numbers_mark(line))
        if is_row and not re.match(_COMMENT + r"(?!\d)", line):
            row = line
            break
        for mark, cells in _splits(line):
            columns = [Column.headed(cell) for cell in cells if re.search(r"[^\W\de]|^e", cell)]
            if sum(any(c.rank(own) < np.inf for c in columns) for own in headings.values()) > 1:
                named.append(_Header(number, mark, cells))
                if mark in ",;|":
                    break

    def merit(header: _Header) -> tuple[bool, bool, int]:
        width = len("\n".join(header.headings).rstrip().split("\n"))
        is_comment = re.match(_COMMENT, top[header.lines - 1])
        return len(_cells(row, header.mark)) == width, not is_comment, header.lines

    best = max(named, key=merit, default=None)
    return None if best and _numbers_mark(row) and not any(merit(best)[:2]) else best


def _numbers_header(top: list[str]) -> _Header:
    """Where the rows of numbers start, with the line above as their headings if it fits."""
    above = ""
    for number, line in enumerate(top):
        cells = _cells(line, mark) if (mark := _numbers_mark(line)) else []
        if cells and cells != list(map(str, range(len(cells)))):  # pandas' 0, 1, 2
            fitting = (own for _, own in _splits(above) if len(own) == len(cells))
            return _Header(number, mark, next(fitting, [""] * len(cells)))
        above = line if line.strip() else above
    return _Header(len(top), ",", _cells(top[0], ",") if top else [])


def _numbers_mark(line: str) -> str:
    """The delimiter of a row of numbers, even a damaged one; "" for any other line."""
    is_spaced = len(line.split()) > 1 and not re.search(r",\s|\s,|,\S*\.|\.\S*,", line.strip())
    mark = next((mark for mark in ";|" if mark in line), " " if is_spaced else ",")
    cells = [] if re.match(_COMMENT, line) else _cells(line, mark)
    mended = [re.sub(r"(?i)^(nan$|-?inf$|n/a$|#[a-z].*[!?a]$)", "0", cell) for cell in cells]
    return mark * (_is_row(mended, 0.5) or bool(re.fullmatch(r"\d+\.\d+", "".join(cells[:1]))))


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    """Each delimiter with the headings that it gives. Between spaces they may be lined up."""
    line = re.sub(r"^\s*#+(?![,;|\t])", "", line.rstrip("\n"))
    for mark in ",;|\t":
        yield mark, _cells(f"{line}{mark}x", mark)[:-1]
    yield " ", _cells(line, " ")
    yield " ", re.split(r"\s{2,}|\t|(?<=\]) ", line.strip())


def _units(line: str, header: _Header) -> list[str]:
    """The cells of the line below the header if that is one of units, and otherwise empty ones."""
    cells, none = _cells(line.lstrip("# "), header.mark), [""] * len(header.headings)
    fits = len(cells) == len(none) or (header.mark != " " and len(cells) < len(none))
    named = any(re.fullmatch(_UNIT_WORDS, plain(cell)) for cell in cells)
    bracketed = all(re.fullmatch(r"[(\[].*[)\]]|", cell) for cell in cells)
    return cells + none if fits and (named or bracketed) and not _is_row(cells) else none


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


def _has_decimal_commas(cells: list[str], mark: str) -> bool:
    """Whether the table shows that 1,234 is no thousand."""
    text = "\n".join(cells)
    clear = re.search(r"(?m)^\W?0,\d|\d{4},\d|\d,(\d\d?|\d{4,}|\d+[eE].*)\D?$", text)
    return bool(clear or mark == ";") and not re.search(rf"(?m)^(?=.*\.){NUMBER}$", text)


def _is_cut_short(block: str, header: _Header) -> bool:
    """Whether a last line with no break lacks cells, or the length that all before it have."""
    *rows, last = block[-_LONGEST_LINE:].split("\n")[-_ROWS_THAT_SHOW_A_WIDTH - 1 :]
    if re.match(_COMMENT, last) or not re.search(r"\d", last):
        return False
    lengths, named = {len(row.rstrip()) for row in rows}, np.flatnonzero(header.headings)
    is_odd = len(rows) == _ROWS_THAT_SHOW_A_WIDTH and len(lengths) == 1 and len(last) < min(lengths)
    return is_odd or bool(len(_cells(f"{last}x", header.mark)) <= named.max(initial=0))


def _cleaned(block: str, header: _Header, comment: str) -> str:
    """The same lines, with a record on one, and with comments, rules and repeated headers empty."""
    mark = header.mark
    others = block.encode().translate(None, f"0123456789+-.e \n{mark}".encode())
    if not (others or "--" in block or (mark != " " and f"{mark}\n" in block)):
        return block  # which saves most of the time that gigabytes of numbers would take
    repeated = r"[^\w\n]+".join(map(re.escape, filter(None, header.headings))) or r"(?!)"
    skipped = rf"^(?:{comment}.*|[-=:+|,; \t\x1a]+$|[^\w\n]?{repeated}[^\w\n]*$|BatchEnd$)"
    ending = " # .*" if mark == " " else f"(?<![{mark} ])[{mark} ]+$"
    quoted = rf'(?<![^{mark}\s])"(?:[^"]|"")*+"'

    def kept(found: re.Match[str]) -> str:
        return '" "' if found[1] == '""' else (found[1] or "").replace("\n", "\x1e")

    block = re.sub(
        rf"(?m){skipped}|{ending}|({quoted})", kept, re.sub(r'(?m)^"([^"\n]*)"$', r"\1", block)
    )
    return re.sub(r"(?m)^.*\x1e.*", lambda line: line[0] + "\n" * line[0].count("\x1e"), block)


def _parsed(
    block: str, header: _Header, dtype: dict[int, type[str]], place: str, before: int
) -> pd.DataFrame:
    """The rows of a block, indexed by their line. Empty cells are missing values."""
    mark, width = header.mark, max(len(header.headings), 1)

    def misfit(line: int, found: int) -> InputError:
        cause = f"found {found} values under {width} headings"
        return InputError(f"{place} {line}: {cause}; is a value missing, or does one need quotes?")

    try:
        frame = pd.read_csv(
            # A first row of full width makes pandas refuse any wider one.
            io.BytesIO(f"{mark.join('0' * width)}\n{block}".encode()),
            sep=r"\s+" if mark == " " else mark,
            header=None,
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
            raise misfit(before + numbers[1] - 1, numbers[2]) from None
        raise InputError(f"{place} {before + numbers[0]}: a quote is not closed.") from None
    frame.index += before
    filled = frame.notna().to_numpy().sum(axis=1)
    # Editors drop empty cells at a row's end. Between spaces, any cell could be the lost one.
    if mark == " " and (short := (filled > 0) & (filled < width)).any():
        raise misfit(frame.index[short][0], filled[short][0])
    return frame if filled.all() else frame[filled > 0]
