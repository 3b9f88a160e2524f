"""The flux of atmospheric neutrinos, from a table such as MCEq's."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from nucalib.arrays import FloatArray, midpoints
from nucalib.errors import InputError
from nucalib.site import HORIZON_MARGIN_DEG, SOUTH_POLE, UNKNOWN_SITE, Site
from nucalib.sky.declination_table import DeclinationTable
from nucalib.sky.spectra import PowerLaw, cell_nodes

FLUX_UNITS = "GeV-1 cm-2 s-1 sr-1"
_DECLINATIONS, _HOUR_ANGLES = 181, 96


@dataclass(frozen=True, eq=False)
class Atmosphere:
    """`flux[cos_zenith, energy]` in /GeV/cm²/s/sr, and the site whose sky it fills."""

    cos_zenith: FloatArray
    energy: FloatArray
    flux: FloatArray
    site: Site = SOUTH_POLE

    def total_flux(self, bounds: PowerLaw) -> float:
        """Φ_a: the table's flux between the bounds of a spectrum, over the whole sky, in /cm²/s."""
        log_edges = np.linspace(np.log10(bounds.energy_min), np.log10(bounds.energy_max), 2001)
        table = self._at_south_pole(log_edges, bounds)
        sin_dec = np.concatenate([[-1], table.sin_dec, [1]])
        return float(2 * np.pi * np.trapezoid(table.at(sin_dec).sum(axis=1), sin_dec))

    def cell_intensity(self, log_edges: FloatArray, bounds: PowerLaw) -> DeclinationTable:
        """Flux per steradian in each cell of true energy; zero outside the table's energies.

        Away from the poles it is the mean over the part of a sidereal day that a declination spends
        below the horizon, when a selection of upgoing events has all of its area.
        """
        table = self._at_south_pole(log_edges, bounds)
        if self.site == SOUTH_POLE:
            return table
        if math.isnan(self.site.latitude_deg):
            raise InputError(UNKNOWN_SITE)
        dec = np.linspace(-np.pi / 2, np.pi / 2, _DECLINATIONS)
        cos_zenith = _path_below_horizon(math.radians(self.site.latitude_deg), dec)
        return DeclinationTable(np.sin(dec), table.at(-cos_zenith).mean(axis=1))

    def _at_south_pole(self, log_edges: FloatArray, bounds: PowerLaw) -> DeclinationTable:
        """There, sin δ = −cos(zenith)."""
        energy, width = cell_nodes(log_edges, bounds.energy_min, bounds.energy_max)
        log_flux = [
            np.interp(np.log(energy), np.log(self.energy), row, left=-np.inf, right=-np.inf)
            for row in np.log(np.maximum(self.flux[::-1], 1e-300))
        ]
        return DeclinationTable(-self.cos_zenith[::-1], np.exp(log_flux) * width)


def _path_below_horizon(latitude: float, dec: FloatArray) -> FloatArray:
    """cos(zenith) as [declination, time], at even steps from setting to the lowest point.

    cos(zenith) = sin φ sin δ + cos φ cos δ cos(hour angle). Sky that never sets gets its lowest.
    """
    middle, swing = math.sin(latitude) * np.sin(dec), math.cos(latitude) * np.cos(dec)
    horizon = math.sin(math.radians(HORIZON_MARGIN_DEG))
    setting = np.arccos(np.clip((horizon - middle) / swing, -1, 1))
    hour_angle = midpoints(np.linspace(setting, np.pi, _HOUR_ANGLES + 1, axis=1))
    return np.asarray(middle[:, None] + swing[:, None] * np.cos(hour_angle))


def read_atmosphere(path: Path) -> Atmosphere:
    """Read a netCDF file with `flux(cos_zenith, energy)`, in GeV and /GeV/cm²/s/sr."""
    try:
        table = xr.load_dataset(path, engine="netcdf4")["flux"]
        table = table.transpose("cos_zenith", "energy").sortby(["cos_zenith", "energy"])
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not a netCDF file with a variable flux(cos_zenith, energy)."
        ) from error
    for variable, expected in ((table, FLUX_UNITS), (table["energy"], "GeV")):
        if (units := variable.attrs.get("units", expected)) != expected:
            raise InputError(f"{path}: {variable.name} is in {units}; give it in {expected}.")
    cos_zenith, energy, flux = (
        np.asarray(column, float) for column in (table["cos_zenith"], table["energy"], table)
    )
    if not (np.isfinite(flux).all() and flux.min() >= 0 and flux.max() > 0 and energy[0] > 0):
        raise InputError(f"{path}: flux must be finite and not negative, at positive energies.")
    if not ((np.diff(cos_zenith) > 0).all() and (np.diff(energy) > 0).all()):
        raise InputError(f"{path}: cos_zenith and energy must each list distinct numbers.")
    if not (-1 <= cos_zenith[0] <= -0.9 and 0.9 <= cos_zenith[-1] <= 1):
        raise InputError(
            f"{path}: cos_zenith runs from {cos_zenith[0]:g} to {cos_zenith[-1]:g}; it must cover "
            "-1 to 1, since the atmospheric flux is normalised over the whole sky."
        )
    return Atmosphere(cos_zenith, energy, flux)
