"""The telescope: its response, uptime and events, and what it makes of a flux."""

from nucalib.detector.events import Events
from nucalib.detector.formats.icecube import read_detector, read_events
from nucalib.detector.likelihood.folding import Selection
from nucalib.detector.response import Response
from nucalib.detector.seasons import Detector, Season, Uptime

__all__ = [
    "Detector",
    "Events",
    "Response",
    "Season",
    "Selection",
    "Uptime",
    "read_detector",
    "read_events",
]
