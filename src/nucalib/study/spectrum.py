"""The sources' spectrum that a config describes."""

from pathlib import Path

from nucalib.config.physics import SourceSpectrum
from nucalib.sky.spectra import BrokenPowerLaw, CutoffPowerLaw, LogParabola, PowerLaw, Spectrum
from nucalib.sky.spectrum_tables import read_spectrum_table


def configured_spectrum(settings: SourceSpectrum) -> Spectrum:
    bounds = settings.energy_min, settings.energy_max
    if settings.table is not None:
        return read_spectrum_table(Path(settings.table), *bounds, settings.parameter)
    return {
        "power_law": PowerLaw(*bounds),
        "cutoff": CutoffPowerLaw(*bounds, cutoff_energy=settings.cutoff_energy),
        "broken_power_law": BrokenPowerLaw(
            *bounds, index_above=settings.index_above, break_energy=settings.break_energy
        ),
        "log_parabola": LogParabola(*bounds, curvature=settings.curvature, pivot=settings.pivot),
    }[settings.shape]
