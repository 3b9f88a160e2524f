"""The tables of the target `calibration`, and what a user's own analysis adds to them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import WHOLE_LIST, null_conditions
from nucalib.calibration import binomial_rate
from nucalib.calibration.importance import LEAST_EFFECTIVE_TRIALS, WeightedTail, WeightedTrials
from nucalib.calibration.population import sidak
from nucalib.calibration.tails import COUNTED, RESOLVING_COUNT, SAMPLED
from nucalib.config import Config
from nucalib.study.scrambled_skies import tested_groups
from nucalib.study.stored_calibration import Calibration, NullTrials
from nucalib.study.tables.detection import (
    BAYESIAN,
    by_scenario,
    fixed_alpha_table,
    method_names,
    power_table,
    rate_columns,
    threshold_table,
)
from nucalib.study.tables.estimates import bias_table, coverage_table
from nucalib.study.tables.reliability import event_threshold_table

type Tails = Mapping[tuple[str, str], WeightedTail]

# The rows in which a list's sources count together.
ALL_SOURCES = "(all sources)"
_MISSED_FACTOR = 3
_SPLIT = "subset simulation"
_WEIGHTED = list(WeightedTrials._fields)
_STORED = {"bayes": "log_odds", "bayes_factor": "log_bayes_factor"}


def calibration_tables(
    config: Config, fits: pd.DataFrame, tails: Tails | None = None
) -> dict[str, pd.DataFrame]:
    """Return the tables by the names of their files. Only an `analysis` has `tails`."""
    settings = config.calibration
    thresholds = threshold_table(fits, settings.target_rates)
    fixed_alpha, tables = fixed_alpha_table(fits, settings.alpha), {}
    if tails is not None:
        fixed_alpha = _with_weighted_rates(fixed_alpha, tails)
        thresholds = _with_tails(thresholds, fits, tails)
        tables["list_rates"] = _list_rates(fits, thresholds)
    elif settings.engine == "stan":
        tables["event_thresholds"] = event_threshold_table(fits, settings.target_rates)
    return tables | {
        "thresholds": thresholds,
        "fixed_alpha": fixed_alpha,
        "power": _with_total_power(power_table(fits, thresholds)),
        "coverage": coverage_table(with_all_sources(fits)),
        "bias": bias_table(with_all_sources(fits)),
    }


def with_best_of_list(fits: pd.DataFrame) -> pd.DataFrame:
    """Add, for sources that are tested singly, each empty sky's greatest statistic."""
    empty = fits[fits["kind"] == "background"]
    if empty["name"].nunique() == 1 or (empty["name"] == WHOLE_LIST).any():
        return fits
    rules = {"kind": "first", "simulator": "first", "n_injected": "first"}
    for method in method_names(fits):
        rules |= {f"{method}_statistic": "max", f"{method}_converged": "all"}
    best = empty.groupby("replicate", as_index=False).agg(rules)
    best = best.assign(name=WHOLE_LIST, scenario=f"{WHOLE_LIST}: background")
    return pd.concat([best, fits], ignore_index=True)[fits.columns]


def with_all_sources(fits: pd.DataFrame) -> pd.DataFrame:
    """Add a list's injected replicates once more, as those of `ALL_SOURCES`."""
    injected = fits[fits["kind"] == "injected"]
    if "name" not in fits or injected["name"].nunique() < 2:
        return fits
    return pd.concat([_as_all_sources(injected), fits], ignore_index=True)


def weighted_tails(rows: pd.DataFrame, fits: pd.DataFrame, config: Config) -> Tails:
    """Return the tail of each test and method, from the rows of `tail_rows`."""
    tails = {}
    for (name, method), own in rows.groupby(["name", "method"], sort=False):
        tails[str(name), str(method)] = _tail(own)
    if WHOLE_LIST in set(fits["name"]) - set(rows["name"]):
        for method, own in rows.groupby("method", sort=False):
            tails[WHOLE_LIST, str(method)] = _summed(own, min(config.calibration.target_rates))
    return tails


def _summed(rows: pd.DataFrame, lowest_rate: float) -> WeightedTail:
    """The rate at which any source exceeds a high threshold is the sum of their rates.

    Where a source's trials end short of `lowest_rate`, the sum resolves only much higher rates.
    """
    values = rows.groupby("name")["statistic"]
    weight = np.exp(rows["log_weight"]) / values.transform("size")
    at_end = weight[rows["statistic"] == values.transform("max")].groupby(rows["name"]).sum()
    summed = rows.assign(log_weight=np.log(weight * len(rows) + 1e-300))
    reach = _tail(summed).threshold(_MISSED_FACTOR * at_end[at_end > lowest_rate].sum())
    return _tail(summed.assign(statistic=np.minimum(rows["statistic"], reach)))


def stored_calibration(analysis: Analysis, fits: pd.DataFrame, tails: pd.DataFrame) -> Calibration:
    """Return the plain and the weighted empty skies of each test.

    Scrambles keep the Bayes factor, and simulated skies the log odds of a source fitted alone.
    """
    method = "bayes_factor" if "bayes_factor_statistic" in fits else "bayes"
    plain = {own["name"].iloc[0]: own for own in by_scenario(fits, "background")}
    weighted, trials = dict(list(tails.groupby(["name", "method"]))), []
    for group, places in tested_groups(analysis):
        if method == "bayes" and (group.pooling or len(group.sources) > 1):
            continue
        for place in places:
            name = WHOLE_LIST if place is None else group.sources[place].name
            tested = group if place is None else group.only([group.sources[place]])
            values, statistic = plain[name][f"{method}_statistic"].to_numpy(), _STORED[method]
            conditions = null_conditions(tested)
            trials.append(NullTrials(name, conditions, values, np.zeros(values.size), statistic))
            if (own := weighted.get((name, method))) is not None:
                values, weight, variance = own[_WEIGHTED].to_numpy(float).T
                trials.append(NullTrials(name, conditions, values, weight, statistic, variance))
    return Calibration(trials)


