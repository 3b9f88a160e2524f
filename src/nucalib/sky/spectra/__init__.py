"""Energy spectra, a file for each. The config, the priors, tables and plots all read `SPECTRA`.

The config imports this package, so it may import nothing slower than NumPy.
"""

from nucalib.sky.spectra.base import Spectrum, cell_nodes
from nucalib.sky.spectra.broken_power_law import BrokenPowerLaw
from nucalib.sky.spectra.cutoff import CutoffPowerLaw
from nucalib.sky.spectra.log_parabola import LogParabola
from nucalib.sky.spectra.parameter import Parameter, distinct
from nucalib.sky.spectra.power_law import PowerLaw
from nucalib.sky.spectra.table import TabulatedSpectrum

# In the order of the constants in stan/parts/spectra.stan.
SPECTRA: tuple[type[Spectrum], ...] = (
    PowerLaw,
    CutoffPowerLaw,
    BrokenPowerLaw,
    LogParabola,
    TabulatedSpectrum,
)
# The spectra that a name alone selects, as in `--spectrum cutoff`.
FORMULA_NAMES = tuple(kind.name for kind in SPECTRA if kind is not TabulatedSpectrum)
SPECTRAL_PARAMETERS = distinct(parameter for kind in SPECTRA for parameter in kind.declared)

__all__ = [
    "FORMULA_NAMES",
    "SPECTRA",
    "SPECTRAL_PARAMETERS",
    "Parameter",
    "PowerLaw",
    "Spectrum",
    "TabulatedSpectrum",
    "cell_nodes",
]
