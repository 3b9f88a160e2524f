"""Reconstructs a file of hits, a batch of events at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from nucalib.errors import InputError
from nucalib.simulate import stream
from nucalib.tracks.hits import Event, read_events, read_geometry
from nucalib.tracks.reconstruct import Reconstructor

type Plan = Literal["auto", "all", "survivors", "none"]

LARGE_FILE = 2000  # events; beyond it, the plan `auto` integrates only the survivors
_BATCH = 200


@dataclass(frozen=True)
class HitFile:
    """A validated table of hits, with any module positions and its `count` of events."""

    path: Path
    geometry: pd.DataFrame | None
    count: int

    @classmethod
    def checked(cls, path: Path, geometry: Path | None = None) -> "HitFile":
        """Return the file after reading all of it, so that a bad row shows before any long work."""
        positions = None if geometry is None else read_geometry(geometry)
        return cls(path, positions, sum(1 for _ in read_events(path, positions)))

    def events(self) -> Iterator[Event]:
        """Yield the events in the file's order, reading it anew."""
        return read_events(self.path, self.geometry)

    def event(self, name: str) -> Event:
        """Return the event of this name, or raise `InputError`."""
        for event in self.events():
            if event.name == name:
                return event
        raise InputError(f"{self.path} has no event {name!r}.")

    def resolved(self, plan: Plan) -> Plan:
        """Return the plan, with `auto` replaced by `all`, or by `survivors` for a large file."""
        if plan != "auto":
            return plan
        return "survivors" if self.count > LARGE_FILE else "all"


def event_streams(seed: int) -> Callable[[str], np.random.Generator]:
    """Return a function from an event's name to the random generator of its integrals."""
    return partial(stream, seed, "tracks")


def reconstruct_file(
    file: HitFile, reconstructor: Reconstructor, seed: int, plan: Plan = "auto", cores: int = 1
) -> Iterator[pd.DataFrame]:
    """Yield the summary table in batches, with a row for each event, in the file's order.

    `plan` says which events get the full integral for P_s: all, none, or the survivors of a first
    cut on the fits' maxima. A row depends only on its event and the seed, not on `cores`.
    """
    plan = file.resolved(plan)
    reconstruct = partial(
        reconstructor.reconstruct,
        stream=None if plan == "none" else event_streams(seed),
        survivors_only=plan == "survivors",
    )
    with ThreadPoolExecutor(cores) as pool:
        for events in batched(file.events(), _BATCH):
            yield pd.DataFrame([result.row() for result in pool.map(reconstruct, events)])
