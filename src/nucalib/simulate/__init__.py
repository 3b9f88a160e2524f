"""Forward simulation of events, and the random streams that it draws from."""

from nucalib.simulate.forward import (
    ATMOSPHERIC,
    DIFFUSE,
    SimulatedEvents,
    Simulator,
    SourceSimulator,
)
from nucalib.simulate.seeds import stream

__all__ = ["ATMOSPHERIC", "DIFFUSE", "SimulatedEvents", "Simulator", "SourceSimulator", "stream"]
