"""What the commands' output folders share: tables, trials and figures, all stamped."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from nucalib.analysis.queries import arguments
from nucalib.analysis.result import Result
from nucalib.arrays import FloatArray
from nucalib.io.files import written_whole
from nucalib.io.outputs import check_output_folder, prepare_output_folder, seal_output_folder
from nucalib.io.provenance import netcdf_stamp, write_csv, write_provenance
from nucalib.parallel import mapped
from nucalib.plots.style import save_stamped

type Drawings = dict[str, Callable[[], Figure]]
type Writers = dict[str, Callable[[Path], None]]


def checked_folder[Q](
    query: Q, kind: type[Q], folder: Path, names: Callable[[Q], list[str]]
) -> Path:
    """Return the folder, unless a file that the query may write is in the way: before long work."""
    arguments.require_query(query, kind)
    folder = arguments.as_path("folder", folder)
    check_output_folder(folder, ["summary.csv", "response_check.csv", *names(query)])
    return folder


def write_folder(result: Result[Any], folder: Path, figures: Drawings, files: Writers) -> None:
    """Tables become CSV files and figures PNG and PDF. Other `files` come last, by their names."""
    settings, tables, cores = result.settings, result.tables, result.query.cores
    tabled: Writers = {f"{name}.csv": partial(write_csv, table) for name, table in tables.items()}
    prepare_output_folder(folder, [*tabled, *figure_names(list(figures)), *files])
    write_provenance(folder, settings)
    for name, write in tabled.items():
        write(folder / name)
    note = data_note(settings)
    mapped(
        lambda name: save_stamped(figures[name](), folder / name, settings, note), [*figures], cores
    )
    for name, write in files.items():
        write(folder / name)
    seal_output_folder(folder)


def figure_names(stems: Sequence[str]) -> list[str]:
    return [f"{stem}.{kind}" for stem in stems for kind in ("png", "pdf")]


def data_note(settings: Mapping[str, Any]) -> str:
    return f"Data: {Path(settings['data']).resolve().name}; {', '.join(settings['seasons'])}."


def write_trials(
    names: Sequence[str], trials: FloatArray, settings: Mapping[str, Any], path: Path
) -> None:
    """Each source's TS in each scramble."""
    variables = {"ts": (("name", "trial"), trials)}
    with written_whole(path) as unfinished:
        xr.Dataset(variables, {"name": list(names)}, netcdf_stamp(settings)).to_netcdf(unfinished)
