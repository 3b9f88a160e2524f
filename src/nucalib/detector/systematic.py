"""A systematic angular error, added in quadrature to every AngErr."""

from dataclasses import replace

import numpy as np

from nucalib.detector.events import Events
from nucalib.detector.seasons import Detector
from nucalib.detector.smearing import ANG_ERR, OFFSET, Smearing


def widened_events(events: Events, systematic: float) -> Events:
    """Return the events with AngErr = √(AngErr² + systematic²), in radians."""
    return replace(events, ang_err=np.hypot(events.ang_err, systematic)) if systematic else events


def widened_detector(detector: Detector, systematic: float) -> Detector:
    """Return the detector of `widened_events`, whose offsets grow in proportion to AngErr."""

    def widened(smearing: Smearing) -> Smearing:
        lower, upper = smearing.lower.copy(), smearing.upper.copy()
        ang_err = np.maximum((lower[:, ANG_ERR] + upper[:, ANG_ERR]) / 2, 1e-6)
        for edges in (lower, upper):
            edges[:, OFFSET] = np.minimum(
                edges[:, OFFSET] * np.hypot(1, systematic / ang_err), np.pi
            )
            edges[:, ANG_ERR] = np.hypot(edges[:, ANG_ERR], systematic)
        return replace(smearing, lower=lower, upper=upper)

    return detector.with_smearing(widened) if systematic else detector
