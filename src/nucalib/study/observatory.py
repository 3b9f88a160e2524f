"""The detector, sky and selection that a config describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nucalib.config import Config
from nucalib.config.physics import SelectionConfig
from nucalib.config.study import BUILTIN
from nucalib.detector import Detector, Selection, read_detector
from nucalib.detector.builtin import builtin_detector
from nucalib.detector.seasons import SECONDS_PER_YEAR
from nucalib.sky import Backgrounds, Cosmology, PowerLaw, Region, SkyModel, Source, read_atmosphere
from nucalib.sky.builtin_atmosphere import builtin_atmosphere


@dataclass(frozen=True, eq=False)
class Observatory:
    """What every simulation and fit of a study shares. `backgrounds` are the true values."""

    detector: Detector
    sky: SkyModel
    backgrounds: Backgrounds


def configured_detector(config: Config) -> Detector:
    builtin = config.detector == BUILTIN
    detector = builtin_detector() if builtin else read_detector(Path(config.detector))
    if config.seasons is not None:
        detector = detector.only(config.seasons)
    if config.livetime is not None:
        detector = detector.with_livetime(config.livetime * SECONDS_PER_YEAR)
    return detector


def configured_observatory(config: Config, detector: Detector | None = None) -> Observatory:
    """A job passes the `detector` that the workflow has stored, and so needs no cache."""
    settings = config.sky
    source, background = settings.source_spectrum, settings.background_spectrum
    builtin = config.atmosphere == BUILTIN
    sky = SkyModel(
        atmosphere=builtin_atmosphere() if builtin else read_atmosphere(Path(config.atmosphere)),
        source_spectrum=PowerLaw(source.energy_min, source.energy_max),
        diffuse_spectrum=PowerLaw(background.energy_min, background.energy_max),
        source_frame=source.frame,
        cosmology=Cosmology(settings.cosmology.hubble_constant, settings.cosmology.omega_matter),
    )
    diffuse = settings.diffuse
    backgrounds = Backgrounds(
        diffuse_flux=sky.diffuse_flux(diffuse.intensity, diffuse.at_energy, diffuse.index),
        diffuse_index=diffuse.index,
        atmospheric_flux=sky.tabulated_atmospheric_flux,
    )
    return Observatory(detector or configured_detector(config), sky, backgrounds)


def selection_around(sources: list[Source], settings: SelectionConfig) -> Selection:
    ra, dec = np.array([(source.ra, source.dec) for source in sources]).T
    region = Region(ra, dec, float(np.radians(settings.radius)))
    return Selection(region, float(np.log10(settings.min_energy_reco)))
