"""Profile intervals on a flare's parameters, by Wilks's theorem."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri

from nucalib.arrays import FloatArray
from nucalib.frequentist.flares.climb import LOG_SIGMA, T0, Near, climb
from nucalib.frequentist.flares.likelihood import Flare, FlareFit, FlareRatio

_FIRST_STEP = np.array([0.2, 3.0, 0.2, 0.15])
_GROWTH = 1.4


@dataclass(frozen=True)
class FlareIntervals:
    """`lo` and `hi` hold the ends for each parameter. An end may be the parameter's bound."""

    lo: Flare
    hi: Flare


def flare_intervals(ratio: FlareRatio, fit: FlareFit, level: float) -> list[FlareIntervals]:
    """Return each flare's intervals: where TS first falls by χ²'s quantile, with the rest profiled.

    Other flares stay at their best fit, which this one hardly affects (Abbasi et al. 2021, appendix
    D).
    """
    found = []
    for number, flare in enumerate(fit.flares):
        near = ratio.given(fit.flares[:number] + fit.flares[number + 1 :])
        top, point = climb(near, ratio.model, ratio.bounds, ratio.point_of(flare), -math.inf)
        height = top - float(chdtri(1, 1 - level)) / 2
        ends = [[_end(ratio, near, point, k, side, height) for k in range(4)] for side in (0, 1)]
        found.append(FlareIntervals(*map(ratio.flare_at, np.array(ends))))
    return found


def _end(
    ratio: FlareRatio, near: Near, point: FloatArray, parameter: int, side: int, height: float
) -> float:
    """Walk outwards from the maximum, each climb starting where the last one inside ended."""

    def held_at(value: float) -> tuple[float, FloatArray]:
        bounds = ratio.bounds.copy()
        bounds[:, parameter] = value
        score, reached = climb(near, ratio.model, bounds, point, -math.inf)
        return max(score - height, -1e6), reached

    unit = math.exp(point[LOG_SIGMA]) if parameter == T0 else 1.0
    step = (2 * side - 1) * _FIRST_STEP[parameter] * unit
    while (inside := point[parameter]) != ratio.bounds[side, parameter]:
        outside = float(np.clip(inside + step, *ratio.bounds[:, parameter]))
        above, reached = held_at(outside)
        if above < 0:
            return float(brentq(lambda x: held_at(x)[0], inside, outside, xtol=1e-3 * abs(step)))
        point, step = reached, step * _GROWTH
    return float(inside)
