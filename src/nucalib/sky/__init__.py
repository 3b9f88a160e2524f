"""What arrives at Earth: sources, spectra, distances, diffuse and atmospheric flux, angles.

The config reads `sky.spectra`, and every job reads the config. So that it need not wait for xarray
and SciPy, the names from other modules are imported when first asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nucalib.sky.spectra import PowerLaw, Spectrum

_HOMES = {
    "Atmosphere": "atmosphere",
    "read_atmosphere": "atmosphere",
    "Cosmology": "cosmology",
    "Backgrounds": "model",
    "SkyModel": "model",
    "Source": "model",
    "Region": "region",
}

if TYPE_CHECKING:
    from nucalib.sky.atmosphere import Atmosphere, read_atmosphere
    from nucalib.sky.cosmology import Cosmology
    from nucalib.sky.model import Backgrounds, SkyModel, Source
    from nucalib.sky.region import Region
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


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
