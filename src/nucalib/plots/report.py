"""One self-contained page from the chapters that a study's stages write."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from pydantic import BaseModel

from nucalib.config import Config
from nucalib.io.files import written_whole
from nucalib.io.provenance import stamp
from nucalib.plots.style import inputs_note, save_figure


class Text(BaseModel):
    kind: Literal["text"] = "text"
    text: str


class Picture(BaseModel):
    """A saved figure; `path` is its PNG."""

    kind: Literal["picture"] = "picture"
    path: Path
    caption: str


class Table(BaseModel):
    kind: Literal["table"] = "table"
    caption: str
    columns: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, frame: pd.DataFrame, caption: str) -> Self:
        """Floats get three significant digits, and missing values a dash."""
        rows = [[_cell(value) for value in row] for row in frame.itertuples(index=False)]
        return cls(caption=caption, columns=list(map(str, frame.columns)), rows=rows)


type Item = Text | Picture | Table


def saved_picture(
    figure: Figure, path: Path, config: Config, caption: str, note: str | None = None
) -> Picture:
    """Save a figure as `save_figure` does, for a chapter to show."""
    save_figure(figure, path, config, note)
    return Picture(path=path.with_suffix(".png"), caption=caption)


class Chapter(BaseModel):
    """A stage's part of the report, all as plain text. Its `findings` open the page."""

    title: str
    findings: list[str]
    body: list[Item]
    format_version: Literal[1] = 1

    def write(self, path: Path) -> None:
        with written_whole(path) as partial:
            partial.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def write_report(
    path: Path, title: str, chapters: Sequence[Chapter], config: Config, note: str | None = None
) -> None:
    """`note` (by default, `inputs_note`) says under the title what the results rest on."""
    note = inputs_note(config) if note is None else note
    write_page(path, title, chapters, config.resolved(), note)


def write_page(
    path: Path, title: str, chapters: Sequence[Chapter], settings: Mapping[str, Any], note: str
) -> None:
    """`write_report` for a command, which has its own settings in place of a study's config."""
    templates = Environment(
        loader=PackageLoader("nucalib.plots"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["base64"] = lambda file: base64.b64encode(file.read_bytes()).decode()
    page = templates.get_template("report.html").render(
        title=title,
        note=note,
        chapters=chapters,
        stamp=stamp(settings),
        config=yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True),
    )
    with written_whole(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _cell(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.3g}"
    return str(value)
