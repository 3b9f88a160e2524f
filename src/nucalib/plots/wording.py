"""Numbers as the report's sentences give them."""

import math

from nucalib.calibration import Rate


def percent(fraction: float) -> str:
    return f"{100 * fraction:.0f}%" if fraction >= 0.1 else f"{100 * fraction:.2g}%"


def counted(rate: Rate) -> str:
    """A rate with its count and interval, or a bound if nothing was counted."""
    if rate.count == 0:
        return f"0 of {rate.trials:,} (below {percent(rate.hi)} with 97.5% confidence)"
    interval = f"95% interval {percent(rate.lo)} to {percent(rate.hi)}"
    return f"{rate.count:,} of {rate.trials:,} ({percent(rate.value)}; {interval})"


def probability(value: float) -> str:
    """With enough digits to tell it from 1."""
    digits = max(2, 1 - math.floor(math.log10(max(1 - value, 1e-15))))
    return f"{value:.{digits}f}" if value > 0.1 else f"{value:.2g}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
