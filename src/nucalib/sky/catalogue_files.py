"""Finds the columns and rows of a catalogue, however it was saved. All cells come back as text."""

import _csv
import csv
import dataclasses
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from nucalib.errors import InputError

MAX_SOURCES = 100_000
MAX_MEGABYTES = 50

# Headings in lower case, without punctuation. `l` is absent: it is Galactic longitude too.
HEADINGS = {
    "name": "name sourcename source objectname object mainid srcname target designation "
    "identifier id",
    "ra": "ra rightascension alpha α",
    "dec": "dec de decl declination delta δ",
    "redshift": "redshift z",
    "luminosity": "luminosity lum",
    "index": "index gamma γ spectralindex",
    "events": "events nevents count counts",
    "weight": "weight weights w",
    "population": "population",
}
_UNIT_SPELLINGS = {
    "deg": "deg degs degree degrees d dms",
    "rad": "rad radian radians",
    "hourangle": "h hr hour hours hms hourangle",
    "erg/s": "ergs ergs1 ergpers",
    "W": "w watt",
}
_UNITS = {word: unit for unit, words in _UNIT_SPELLINGS.items() for word in words.split()}
_HEADING = re.compile(
    f"(?P<word>{'|'.join(' '.join(HEADINGS.values()).split())})"
    f"(?:j?2000|icrs)?(?P<unit>{'|'.join(_UNITS)})?"
)
_BRACKETS = re.compile(r"[\[(](?!\s*(?:j?2000|icrs))(.*?)[\])]", re.IGNORECASE)
_LINES_ABOVE_HEADER = 500
# Beside a plain ra and dec, these are a spectral index and a Doppler factor.
_GREEK = ("alpha", "α", "delta", "δ")
# Journals' tables give each part of an angle a column: RAh RAm RAs DE- DEd DEm DEs.
_PARTS = {"sign": (-1, "-|sign"), "minutes": (1, "m|min"), "seconds": (2, "s|sec")}


@dataclass(frozen=True)
class Column:
    """`field` is a key of `HEADINGS`, or else empty. `unit` is empty unless the file states one.

    `parts` are the positions of an angle's sign, minutes and seconds, where they stand apart.
    """

    field: str
    heading: str
    unit: str
    position: int
    parts: dict[str, int] = dataclasses.field(default_factory=dict)

    def text(self, row: "Row") -> str:
        parts = {part: row.cells[position] for part, position in self.parts.items()}
        fractions = (parts[part] for part in ("minutes", "seconds") if part in parts)
        return parts.get("sign", "") + ":".join([row.cells[self.position], *fractions]).rstrip(":")


@dataclass(frozen=True)
class Row:
    """`place` is the file and the line, as an error names them."""

    place: str
    cells: list[str]


def read_cells(path: Path) -> tuple[list[Column], list[Row]]:
    """The columns, with the preferred headings first and unknown ones last, and the rows."""
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise InputError(f"{path} is over {MAX_MEGABYTES} MB, the limit for a catalogue.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    if content.startswith((b"SIMPLE  =", b"\x1f\x8b")):
        return _astropy_cells(path, path, "fits")
    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text or FITS table; save it as CSV in UTF-8.")
    lines = io.StringIO(str(text).lstrip("\ufeff"), newline=None).readlines()
    if lines and lines[0].startswith("# %ECSV"):
        return _astropy_cells(path, lines, "ascii.ecsv")
    return _delimited_cells(path, lines)


def _astropy_cells(
    path: Path, content: Path | list[str], kind: str
) -> tuple[list[Column], list[Row]]:
    from astropy.table import Table
    from numpy.ma import masked

    try:
        table = Table.read(content, format=kind, **({"hdu": 1} if kind == "fits" else {}))
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"{path} can't be read: {' '.join(str(error).split())}") from None
    _check_length(path, len(table))
    columns = _columns(table.colnames, [str(column.unit or "") for column in table.itercols()])
    if not _has_position(columns):
        raise _no_position(path)
    rows = [Row(f"{path}, row {n + 1}", [""] * len(table.colnames)) for n in range(len(table))]
    for position in _positions([column for column in columns if column.field]):
        for row, value in zip(rows, table.columns[position], strict=True):
            row.cells[position] = "" if value is masked else str(value).strip()
    return columns, rows


