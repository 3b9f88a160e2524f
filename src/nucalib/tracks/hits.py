"""Events as the detector records them, and the files that hold them."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.errors import InputError
from nucalib.io.columns import Column, Table
from nucalib.io.tables import read_chunks, read_table

_HEADINGS = {
    "event": "event eventid eventno",
    "t": "t time domtime",
    "sensor_id": "sensorid domid moduleid omid",
    **{axis: f"{axis} pos{axis} dom{axis} sensorpos{axis}" for axis in "xyz"},
    **{name: name for name in ("charge", "tot", "triggered", "auxiliary")},
}
_FLAGS = dict.fromkeys(["true", "t", "yes", "1", "1.0"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "0", "0.0"], False)

MAX_HITS = 1_000_000
_FARTHEST = 1e8  # m; map coordinates fit, and squares keep their precision after centring

# A KM3NeT tube stays over threshold for about 26 ns after one photon, and 7 ns for each further.
_TOT_OF_ONE, _TOT_PER_PHOTON = 26.0, 7.0


@dataclass(frozen=True)
class Event:
    """A row a hit. Positions are in m with z up, times in ns, and charges in photoelectrons.

    Hits with one `module` number belong to one optical module, whose tubes may lie apart.
    """

    name: str
    module: IntArray
    position: FloatArray
    time: FloatArray
    charge: FloatArray
    triggered: BoolArray


def read_geometry(path: Path) -> pd.DataFrame:
    """x, y and z of each sensor, indexed by its name as text."""
    table = read_table(path, _HEADINGS)
    sensors = _labels(table["sensor_id"])
    table["sensor_id"].require(~sensors.duplicated().to_numpy(), "it is listed twice")
    return pd.DataFrame(_positions(table), index=pd.Index(sensors), columns=list("xyz"))


def read_events(path: Path, geometry: pd.DataFrame | None = None) -> Iterator[Event]:
    """The events of a table in which each event's rows lie together, in any order.

    Positions come from `geometry` if there is one, and otherwise from the table. Memory holds one
    chunk and one event; the names seen so far go to a temporary database on disk.
    """
    with closing(sqlite3.connect("")) as names:
        names.execute("CREATE TABLE seen (name TEXT PRIMARY KEY) WITHOUT ROWID")
        for place, event in _runs(path, geometry):
            if not names.execute("INSERT OR IGNORE INTO seen VALUES (?)", [event.name]).rowcount:
                raise InputError(
                    f"{place}: event {event.name!r} comes again after others; sort the "
                    "rows by event, or give each event its own name."
                )
            yield event


def hits_note(path: Path, geometry: pd.DataFrame | None = None) -> str:
    """Return a line on the columns of a table of hits that `read_events` uses and ignores."""
    table = next(_chunks(path))
    _hit_rows(table, geometry)
    return table.usage()


def hit_table(events: Iterable[Event]) -> pd.DataFrame:
    """Events as a table that `read_events` reads, once it is saved."""
    return pd.concat(
        pd.DataFrame(
            {"event": event.name, "sensor_id": event.module}
            | dict(zip("xyz", event.position.T, strict=True))
            | {"t": event.time, "charge": event.charge, "triggered": event.triggered}
        )
        for event in events
    )


def _chunks(path: Path) -> Iterator[Table]:
    return read_chunks(Path(path), _HEADINGS, labels=("event", "sensor_id"))


def _runs(path: Path, geometry: pd.DataFrame | None) -> Iterator[tuple[str, Event]]:
    held, place = None, ""
    for table in _chunks(path):
        place, rows = table["event"].place, pd.concat([held, _hit_rows(table, geometry)])
        if rows.empty:
            continue
        last = _run_starts(rows)[-1]
        yield from _split(rows.iloc[:last], place)
        held = rows.iloc[last:]
        if len(held) > MAX_HITS:
            raise InputError(f"{path}: event {held['event'].iloc[0]!r} has over {MAX_HITS:,} hits.")
    if held is None:
        raise InputError(f"{path} holds no rows.")
    yield from _split(held, place)


def _split(rows: pd.DataFrame, place: str) -> Iterator[tuple[str, Event]]:
    module = pd.factorize(rows["sensor"])[0]
    position = rows[["x", "y", "z"]].to_numpy()
    time, charge, triggered = (rows[name].to_numpy() for name in ("time", "charge", "triggered"))
    names = rows["event"].to_numpy()
    for start, stop in pairwise([*_run_starts(rows), len(rows)]):
        run = slice(start, stop)
        event = Event(
            names[start], module[run], position[run], time[run], charge[run], triggered[run]
        )
        yield f"{place} {rows.index[start]}", event


def _run_starts(rows: pd.DataFrame) -> IntArray:
    return np.flatnonzero((rows["event"] != rows["event"].shift()).to_numpy())


def _hit_rows(table: Table, geometry: pd.DataFrame | None) -> pd.DataFrame:
    events = _labels(table["event"])
    sensors = _labels(table["sensor_id"]) if "sensor_id" in table else None
    if geometry is not None:
        index = geometry.index.get_indexer(
            pd.Index(table["sensor_id"].cells if sensors is None else sensors)
        )
        table["sensor_id"].require(index >= 0, "the geometry file has no such sensor")
        position = geometry.to_numpy()[index]
    elif all(axis in table for axis in "xyz"):
        position = _positions(table)
    else:
        raise InputError(f"{table.name} has no x, y and z; give a geometry file (--geometry).")
    rows = pd.DataFrame(position, index=events.index, columns=list("xyz"))
    rows["sensor"] = pd.util.hash_pandas_object(rows, index=False) if sensors is None else sensors
    rows["event"], rows["time"] = events, table["t"].numbers("ns")
    table["t"].require(abs(rows["time"].to_numpy()) < 1e15, "give ns since the event or run began")
    rows["charge"], rows["triggered"] = _charges(table), True
    if "triggered" in table:
        rows["triggered"] = _flags(table["triggered"])
    elif "auxiliary" in table:
        rows["triggered"] = ~_flags(table["auxiliary"])
    return rows


def _positions(table: Table) -> FloatArray:
    position = np.column_stack([table[axis].numbers("m") for axis in "xyz"])
    for axis, values in zip("xyz", position.T, strict=True):
        table[axis].require(abs(values) < _FARTHEST, "positions must be in metres")
    return position


def _charges(table: Table) -> FloatArray:
    if "charge" in table:
        charge = table["charge"].numbers()
        table["charge"].require(charge >= 0, "it can't be negative")
        return charge
    if "tot" in table:
        excess = (table["tot"].numbers("ns") - _TOT_OF_ONE).clip(0)
        return np.asarray(1 + excess // _TOT_PER_PHOTON)
    return np.ones(len(table))


def _labels(column: Column) -> "pd.Series[str]":
    """Names of events or sensors, as text: they may be too long for a float, or no number."""
    labels = column.text().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    saved = labels.str.fullmatch(r"\d\.\d{18}e\+\d\d")  # by np.savetxt
    labels[saved] = labels[saved].astype(float).map("{:.0f}".format).astype(str)
    column.require((labels != "").to_numpy(), "each row needs one")
    return labels


def _flags(column: Column) -> BoolArray:
    flags = column.cells
    if flags.dtype.kind not in "biuf":
        flags = column.text().str.lower().map(_FLAGS)
    column.require(flags.notna().to_numpy(), "it must be true, false, 1 or 0")
    return np.asarray(flags.to_numpy() != 0)
