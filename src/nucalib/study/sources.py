"""The sources of a study's skies. A population is one catalogue, and may be empty."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from nucalib.config.population import DRAWN, NONE, PAPER
from nucalib.errors import InputError
from nucalib.io.columns import Table
from nucalib.io.provenance import write_csv
from nucalib.io.tables import read_table
from nucalib.sky import Source
from nucalib.sky.catalogue import (
    HEADINGS,
    MAX_SOURCES,
    PAPER_SOURCES,
    Entry,
    catalogue_entries,
    sources_note,
)


def listed_populations(sources: str) -> list[list[Entry]]:
    """The populations of a `population.sources` setting that needs no drawing."""
    if sources == DRAWN:
        raise InputError(
            "Only the workflow draws populations: run `snakemake --cores 1 population`, then name "
            "its inputs/sources.csv as the catalogue."
        )
    if sources in (PAPER, NONE):
        return [list(PAPER_SOURCES) if sources == PAPER else []]
    return read_populations(Path(sources))


def read_draws(archives: Iterable[Path]) -> pd.DataFrame:
    """All sources of drawn population 0, and the `selected` ones of the others."""
    parts = []
    for path in archives:
        with np.load(path) as archive:
            parts.append(pd.DataFrame({n: archive[n] for n in archive if n != "provenance"}))
    return pd.concat(parts, ignore_index=True)


def selected_populations(draws: pd.DataFrame, count: int) -> list[list[Entry]]:
    """The sources that pass the cuts in each of `count` populations, the brightest first."""
    selected = draws[draws["selected"]].sort_values("flux", ascending=False)
    if len(selected) + count > MAX_SOURCES:
        raise InputError(
            f"{len(selected):,} drawn sources pass the cuts, and a list holds {MAX_SOURCES:,}; "
            "raise population.min_flux or lower population.draws."
        )
    populations: list[list[Entry]] = [[] for _ in range(count)]
    for row in selected.to_dict("records"):
        entries = populations[row["population"]]
        position = math.radians(row["ra_deg"]), math.radians(row["dec_deg"])
        source = Source(f"source {len(entries) + 1}", *position, row["redshift"])
        entries.append(Entry(source, row["luminosity"], row["index"]))
    return populations


def catalogue_table(entries: Sequence[Entry]) -> pd.DataFrame:
    """A table that `read_catalogue` reads back."""
    rows = [
        (
            entry.source.name,
            *(round(math.degrees(angle), 11) for angle in (entry.source.ra, entry.source.dec)),
            *(entry.source.redshift, entry.luminosity, entry.index, entry.events, entry.weight),
        )
        for entry in entries
    ]
    numbers = ["ra_deg", "dec_deg", "redshift", "luminosity", "index", "events", "weight"]
    table = pd.DataFrame(rows, columns=["name", *numbers])
    return table.astype(dict.fromkeys(numbers, "float64") | {"events": "Int64"})


def write_populations(populations: Sequence[Sequence[Entry]], path: Path) -> None:
    """One row a source. A population with no source has a row with its number alone."""
    numbers = [number for number, entries in enumerate(populations) for _ in entries]
    table = catalogue_table([entry for entries in populations for entry in entries])
    every = pd.DataFrame({"population": range(len(populations))})
    write_csv(every.merge(table.assign(population=np.array(numbers, int)), how="left"), path)


def read_populations(path: Path) -> list[list[Entry]]:
    """A catalogue for each number in the `population` column, in order; or else just one."""
    return _populations(path)[0]


def population_note(path: Path, number: int) -> str:
    """Return the line on what was read of one of a file's populations."""
    populations, table = _populations(path)
    return sources_note(populations[number], table) if populations[number] else "Read no source."


def _populations(path: Path) -> tuple[list[list[Entry]], Table]:
    table = read_table(Path(path), HEADINGS)
    labels = table.candidates("population")[0].text() if "population" in table else pd.Series()
    # In other people's catalogues, a column of this name holds classes of objects.
    if labels.empty or not labels.str.isdecimal().all():
        return [catalogue_entries(table)], table
    numbers = labels.to_numpy(int)
    populations: dict[int, list[Entry]] = {number: [] for number in np.unique(numbers)}
    filled = np.sum([column.text() != "" for column in table.columns], axis=0) > 1
    table = replace(table, columns=[replace(c, cells=c.cells.loc[filled]) for c in table.columns])
    table.used.append(table.candidates("population")[0])
    entries = catalogue_entries(table, population=numbers[filled]) if filled.any() else []
    for number, entry in zip(numbers[filled], entries, strict=True):
        populations[number].append(entry)
    return list(populations.values()), table
