"""A table as users' files hold it: columns that are found by their headings, and checked on use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import truediv

import numpy as np
import pandas as pd

from nucalib.arrays import BoolArray, FloatArray
from nucalib.errors import InputError

# For each field, the patterns that its `word` may match: between spaces, and the best first.
type Headings = Mapping[str, str]

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’”ºʰᵐˢ²", "--   '\"°hms2")
_EPOCH = r"(?i)j?2000(\.0)?|b?1950(\.0)?|icrs|fk[45]"
# The ways of a heading to state a unit. The brackets of log10(E/GeV) hold more than one.
_STATED = (
    r"(?is)(?P<name>lo?g(10)?\(.+?)[ /]*[(\[](?P<unit>.*)[)\]]\)",
    r"(?s)(?P<name>.+?)\[(?P<unit>.*)\]",
    r"(?is)(?P<name>.+?)(?<!log)(?<!log10)(?<!lg)\((?P<unit>.*)\)",
    r"(?s)(?P<name>.+?) in (?P<unit>.+)",
)
_SUFFIX = re.compile(
    r"(.+?)(?:[ _/]in)?(?:[ _/]*(deg(?:ree)?s?|rad(?:ian)?s?|hours?|[hd]ms|[kmgtp]?ev|arcmin)|"
    r"[ _/](?:per)?([ckm]?m(?:\^?2)?|[mnu]?s|days?|w|watt|hr?|d|arcsec|"
    r"erg(?:[ _/]*(?:per)?_?s\W*1?)?))\W*"
)
_SPELLINGS = {"days?|mjd|utc": "d", "(decimal)?deg(ree)?s?|d+m+(s+)?": "deg", "rad(ian)?s?": "rad"}
_SPELLINGS |= {"(decimal)?(hrs?|hours?)|h+m+(s+)?": "h", "erg(per)?s1?": "erg/s", "w(att)?": "W"}
_SPELLINGS |= {"ev": "eV", "kev": "keV", "pe|sexagesimal|": ""}
_SPELLINGS |= {f"{prefix}ev": f"{prefix.upper()}eV" for prefix in "mgtp"}
_MOST_NAMED = 30


def plain(text: str) -> str:
    """Return text in lower case and without punctuation, but for a minus at its end, as in DE-."""
    return re.sub(r"(?!-$)[\W_]", "", text.translate(TYPOGRAPHY).lower().replace("°", "deg"))


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are indexed by their line or row, which errors put after `place`.

    `word` is the `plain` heading without its unit in brackets, and `stem` without one such as
    `_deg` either. `unit` is as the file states it, anywhere, or else empty.
    """

    heading: str
    word: str
    stem: str
    unit: str
    description: str = ""
    cells: "pd.Series" = field(default_factory=pd.Series)
    place: str = ""
    decimal_comma: bool = False

    @classmethod
    def headed(cls, heading: str, unit: str = "", description: str = "") -> "Column":
        name, unit = (re.sub(_EPOCH, "", text) for text in (heading, unit))
        name = re.sub(r"[(\[]\W*[)\]]|^\w+\.(?=(ra|dec|l|b)$)", "", name).strip()
        if stated := next(filter(None, (re.fullmatch(form, name) for form in _STATED)), None):
            name, unit = stated["name"], unit or stated["unit"]
        suffix = _SUFFIX.fullmatch(name.strip().lower())
        stem, unit = (suffix[1], unit or suffix[2] or suffix[3]) if suffix else (name, unit)
        word, stem = (plain(text) + "1950" * ("1950" in heading) for text in (name, stem))
        unit = re.sub(r"^(\(\d+\)|\W*)$", "", unit) if unit != "°" else "deg"
        return cls(" ".join(heading.split()), word, stem, unit, description)

    def rank(self, patterns: str) -> float:
        """Return the place of the first pattern that this heading matches, or infinity."""
        for rank, pattern in enumerate(patterns.split()):
            if re.fullmatch(pattern, self.word) or re.fullmatch(pattern, self.stem):
                return rank
        return np.inf

    def require(self, holds: BoolArray, rule: str) -> None:
        """Raise `InputError` for the first row where `holds` is false, with its place and cell."""
        if not np.all(holds):
            row = int(np.argmin(holds))
            value = " ".join(self.text().iloc[row].split())[:40] or "empty"
            line, heading = self.cells.index[row], self.heading or "a value"
            raise InputError(f"{self.place} {line}: {heading} is {value}; {rule}.")

    def text(self) -> "pd.Series[str]":
        return self.cells.astype(str).fillna("").str.strip()

    def typed(self) -> "pd.Series[str]":
        """Return the cells with a plain minus and a decimal point, and without a comment.

        A comma that may separate thousands stays, unless the table has a `decimal_comma`.
        """
        text = self.text().str.translate(TYPOGRAPHY).str.replace(r"\s+#.*", "", regex=True)
        pointed = text.str.replace(",", ".").str.replace(r"(\d)D([-+]\d)", r"\1e\2", regex=True)
        is_thousands = text.str.fullmatch(r"[-+]?[1-9]\d?\d?,\d{3}") & (not self.decimal_comma)
        return pointed.mask(is_thousands, text)

    def numbers(self, unit: str = "", known: BoolArray | bool = True) -> FloatArray:
        """Return the values in `unit`, which is assumed if none is stated; NaN unless `known`."""
        cells = self.cells
        if cells.dtype.kind not in "fiu":
            cells = (text := self.typed()).where(text.str.fullmatch(NUMBER))
        values = np.where(known, cells.to_numpy(float, na_value=np.nan), np.nan)
        self.require(np.isfinite(values) | np.logical_not(known), "give a number, such as 1200.5")
        return values * self.factor(unit) if unit else values

    def factor(self, unit: str) -> float:
        """Return what converts the stated unit to this one; 1 if none is stated."""
        if (found := unit_factor(self.unit or unit, unit)) is None:
            raise InputError(
                f"{self.place.rpartition(',')[0]}: the unit of {self.heading}, {self.unit}, does "
                f"not convert to {unit}."
            )
        return found


