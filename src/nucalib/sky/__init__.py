"""What arrives at Earth: sources, spectra, distances, diffuse and atmospheric flux, angles."""

from nucalib.sky.atmosphere import Atmosphere, read_atmosphere
from nucalib.sky.cosmology import Cosmology
from nucalib.sky.model import Backgrounds, SkyModel, Source
from nucalib.sky.region import Region
from nucalib.sky.spectra import PowerLaw, Spectrum

__all__ = [
    "Atmosphere",
    "Backgrounds",
    "Cosmology",
    "PowerLaw",
    "Region",
    "SkyModel",
    "Source",
    "Spectrum",
    "read_atmosphere",
]
