"""The options that every analysis of a release shares."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[Path, typer.Option(help="The release, as a folder or a zip.", show_default=False)]
Seasons = Annotated[
    str | None, typer.Option(help="Such as IC40,IC86_I; by default all that have events.")
]
Ra = Annotated[float | None, typer.Option(help="Right ascension in degrees.")]
Dec = Annotated[float | None, typer.Option(help="Declination in degrees.")]
Catalogue = Annotated[Path | None, typer.Option(help="A table of sources, in place of --ra --dec.")]
Trials = Annotated[int | None, typer.Option(help="Scrambles for the p-values; 0 for none.")]
Seed = Annotated[int, typer.Option(help="Seed of all random draws.")]
Cores = Annotated[int, typer.Option(help="Processes to use; they change no result.")]
Out = Annotated[Path, typer.Option(help="Folder to write.", show_default=False)]


def season_names(seasons: str | None) -> tuple[str, ...] | None:
    """None stands for all."""
    names = tuple(name.strip() for name in (seasons or "").split(",") if name.strip())
    return None if names in ((), ("all",)) else names
