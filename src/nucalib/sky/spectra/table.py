"""A user's tabulated spectrum, or a family of them with one parameter."""

from dataclasses import dataclass, field

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, Floats, bin_index
from nucalib.errors import InputError
from nucalib.sky.spectra.base import Spectrum
from nucalib.sky.spectra.parameter import Parameter

# A flux of zero, and any beyond a member's own energies, is this far below its peak in E² dN/dE.
_LOG_FLOOR = -60.0
# Below this, a flux is only the interpolation between a row of zero and its neighbour.
_LOG_NEGLIGIBLE = -20.0

# Each table has its own range, to which the prior is cut, and whose middle is the default.
PARAMETER = Parameter(
    name="parameter",
    default=np.nan,
    bounds=None,
    prior={"distribution": "uniform", "centre": 0, "width": 1, "min": -1e300, "max": 1e300},
    words="table's parameter",
    tex="p",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class TabulatedSpectrum(Spectrum):
    """`members` are (ln E, ln dN/dE), at rising `values` of the parameter.

    ln dN/dE is interpolated linearly in ln E and in the parameter. A fit's normalisation is free,
    so each member is scaled to peak at E² dN/dE = 1; `log_peaks` are the peaks that were stated.
    """

    name = "table"
    declared = (PARAMETER,)
    values: FloatArray
    members: tuple[tuple[FloatArray, FloatArray], ...] = field(repr=False)
    log_peaks: FloatArray = field(repr=False)
    parameter: Floats

    def log_members(self, energy: Floats) -> FloatArray:
        """Return ln dN/dE of each member at energies in GeV, along a new first axis."""
        log_energy = np.log(energy * self.stretch)
        floor = _LOG_FLOOR - 2 * log_energy
        tables = [np.interp(log_energy, *member, -np.inf, -np.inf) for member in self.members]
        return np.asarray(np.maximum(tables, floor) + 2 * np.log(self.pivot))

    def log_shape(self, energy: Floats) -> FloatArray:
        members = self.log_members(energy)
        if self.values.size == 1:
            return np.asarray(members[0])
        below = bin_index(self.values, self.parameter)
        share = (self.parameter - self.values[below]) / np.diff(self.values)[below]
        point = np.arange(members[0].size).reshape(members[0].shape)
        lower, upper = (members.reshape(len(members), -1)[k, point] for k in (below, below + 1))
        return np.asarray(lower + share * (upper - lower))

    def stated_flux(self, energy: Floats) -> FloatArray:
        """Return the table's own dN/dE at its `parameter`, read as /GeV/cm²/s; `energy` is in GeV.

        It is zero beyond the table's energies and at its rows of zero.
        """
        log_scaled = self.log_shape(energy) - 2 * np.log(self.pivot)
        is_filled = log_scaled + 2 * np.log(energy * self.stretch) > _LOG_FLOOR + 1e-6
        log_peak = np.interp(self.parameter, self.values, self.log_peaks)
        return np.asarray(np.exp(log_scaled + log_peak) * is_filled)

    def emits_at(self, energy: Floats) -> BoolArray:
        """Return whether every member has some flux at these energies, within the bounds."""
        log_sed = self.log_members(energy) + 2 * self.log_ratio(energy)
        return np.asarray(self.contains(energy) & (log_sed > _LOG_NEGLIGIBLE).all(axis=0))


def tabulated_spectrum(
    rows: FloatArray, name: str, bounds: tuple[float, float], parameter: float | None = None
) -> TabulatedSpectrum:
    """Return the spectra of `rows` of energy in GeV, dN/dE and parameter, within `bounds` in GeV.

    `parameter` is by default the middle of its range. Errors call the table `name`.
    """
    (energy, flux, values), (energy_min, energy_max) = rows.T, bounds
    members, log_peaks = [], []
    for value in np.unique(values):
        own = np.flatnonzero(values == value)
        own = own[np.argsort(energy[own])]
        if own.size < 2 or not np.diff(energy[own]).all() or not flux[own].any():
            which = f" at parameter {value:g}" if np.ptp(values) else ""
            raise InputError(
                f"{name}: the spectrum{which} needs two or more energies, each listed once, and "
                "some flux; a family of spectra needs a column called parameter."
            )
        log_energy, sed = np.log(energy[own]), flux[own] * energy[own] ** 2
        log_sed = np.log(np.maximum(sed / sed.max(), np.exp(_LOG_FLOOR)))
        members.append((log_energy, log_sed - 2 * log_energy))
        log_peaks.append(np.log(sed.max()))
    low, high = max(energy_min, energy.min()), min(energy_max, energy.max())
    if low >= high:
        raise InputError(
            f"{name} runs from {energy.min():g} to {energy.max():g} GeV, outside the bounds of "
            "sky.source_spectrum."
        )
    if parameter is None:
        parameter = (values.min() + values.max()) / 2
    if not values.min() <= parameter <= values.max():
        raise InputError(
            f"Config key sky.source_spectrum.parameter is {parameter:g}; that of {name} runs from "
            f"{values.min():g} to {values.max():g}."
        )
    return TabulatedSpectrum(
        low,
        high,
        values=np.unique(values),
        members=tuple(members),
        log_peaks=np.array(log_peaks),
        parameter=parameter,
    )
