"""The physical model: equations 1-4 of Capel et al. (2024) and the atmospheric flux."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray, Floats
from nucalib.errors import InputError
from nucalib.sky.atmosphere import Atmosphere
from nucalib.sky.cosmology import Cosmology
from nucalib.sky.declination_table import DeclinationTable
from nucalib.sky.emission import FLUX_ENERGY
from nucalib.sky.spectra import PowerLaw, Spectrum
from nucalib.sky.time_profiles import STEADY, Window

GEV_PER_ERG = 624.150907446


@dataclass(frozen=True)
class Source:
    """A place (ICRS, in radians), a spectrum and a time profile.

    Without a `spectrum` it has that of its analysis. Only a luminosity needs the redshift.
    """

    name: str
    ra: float
    dec: float
    redshift: float | None = None
    spectrum: Spectrum | None = field(default=None, compare=False)
    time: Window = STEADY


@dataclass(frozen=True)
class Backgrounds:
    """Φ_d, γ_d and Φ_a. Fluxes are in /cm²/s, over the whole sky and the backgrounds' energies.

    Φ_a is that of the atmospheric spectrum before it is `tilted`.
    """

    diffuse_flux: float
    diffuse_index: float
    atmospheric_flux: float
    atmospheric_tilt: float = 0.0

    def tilted(self, energy: FloatArray) -> FloatArray:
        """Return the factor (E / 1 TeV)^tilt on the atmospheric flux, at energies in GeV."""
        return np.asarray((energy / FLUX_ENERGY) ** self.atmospheric_tilt)


@dataclass(frozen=True, eq=False)
class SkyModel:
    """The shapes of all components; their normalisations and indices are parameters.

    The energies of `source_spectrum` hold in `source_frame`. Those of `diffuse_spectrum` hold at
    Earth, for the atmosphere too.
    """

    atmosphere: Atmosphere
    source_spectrum: Spectrum
    diffuse_spectrum: PowerLaw
    source_frame: Literal["source", "earth"]
    cosmology: Cosmology

    @cached_property
    def tabulated_atmospheric_flux(self) -> float:
        """The Φ_a at which the atmospheric flux is just the table's."""
        energy, bounds = self.atmosphere.energy, self.diffuse_spectrum
        # The flux falls so steeply that only the low end matters; tables list bins' centres.
        if not energy[0] / 1.3 <= bounds.energy_min < energy[-1]:
            raise InputError(
                f"The atmospheric table runs from {energy[0]:.3g} to {energy[-1]:.3g} GeV; it must "
                f"cover sky.background_spectrum.energy_min, which is {bounds.energy_min:g} GeV."
            )
        return self.atmosphere.total_flux(bounds)

    def spectrum_at_earth(self, source: Source) -> Spectrum:
        if self.source_frame == "earth":
            return self.source_spectrum
        return self.source_spectrum.redshifted(_redshift(source, "a spectrum in its own frame"))

    def energy_flux_per_luminosity(self, source: Source) -> float:
        """GeV /cm²/s at Earth from 1 erg/s (equation 2)."""
        distance = _distance(self.cosmology, _redshift(source, "a luminosity"))
        return GEV_PER_ERG / (4 * np.pi * distance**2)

    def flux_per_luminosity(self, source: Source, index: Floats) -> FloatArray:
        """Particles /cm²/s at Earth from 1 erg/s (equation 3)."""
        energy_flux = self.energy_flux_per_luminosity(source)
        return energy_flux / self.spectrum_at_earth(source).mean_energy(index)

    def source_cell_flux(self, source: Source, log_edges: FloatArray, index: Floats) -> FloatArray:
        """Particles /cm²/s in each cell of true energy from 1 erg/s."""
        fractions = self.spectrum_at_earth(source).cell_fractions(log_edges, index)
        return np.asarray(self.flux_per_luminosity(source, index))[..., None] * fractions

    def diffuse_cell_intensity(self, log_edges: FloatArray, index: Floats) -> FloatArray:
        """Particles /cm²/s/sr in each cell of true energy at Φ_d = 1 /cm²/s."""
        return self.diffuse_spectrum.cell_fractions(log_edges, index) / (4 * np.pi)

    def atmospheric_cell_intensity(self, log_edges: FloatArray) -> DeclinationTable:
        """Particles /cm²/s/sr in each cell of true energy at Φ_a = 1 /cm²/s."""
        # Each sky of another energy scale has a simulator of its own, which asks again.
        if (key := log_edges.tobytes()) not in self._intensities:
            table = self.atmosphere.cell_intensity(log_edges, self.diffuse_spectrum)
            values = table.values / self.tabulated_atmospheric_flux
            self._intensities[key] = DeclinationTable(table.sin_dec, values)
        return self._intensities[key]

    @cached_property
    def _intensities(self) -> dict[bytes, DeclinationTable]:
        return {}

    def diffuse_flux(self, intensity: float, energy: float, index: float) -> float:
        """Φ_d of a diffuse flux that is `intensity` /GeV/cm²/s/sr at `energy` (equation 4)."""
        return float(4 * np.pi * intensity / self.diffuse_spectrum.density(energy, index))


def _redshift(source: Source, purpose: str) -> float:
    if source.redshift is None or source.redshift <= 0:
        raise InputError(f"{source.name} needs a redshift above 0 to have {purpose}.")
    return source.redshift


@lru_cache(maxsize=4096)
def _distance(cosmology: Cosmology, redshift: float) -> float:
    """A fit asks for the same few distances at every step."""
    return float(cosmology.luminosity_distance(redshift))
