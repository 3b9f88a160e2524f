"""Weighted empty skies that carry each method's false-detection rate out to 5σ."""

import math
from collections.abc import Mapping
from functools import cache, partial
from itertools import count

import numpy as np
import pandas as pd

from nucalib.analysis.methods.bayes.bayes_factor import BayesFactor
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.calibration.importance import WeightedTrials, subsampled
from nucalib.calibration.splitting import split_trials
from nucalib.simulate.scramble import scrambled_ra
from nucalib.study.energetic_events import EnergeticEvents
from nucalib.study.methods.choice import Method
from nucalib.study.scrambled_skies import ScrambledSkies
from nucalib.study.skies import NearEvents, Skies

TAIL_COLUMNS = ["method", "statistic", "log_weight", "log_variance"]
# Importance sampling resolves each of these rates, and so all between them.
_RATES = (1e-3, 1e-5, 1e-7, 1e-9)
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
    Bayes factor knows. So their guide is that factor over a background in which no event has its
    own say.
    """
    analysis, rng = skies.analysis, skies.rng(0, "tail", place)
    if place is not None:
        analysis = analysis.only([analysis.sources[place]])
    sky = analysis.sample.real_sky
    cross_fitted = sky.in_window_of(sky.cross_fit.estimate(analysis.config.likelihood))
    own, guide = (
        factor.rare_trials(int(rng.integers(2**63)))()
        for factor in (bayes_factor(analysis), BayesFactor.of(analysis.model, sky, cross_fitted))
    )
    slower = {name: method for name, method in methods.items() if name != "bayes_factor"}

    @cache
    def statistics(trial: int) -> list[float]:
        replicate = skies.empty_replicate(trial, skies.scramble(*guide.scramble(trial)), place)
        return [method(replicate)["statistic"] for method in slower.values()]

    trials, rates = guide.weighted(_RATES), analysis.config.calibration.target_rates
    found = subsampled(trials, statistics, size, [r for r in rates if r < _COUNTED_RATE], rng)
    return {"bayes_factor": own.weighted(_RATES)} | dict(zip(slower, found, strict=True))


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
    size, lowest = max(size, _LEAST_LEVEL), 2 * min(analysis.config.calibration.target_rates)
    if place is None or not isinstance(skies, ScrambledSkies):
        return split_trials(statistic, [plain], mix, 2 * size, lowest, rng)
    radius = analysis.selection.region.radius
    energetic = EnergeticEvents.of(analysis.sample.real_sky, analysis.sources[place], radius)

    def tilted() -> NearEvents:
        return skies.scramble(rng.integers(2**64, dtype=np.uint64), energetic.draw(rng))

    def weight(near: NearEvents) -> float:
        return 1 / (1 + energetic.density_ratio(near))

    return split_trials(statistic, [plain, tilted], mix, size, lowest, rng, weight)
