"""Calibrated point-source searches for neutrino telescopes.

Inside the package angles are in radians, energies in GeV, lengths in cm, times in seconds (dates
in MJD) and luminosities in erg/s. `log_energy_*` is log10(E / GeV); other logarithms are natural.
"""

from importlib.metadata import version

__version__ = version("nucalib")
