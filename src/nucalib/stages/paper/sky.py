"""The one sky that the paper's figures show, and its sources."""

import math
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from nucalib.config import Config
from nucalib.errors import InputError
from nucalib.io.provenance import read_rows, write_rows
from nucalib.simulate import SimulatedEvents
from nucalib.sky.catalogue import Entry
from nucalib.study.joint.models import expected_events, joint_selection, regions, with_truths
from nucalib.study.observatory import Observatory
from nucalib.study.sources import catalogue_table, read_populations
from nucalib.study.whole_sky import simulate_sky, sky_north_of


def sky_sources(config: Config, observatory: Observatory, populations: Path) -> list[Entry]:
    listed, number = read_populations(populations), config.paper.sky.population
    if number >= len(listed):
        raise InputError(
            f"Config key paper.sky.population is {number}: the populations are numbered "
            f"from 0 to {len(listed) - 1}."
        )
    return with_truths(config, observatory, listed[number])


def paper_sky(
    config: Config, observatory: Observatory, entries: Sequence[Entry]
) -> SimulatedEvents:
    """The northern sky, and as much more as the regions cover: a fit expects events all over."""
    settings = config.paper.sky
    edges = [math.degrees(entry.source.dec) - config.selection.radius for entry in entries]
    selection = sky_north_of(min([settings.min_dec, *edges]), config.selection.min_energy_reco)
    return simulate_sky(
        observatory,
        selection,
        entries,
        config.simulator_kind,
        config.seed,
        "paper",
        stated_counts=settings.counts == "stated",
    )


def source_table(
    config: Config, observatory: Observatory, entries: Sequence[Entry], events: SimulatedEvents
) -> pd.DataFrame:
    """Table 3: each source's simulated and expected events, and all events, in its own region.

    Columns that end in `_joint` have the joint fits' cut on energy.
    """
    table = catalogue_table(entries).drop(columns=["events", "weight"])
    table.insert(0, "source", np.arange(1, len(entries) + 1))
    if entries:
        events = events[regions(config, entries).passes(events)]
    for suffix, select in (("", regions), ("_joint", joint_selection)):
        selections = [select(config, [entry]) for entry in entries]
        origins = [events.component[selection.passes(events)] for selection in selections]
        table[f"n_signal{suffix}"] = [np.sum(own == n) for n, own in enumerate(origins)]
        table[f"n_region{suffix}"] = [own.size for own in origins]
        table[f"n_expected{suffix}"] = [
            expected_events(config, observatory, *pair)
            for pair in zip(selections, entries, strict=True)
        ]
    return table


def write_sky(events: SimulatedEvents, path: Path, config: Config) -> None:
    columns = {field.name: getattr(events, field.name) for field in fields(events)}
    write_rows(pd.DataFrame(columns), path, config.resolved())


def read_sky(path: Path) -> SimulatedEvents:
    """Angles are in radians. A source's `component` is its place in the list, from 0."""
    return SimulatedEvents(**{str(name): c.to_numpy() for name, c in read_rows(path).items()})
