"""A source's Bayes factor on one fixed grid: the statistic that ranks a sky among its scrambles.

It orders skies nearly as the log odds of n̄ ≥ 1 do, at half the cost, and it stays finite when the
prior rules out n̄ < 1. Ranks give exact p-values whatever the grid's own error.
"""

from collections.abc import Callable

import numpy as np

from nucalib.arrays import midpoints
from nucalib.bayes.conditional import Conditional
from nucalib.bayes.detection import log_sum_exp
from nucalib.bayes.model import Model
from nucalib.bayes.zoom import grid_points
from nucalib.detector import Events
from nucalib.detector.folding import REACH_IN_ANG_ERR
from nucalib.sky.angles import separation

# Along each axis of shape, by the number of such axes; and along log n̄.
_SHAPE_NODES, _COUNT_NODES = (0, 10, 6, 4), 32
# Fewer events change no likelihood, and more are beyond any scramble.
_LOG_COUNTS = (-3.0, 6.0)


def log_bayes_factor(model: Model) -> Callable[[Events], float]:
    """Of a model's one source against none, up to a constant, with the backgrounds held fixed."""
    centre, source, priors = model.sources[0], model.components[0], model.priors
    levels = midpoints(np.linspace(0, 1, _SHAPE_NODES[len(source.shape)] + 1))
    shape = grid_points([priors[column].quantile(levels) for column in source.shape])
    offset = np.log(source.count_per_norm(shape))
    low, high = (bound + offset for bound in priors[source.norm].bulk(4))
    first, last = np.maximum(low, _LOG_COUNTS[0]), np.minimum(high, _LOG_COUNTS[1])
    first, last = np.where(first < last, (first, last), (low, high))
    log_norm = np.linspace(first - offset, last - offset, _COUNT_NODES, axis=1)
    log_weight = priors[source.norm].log_density(log_norm) + np.log(last - first)[:, None]
    theta = np.array([[prior.middle for prior in priors]])

    def statistic(events: Events) -> float:
        # Farther events hardly bear on the source, and would take most of the time.
        offset = separation(centre.ra, centre.dec, events.ra, events.dec)
        events = events[np.flatnonzero(offset < REACH_IN_ANG_ERR * events.ang_err)]
        given = Conditional.given(model.mixture(events), model.groups[0], theta)
        return float(log_sum_exp((given.log_likelihood(shape, log_norm) + log_weight).ravel()))

    return statistic
