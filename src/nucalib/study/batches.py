"""Runs a batch of replicates through each method, and gathers batches into one table."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nucalib.io.provenance import read_rows
from nucalib.study.methods.choice import Method
from nucalib.study.skies import Skies

_log = logging.getLogger(__name__)


def replicate_row(skies: Skies, methods: Mapping[str, Method], number: int) -> dict[str, Any]:
    """Simulate one sky and fit it by every method."""
    scenario, replicate = skies.scenario, skies.replicate(number)
    row = {
        "scenario": scenario.name,
        "replicate": number,
        "kind": scenario.kind,
        "simulator": skies.config.simulator,
        "dec_deg": scenario.dec_deg,
        "redshift": scenario.redshift,
        "n_injected": np.nan if scenario.n_injected is None else scenario.n_injected,
        "gamma_injected": np.nan if scenario.index is None else scenario.index,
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
    rows, start = [], cpu_seconds()
    for number in numbers:
        rows.append(replicate_row(skies, methods, number))
        if len(rows) % 50 == 0 or len(rows) == len(numbers):
            _log.info(
                "%d of %d replicates in %.1f CPU s", len(rows), len(numbers), cpu_seconds() - start
            )
    return pd.DataFrame(rows)


def gather_batches(paths: Iterable[Path], without: str = "$") -> pd.DataFrame:
    """Joined a column at a time, so that rows are never held twice. `without` matches columns."""
    parts: dict[str, list[pd.Series[Any]]] = defaultdict(list)
    size = 0
    for rows in map(read_rows, paths):
        rows.attrs, rows.index = {}, pd.RangeIndex(size, size := size + len(rows))
        for name in rows.columns[~rows.columns.str.match(without)]:
            parts[name].append(rows[name].copy())
    index = pd.RangeIndex(size)
    columns = {name: pd.concat(parts.pop(name)).reindex(index) for name in list(parts)}
    return pd.DataFrame(columns, copy=False)


def cpu_seconds() -> float:
    """CPU time of this process and of those, such as CmdStan's, that it has waited for."""
    return sum(os.times()[:4])
