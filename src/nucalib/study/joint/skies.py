"""The skies of a population's sources, which one joint model fits, and their rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from nucalib.arrays import FloatArray
from nucalib.config import Config
from nucalib.sky.catalogue import Entry
from nucalib.study.batches import Row, logged_rows, replicate_row
from nucalib.study.joint.models import expected_events, joint_analysis, regions, with_truths
from nucalib.study.methods.bayes import bayes_method
from nucalib.study.observatory import Observatory
from nucalib.study.replicates import Replicate
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import Skies, true_world
from nucalib.study.whole_sky import simulate_sky

# The `source` of the whole list's row; sources count from 1.
LIST_ROW = 0
_RANKS = "^bayes_(rank_|z_|contraction_)"
# A list with no source detects nothing, and its total is exactly zero.
_EMPTY_LIST: Row = {
    **{"source": LIST_ROW, "name": "", "bayes_converged": True},
    **dict.fromkeys(["n_events", "n_signal", "true_n", "bayes_p_detect", "bayes_attempts"], 0),
    **dict.fromkeys(["bayes_n_mean", "bayes_n_median", "bayes_n_lower_bound"], 0),
    **dict.fromkeys(["bayes_statistic", "bayes_total_log_odds"], -np.inf),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class PopulationSkies(Skies):
    """All of the `entries` emit at once. But for skies from the prior, all cases get the same."""

    observatory: Observatory
    entries: Sequence[Entry]
    config: Config

    @classmethod
    def of(
        cls, config: Config, observatory: Observatory, scenario: Scenario, entries: Sequence[Entry]
    ) -> Self:
        assert scenario.case is not None
        analysis = joint_analysis(config, observatory, entries, scenario.case)
        world = true_world(
            analysis if scenario.kind == "prior" else analysis.only(analysis.sources)
        )
        places = (None, *range(len(entries)))
        return cls(
            analysis,
            scenario,
            world,
            places,
            observatory=observatory,
            entries=entries,
            config=config,
        )

    def replicates(self, number: int) -> Iterator[Replicate]:
        whole = self.replicate(number, None)
        return (replace(whole, place=place) for place in self.places)

    def replicate(self, number: int, place: int | None = None) -> Replicate:
        kind, config, selected = self.scenario.kind, self.config, self.analysis.selection
        if kind == "prior":
            return super().replicate(number, place)
        events = simulate_sky(
            self.observatory,
            # A stated count holds before the joint fits' further cut.
            regions(config, self.entries) if kind == "stated" else selected,
            [] if kind == "background" else self.entries,
            config.simulator_kind,
            config.seed,
            *("joint", kind, number),
            stated_counts=kind == "stated",
        )
        theta = self._background_truth if kind == "background" else self._emitting
        return self._replicate(number, self.analysis, events[selected.passes(events)], theta, place)

    @cached_property
    def _emitting(self) -> FloatArray:
        theta = self._background_truth.copy()
        for place, entry in enumerate(self.entries):
            assert entry.index is not None
            events = expected_events(self.config, self.observatory, self.analysis.selection, entry)
            self._set_source(theta, place, max(events, 1e-300), entry.index)
        return theta


def run_joint_batch(
    config: Config,
    observatory: Observatory,
    populations: Sequence[Sequence[Entry]],
    scenario: Scenario,
    numbers: range,
    executable: Path,
) -> pd.DataFrame:
    """Return a row for the whole list and then one for each source, in each replicate.

    Replicate r has the sources of population r mod their number.
    """
    if scenario.kind == "prior":  # these skies check the fit itself, so they follow its likelihood
        config = config.model_copy(update={"simulator": "matched"})
    methods = {"bayes": bayes_method(executable)}

    @lru_cache(maxsize=16)
    def skies_of(population: int) -> PopulationSkies:
        entries = with_truths(config, observatory, populations[population])
        return PopulationSkies.of(config, observatory, scenario, entries)

    def rows_of(number: int) -> list[Row]:
        population, rows = number % len(populations), [_EMPTY_LIST]
        if populations[population]:
            skies = skies_of(population)
            rows = [replicate_row(skies, methods, r) | _own(r) for r in skies.replicates(number)]
        labels = {"scenario": scenario.name, "kind": scenario.kind, "case": scenario.case}
        labels |= {"simulator": config.simulator}
        counts = {"replicate": number, "population": population, "n_sources": len(rows) - 1}
        return [row | labels | counts for row in rows]

    return logged_rows(rows_of, numbers).rename(columns=lambda name: re.sub(_RANKS, r"\1", name))


def _own(replicate: Replicate) -> Row:
    """The columns of the tested source's own events, or of all sources'."""
    origin, place = replicate.events.component, replicate.place
    energies = replicate.events.log_energy_reco[origin >= 0 if place is None else origin == place]
    row: Row = {"source": LIST_ROW, "name": ""} if place is None else {"source": place + 1}
    return row | {"n_signal": energies.size, "top_log_energy": max(energies, default=np.nan)}