def _delimited_cells(path: Path, lines: list[str]) -> tuple[list[Column], list[Row]]:
    start, delimiter, headings = _header(path, lines)
    columns = _columns(headings)
    rows: list[Row] = []
    for number, cells in _records(path, lines, start, delimiter):
        is_comment = lines[number - 1].lstrip().startswith("#") and not _is_numbered(cells, columns)
        if is_comment or cells == headings or not "".join(cells).strip("-= \x1a"):
            continue
        place = f"{path}, line {number}"
        # Editors drop empty cells at a row's end; between spaces, any cell could be the lost one.
        may_be_short = delimiter != " " and (number < len(lines) or lines[-1].endswith("\n"))
        if any(cells[len(headings) :]) or (len(cells) < len(headings) and not may_be_short):
            raise InputError(
                f"{place}: found {len(cells)} values under {len(headings)} headings; is the line "
                "cut short, or does a value need quotes?"
            )
        cells += [""] * (len(headings) - len(cells))
        if not rows and all(_plain(cells[c.position]) in _UNITS for c in _angles(columns)):
            columns = _columns(headings, cells)
        else:
            rows.append(Row(place, cells))
            _check_length(path, len(rows))
    return columns, rows


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line that names both coordinates, its delimiter and its headings."""
    candidates = []
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], start=1):
        for delimiter in ",;\t| ":
            bare = line[:100_000].lstrip("#") if line[1:2] != delimiter else line[:100_000]
            if delimiter == " ":
                bare = re.sub(r"\s+(?=[\[(])", "", bare.strip().lstrip("#"))
            headings = [cell.strip() for cell in next(_reader([bare], delimiter, False), [])]
            if _has_position(_columns(headings)):
                candidates.append(
                    (line.startswith("#"), delimiter == " ", number, delimiter, headings)
                )
                break
    if not candidates:
        raise _no_position(path)
    # A title or a comment may mention both coordinates too.
    best = min(candidates, key=lambda c: (c[1], c[0], -c[2] if c[0] else c[2]))
    return best[2:]


def _records(
    path: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each record after line `start`, with the line on which it begins."""
    reader, number = _reader(lines[start:], delimiter, True), start + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: a quote is misplaced ({error}).") from None


def _reader(lines: list[str], delimiter: str, strict: bool) -> "_csv.Reader":
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    # Padding after a closing quote is harmless, but a strict reader would refuse it.
    padding = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
    unpadded = (padding.sub('"', line) for line in lines)
    return csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _columns(headings: list[str], units: list[str] | None = None) -> list[Column]:
    bare = [_BRACKETS.sub("", heading).strip().lower() for heading in headings]
    found = []
    for position, heading in enumerate(headings):
        match = _HEADING.fullmatch(_plain(bare[position]))
        if not match or _is_part(bare[position], "sign"):
            continue
        field = next(name for name, words in HEADINGS.items() if match["word"] in words.split())
        if match["unit"] and field not in ("ra", "dec", "luminosity"):
            continue
        bracketed = "".join(_BRACKETS.findall(heading)).replace("°", "deg")
        unit = (units[position] if units else "") or bracketed or match["unit"] or ""
        parts = _parts_beside(bare, position) if field in ("ra", "dec") else {}
        column = Column(field, heading, _UNITS.get(_plain(unit), unit), position, parts)
        found.append((HEADINGS[field].split().index(match["word"]), match["word"], column))
    plain = {column.field for _, word, column in found if word not in _GREEK}
    found.sort(key=lambda item: item[0])
    known = [column for _, word, column in found if word not in _GREEK or column.field not in plain]
    taken = _positions(known)
    return known + [Column("", h, "", n) for n, h in enumerate(headings) if h and n not in taken]


def _positions(columns: list[Column]) -> set[int]:
    return {p for column in columns for p in (column.position, *column.parts.values())}


def _parts_beside(headings: list[str], position: int) -> dict[str, int]:
    """In `ra, ra_min, ra_max`, the second is no count of minutes."""
    if "".join(headings[position + 2 : position + 3]).endswith("max"):
        return {}
    beside = {part: position + step for part, (step, _) in _PARTS.items()}
    return {p: n for p, n in beside.items() if 0 <= n < len(headings) and _is_part(headings[n], p)}


def _is_part(heading: str, part: str) -> bool:
    return re.fullmatch(f"(ra|dec?)[ _]?({_PARTS[part][1]})", heading) is not None


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _angles(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.field in ("ra", "dec")]


def _has_position(columns: list[Column]) -> bool:
    return {column.field for column in _angles(columns)} == {"ra", "dec"}


def _is_numbered(cells: list[str], columns: list[Column]) -> bool:
    """Whether this is a source named like "#1", as papers number them, and so no comment."""
    has_cells = len(cells) > max(column.position for column in _angles(columns))
    return has_cells and re.fullmatch(r"#\d+", cells[0]) is not None


def _no_position(path: Path) -> InputError:
    return InputError(f"{path} has no header that names both coordinates, such as 'name,ra,dec'.")


def _check_length(path: Path, length: int) -> None:
    if length > MAX_SOURCES:
        raise InputError(
            f"{path} has more than {MAX_SOURCES:,} sources, the limit for a catalogue."
        )
