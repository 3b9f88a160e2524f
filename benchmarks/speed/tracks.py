"""Speed and memory of track reconstruction."""

from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._measure import row, timed, with_peak_memory
from nucalib.analysis.methods.tracks import HitFile, event_streams
from nucalib.config import load_config
from nucalib.stages.tracks.command import run_tracks
from nucalib.tracks.arrays import module_positions
from nucalib.tracks.hits import hit_table
from nucalib.tracks.modules import lit_modules
from nucalib.tracks.reconstruct import Reconstructor
from nucalib.tracks.simulate import TrackSimulator


def events_of_30_modules(reconstructor: Reconstructor, array: str, kind: str, number: int) -> list:
    medium, rng = reconstructor.medium, np.random.default_rng(0)
    simulator = TrackSimulator(module_positions(array), medium, reconstructor.prior, 8)
    events = (simulator.draw(kind, rng, str(i)).event for i in count())
    return list(islice((e for e in events if 29 <= lit_modules(e, medium).count <= 31), number))


def speed_rows() -> list[dict]:
    rows = []
    for medium, array in (("ice", "icecube"), ("water", "sea")):
        reconstructor = Reconstructor(load_config().tracks, medium)
        for kind, direction in (("single", "down"), ("neutrino", "up")):
            events = events_of_30_modules(reconstructor, array, kind, 100)
            for name, streams, rate in (("fit", None, 300), ("integral", event_streams(0), 20)):
                reconstructor.reconstruct(events[0], streams)
                _, seconds = timed(list, map(reconstructor.reconstruct, events, [streams] * 100))
                case, each = f"track_{name}_{medium}_{direction}", seconds / len(events)
                rows.append(row(case, each, f"at least {rate} a second", each <= 1 / rate))
    return rows


def whole_file(hits: Path) -> float:
    return timed(run_tracks, hits, "ice", hits.with_suffix(""), load_config(), plan="survivors")[1]


def file_rows() -> list[dict]:
    events = events_of_30_modules(
        Reconstructor(load_config().tracks, "ice"), "icecube", "single", 100
    )
    block, measured = hit_table(events).round(2), {}
    with TemporaryDirectory() as folder:
        for size in (4000, 20_000):
            path = Path(folder) / f"{size}.csv"
            for i in range(size // len(events)):
                renamed = block.assign(event=f"{i}_" + block["event"])
                renamed.to_csv(path, mode="a", header=i == 0, index=False)
            measured[size] = with_peak_memory(whole_file, path)
        reading = timed(HitFile.checked, path)[1]
    (_, small), (seconds, large) = measured.values()
    memory = f"memory flat: {small:.2f} GB for 4,000 events, {large:.2f} GB for 20,000"
    return [
        row("track_file_per_event", seconds / size, memory, large < 1.1 * small),
        row(
            "track_reading_per_event",
            reading / size,
            "under a fifth of that",
            reading < seconds / 5,
        ),
    ]


def run() -> list[dict]:
    return speed_rows() + file_rows()
