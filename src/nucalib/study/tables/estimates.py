"""Coverage and bias of the Bayesian estimates, from the table of replicates."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nucalib.calibration import mean_with_error
from nucalib.study.methods.estimate_columns import LEVELS, LIMIT, covered
from nucalib.study.tables.detection import by_scenario, rate_columns, scenario_labels, source_labels

PARAMETERS = (
    *("n", "log10_luminosity", "gamma"),
    *("gamma_above", "log10_cutoff_energy", "log10_break_energy", "curvature", "parameter"),
)
_LABELS = ["scenario", "truth", "dec_deg", "redshift", "simulator", "n_injected"]
_LABELS += ["gamma_injected", "parameter"]


def estimated(fits: pd.DataFrame, parameters: Sequence[str] = PARAMETERS) -> list[str]:
    """Those of the parameters that these fits had."""
    return [name for name in parameters if fits.columns.str.startswith(f"bayes_{name}_").any()]


def coverage_table(
    fits: pd.DataFrame, parameters: Sequence[str] = (*PARAMETERS, LIMIT)
) -> pd.DataFrame:
    """How often highest-density intervals, and upper limits, hold the truth.

    Intervals must do so at their level when the truth is drawn from the prior. At a fixed truth
    they need not, if the prior on the strength is a stated one.
    """
    rows = [
        labels
        | {"level": level}
        | rate_columns(
            "coverage", "n_covered", hits.to_numpy(), skies["bayes_converged"].to_numpy(bool)
        )
        for labels, skies, parameter in _by_parameter(fits, parameters)
        for level in LEVELS
        if (hits := covered(skies, parameter, level)) is not None
    ]
    rate = ["n_trials", "n_covered", "coverage", "coverage_lo", "coverage_hi", "n_flagged"]
    both_ways = ["coverage_if_flagged_no", "coverage_if_flagged_yes"]
    return pd.DataFrame(rows, columns=[*_LABELS, "level", *rate, *both_ways])


def bias_table(fits: pd.DataFrame, parameters: Sequence[str] = PARAMETERS) -> pd.DataFrame:
    """The mean of (posterior median − truth), its error, and the root-mean-square error."""
    rows = []
    for labels, skies, parameter in _by_parameter(fits, parameters):
        error = (skies[f"bayes_{parameter}_median"] - skies[f"true_{parameter}"]).to_numpy()
        rows.append([*(labels[key] for key in _LABELS), error.size, *mean_with_error(error)])
        rows[-1].append(np.sqrt(np.mean(error**2)))
    return pd.DataFrame(rows, columns=[*_LABELS, "n_trials", "bias", "bias_error", "rms_error"])


def _by_parameter(
    fits: pd.DataFrame, parameters: Sequence[str]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, str]]:
    for skies in by_scenario(fits, "injected", "fixed", "prior"):
        truth = "prior" if skies["kind"].iloc[0] == "prior" else "fixed"
        labels = scenario_labels(skies) | source_labels(skies) | {"truth": truth}
        for parameter in estimated(skies, parameters):
            yield labels | {"parameter": parameter}, skies, parameter
