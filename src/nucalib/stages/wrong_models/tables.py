"""What each wrong model does to false detections, power and coverage."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from nucalib.calibration import TooFewTrials, detection_threshold
from nucalib.config.checks import REFERENCE
from nucalib.study.methods.estimate_columns import covered
from nucalib.study.tables.detection import rate_columns

LEVEL = 0.9


def wrong_model_table(fits: pd.DataFrame, target_rate: float, alpha: float) -> pd.DataFrame:
    """Return each variant's false-detection rate, power and 90% coverage, a row a `measure`.

    `false_rate` and `power` use the threshold for `target_rate` that the correct model's even
    replicates give, as an unwitting user would; `power_recalibrated` uses the variant's own.
    `false_rate_fixed_alpha` counts Pr(n̄ ≥ 1) > `alpha`. A measure is left out if there are too few
    replicates for its threshold.
    """
    rows: list[dict[str, Any]] = []
    trusted = _threshold(fits[fits["variant"] == REFERENCE.name], target_rate)
    for variant, skies in fits.groupby("variant", sort=False):
        background, injected, prior = (
            skies[skies["kind"] == k] for k in ("background", "injected", "prior")
        )
        measuring = background[background["replicate"] % 2 == 1]
        measures = {
            name: (own, own["bayes_statistic"] > threshold)
            for name, own, threshold in (
                ("false_rate", measuring, trusted),
                ("false_rate_fixed_alpha", background, logit(alpha)),
                ("power", injected, trusted),
                ("power_recalibrated", injected, _threshold(skies, target_rate)),
            )
            if not np.isnan(threshold)
        }
        for parameter in ("n", "log10_luminosity", "gamma"):
            if (inside := covered(prior, parameter, LEVEL)) is not None:
                measures[f"coverage_{parameter}"] = prior, inside
        labels = {"variant": variant, "simulator": skies["simulator"].iloc[0]}
        rows += [
            labels
            | {"measure": name, "target_rate": target_rate}
            | rate_columns("rate", "count", hits.to_numpy(), own["bayes_converged"].to_numpy(bool))
            for name, (own, hits) in measures.items()
        ]
    return pd.DataFrame(rows)


def _threshold(skies: pd.DataFrame, rate: float) -> float:
    choosing = skies[(skies["kind"] == "background") & (skies["replicate"] % 2 == 0)]
    try:
        return detection_threshold(choosing["bayes_statistic"].to_numpy(), rate)
    except TooFewTrials:
        return np.nan
