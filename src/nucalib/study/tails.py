"""Weighted empty skies that carry each method's false-detection rate out to 5σ."""

import math
from collections.abc import Mapping
from itertools import count

import numpy as np
import pandas as pd

from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.arrays import FloatArray
from nucalib.calibration.splitting import split_trials
from nucalib.simulate.scramble import scrambled_ra
from nucalib.study.methods.choice import Method
from nucalib.study.scrambled_skies import ScrambledSkies
from nucalib.study.skies import NearEvents, Skies

TAIL_COLUMNS = ["method", "statistic", "log_weight", "log_variance"]
# Importance sampling resolves each of these rates, and so all between them.
_RATES = (1e-3, 1e-5, 1e-7, 1e-9)
# A level of subset simulation takes this many trials for each of `tail_replicates`.
_LEVEL_TRIALS = 2


def tail_rows(
    skies: Skies, place: int | None, methods: Mapping[str, Method], size: int
) -> pd.DataFrame:
    """Return `TAIL_COLUMNS` for the test at `place`. Each method's weights have a mean of 1.

    Our statistics follow the Bayes factor, so on scrambles they share its importance sampling. Any
    other statistic, and any on simulated skies, gets subset simulation, which assumes nothing of
    it.
    """
    if isinstance(skies, ScrambledSkies) and skies.scenario.method is None:
        found = _importance_sampled(skies, place, methods, size)
    else:
        found = {name: _split(skies, place, method, size) for name, method in methods.items()}
    parts = [
        pd.DataFrame(dict(zip(TAIL_COLUMNS, (name, *own), strict=True)))
        for name, own in found.items()
    ]
    return pd.concat(parts, ignore_index=True)


def _importance_sampled(
    skies: ScrambledSkies, place: int | None, methods: Mapping[str, Method], size: int
) -> dict[str, tuple[FloatArray, FloatArray, FloatArray]]:
    """The slower methods fit about `size` of the Bayes factor's skies, evenly spread in ln p."""
    analysis = (
        skies.analysis if place is None else skies.analysis.only([skies.analysis.sources[place]])
    )
    rng = skies.rng(0, "tail", place)
    make = bayes_factor(analysis).test(int(rng.integers(2**63))).rare
    assert make is not None
    values, log_weight = (rare := make()).weighted(_RATES)
    order, weight = np.argsort(-values, kind="stable"), np.exp(log_weight)
    rate = np.empty(values.size)
    rate[order] = weight[order].cumsum() / values.size
    chance = weight / np.maximum(rate, _RATES[-1])
    chance = np.minimum(size * chance / chance.sum(), 1)
    kept = np.flatnonzero(rng.random(chance.size) < chance)
    slower = {name: method for name, method in methods.items() if name != "bayes_factor"}
    statistics = np.zeros((len(slower), kept.size))
    for column, trial in enumerate(kept):
        replicate = skies.empty_replicate(
            int(trial), skies.scramble(*rare.scramble(int(trial))), place
        )
        statistics[:, column] = [method(replicate)["statistic"] for method in slower.values()]
    kept_weight = log_weight[kept] + np.log(kept.size / values.size / chance[kept])
    return {"bayes_factor": (values, log_weight, np.zeros(values.size))} | {
        name: (own, kept_weight, np.zeros(kept.size))
        for name, own in zip(slower, statistics, strict=True)
    }


def _split(
    skies: Skies, place: int | None, method: Method, size: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    rng, numbers = skies.rng(0, "tail", place), count()

    def statistic(near: NearEvents) -> float:
        return method(skies.empty_replicate(next(numbers), near, place))["statistic"]

    def redraw(near: NearEvents, share: float) -> NearEvents:
        """Each event, near the sources or not, has this chance to take its place in a new sky."""
        new, key = skies.empty_sky(rng), rng.integers(2**64, dtype=np.uint64)
        old_moves, new_moves = (
            scrambled_ra(key, one.row) < math.tau * share for one in (near, new)
        )
        return NearEvents.concatenate([near[~old_moves], new[new_moves]])

    lowest = min(skies.analysis.config.calibration.target_rates)
    trials = split_trials(
        statistic, lambda: skies.empty_sky(rng), redraw, _LEVEL_TRIALS * size, 10 * lowest, rng
    )
    return trials.statistic, trials.log_weight, trials.log_variance