def unit_factor(stated: str, unit: str) -> float | None:
    """Return one `stated` unit, as people write it, in `unit`; None if that can't be.

    >>> round(unit_factor("TeVcm^(-2)s^(-1)", "GeV/(cm2 s)"))
    1000
    """
    stated = next((u for p, u in _SPELLINGS.items() if re.fullmatch(p, plain(stated))), stated)
    if unit == "deg":
        stated = {"h": "hourangle", "d": "deg"}.get(stated, stated)
    if stated in (unit, ""):
        return 1.0
    from astropy.units import Unit

    spaced = re.sub(
        r"(?:(?<=[\d)])|(?<=eV)|(?<=erg))(?=c?m|s|[kMGTP]?eV)", " ", stated.replace("ergs/", "erg/")
    )
    spaced = re.sub(r"^\((.*)\)\^?\(?-1\)?$", r"/(\1)", re.sub(r"[${}]", "", spaced))
    above, *below = spaced.split("/")
    try:
        return float(reduce(truediv, map(Unit, [above.strip() or "1", *below])).to(unit))
    except (TypeError, ValueError):
        return None


@dataclass(frozen=True, eq=False)
class Table:
    """The `columns` of the file `name`, and any `notes` above them. `used` lists those found."""

    name: str
    columns: list[Column]
    headings: Headings
    notes: str = ""
    used: list[Column] = field(default_factory=list, init=False)

    def __len__(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    def __contains__(self, name: str) -> bool:
        return bool(self.candidates(name))

    def candidates(self, name: str) -> list[Column]:
        """Return the columns with the best heading that any has for this field."""
        ranks = [column.rank(self.headings[name]) for column in self.columns]
        best = min(ranks, default=np.inf)
        return [c for c, rank in zip(self.columns, ranks, strict=True) if rank == best < np.inf]

    def __getitem__(self, name: str) -> Column:
        """Return the one column of a field, or raise `InputError`."""
        if not (found := self.candidates(name)):
            has = f"its headings are {listed(self.columns)}" if listed(self.columns) else "has none"
            raise InputError(f"{self.name} needs a column named {name}, and {has}.")
        if not all(column.cells.equals(found[0].cells) for column in found[1:]):
            raise InputError(f"{self.name} has {listed(found)} for {name}; keep one.")
        self.used.append(found[0])
        return found[0]

    def usage(self) -> str:
        """Return a sentence that names the columns used, and one for any that are ignored."""
        used = listed([column for column in self.columns if column in self.used])
        ignored = listed([column for column in self.columns if column not in self.used])
        file = self.name.rpartition("/")[2]
        return f"Used: {used}." + (f" Ignored columns of {file}: {ignored}." if ignored else "")


def listed(columns: list[Column]) -> str:
    names = [column.heading[:40] for column in columns if column.heading]
    more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
