"""A statistic's p-value among scrambles: counted, or beyond them sampled or extrapolated."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.significance.rare_trials import RareTrials
from nucalib.arrays import FloatArray
from nucalib.calibration.population import after_trials, significance
from nucalib.calibration.sequential import counted_p_value
from nucalib.calibration.tails import (
    BOUND,
    COUNTED,
    RESOLVING_COUNT,
    NullDistribution,
    post_trial_p_value,
)
from nucalib.parallel import mapped
from nucalib.simulate.null_skies import Keys
from nucalib.simulate.real_sky import RealSky
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source

EXCESS_SIGMAS, EXCESS_POST_TRIAL = 3.0, 0.05
POLE_RADIUS_DEG = 1
AT_POLE = (
    f"within {POLE_RADIUS_DEG}° of a pole, scrambles leave events where they are, and a steady "
    "source can't be told from the background"
)
# A window with less than this share of its seasons has their other times to compare with.
_SHORT_WINDOW = 0.1
# A higher p-value decides nothing, so few trials that reach it are enough.
_WORTH_EXTENDING = 0.01
# Without importance sampling, scrambles grow to the first before a tail fit is trusted, and to the
# second while none passes its checks, or until a few of them are expected to reach the statistic.
_TRIALS_FOR_TAIL, _MOST_TRIALS, _GROWTH = 10_000, 100_000, 10**0.5
_NEAR_COUNT, _TRIALS_FOR_A_CORE = 5, 400


@dataclass(frozen=True)
class PValue:
    """A p-value, what it rests on, and the number of plain scrambles behind it.

    `basis` is `trials`, `tail fit`, `importance sampling` or `upper bound`.
    """

    value: float
    basis: str
    trials: int

    def columns(self) -> dict[str, Any]:
        """Return its columns in tables. If p is an upper bound, the significance is a lower one."""
        return {
            "p_value": self.value,
            "p_value_basis": self.basis,
            "significance": float(significance(self.value)),
            "n_trials": self.trials,
        }


UNTESTED = PValue(math.nan, "none: at a pole", 0)


def is_testable(source: Source, sky: RealSky | None = None) -> bool:
    """Return whether scrambles can tell a steady source here from background; see `AT_POLE`."""
    is_brief = sky is not None and bool(sky.share.max() < _SHORT_WINDOW)
    return is_brief or round(90 - abs(math.degrees(source.dec)), 9) >= POLE_RADIUS_DEG


@dataclass(eq=False)
class ScrambleTest:
    """A statistic's distribution under the null hypothesis, worked out as far as it is asked for.

    `scrambled` gives the statistic of each key's scramble. Where too few scrambles are as high,
    `rare` samples the tail. Without it the statistic must be a TS, and more scrambles get a tail
    fit.
    """

    scrambled: Callable[[Keys], FloatArray]
    seed: int
    rare: Callable[[], RareTrials] | None = None
    cores: int = 1
    purpose: str = "background"

    def __post_init__(self) -> None:
        self.trials: FloatArray = np.zeros(0)

    def run(self, size: int) -> FloatArray:
        """Return the statistics of the first `size` scrambles, computing any that are missing."""
        if size > self.trials.size:
            keys = scramble_keys(self.seed, size, self.purpose)[self.trials.size :]
            parts = np.array_split(keys, min(self.cores, 1 + keys.size // _TRIALS_FOR_A_CORE))
            self.trials = np.concatenate([self.trials, *mapped(self.scrambled, parts, self.cores)])
        return self.trials[:size]

    def p_value(self, observed: float, size: int, stop_early: bool = False) -> PValue:
        """Return the p-value from `size` scrambles; with `stop_early`, from as few as it needs.

        A small p-value that they don't resolve comes from importance sampling or further scrambles.
        """
        trials = self._one_by_one(size) if stop_early else self.run(size)
        counted = counted_p_value(observed, trials, stop_early)
        is_rough = counted.reaching < RESOLVING_COUNT and counted.p_value <= _WORTH_EXTENDING
        if counted.reaching and not is_rough:
            return PValue(counted.p_value, COUNTED, counted.trials)
        if self.rare is not None:
            value, basis = self._rare.p_value(observed)
            if basis == BOUND and counted.p_value < value:
                value, basis = counted.p_value, COUNTED if counted.reaching else BOUND
            return PValue(value, basis, counted.trials)
        null = self._grown(partial(_resolves, observed))
        return PValue(float(null.p_value(observed)), null.p_value_basis(observed), null.trials.size)

    def threshold(self, rate: float) -> tuple[float, float]:
        """Return the statistic that is exceeded at `rate`, and its error; NaN if unresolved."""
        if rate * self.trials.size >= 10 * RESOLVING_COUNT:
            return NullDistribution(self.trials).threshold(rate)
        if self.rare is not None:
            return self._rare.threshold(rate)
        return self._grown(lambda null: null.tail is not None).threshold(rate)

    @cached_property
    def _rare(self) -> RareTrials:
        assert self.rare is not None
        return self.rare()

    def _one_by_one(self, size: int) -> Iterator[float]:
        """In growing rounds, so that stopping early wastes little."""
        done = 0
        while done < size:
            trials = self.run(min(max(100, round(1.5 * done)), size))
            yield from trials[done:].tolist()
            done = trials.size

    def _grown(self, is_enough: Callable[[NullDistribution], bool]) -> NullDistribution:
        null = NullDistribution(self.trials)
        while not is_enough(null) and (size := null.trials.size) < _MOST_TRIALS:
            stop = _TRIALS_FOR_TAIL if size < _TRIALS_FOR_TAIL else _MOST_TRIALS
            null = NullDistribution(self.run(min(math.ceil(size * _GROWTH), stop)))
        return null


def _resolves(observed: float, null: NullDistribution) -> bool:
    """Whether a count or a tail fit gives the p-value as well as further scrambles could."""
    if null.count_reaching(observed) >= RESOLVING_COUNT:
        return True
    if null.trials.size < _TRIALS_FOR_TAIL or null.tail is None:
        return False
    p_value = float(null.p_value(observed))
    return p_value * null.trials.size >= _NEAR_COUNT or p_value * _MOST_TRIALS < 1


def with_trials_counted(
    names: Sequence[str],
    alone: Sequence[PValue],
    beside: Mapping[int, PValue],
    counted: tuple[FloatArray, FloatArray] | None = None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a list's columns of p-values, and the row `best` of population.csv.

    A source's p-value is that `beside` its neighbours if it has any, and otherwise that `alone`.
    The list's test is of no source at all, so it takes each one alone. `counted` are the statistics
    alone, observed and as [source, scramble], which let the sources' correlations count.
    """
    lone = pd.DataFrame([one.columns() for one in alone])
    own = pd.DataFrame([beside.get(k, one).columns() for k, one in enumerate(alone)])
    tested, ranks, skies = lone["p_value"].notna().to_numpy(), np.full(len(lone), np.nan), 0
    if counted is not None and tested.sum() > 1:
        ranks[tested] = post_trial_p_value(counted[0][tested], counted[1][tested])
        skies = counted[1].shape[1]
    if len(own) > 1:
        is_blended = np.isin(np.arange(len(own)), list(beside))
        own = own.join(post_trial_columns(own, np.where(is_blended, np.nan, ranks), skies))
        if beside:
            own["p_value_alone"] = lone["p_value"].where(is_blended)
            own["p_value_alone_basis"] = lone["p_value_basis"].where(is_blended)
    return own, best_source(lone.assign(name=list(names)), ranks, skies)


