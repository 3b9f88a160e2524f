"""When a source emits."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Window:
    """Emission at a constant rate from MJD `start` to `stop`, and none at other times."""

    start: float = -math.inf
    stop: float = math.inf


STEADY = Window()
