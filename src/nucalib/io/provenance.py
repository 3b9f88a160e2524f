"""Stored results, each stamped with its format, the package's version, the config and the seed."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from nucalib import __version__
from nucalib.errors import InputError
from nucalib.io.files import written_whole

FORMAT_VERSION = 2
# Version 2 added columns and made a study's intervals highest-density ones; both read alike.
READABLE_VERSIONS = (1, 2)


def stamp(config: Mapping[str, Any]) -> dict[str, Any]:
    """What every stored file carries. `config` is the resolved config, with its `seed`."""
    return {
        "format_version": FORMAT_VERSION,
        "nucalib_version": __version__,
        "seed": config["seed"],
        "config": dict(config),
    }


def netcdf_stamp(config: Mapping[str, Any]) -> dict[str, Any]:
    """`stamp` as netCDF attributes, which hold text and numbers but no mappings."""
    return stamp(config) | {"config": json.dumps(config)}


def write_provenance(folder: Path, config: Mapping[str, Any]) -> None:
    """Stamp a folder of CSV files."""
    with written_whole(folder / "provenance.json") as partial:
        partial.write_text(json.dumps(stamp(config), indent=2) + "\n", encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    with written_whole(path) as partial:
        safe.to_csv(partial, index=False)


def write_tables(
    tables: Mapping[str, pd.DataFrame], paths: Iterable[str], config: Mapping[str, Any]
) -> None:
    """Write to each path the table that has its name, and stamp the folder."""
    for path in map(Path, paths):
        write_csv(tables[path.stem], path)
        write_provenance(path.parent, config)


def read_tables(paths: Iterable[Path | str]) -> dict[str, pd.DataFrame]:
    """Read what `write_tables` wrote, by name. Names stay text, whatever they look like."""

    def text(cell: str) -> str:
        return re.sub(r"^'(?=[=+\-@\t\r])", "", cell)

    names = dict.fromkeys(["name", "names", "scenario", "season", "method", "against"], text)
    return {
        Path(path).stem: pd.read_csv(path, converters=names, float_precision="round_trip")
        for path in paths
    }


def write_rows(table: pd.DataFrame, path: Path, config: Mapping[str, Any]) -> None:
    """Write a tidy table as netCDF, with one dimension, `row`."""
    columns = {name: ("row", table[name].to_numpy()) for name in table.columns}
    with written_whole(path) as partial:
        xr.Dataset(columns, attrs=netcdf_stamp(config)).to_netcdf(partial)


def read_rows(path: Path) -> pd.DataFrame:
    """Read what `write_rows` wrote. `attrs["config"]` is the config that made it."""
    dataset = xr.load_dataset(path, engine="netcdf4")
    if dataset.attrs.get("format_version") not in READABLE_VERSIONS:
        raise InputError(
            f"{path} is in no format that this nucalib reads; it may need a newer one."
        )
    table = pd.DataFrame({name: column.to_numpy() for name, column in dataset.items()})
    table.attrs["config"] = json.loads(dataset.attrs["config"])
    return table