def best_source(sources: pd.DataFrame, counted: FloatArray, skies: int) -> dict[str, Any]:
    """Return the row `best` of population.csv: the source with the lowest post-trial p-value.

    The arguments are those of `post_trial_columns`, and `sources` has a `name` too.
    """
    sources = sources.join(post_trial_columns(sources, counted, skies))
    best = sources.sort_values(["p_post_trial", "p_value"], kind="stable").iloc[0]
    return {
        "test": "best",
        "statistic": best["p_value"],
        "p_value": best["p_post_trial"],
        "p_value_basis": best["p_post_trial_basis"],
        "significance": best["significance_post_trial"],
        "n_sources": int(sources["p_value"].count()),
        "name": best["name"],
    }


def post_trial_columns(
    sources: pd.DataFrame, counted: FloatArray | None = None, skies: int = 0
) -> pd.DataFrame:
    """Return `p_post_trial`, its basis and its significance, for rows with a `PValue`'s columns.

    `counted` and `skies` are those of `after_trials`. A source with no p-value is no trial.
    """
    p_value, basis = sources["p_value"].to_numpy(float), sources["p_value_basis"].to_numpy(str)
    tests = max(int(sources["p_value"].count()), 1)
    value, basis = after_trials(p_value, basis, tests, counted, skies)
    columns = {"p_post_trial": value, "p_post_trial_basis": basis}
    return pd.DataFrame(columns | {"significance_post_trial": significance(value)}, sources.index)


def is_excess(row: Mapping[Any, Any]) -> bool:
    """Return whether a row of results has 3σ and, if it is one of a list, p < 0.05 after trials."""
    after = row.get("p_post_trial", 0.0)
    return bool(row.get("significance", 0.0) >= EXCESS_SIGMAS and after < EXCESS_POST_TRIAL)
