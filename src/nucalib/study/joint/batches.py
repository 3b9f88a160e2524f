"""Runs a batch of joint fits. Each gives a row for the whole list, then one for each source."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from nucalib.arrays import BoolArray, FloatArray
from nucalib.bayes import fit
from nucalib.bayes.quantities import source_quantities
from nucalib.bayes.summary import LIMIT_LEVEL
from nucalib.config import Config
from nucalib.simulate import stream
from nucalib.sky.catalogue import Entry
from nucalib.study.batches import Row, logged_rows
from nucalib.study.joint.models import with_truths
from nucalib.study.joint.skies import JointSkies, scenario_config
from nucalib.study.methods.bayes import detection_columns
from nucalib.study.methods.estimate_columns import summary_columns
from nucalib.study.observatory import Observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.tables.ranks import rank_columns

# The `source` of the whole list's row; sources count from 1.
WHOLE_LIST = 0


def run_joint_batch(
    config: Config,
    observatory: Observatory,
    populations: Sequence[Sequence[Entry]],
    scenario: Scenario,
    numbers: range,
    executable: Path,
) -> pd.DataFrame:
    """Replicate r has the sources of population r mod their number."""
    config = scenario_config(config, scenario)

    @lru_cache(maxsize=16)
    def skies_of(population: int) -> JointSkies:
        entries = with_truths(config, observatory, populations[population])
        return JointSkies(config, observatory, scenario, entries)

    def rows_of(number: int) -> list[Row]:
        skies = skies_of(number % len(populations))
        labels = {
            "scenario": scenario.name,
            "kind": scenario.kind,
            "case": scenario.case,
            "simulator": config.simulator,
            "replicate": number,
            "population": number % len(populations),
            "n_sources": len(skies.entries),
        }
        own = _fitted_rows(skies, number, executable) if skies.entries else [_empty_row()]
        return [labels | row for row in own]

    return logged_rows(rows_of, numbers)


def _fitted_rows(skies: JointSkies, number: int, executable: Path) -> list[dict[str, Any]]:
    """The list's `bayes_statistic` is its sources' greatest, so it asks whether any is detected."""
    replicate = skies.replicate(number)
    rng = stream(skies.config.seed, skies.scenario.name, number, "bayes")
    result, events = fit(skies.model, replicate.events, rng, executable), replicate.events
    counts = source_quantities(result.model, result.theta)["n"]
    total, estimates = counts.sum(axis=1), result
    if skies.interval_model is not skies.model:
        estimates = fit(skies.interval_model, events, rng, executable, odds=False)
        counts = source_quantities(estimates.model, estimates.theta)["n"]
    converged = result.converged and estimates.converged

    def row(draws: FloatArray, truth: float, log_odds: float, own: BoolArray) -> dict[str, Any]:
        energies = events.log_energy_reco[own]
        return {
            "n_signal": energies.size,
            "top_log_energy": energies.max() if energies.size else np.nan,
            **_estimate_columns(draws, truth, log_odds),
            "bayes_converged": converged,
        }

    whole = {
        "source": WHOLE_LIST,
        "name": "",
        "n_events": len(events),
        **{f"bayes_{name}": value for name, value in detection_columns(result).items()},
        **row(
            counts.sum(axis=1), replicate.true_n.sum(), result.log_odds.max(), events.component >= 0
        ),
        # Half a draw on each side keeps the odds finite.
        "bayes_total_log_odds": logit((np.sum(total >= 1) + 0.5) / (total.size + 1)),
    }
    if replicate.theta is not None:
        whole |= rank_columns(result, replicate.theta)
    return [whole] + [
        {"source": k + 1, "name": source.name}
        | row(counts[:, k], replicate.true_n[k], result.log_odds[k], events.component == k)
        for k, source in enumerate(result.model.sources)
    ]


def _estimate_columns(draws: FloatArray, truth: float, log_odds: float) -> dict[str, Any]:
    return {
        "true_n": truth,
        "bayes_statistic": log_odds,
        "bayes_p_detect": expit(log_odds),
        **summary_columns("bayes_n", draws, truth),
        "bayes_n_lower_bound": np.quantile(draws, 1 - LIMIT_LEVEL),
    }


def _empty_row() -> dict[str, Any]:
    """A list with no source detects nothing, and its total is exactly zero."""
    return {
        "source": WHOLE_LIST,
        "name": "",
        "n_events": 0,
        "n_signal": 0,
        "top_log_energy": np.nan,
        **_estimate_columns(np.zeros(1), 0.0, -np.inf),
        "bayes_converged": True,
        "bayes_total_log_odds": -np.inf,
        "bayes_attempts": 0,
    }
