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
from nucalib.tracks.tables import Table, read_chunks, read_table

_SENSOR = {"sensor": ("sensor_id", "dom_id", "module_id", "om_id")}
_POSITION = {axis: (axis, f"pos_{axis}") for axis in "xyz"}
_REQUIRED = {"event": ("event", "event_id"), "time": ("t", "time")}
_OPTIONAL = {name: (name,) for name in ("charge", "tot", "triggered", "auxiliary")}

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
    table = read_table(path, _SENSOR | _POSITION)
    sensors = table.labels("sensor")
    table.require(~sensors.duplicated().to_numpy(), "it is listed twice", "sensor")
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
                    f"{path}, {place}: event {event.name!r} comes again after others; sort the "
                    "rows by event, or give each event its own name."
                )
            yield event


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


def _runs(path: Path, geometry: pd.DataFrame | None) -> Iterator[tuple[str, Event]]:
    held, place = None, ""
    for table in read_chunks(path, _REQUIRED, _SENSOR | _POSITION | _OPTIONAL):
        rows, place = pd.concat([held, _hit_rows(table, geometry)]), table.place
        last = _run_starts(rows)[-1]
        yield from _split(rows.iloc[:last], place)
        held = rows.iloc[last:]
        if len(held) > MAX_HITS:
            raise InputError(f"{path}: event {held['event'].iloc[0]!r} has over {MAX_HITS:,} hits.")
    if held is not None:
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
    if geometry is None:
        if not all(axis in table for axis in "xyz"):
            raise InputError(f"{table.path} has no x, y and z; give a geometry file (--geometry).")
        position = _positions(table)
    elif "sensor" in table:
        index = geometry.index.get_indexer(pd.Index(table.labels("sensor")))
        table.require(index >= 0, "the geometry file has no such sensor", "sensor")
        position = geometry.to_numpy()[index]
    else:
        raise InputError(f"{table.path} needs a column named sensor_id, to use a geometry file.")

    rows = pd.DataFrame(position, index=table.frame.index, columns=list("xyz"))
    named = "sensor" in table
    rows["sensor"] = (
        table.labels("sensor") if named else pd.util.hash_pandas_object(rows, index=False)
    )
    rows["event"], rows["time"] = table.labels("event"), table.numbers("time")
    table.require(
        abs(rows["time"].to_numpy()) < 1e15, "give ns since the event or the run began", "time"
    )
    rows["charge"], rows["triggered"] = _charges(table), True
    if "triggered" in table:
        rows["triggered"] = table.flags("triggered")
    elif "auxiliary" in table:
        rows["triggered"] = ~table.flags("auxiliary")
    return rows


def _positions(table: Table) -> FloatArray:
    position = np.column_stack([table.numbers(axis) for axis in "xyz"])
    table.require(np.all(abs(position) < _FARTHEST, axis=1), "positions must be in metres")
    return position


def _charges(table: Table) -> FloatArray:
    if "charge" in table:
        charge = table.numbers("charge")
        table.require(charge >= 0, "it can't be negative", "charge")
        return charge
    if "tot" in table:
        excess = (table.numbers("tot") - _TOT_OF_ONE).clip(0)
        return np.asarray(1 + excess // _TOT_PER_PHOTON)
    return np.ones(len(table.frame))
