"""Weighted empty skies that carry each method's false-detection rate out to 5σ."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import count

import numpy as np
import pandas as pd

from nucalib.analysis.methods.bayes.bayes_factor import BayesFactor
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.significance.rare_trials import RareTrials, rare_trials
from nucalib.arrays import FloatArray
from nucalib.calibration.importance import WeightedTrials, subsampled
from nucalib.calibration.splitting import split_trials
from nucalib.simulate.null_skies import Keys, Placed
from nucalib.simulate.scramble import scrambled_ra
from nucalib.study.energetic_events import EnergeticEvents
from nucalib.study.methods.choice import Method
from nucalib.study.scrambled_skies import ScrambledSkies
from nucalib.study.skies import NearEvents, Skies

TAIL_COLUMNS = ["method", "statistic", "log_weight", "log_variance"]
# Importance sampling resolves each of these rates, and so all between them.
_RATES = (1e-3, 1e-5, 1e-7, 1e-9)
# A guide needs far more effective skies than its subsample is to have.
_ENOUGH, _ENOUGH_TO_GUIDE = 40, 150
# Plain skies serve rates from this up.
_COUNTED_RATE = 0.02
# With fewer trials in a level, subset simulation is too rough.
_LEAST_LEVEL = 500


def tail_rows(
    skies: Skies, place: int | None, methods: Mapping[str, Method], size: int
) -> pd.DataFrame:
    """Return `TAIL_COLUMNS` for the test at `place`. Each method's weights have a mean of 1.

    Our statistics follow the Bayes factor, so on scrambles they share its importance sampling. Any
    other statistic, and any on simulated skies, gets subset simulation.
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
) -> dict[str, WeightedTrials]:
    """The Bayes factor is quick, and has many thousand skies. The others fit some of a guide's.

    They hide a source's events from its background, which lifts a rare event far more than the
    Bayes factor knows. So a guide has a background in which no event has its own say.
    """
    analysis, rng = skies.analysis, skies.rng(0, "tail", place)
    if place is not None:
        analysis = analysis.only([analysis.sources[place]])
    sky = analysis.sample.real_sky
    cross_fitted = sky.in_window_of(sky.cross_fit.estimate(analysis.config.likelihood))
    factor = BayesFactor.of(analysis.model, sky, cross_fitted)
    rates = [rate for rate in analysis.config.calibration.target_rates if rate < _COUNTED_RATE]

    def trials_of(name: str) -> WeightedTrials:
        seed = int(rng.integers(2**63))
        if name == "bayes_factor":
            return bayes_factor(analysis).rare_trials(seed)().weighted(_RATES, _ENOUGH)
        guide = factor.rare_trials(seed)() if place is None else _guide(factor, name, seed)

        @cache
        def statistic(trial: int) -> float:
            near = skies.scramble(*guide.scramble(trial))
            return methods[name](skies.empty_replicate(trial, near, place))["statistic"]

        trials = guide.weighted(sorted(rates, reverse=True) or [_COUNTED_RATE], _ENOUGH_TO_GUIDE)
        return subsampled(trials, statistic, size, rates, rng)

    return {name: trials_of(name) for name in methods}


def _guide(factor: BayesFactor, method: str, seed: int) -> RareTrials:
    """A lone source's log odds of n̄ ≥ 1, or else its greatest ln L, on the Bayes factor's grid."""
    (grid,) = factor.grids
    assert grid.weights is not None
    sides = np.array([grid.counts.ravel() < 1, grid.counts.ravel() >= 1])
    grid = replace(grid, weights=grid.weights * sides + 1e-300 if method == "bayes" else None)

    def statistic(keys: Keys, placed: Placed) -> FloatArray:
        values = grid.skies.evaluate(grid.log_factors, keys, placed)
        return np.asarray(values[:, 1] - values[:, 0] if method == "bayes" else values.max(axis=1))

    return rare_trials(statistic, grid.skies, grid.background, [grid.density.source], seed)()


def _split(skies: Skies, place: int | None, method: Method, size: int) -> WeightedTrials:
    rng, numbers = skies.rng(0, "tail", place), count()

    def statistic(near: NearEvents) -> float:
        return method(skies.empty_replicate(next(numbers), near, place))["statistic"]

    def mix(near: NearEvents, new: NearEvents, share: float) -> NearEvents:
        """Each event, near the sources or not, has this chance to take its place in the new sky."""
        key = rng.integers(2**64, dtype=np.uint64)
        old_moves, new_moves = (
            scrambled_ra(key, one.row) < math.tau * share for one in (near, new)
        )
        return NearEvents.concatenate([near[~old_moves], new[new_moves]])

    analysis, plain = skies.analysis, partial(skies.empty_sky, rng)
    size, lowest = max(2 * size, _LEAST_LEVEL), 2 * min(analysis.config.calibration.target_rates)
    if place is None or not isinstance(skies, ScrambledSkies):
        return split_trials(statistic, [plain], mix, size, lowest, rng)
    radius = analysis.selection.region.radius
    energetic = EnergeticEvents.of(analysis.sample.real_sky, analysis.sources[place], radius)

    def tilted() -> NearEvents:
        return skies.scramble(rng.integers(2**64, dtype=np.uint64), energetic.draw(rng))

    def weight(near: NearEvents) -> float:
        return 1 / (1 + energetic.density_ratio(near))

    return split_trials(statistic, [plain, tilted], mix, size, lowest, rng, weight)
