"""A table of dN/dE or E² dN/dE, in the units that it states or that the user gives."""

import re
from dataclasses import replace

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.errors import InputError
from nucalib.io.columns import Column, Table, listed, unit_factor

MOST_ROWS = 1_000_000
_LOG, _SQUARED = r"lo?g(10)?", r"(lo?g(10)?)?(e(nu|ν)?(2|sq)|sed$|nufnu)"
HEADINGS = {
    "energy": f"energygev ({_LOG})?((neutrino|true)?energy|e(nu|ν|ref)?)",
    "flux": f"dnde e2dnde flux .*best.* .*(flux|dnde|phi|φ).*|{_SQUARED}.* f",
    "parameter": "parameter",
}
# By the power of E that multiplies dN/dE. E dN/dE is absent: an integral flux has its unit too.
_UNITS = {0: "1/(GeV cm2 s)", 2: "GeV/(cm2 s)"}
_FIX = (
    "head the columns as in 'energy [GeV], flux [1/(GeV cm2 s)]' for dN/dE or 'flux [erg/(cm2 s)]' "
    "for E² dN/dE, or give those two units with --spectrum-units"
)


def spectrum_rows(
    table: Table, units: str | None = None, chosen: str | None = None
) -> tuple[FloatArray, str]:
    """Return rows of energy in GeV, dN/dE in /GeV/cm²/s and parameter, and a line on the reading.

    `units` are the energy's and the flux's, between a comma, for a table that lacks them. Among
    several fluxes, that is read whose heading holds `chosen`, or whose column has that number.
    """
    if not 0 < len(table) <= MOST_ROWS:
        raise InputError(f"{table.name} needs an energy and a flux in up to {MOST_ROWS:,} rows.")
    stated = [unit.strip() for unit in (units or ",").split(",")]
    if len(stated) != 2:
        raise InputError(f"--spectrum-units is {units}; give two, such as 'GeV, erg/(cm2 s)'.")
    pair = _columns(table, chosen)
    (energies, log_energy), (fluxes, log_flux) = map(_with_unit, pair, stated, [table.name] * 2)
    is_squared = re.match(_SQUARED, fluxes.word) is not None
    unit = fluxes.unit
    if not unit and energies.word == "energygev" and fluxes.word in ("flux", "dnde"):
        unit = _UNITS[0]
    if is_squared and unit and unit_factor(unit, "GeV"):  # as in E2_flux_erg
        unit = f"{unit_factor(unit, 'GeV')} {_UNITS[2]}"
    if not (unit and energies.unit):
        raise InputError(f"{table.name} does not state its units; {_FIX}.")
    power = next((power for power, own in _UNITS.items() if unit_factor(unit, own)), None)
    if power is None or (is_squared and not power) or (fluxes.word == "dnde" and power):
        raise InputError(f"{table.name}: {fluxes.heading} can't have the unit {unit}; {_FIX}.")
    energy, flux = energies.numbers(), fluxes.numbers()
    log_flux |= log_energy and bool((flux < 0).all())
    for column, values, is_log in ((energies, energy, log_energy), (fluxes, flux, log_flux)):
        if is_log:
            column.require(values < 100, "that is no logarithm")
            values[:] = 10**values
    energies.require(energy > 0, "an energy lies above 0")
    fluxes.require(flux >= 0, "a flux can't be negative")
    energy *= energies.factor("GeV")
    flux *= replace(fluxes, unit=unit).factor(_UNITS[power]) / energy**power
    parameter = table["parameter"].numbers() if "parameter" in table else np.zeros(len(table))
    note = (
        f"Read a spectrum from {energy.min():.3g} to {energy.max():.3g} GeV, as "
        f"{'log10 of ' * log_flux}{'E² ' * bool(power)}dN/dE in {fluxes.unit or unit}."
    )
    return np.column_stack([energy, flux, parameter]), f"{note} {table.usage()}" if listed(
        table.columns
    ) else note


def _columns(table: Table, chosen: str | None) -> list[Column]:
    """A table of two columns with no known headings has the energy first."""
    is_unnamed = "energy" not in table and "flux" not in table and len(table.columns) > 1
    named = [column for column in table.columns if column.heading] or table.columns
    energy = named[0] if is_unnamed else table["energy"]
    others = [column for column in named if column is not energy]
    fluxes = others if is_unnamed else table.candidates("flux") or [table["flux"]]
    if energy.word == "energygev":
        fluxes = [column for column in others if column.word == "flux"] or fluxes
    if chosen is not None:
        fluxes = [column for column in others if chosen.lower() in column.heading.lower()]
        if chosen.isdecimal():
            fluxes = [c for c in others if table.columns.index(c) + 1 == int(chosen)]
    if len(fluxes) != 1:
        raise InputError(
            f"{table.name} has {listed(table.columns) or 'several columns'}; say which is the flux "
            "with --spectrum-column, by its number or a word of its heading."
        )
    table.used.extend([energy, *fluxes])
    return [energy, *fluxes]


def _with_unit(column: Column, given: str, name: str) -> tuple[Column, bool]:
    """The column with its own unit or else the `given` one, and whether it holds logarithms."""
    log = rf"(?:{_LOG}|dex)\((?P<unit>.*)\)"
    own, other = (re.sub(f"^{log}$", r"\g<unit>", unit) for unit in (column.unit, given))
    is_log = (
        re.match(f"{_LOG}(e|f|dn|phi|φ|sed|nu|neutrino|true)", column.word)
        or own != column.unit
        or other != given
    )
    for target in ("GeV", *_UNITS.values()):
        first, second = unit_factor(own, target), unit_factor(other, target)
        if own and other and first and not (second and np.isclose(first, second, atol=0)):
            raise InputError(f"{name} has {column.heading} in {own}, but --spectrum-units {other}.")
    return replace(column, unit=own or other), bool(is_log)
