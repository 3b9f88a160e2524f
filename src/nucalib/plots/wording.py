"""Numbers as the report's sentences give them."""

import math

from nucalib.calibration import Rate
from nucalib.calibration.population import significance


def percent(fraction: float) -> str:
    """Return a fraction as a percentage: whole from 10% up, and to two significant digits below.

    >>> percent(0.954), percent(0.00123)
    ('95%', '0.12%')
    """
    return f"{100 * fraction:.0f}%" if fraction >= 0.1 else f"{100 * fraction:.2g}%"


def counted(rate: Rate) -> str:
    """Return a rate as text with its count and 95% interval, or an upper bound if the count is 0.

    >>> counted(Rate(count=20, trials=100, lo=0.13, hi=0.29))
    '20 of 100 (20%; 95% interval 13% to 29%)'
    """
    if rate.count == 0:
        return f"0 of {rate.trials:,} (below {percent(rate.hi)} with 97.5% confidence)"
    interval = f"95% interval {percent(rate.lo)} to {percent(rate.hi)}"
    return f"{rate.count:,} of {rate.trials:,} ({percent(rate.value)}; {interval})"


def probability(value: float) -> str:
    """Return a probability as text, with enough digits to tell it from 1.

    >>> probability(0.5), probability(0.9995), probability(0.00123)
    ('0.50', '0.99950', '0.0012')
    """
    digits = max(2, 1 - math.floor(math.log10(max(1 - value, 1e-15))))
    return f"{value:.{digits}f}" if value > 0.1 else f"{value:.2g}"


def rate_name(rate: float) -> str:
    """Return a false-detection rate as its one-sided σ if that is whole, or else as a percentage.

    >>> rate_name(0.01), rate_name(2.87e-7)
    ('1%', '5σ')
    """
    sigma = float(significance(rate))
    return f"{sigma:.0f}σ" if sigma > 2.5 and abs(sigma - round(sigma)) < 0.005 else percent(rate)


def listed(items: list[str]) -> str:
    """Return one or more items as an English list.

    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