def _tail(rows: pd.DataFrame) -> WeightedTail:
    return WeightedTail.of(*rows[_WEIGHTED].to_numpy(float).T)


def _with_tails(thresholds: pd.DataFrame, fits: pd.DataFrame, tails: Tails) -> pd.DataFrame:
    """Where few plain skies lie above a threshold, weighted ones choose it, and plain test it."""
    plain, rows = {own["name"].iloc[0]: own for own in by_scenario(fits, "background")}, []
    for row in thresholds.to_dict("records"):
        target, method = row["target_rate"], row["method"]
        rows.append(row | {"basis": "" if np.isnan(row["threshold"]) else COUNTED})
        tail = tails.get((row["name"], method))
        if tail is None or target * row["n_calibration"] >= RESOLVING_COUNT:
            continue
        threshold, (low, high) = tail.threshold(target), tail.threshold_interval(target)
        if not tail.resolves(threshold):
            continue
        skies = plain[row["name"]]
        hits = skies[f"{method}_statistic"].to_numpy() > threshold
        rate = rate_columns("rate", "n_false", hits, skies[f"{method}_converged"].to_numpy(bool))
        rows[-1] |= rate | {
            "threshold": expit(threshold) if method in BAYESIAN else threshold,
            "statistic_threshold": threshold,
            "statistic_lo": low,
            "statistic_hi": high,
            "basis": _SPLIT if tail.log_variance.any() else SAMPLED,
            "effective_trials": tail.rate(threshold).effective_trials,
            "n_calibration": tail.statistic.size,
            "binomial_lo": rate["rate_lo"],
            "binomial_hi": rate["rate_hi"],
        }
    columns = [*thresholds.columns, "basis", "statistic_lo", "statistic_hi", "effective_trials"]
    return pd.DataFrame(rows, columns=columns).astype({"n_false": "Int64", "n_flagged": "Int64"})


def _with_weighted_rates(fixed_alpha: pd.DataFrame, tails: Tails) -> pd.DataFrame:
    """Add the weighted skies' false-detection rate, where few plain ones pass α."""
    rates = np.full((len(fixed_alpha), 3), np.nan)
    for number, row in enumerate(fixed_alpha.to_dict("records")):
        tail = tails.get((row["name"], row["method"]))
        if tail and row["n_injected"] == 0 and row["n_detected"] < RESOLVING_COUNT:
            rate = tail.rate(logit(row["alpha"]))
            if rate.effective_trials >= LEAST_EFFECTIVE_TRIALS:
                rates[number] = rate.value, rate.lo, rate.hi
    return fixed_alpha.join(
        pd.DataFrame(rates, columns=["weighted_rate", "weighted_lo", "weighted_hi"])
    )


def _list_rates(fits: pd.DataFrame, thresholds: pd.DataFrame) -> pd.DataFrame:
    """How often any source passes its own threshold, in the skies that chose no threshold."""
    is_measuring = (fits["kind"] == "background") & (fits["replicate"] % 2 == 1)
    skies, rows = fits[is_measuring & (fits["name"] != WHOLE_LIST)], []
    sources = thresholds[thresholds["name"] != WHOLE_LIST]
    for (method, target), own in sources.groupby(["method", "target_rate"], sort=False):
        if own["statistic_threshold"].notna().all():
            limits = skies["name"].map(own.set_index("name")["statistic_threshold"])
            hits = (skies[f"{method}_statistic"] > limits).groupby(skies["replicate"]).any()
            rate, expected = (
                binomial_rate(hits.sum(), hits.size),
                sidak(own["target_rate"].iloc[0], len(own)),
            )
            rows.append(
                (
                    method,
                    target,
                    len(own),
                    rate.trials,
                    rate.count,
                    rate.value,
                    rate.lo,
                    rate.hi,
                    float(expected),
                )
            )
    columns = ["method", "target_rate", "n_sources", "n_trials", "n_false", "rate", "rate_lo"]
    return pd.DataFrame(rows, columns=[*columns, "rate_hi", "rate_if_independent"])


def _with_total_power(power: pd.DataFrame) -> pd.DataFrame:
    """Add the rows of `ALL_SOURCES`, in which each source has its own threshold."""
    if "name" not in power or (size := power["name"].nunique()) < 2:
        return power
    rows = []
    for _, own in _as_all_sources(power).groupby(["scenario", "method", "target_rate"], sort=False):
        if len(own) == size:
            rate = binomial_rate(own["n_detected"].sum(), own["n_trials"].sum())
            total = {"n_trials": rate.trials, "n_detected": rate.count, "power": rate.value}
            total |= {"power_lo": rate.lo, "power_hi": rate.hi, "n_flagged": own["n_flagged"].sum()}
            rows.append(own.iloc[0].to_dict() | total | own.filter(like="_if_").mean().to_dict())
    return (
        pd.concat([pd.DataFrame(rows, columns=power.columns), power], ignore_index=True)
        if rows
        else power
    )


def _as_all_sources(rows: pd.DataFrame) -> pd.DataFrame:
    scenario = f"{ALL_SOURCES}: " + rows["scenario"].str.rpartition(": ")[2]
    return rows.assign(name=ALL_SOURCES, scenario=scenario, dec_deg=np.nan, redshift=np.nan)
