"""The unbinned likelihood-ratio search for point sources. docs/likelihood_ratio.md explains it."""

from nucalib.frequentist.background import model_background
from nucalib.frequentist.injection import Injection
from nucalib.frequentist.likelihood import LikelihoodRatio, SteadyFit, likelihood_ratio
from nucalib.frequentist.profile import Profile
from nucalib.frequentist.search import Sample, Search
from nucalib.frequentist.sensitivity import SignalStrength, SignalTrials
from nucalib.frequentist.signal import signal_model
from nucalib.frequentist.spectra import SpectrumFamily, spectrum_family, unit_flux

__all__ = [
    "Injection",
    "LikelihoodRatio",
    "Profile",
    "Sample",
    "Search",
    "SignalStrength",
    "SignalTrials",
    "SpectrumFamily",
    "SteadyFit",
    "likelihood_ratio",
    "model_background",
    "signal_model",
    "spectrum_family",
    "unit_flux",
]
