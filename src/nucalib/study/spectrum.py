"""The sources' spectrum that a config describes."""

from pathlib import Path

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.config.physics import SourceSpectrum
from nucalib.io.tables import read_table
from nucalib.sky.spectra import BrokenPowerLaw, CutoffPowerLaw, LogParabola, PowerLaw, Spectrum
from nucalib.sky.spectrum_files import HEADINGS, spectrum_rows
from nucalib.sky.spectrum_tables import tabulated_spectrum


def configured_spectrum(settings: SourceSpectrum) -> Spectrum:
    bounds = settings.energy_min, settings.energy_max
    if settings.shape == "table":
        rows = np.array(settings.table_rows) if settings.table_rows else _read(settings)[0]
        return tabulated_spectrum(rows, settings.table or "spectrum", bounds, settings.parameter)
    return {
        "power_law": PowerLaw(*bounds),
        "cutoff": CutoffPowerLaw(*bounds, cutoff_energy=settings.cutoff_energy),
        "broken_power_law": BrokenPowerLaw(
            *bounds, index_above=settings.index_above, break_energy=settings.break_energy
        ),
        "log_parabola": LogParabola(*bounds, curvature=settings.curvature, pivot=settings.pivot),
    }[settings.shape]


def spectrum_notes(settings: SourceSpectrum) -> list[str]:
    """Return a line on how the spectrum's file was read, if there is one."""
    return [] if settings.table is None else [_read(settings)[1]]


def _read(settings: SourceSpectrum) -> tuple[FloatArray, str]:
    column = None if settings.table_column is None else str(settings.table_column)
    table = read_table(Path(settings.table or ""), HEADINGS)
    return spectrum_rows(table, settings.table_units, column)
