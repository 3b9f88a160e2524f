"""A Monte Carlo p-value that takes only the trials it needs (Besag and Clifford 1991)."""

from collections.abc import Iterable
from dataclasses import dataclass

# So many trials that reach the statistic give a p-value to about 20%.
_ENOUGH_REACHING, _FEWEST_TRIALS = 20, 100


@dataclass(frozen=True)
class CountedP:
    """A p-value from `trials`, of which `reaching` were as high; an upper bound if none was."""

    p_value: float
    reaching: int
    trials: int


def counted_p_value(statistic: float, trials: Iterable[float], stop_early: bool) -> CountedP:
    """Return (1 + k) / (1 + n), where k of the n trials are at least `statistic`.

    With `stop_early` it takes 100 trials, or if those hold fewer than 20 such, stops at the 20th
    and returns 20 / n. Either way, P(p ≤ x) ≤ x under the null hypothesis.

    >>> counted_p_value(2.5, [1.0, 2.0, 3.0], stop_early=False)
    CountedP(p_value=0.5, reaching=1, trials=3)
    """
    reaching = size = 0
    for size, value in enumerate(trials, start=1):
        reaching += value >= statistic
        if stop_early and reaching >= _ENOUGH_REACHING and size >= _FEWEST_TRIALS:
            if size > _FEWEST_TRIALS:
                return CountedP(reaching / size, reaching, size)
            break
    return CountedP((1 + reaching) / (1 + size), reaching, size)
