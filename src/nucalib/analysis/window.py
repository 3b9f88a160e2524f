"""A time window: the data that it holds, and fluences over them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.detector import Detector
from nucalib.detector.seasons import SECONDS_PER_DAY
from nucalib.sky.emission import FLUX_ENERGY
from nucalib.sky.time_profiles import Window

_GEV_IN_TEV = 1e3
_MOST_GAPS = 3


@dataclass(frozen=True, eq=False)
class LiveWindow:
    """From MJD `start` to `stop`, with `gaps[gap, end]` that have no uptime, the longest first."""

    start: float
    stop: float
    livetime_days: float
    gaps: FloatArray

    @classmethod
    def of(cls, detector: Detector, window: Window) -> Self:
        """`detector` has only the window's uptime. An open end is where that ends."""
        uptimes = [season.uptime for season in detector.seasons]
        first, last = np.hstack([(uptime.start, uptime.stop) for uptime in uptimes])
        start = window.start if math.isfinite(window.start) else float(first.min())
        stop = window.stop if math.isfinite(window.stop) else float(last.max())
        order = np.argsort(first, kind="stable")  # seasons may overlap
        gaps = np.column_stack(
            [[start, *np.maximum.accumulate(last[order])], [*first[order], stop]]
        )
        gaps = gaps[gaps[:, 1] > gaps[:, 0]]
        gaps = gaps[np.argsort(gaps[:, 0] - gaps[:, 1], kind="stable")]
        return cls(start, stop, sum(uptime.days for uptime in uptimes), gaps)

    def with_fluences(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add `livetime_days`, and a fluence for each flux.

        A fluence is E² dN/dE × livetime in TeV/cm², at 1 TeV or at the pivot energy.
        """
        seconds, added = self.livetime_days * SECONDS_PER_DAY, {}
        for name in table.filter(regex="^flux_(1tev|pivot)").columns:
            energy = table["pivot_energy_gev"] if "pivot" in name else FLUX_ENERGY
            added[name.replace("flux", "fluence")] = table[name] * energy**2 * seconds / _GEV_IN_TEV
        return table.assign(livetime_days=self.livetime_days, **added)

    def __str__(self) -> str:
        span, lengths = self.stop - self.start, self.gaps[:, 1] - self.gaps[:, 0]
        places = max(1, 2 - math.floor(math.log10(span)))
        text = (
            f"The window from MJD {self.start:.{places}f} to {self.stop:.{places}f} has a livetime "
            f"of {_duration(self.livetime_days)}"
        )
        if not lengths.size:
            return f"{text}, with no gap."
        notable = self.gaps[:_MOST_GAPS][lengths[:_MOST_GAPS] >= min(0.02 * span, lengths[0])]
        longest = ", ".join(f"{_duration(b - a)} from MJD {a:.{places}f}" for a, b in notable)
        count = "1 gap" if lengths.size == 1 else f"{lengths.size:,} gaps"
        return (
            f"{text}. It has no data for {_duration(lengths.sum())} in {count} (the longest: "
            f"{longest}); fluences count only the livetime."
        )


def _duration(days: float) -> str:
    return f"{days:,.1f} days" if days >= 1 else f"{days * SECONDS_PER_DAY:,.5g} s"
