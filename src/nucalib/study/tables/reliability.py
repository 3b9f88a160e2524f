"""Whether probabilities mean what they say: of things given p, a fraction p should be true."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from nucalib.arrays import FloatArray, bin_index
from nucalib.bayes import Fit
from nucalib.bayes.associations import source_probabilities
from nucalib.calibration import binomial_rate
from nucalib.calibration.rates import clustered_rate
from nucalib.simulate import SimulatedEvents
from nucalib.study.tables.detection import threshold_table

EDGES = np.array([0, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1])
_DRAWS = 100
_COLUMNS = [
    *("claim", "p_lo", "p_hi", "n_trials", "n_true", "stated"),
    *("fraction", "fraction_lo", "fraction_hi", "false_fraction_above"),
]


def association_columns(fit: Fit, binned: bool) -> dict[str, float]:
    """The log odds of the best-associated event, and if `binned`, sums in each bin of `EDGES`."""
    assert isinstance(fit.events, SimulatedEvents)
    probability = source_probabilities(fit, _DRAWS)
    columns = {"event_log_odds": float(logit(min(probability.max(initial=0), 1)))}
    if binned:
        bins, size = bin_index(EDGES, probability), EDGES.size - 1
        sums = {"events": None, "stated": probability, "true": fit.events.component == 0}
        for name, weights in sums.items():
            for k, total in enumerate(np.bincount(bins, weights, minlength=size)):
                columns[f"bin{k}_{name}"] = float(total)
    return columns


def reliability_table(prior_fits: pd.DataFrame) -> pd.DataFrame:
    """For events' associations and for detections, from skies drawn from the prior.

    `false_fraction_above` is the false share of all claims with a probability of `p_lo` or more.
    """
    rows = []
    detection = prior_fits["bayes_p_detect"].to_numpy()
    present = prior_fits["true_n"].to_numpy() >= 1
    for k, (low, high) in enumerate(pairwise(EDGES)):
        events, stated, true = (
            prior_fits[f"bayes_bin{k}_{name}"].to_numpy() for name in ("events", "stated", "true")
        )
        own = bin_index(EDGES, detection) == k
        for claim, rate, total in (
            ("association", clustered_rate(true, events), stated.sum()),
            ("detection", binomial_rate(present[own].sum(), own.sum()), detection[own].sum()),
        ):
            if rate.trials:
                counts = rate.trials, rate.count, total / rate.trials
                rows.append([claim, low, high, *counts, rate.value, rate.lo, rate.hi, np.nan])
    table = pd.DataFrame(rows, columns=_COLUMNS).sort_values(["claim", "p_lo"], ignore_index=True)
    above = table[::-1].groupby("claim")[["n_true", "n_trials"]].cumsum()
    return table.assign(false_fraction_above=1 - above["n_true"] / above["n_trials"])


def event_threshold_table(fits: pd.DataFrame, target_rates: Sequence[float]) -> pd.DataFrame:
    """α of equation 7: background alone gives an event above it in the target share of skies."""
    labels = [
        "scenario",
        "replicate",
        "kind",
        "simulator",
        "dec_deg",
        "redshift",
        "bayes_converged",
    ]
    statistic: FloatArray = fits["bayes_event_log_odds"].to_numpy()
    table = threshold_table(fits[labels].assign(bayes_statistic=statistic), target_rates)
    return table.assign(threshold=expit(table["statistic_threshold"]))
