"""A Monte Carlo p-value that takes only the trials it needs (Besag and Clifford 1991)."""

from collections.abc import Iterable
from dataclasses import dataclass

# So many trials that reach the statistic give a p-value to about 20%.
_ENOUGH_REACHING, _FEWEST_TRIALS = 20, 100


@dataclass(frozen=True)
class CountedP:
    """With none `reaching`, the p-value is only an upper bound."""

    p_value: float
    reaching: int
    trials: int


def counted_p_value(statistic: float, trials: Iterable[float], stop_early: bool) -> CountedP:
    """Under the null hypothesis, P(p ≤ x) ≤ x, whether or not it stops early."""
    reaching = size = 0
    for size, value in enumerate(trials, start=1):
        reaching += value >= statistic
        if stop_early and reaching >= _ENOUGH_REACHING and size >= _FEWEST_TRIALS:
            if size > _FEWEST_TRIALS:
                return CountedP(reaching / size, reaching, size)
            break
    return CountedP((1 + reaching) / (1 + size), reaching, size)
