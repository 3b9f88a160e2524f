"""Splits replicates into batches around those that exist. The Snakefile imports this."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_BATCH_NAME = re.compile(r"(\d+)-(\d+)\.nc")


def batch_paths(
    folder: Path, replicates: int, size: int, cuts: Iterable[int] = (), aside: Path | None = None
) -> list[Path]:
    """Return files that hold each of the first `replicates` once.

    The folder's own are used again, and so are those that will come back to it from `aside`.
    """
    places = [place for place in (folder, aside) if place and place.is_dir()]
    names = [name for place in places for name in os.listdir(place)]  # noqa: PTH208 (far quicker)
    done = [range(int(m[1]), int(m[2])) for m in map(_BATCH_NAME.fullmatch, names) if m]
    batches = plan_batches(replicates, size, done, cuts)
    return [folder / f"{batch.start}-{batch.stop}.nc" for batch in batches]


def plan_batches(
    replicates: int, size: int, done: Iterable[range] = (), cuts: Iterable[int] = ()
) -> list[range]:
    """Cover range(replicates) with batches that are `done`, and new ones of at most `size`.

    New batches also end at `cuts`, the numbers of these replicates that other stages ask for, so
    that the stages share them. Once the new batches are done, the plan is still the same.
    """
    stops = defaultdict(list)
    for batch in filter(None, done):
        stops[batch.start].append(batch.stop)
    edges = sorted({*stops, *cuts, replicates})
    batches, start = [], 0
    while start < replicates:
        new_stop = min((start // size + 1) * size, edges[bisect_right(edges, start)])
        stop = max((stop for stop in stops[start] if stop <= replicates), default=new_stop)
        batches.append(range(start, stop))
        start = stop
    return batches
