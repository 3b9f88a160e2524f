"""Runs a batch of replicates through each method, and gathers batches into one table."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.methods.bayes.fits import WHOLE_LIST
from nucalib.io.provenance import read_rows
from nucalib.study.methods.choice import Method
from nucalib.study.replicates import Replicate
from nucalib.study.skies import Skies

type Row = dict[str, Any]

_log = logging.getLogger(__name__)


def position_labels(skies: Skies, place: int | None) -> Row:
    """Return the columns that say which test a row is of."""
    scenario = skies.scenario
    if scenario.dec_deg is not None:
        return {
            "scenario": scenario.name,
            "dec_deg": scenario.dec_deg,
            "redshift": scenario.redshift,
        }
    name, dec, redshift = WHOLE_LIST, np.nan, np.nan
    if place is not None:
        source = skies.analysis.sources[place]
        name, dec, redshift = (
            source.name,
            round(np.degrees(source.dec), 10),
            source.redshift or np.nan,
        )
    return {
        "scenario": f"{name}: {scenario.name}",
        "name": name,
        "dec_deg": dec,
        "redshift": redshift,
    }


def replicate_row(skies: Skies, methods: Mapping[str, Method], replicate: Replicate) -> Row:
    """Return what a sky holds, and each method's columns."""
    scenario = skies.scenario
    has_index = skies.analysis.config.sky.source_spectrum.shape != "table"
    row = position_labels(skies, replicate.place) | {
        "replicate": replicate.number,
        "kind": scenario.kind,
        "simulator": skies.analysis.config.simulator,
        "n_injected": np.nan if scenario.n_injected is None else scenario.n_injected,
        "gamma_injected": scenario.index if has_index and scenario.index is not None else np.nan,
        "n_events": len(replicate.events),
        "n_signal": int((replicate.events.component >= 0).sum()),
        **{f"true_{name}": value for name, value in replicate.truth.items()},
    }
    if scenario.variant is not None:
        row["variant"] = scenario.variant
    if scenario.kind == "mixture":
        row |= skies.source_mixture.log_weights(replicate.mixture)
    for name, method in methods.items():
        row |= {f"{name}_{column}": value for column, value in method(replicate).items()}
    return row


def run_batch(skies: Skies, methods: Mapping[str, Method], numbers: range) -> pd.DataFrame:
    """Return a row for each of these replicates and each test in it."""
    return logged_rows(
        lambda number: [replicate_row(skies, methods, one) for one in skies.replicates(number)],
        numbers,
    )


def logged_rows(rows_of: Callable[[int], Sequence[Row]], numbers: range) -> pd.DataFrame:
    """Return the rows of all these replicates, and log the progress."""
    rows, start = list[Row](), cpu_seconds()
    for done, number in enumerate(numbers, start=1):
        rows += rows_of(number)
        if done % 50 == 0 or done == len(numbers):
            _log.info(
                "%d of %d replicates in %.1f CPU s", done, len(numbers), cpu_seconds() - start
            )
    return pd.DataFrame(rows)


def gather_batches(paths: Iterable[Path], without: str = "$") -> pd.DataFrame:
    """Return all batches' rows, less the columns that match the pattern `without`.

    They are joined a column at a time, so that rows are never held twice.
    """
    parts: dict[str, list[pd.Series[Any]]] = defaultdict(list)
    size = 0
    for rows in map(read_rows, paths):
        rows.attrs, rows.index = {}, pd.RangeIndex(size, size := size + len(rows))
        for name in rows.columns[~rows.columns.str.match(without)]:
            parts[name].append(rows[name].copy())
    index = pd.RangeIndex(size)
    columns = {name: pd.concat(parts.pop(name)).reindex(index) for name in list(parts)}
    return pd.DataFrame(columns, copy=False)


def with_own_methods(fits: pd.DataFrame, batches: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    """Return our methods' rows with the columns of a user's, whose `batches` go by their names."""
    keys = ["scenario", "replicate"]
    for paths in batches.values():
        own = gather_batches(map(Path, paths))
        fits = fits.merge(
            own[[*keys, *own.columns.difference(fits.columns, sort=False)]], "left", keys
        )
    return fits


def cpu_seconds() -> float:
    """Return the CPU time of this process and of its finished children, such as CmdStan."""
    return sum(os.times()[:4])
