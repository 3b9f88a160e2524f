"""The sky, the spectrum and the selection that a config describes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.config import Config
from nucalib.config.fields import BUILTIN
from nucalib.config.physics import SelectionConfig, SourceSpectrum
from nucalib.detector import Selection
from nucalib.io.tables import read_table
from nucalib.site import Site
from nucalib.sky import Backgrounds, Cosmology, Region, SkyModel, Source, read_atmosphere
from nucalib.sky.builtin_atmosphere import builtin_atmosphere
from nucalib.sky.spectra import SPECTRA, PowerLaw, Spectrum, TabulatedSpectrum
from nucalib.sky.spectra.table import tabulated_spectrum
from nucalib.sky.spectrum_files import HEADINGS, spectrum_rows


def configured_sky(config: Config, site: Site) -> SkyModel:
    """Return the shapes of the sources' and the backgrounds' fluxes, as seen from a site."""
    settings, builtin = config.sky, config.atmosphere == BUILTIN
    source, background = settings.source_spectrum, settings.background_spectrum
    atmosphere = builtin_atmosphere() if builtin else read_atmosphere(Path(config.atmosphere))
    return SkyModel(
        atmosphere=replace(atmosphere, site=site),
        source_spectrum=configured_spectrum(source),
        diffuse_spectrum=PowerLaw(background.energy_min, background.energy_max),
        source_frame=source.frame,
        cosmology=Cosmology(settings.cosmology.hubble_constant, settings.cosmology.omega_matter),
    )


def true_backgrounds(config: Config, sky: SkyModel) -> Backgrounds:
    """Return the diffuse and atmospheric fluxes that simulated skies have."""
    diffuse = config.sky.diffuse
    return Backgrounds(
        diffuse_flux=sky.diffuse_flux(diffuse.intensity, diffuse.at_energy, diffuse.index),
        diffuse_index=diffuse.index,
        atmospheric_flux=sky.tabulated_atmospheric_flux,
    )


def selection_around(sources: Sequence[Source], settings: SelectionConfig) -> Selection:
    """Return the union of a circle about each source, with the cut on Ê."""
    ra, dec = np.array([(source.ra, source.dec) for source in sources]).T
    region = Region(ra, dec, float(np.radians(settings.radius)))
    return Selection(region, float(np.log10(settings.min_energy_reco)))


def configured_spectrum(settings: SourceSpectrum) -> Spectrum:
    """Return the sources' spectrum in the config's frame, with the default index if it has one."""
    bounds = settings.energy_min, settings.energy_max
    kind = next(kind for kind in SPECTRA if kind.name == settings.shape)
    values = {key: value for key, value in settings if key in kind.parameters}
    if kind is TabulatedSpectrum:
        rows = np.array(settings.table_rows) if settings.table_rows else _read(settings)[0]
        return tabulated_spectrum(rows, settings.table or "spectrum", bounds, **values)
    if kind.depends_on_pivot:
        values["pivot"] = settings.pivot
    return kind(*bounds, **values)


def spectrum_notes(settings: SourceSpectrum) -> list[str]:
    """Return a line on how the spectrum's file was read, if there is one."""
    return [] if settings.table is None else [_read(settings)[1]]


def _read(settings: SourceSpectrum) -> tuple[FloatArray, str]:
    column = None if settings.table_column is None else str(settings.table_column)
    table = read_table(Path(settings.table or ""), HEADINGS)
    return spectrum_rows(table, settings.table_units, column)
