"""The search of a source for any number of flares. docs/flares.md explains it."""

from nucalib.frequentist.flares.injection import FlareInjection, FlareSimulator, MovedEvents
from nucalib.frequentist.flares.likelihood import Flare, FlareFit, FlareRatio, FlareSettings
from nucalib.frequentist.flares.profile import flare_intervals
from nucalib.frequentist.flares.search import FlareSample, FlareSearch

__all__ = [
    "Flare",
    "FlareFit",
    "FlareInjection",
    "FlareRatio",
    "FlareSample",
    "FlareSearch",
    "FlareSettings",
    "FlareSimulator",
    "MovedEvents",
    "flare_intervals",
]
