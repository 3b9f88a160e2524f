"""What a command finds, and the units of its columns, which follow from their names."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from nucalib.errors import InputError
from nucalib.sky.spectra import SPECTRAL_PARAMETERS

if TYPE_CHECKING:
    from astropy.table import QTable

# The first pattern that a name holds gives its unit.
_UNITS = {
    r"^log|_basis$|relative_error": "",
    r"_deg$": "deg",
    r"_gev$|^energy_m(in|ax)$": "GeV",
    **{f"^{p.name}": p.unit for p in SPECTRAL_PARAMETERS if p.unit},
    r"mjd|_days|^t0_|^sigma_t_": "d",
    r"^fluence": "TeV / cm2",
    r"^flux": "1 / (GeV cm2 s)",
    r"^luminosity": "erg / s",
    r"^(diffuse|atmospheric)_flux": "1 / (cm2 s)",
}
_VARIABLES = {"spectrum/flux": "1 / (GeV cm2 s)", "spectrum/energy": "GeV", "spectrum/seen": "GeV"}
_VARIABLES |= {f"observed_data/{name}": "rad" for name in ("ra", "dec", "ang_err")}


def unit_of(name: str) -> str:
    """Return the unit of a result's column, as astropy writes it; "" for a pure number."""
    return next((unit for pattern, unit in _UNITS.items() if re.search(pattern, name)), "")


def label_units(tree: xr.DataTree) -> xr.DataTree:
    """Give the variables of a posterior the attribute `units`, in place."""
    for group in {"posterior", "prior", "summary"} & set(tree.children):
        for name, variable in tree[group].data_vars.items():
            if unit := unit_of(str(name)):
                variable.attrs["units"] = unit
    for path, unit in _VARIABLES.items():
        group, name = path.split("/")
        if group in tree.children and name in tree[group].variables:
            tree[path].attrs["units"] = unit
    return tree


@dataclass(frozen=True, eq=False)
class Result[Q]:
    """The answer to a `query`. `tables` go by the names of their CSV files.

    `settings` are all that it depends on, and `notes` say what was read, assumed and ignored.
    """

    query: Q
    settings: dict[str, Any]
    notes: list[str]
    tables: dict[str, pd.DataFrame]

    @property
    def summary(self) -> pd.DataFrame:
        return self.tables["summary"]

    @property
    def units(self) -> dict[str, str]:
        """The unit of each column that has one, in any of the tables."""
        names = (str(name) for table in self.tables.values() for name in table.columns)
        return {name: unit for name in names if (unit := unit_of(name))}

    def quantities(self, table: str = "summary") -> "QTable":
        """Return one of the tables with astropy's units, and any `position` as a SkyCoord."""
        from astropy.coordinates import SkyCoord
        from astropy.table import QTable

        if table not in self.tables:
            raise InputError(f"table is {table!r}; choose from {', '.join(self.tables)}.")
        frame = self.tables[table].infer_objects()
        columns = {
            name: cells.to_numpy() if cells.dtype.kind in "biuf" else cells.fillna("").to_numpy(str)
            for name, cells in frame.items()
        }
        units = {k: u for k, u in self.units.items() if k in frame and frame[k].dtype.kind in "iuf"}
        found = QTable(columns, units=units)
        if {"ra_deg", "dec_deg"} <= units.keys():
            found["position"] = SkyCoord(found["ra_deg"], found["dec_deg"])
        return found
