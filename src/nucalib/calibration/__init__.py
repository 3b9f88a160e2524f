"""Plain statistics on arrays of trials, shared by every method. Nothing here knows of neutrinos."""

from nucalib.calibration.intervals import (
    equal_tailed_interval,
    highest_density_interval,
    mean_with_error,
)
from nucalib.calibration.rates import Rate, binomial_rate
from nucalib.calibration.thresholds import (
    TooFewTrials,
    calibrated_rate,
    detection_threshold,
    trials_needed,
)

__all__ = [
    "Rate",
    "TooFewTrials",
    "binomial_rate",
    "calibrated_rate",
    "detection_threshold",
    "equal_tailed_interval",
    "highest_density_interval",
    "mean_with_error",
    "trials_needed",
]
