"""The far tail of any statistic, by subset simulation (Au and Beck 2001).

Each level keeps the trials above a rising threshold, and Markov chains that never fall below it
bring them back to the full number. A rare rate is then a product of common ones. Nothing need be
known of the statistic, but the trials of a level are correlated, so the errors are wider than
those of importance sampling.
"""

from collections.abc import Callable

import numpy as np

from nucalib.calibration.importance import WeightedTrials

_KEPT_SHARE, _AIMED_ACCEPTANCE = 0.2, 0.4
# Fewer trials above a threshold can't stand for all that lies there.
_FEWEST_KEPT = 10
# The scatter between a level's chains misses the correlation between levels, which is as large.
_VARIANCE_FACTOR = 3.0


def split_trials[State](
    statistic: Callable[[State], float],
    draw: Callable[[], State],
    redraw: Callable[[State, float], State],
    size: int,
    lowest_rate: float,
    rng: np.random.Generator,
) -> WeightedTrials:
    """Return weighted trials down to `lowest_rate`, from `size` of them at each level.

    `draw` gives an independent state. `redraw` replaces a share of a state's parts at random, and
    must leave the distribution of `draw` as it is. The levels end early if the statistic's values
    tie, as at its maximum.
    """
    states = [draw() for _ in range(size)]
    values, chain = np.array([statistic(state) for state in states]), np.arange(size)
    rate, variance, share, levels = 1.0, 0.0, 0.5, []
    while rate > lowest_rate:
        threshold = np.sort(values)[-round(_KEPT_SHARE * size) - 1]
        if np.sum(values > threshold) < _FEWEST_KEPT:
            threshold = values[values < threshold].max(initial=-np.inf)
        above = values > threshold
        if above.sum() < _FEWEST_KEPT or above.all():
            break
        levels.append((values[~above], rate, variance))
        scatter = np.sum(np.bincount(chain, above - above.mean()) ** 2) / above.sum() ** 2
        rate, variance = rate * above.mean(), variance + _VARIANCE_FACTOR * scatter
        ends = [(states[k], values[k]) for k in rng.permutation(np.flatnonzero(above))]
        states, chain = [], np.arange(size) % len(ends)
        values = np.empty(size)
        for step, number in enumerate(chain):
            proposed = redraw(ends[number][0], share)
            if accepted := (value := statistic(proposed)) > threshold:
                ends[number] = proposed, value
            share = min(share * np.exp(0.02 * (accepted - _AIMED_ACCEPTANCE)), 1.0)
            states.append(ends[number][0])
            values[step] = ends[number][1]
    levels.append((values, rate, variance))
    statistics, rates, variances = zip(*levels, strict=True)
    sizes = list(map(len, statistics))
    log_weight = np.log(np.repeat(rates, sizes) * sum(sizes) / size)
    return WeightedTrials(np.concatenate(statistics), log_weight, np.repeat(variances, sizes))
