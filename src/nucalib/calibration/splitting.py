"""The far tail of any statistic, by subset simulation (Au and Beck 2001).

Each level keeps the trials above a rising threshold, and Markov chains that never fall below it
bring them back to the full number. A rare rate is then a product of common ones. The statistic's
form need not be known, but it must grow in small steps. Where it doesn't, the trials come to
descend from a few of the first, and that shows in their error (Chan and Lai 2013).
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray, IntArray
from nucalib.calibration.importance import WeightedTrials

_KEPT_SHARE, _AIMED_ACCEPTANCE = 0.2, 0.4
# Fewer trials above a threshold can't stand for all that lies there.
_FEWEST_KEPT = 10
# Kinship estimates the relative variance, but is lowest in just those runs that missed something.
_VARIANCE_FACTOR, _MOST_KINSHIP = 2.0, 0.3


def split_trials[State](
    statistic: Callable[[State], float],
    draws: Sequence[Callable[[], State]],
    mix: Callable[[State, State, float], State],
    size: int,
    lowest_rate: float,
    rng: np.random.Generator,
    weight: Callable[[State], float] = lambda _: 1.0,
) -> WeightedTrials:
    """Return weighted trials down to `lowest_rate`, from `size` at each level of each of `draws`.

    A draw gives independent states, whose `weight` is the density of interest over the sum of all
    draws' densities. `mix` gives a state a random share of another's parts, and must leave each
    draw's distribution as it is. The levels end early if the statistic's values tie.
    """
    runs = [list(_levels(statistic, draw, mix, weight, size, lowest_rate, rng)) for draw in draws]
    parts = [(v, w, ancestor + size * k) for k, run in enumerate(runs) for v, w, ancestor in run]
    values, weights, ancestor = map(np.concatenate, zip(*parts, strict=True))
    rate, kinship = _at_or_above(values, weights, ancestor)
    # A run that ended early may have missed as much as a few of its last trials weigh.
    missed = _FEWEST_KEPT / 2 * max(run[-1][1].mean() for run in runs)
    # What lies beyond becomes one tie, which bounds its rate and resolves nothing.
    reach = values[(kinship > _MOST_KINSHIP) | (rate < missed)].min(initial=np.inf)
    log_weight = np.log(weights * values.size)
    return WeightedTrials(np.minimum(values, reach), log_weight, _VARIANCE_FACTOR * kinship)


def _levels[State](
    statistic: Callable[[State], float],
    draw: Callable[[], State],
    mix: Callable[[State, State, float], State],
    weight: Callable[[State], float],
    size: int,
    lowest_rate: float,
    rng: np.random.Generator,
) -> Iterator[tuple[FloatArray, FloatArray, IntArray]]:
    """The statistics, weights and ancestors of what each level leaves behind."""
    states = [draw() for _ in range(size)]
    values, ancestor = np.array([statistic(state) for state in states]), np.arange(size)
    rate, share = 1.0, 0.5
    while True:
        weights = rate / size * np.array([weight(state) for state in states])
        threshold = np.sort(values)[-round(_KEPT_SHARE * size) - 1]
        if np.sum(values > threshold) < _FEWEST_KEPT:
            threshold = values[values < threshold].max(initial=-np.inf)
        above = values > threshold
        if weights.sum() <= lowest_rate or above.sum() < _FEWEST_KEPT or above.all():
            yield values, weights, ancestor
            return
        yield values[~above], weights[~above], ancestor[~above]
        starts = rng.permutation(np.flatnonzero(above))
        ends, chain = [(states[k], values[k]) for k in starts], np.arange(size) % starts.size
        states, values, ancestor = [], np.empty(size), ancestor[starts][chain]
        rate *= above.mean()
        for step, number in enumerate(chain):
            proposed = mix(ends[number][0], draw(), share)
            if accepted := (value := statistic(proposed)) > threshold:
                ends[number] = proposed, value
            share = min(share * np.exp(0.02 * (accepted - _AIMED_ACCEPTANCE)), 1.0)
            states.append(ends[number][0])
            values[step] = ends[number][1]


def _at_or_above(
    values: FloatArray, weight: FloatArray, ancestor: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The weight from each trial up, and its kinship: the chance that two share an ancestor."""
    order = np.argsort(-values, kind="stable")
    weight, last = weight[order], np.searchsorted(-values[order], -values, side="right") - 1
    family = pd.Series(weight).groupby(ancestor[order]).cumsum().to_numpy()
    rate = weight.cumsum()[last]
    return rate, np.cumsum(weight * (2 * family - weight))[last] / rate**2
