"""How often tracks come from each zenith angle. cos(zenith) > 0 is a track that goes down."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.config.tracks import PriorConfig
from nucalib.errors import InputError
from nucalib.io.tables import read_table

COSINES = np.linspace(-1, 1, 2001)


@dataclass(frozen=True)
class ZenithPrior:
    """Rates per steradian at `COSINES`, which together integrate to 1 over the sphere."""

    muons: FloatArray
    neutrinos: FloatArray

    @property
    def muons_per_neutrino(self) -> float:
        """All atmospheric muons, for each muon that goes up."""
        upward = COSINES <= 0
        return _integral(self.muons) / _integral(self.neutrinos[upward], COSINES[upward])


def muon_shape(cos_zenith: FloatArray) -> FloatArray:
    """The zenith distribution of atmospheric muons at AMANDA's depth, unnormalised."""
    c = cos_zenith.clip(1e-3)
    return np.asarray(c**1.67721 * np.exp(-0.778393 / c))


def builtin_prior(muons_per_neutrino: float) -> ZenithPrior:
    """Atmospheric muons from above, and neutrinos' muons evenly from every direction."""
    muons = muon_shape(COSINES)
    neutrinos = np.full(COSINES.size, _integral(muons) / muons_per_neutrino / (2 * np.pi))
    return _normalised(muons, neutrinos)


def read_prior(path: Path) -> ZenithPrior:
    """A table of `cos_zenith, rate`, in any unit per steradian, interpolated in ln(rate).

    Above the horizon, whatever exceeds the rate at the horizon counts as atmospheric muons.
    """
    table = read_table(path, {"cos_zenith": "coszenith", "rate": "rate"})
    cosines, rates = table["cos_zenith"], table["rate"]
    cosine, rate = cosines.numbers(), rates.numbers()
    cosines.require(abs(cosine) <= 1, "it lies between -1 and 1")
    cosines.require(~pd.Index(cosine).duplicated(), "it is listed twice")
    rates.require(rate > 0, "a rate must be above 0, or no evidence could outweigh it")
    if cosine.min(initial=0) > -0.9 or cosine.max(initial=0) < 0.9:
        raise InputError(f"{path}: cos_zenith must run from -1 (upgoing) to 1 (downgoing).")
    order = np.argsort(cosine)
    total = np.exp(np.interp(COSINES, cosine[order], np.log(rate[order])))
    neutrinos = np.where(COSINES > 0, np.minimum(total, total[COSINES.size // 2]), total)
    return _normalised(total - neutrinos, neutrinos)


def configured_prior(settings: PriorConfig) -> ZenithPrior:
    if settings.table == "builtin":
        return builtin_prior(settings.muons_per_neutrino)
    return read_prior(Path(settings.table))


def _normalised(muons: FloatArray, neutrinos: FloatArray) -> ZenithPrior:
    total = _integral(muons + neutrinos)
    return ZenithPrior(muons / total, neutrinos / total)


def _integral(rate: FloatArray, cosines: FloatArray = COSINES) -> float:
    return float(2 * np.pi * np.trapezoid(rate, cosines))
