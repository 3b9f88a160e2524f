"""All tables of the track study, from its fitted events."""

import numpy as np
import pandas as pd

from nucalib.analysis.methods.tracks import event_streams
from nucalib.calibration import binomial_rate
from nucalib.config import Config
from nucalib.stages.tracks.rejection import (
    Samples,
    background_tail,
    comparison_table,
    curve_table,
    purity_table,
    selection_table,
    with_interval,
)
from nucalib.stages.tracks.samples import configured_simulator, simulated_event
from nucalib.tracks.display import display_table
from nucalib.tracks.reconstruct import Reconstructor

_MODULE_EDGES = [5, 12, 18, 25, 35, 50, 80, np.inf]
_PROBABILITY_EDGES = [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1]
_MEDIAN_OVER_SIGMA = np.sqrt(2 * np.log(2))  # of a circular Gaussian


def study_tables(rows: pd.DataFrame, config: Config) -> dict[str, pd.DataFrame]:
    """Return every table of the study by name, from the rows of `fit_sample`."""
    samples = Samples.of(rows, config.tracks)
    tail = background_tail(samples)
    regimes = rows[rows["sample"] == "regimes"]
    return {
        "selections": selection_table(samples),
        "curves": curve_table(samples),
        "comparison": comparison_table(samples),
        "background_tail": tail,
        "purity": purity_table(samples, tail),
        "resolution": resolution_table(samples.signal),
        "regimes": regime_table(regimes),
        "regime_odds": regimes[["spacing", "kind", "weight", "log_odds"]],
        "reliability": reliability_table(rows[rows["sample"] == "model"]),
        "display": _displayed_events(samples, config),
    }


def resolution_table(signal: pd.DataFrame) -> pd.DataFrame:
    """Return both fits' median angular error in degrees, in bins of the number of modules.

    Only events with a fitted azimuth count. `expected_median_deg` is σ √(2 ln 2), for the median σ
    that the fit itself states.
    """
    rows = []
    for _, group in signal.groupby(pd.cut(signal["n_modules"], _MODULE_EDGES, right=False)):
        for method, prefix in (("cuts", "ml_"), ("bayes", "")):
            error, sigma = group[f"{prefix}error_deg"], group[f"{prefix}sigma_deg"]
            if count := int(error.count()):
                # The median's 95% interval, from the order statistics.
                half_width = min(0.98 / np.sqrt(count), 0.5)
                median, lo, hi = error.quantile([0.5, 0.5 - half_width, 0.5 + half_width])
                rows.append(
                    {
                        "method": method,
                        "n_modules": group["n_modules"].median(),
                        "n_events": count,
                        "median_error_deg": median,
                        "median_error_lo": lo,
                        "median_error_hi": hi,
                        "expected_median_deg": sigma.median() * _MEDIAN_OVER_SIGMA,
                        "within_expected": (error < sigma * _MEDIAN_OVER_SIGMA).sum() / count,
                    }
                )
    return pd.DataFrame(rows)


def regime_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the median error and log odds, and the efficiency of P_s > 0.5, at each spacing."""
    table = []
    for spacing, group in rows.groupby("spacing"):
        signal, muons = (group[group["kind"] == kind] for kind in ("neutrino", "single"))
        kept = binomial_rate(int((signal["log_odds"] > 0).sum()), len(signal))
        table.append(
            {
                "spacing": spacing,
                "median_modules": signal["n_modules"].median(),
                "without_azimuth": signal["azimuth_deg"].isna().mean(),
                "median_error_deg": signal["ml_error_deg"].median(),
                "signal_log_odds": signal["log_odds"].median(),
                "muon_log_odds": muons["log_odds"].median(),
                **with_interval("efficiency", kept),
            }
        )
    return pd.DataFrame(table)


def reliability_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the fraction of events that are signal, with its 95% interval, in bins of P_s."""
    table, p_signal = [], rows["p_signal"]
    for _, group in rows.groupby(pd.cut(p_signal, _PROBABILITY_EDGES, include_lowest=True)):
        share = binomial_rate(int((group["kind"] == "neutrino").sum()), len(group))
        counts = {"n_events": share.trials, "n_signal": share.count}
        table.append(
            {"p_signal": group["p_signal"].mean(), **counts, **with_interval("share", share)}
        )
    return pd.DataFrame(table)


def _displayed_events(samples: Samples, config: Config) -> pd.DataFrame:
    """Return the displays of a median signal event and the likelihood fit's best fake."""
    by_size = samples.signal.sort_values("n_modules", kind="stable")
    fakes = samples.background.sort_values("cuts", ascending=False, kind="stable")
    simulator = configured_simulator(config)
    reconstructor = Reconstructor(config.tracks, config.tracks.study.medium_name)
    tables = []
    for row in (by_size.iloc[len(by_size) // 2], fakes.iloc[0]):
        drawn = simulated_event(config, simulator, row["kind"], int(row["number"]))
        result = reconstructor.reconstruct(drawn.event, event_streams(config.seed))
        tables.append(display_table(drawn.event, result, reconstructor.medium, drawn.track))
    return pd.concat(tables)
