"""A simulated sky and its detector, in the layout of IceCube's release: `nucalib simulate`."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from nucalib.config import Config
from nucalib.config.fields import BUILTIN
from nucalib.detector import Detector
from nucalib.detector.formats.icecube import response_name
from nucalib.detector.formats.icecube_writing import (
    write_area,
    write_events,
    write_smearing,
    write_uptime,
)
from nucalib.errors import InputError, naming_arguments
from nucalib.io.files import written_whole
from nucalib.io.number_files import write_numbers
from nucalib.io.outputs import prepare_output_folder, seal_output_folder
from nucalib.io.provenance import write_csv, write_provenance
from nucalib.release_layout import TableFile, find_tables
from nucalib.simulate import SimulatedEvents
from nucalib.site import SOUTH_POLE
from nucalib.sky.catalogue import Entry
from nucalib.study.observatory import configured_observatory
from nucalib.study.sources import catalogue_table, listed_populations
from nucalib.study.whole_sky import simulate_sky, sky_north_of

type Writers = dict[str, Callable[[Path], None]]


@naming_arguments()
def simulate_release(config: Config, folder: Path) -> SimulatedEvents:
    """Simulate the sky of a config, write it with its detector to `folder`, and return it."""
    folder = Path(folder)
    _refuse_to_replace_inputs(config, folder)
    settings, populations = config.whole_sky, listed_populations(config.population.sources)
    if settings.population >= len(populations):
        raise InputError(
            f"Config key whole_sky.population is {settings.population}, but the last population "
            f"of {config.population.sources} is {len(populations) - 1}."
        )
    entries, observatory = populations[settings.population], configured_observatory(config)
    events = simulate_sky(
        observatory,
        sky_north_of(settings.min_dec, settings.min_energy_reco),
        entries,
        config.simulator_kind,
        config.seed,
        "whole sky",
        stated_counts=settings.counts == "stated",
        filler=settings.southern_filler if observatory.detector.site == SOUTH_POLE else 0,
    )
    write_release(folder, observatory.detector, events, entries, config)
    return events


def write_release(
    folder: Path,
    detector: Detector,
    events: SimulatedEvents,
    entries: Sequence[Entry],
    config: Config,
) -> None:
    """Write events/, irfs/, uptime/, the truth and provenance.json. `config` made `detector`."""
    counts = np.bincount(events.component[events.component >= 0], minlength=len(entries))
    truth = [replace(entry, events=int(n)) for entry, n in zip(entries, counts, strict=True)]
    writers = _response_writers(detector, config)
    writers["truth.csv"] = partial(write_csv, catalogue_table(truth))
    for number, season in enumerate(detector.seasons):
        own = events[events.season == number]
        writers[f"events/{season.name}_exp.csv"] = partial(write_events, own, site=detector.site)
        writers[f"truth/{season.name}.csv"] = partial(_write_event_truth, own)
    # Last, because a folder with no uptime is no release: an interrupted run can't be misread.
    for season in detector.seasons:
        writers[f"uptime/{season.name}_exp.csv"] = partial(write_uptime, season.uptime)
    prepare_output_folder(folder, writers)
    for name, write in writers.items():
        write(folder / name)
    write_provenance(folder, config.resolved())
    seal_output_folder(folder)


def _refuse_to_replace_inputs(config: Config, folder: Path) -> None:
    inputs = Path(config.detector).resolve(), Path(config.population.sources).resolve()
    if config.detector != BUILTIN and inputs[0] == folder.resolve():
        raise InputError(f"{folder} is the detector that is read; choose another --out.")
    if inputs[1] == (folder / "truth.csv").resolve():
        raise InputError(
            f"{folder / 'truth.csv'} is the catalogue that is read; choose another --out."
        )


def _response_writers(detector: Detector, config: Config) -> Writers:
    if config.detector == BUILTIN:
        name, response = detector.seasons[0].name, detector.seasons[0].response
        return {
            f"irfs/{name}_effectiveArea.csv": partial(write_area, response.area_table),
            f"irfs/{name}_smearing.csv": partial(write_smearing, response.smearing),
        }
    release = Path(config.detector)
    files = find_tables(release)
    complete = files["effectiveArea"].keys() & files["smearing"].keys()
    return {
        f"irfs/{name}_{kind}.csv": partial(_copy, files[kind][name])
        for name in (response_name(release, season, complete) for season in detector.season_names)
        for kind in ("effectiveArea", "smearing")
    } | {name: partial(_copy, file) for name, file in files["site"].items()}


def _copy(table: TableFile, path: Path) -> None:
    with table.open() as original, written_whole(path) as new, new.open("wb") as copy:
        shutil.copyfileobj(original, copy)


def _write_event_truth(events: SimulatedEvents, path: Path) -> None:
    columns = [events.component, events.log_energy_true.round(4)]
    write_numbers(path, "component,log_energy_true", columns, delimiter=",")
