"""Thresholds far into the tail, and the sources that reach them, from weighted skies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from nucalib.arrays import FloatArray, IntArray
from nucalib.bayes import Model
from nucalib.bayes.conditions import fit_conditions
from nucalib.bayes.quantities import source_quantities
from nucalib.calibration import binomial_rate
from nucalib.calibration.importance import LEAST_EFFECTIVE_TRIALS, WeightedTail
from nucalib.calibration.population import p_value_of, significance
from nucalib.config import Config
from nucalib.simulate import stream
from nucalib.study.mixture_skies import REACH_EVENTS, REACH_INDEX
from nucalib.study.observatory import Observatory
from nucalib.study.scenarios import tail_scenarios
from nucalib.study.skies import scenario_skies
from nucalib.study.stored_calibration import Calibration, NullTrials
from nucalib.study.tables.detection import scenario_labels

# The false-detection rate of each quantity's threshold, and the power that is asked at it.
REACHES = {
    "sensitivity": (0.5, 0.9),
    "discovery_3sigma": (float(p_value_of(3)), 0.5),
    "discovery_5sigma": (float(p_value_of(5)), 0.5),
}
_RESAMPLES = 40


def tail_results(
    config: Config, observatory: Observatory, fits: pd.DataFrame
) -> tuple[Calibration, dict[str, pd.DataFrame]]:
    """The calibration to store, and the tables of the target `tail`."""
    trials, parts = [], []
    for scenario in (s for s in tail_scenarios(config) if s.kind == "mixture"):
        skies = fits[fits["scenario"] == scenario.name]
        model = scenario_skies(config, observatory, scenario).model
        columns = skies[["bayes_statistic", "log_weight"]].to_numpy().T
        trials.append(NullTrials(scenario.name, fit_conditions(model), columns[0], columns[1]))
        parts.append(
            {
                "tail_thresholds": tail_thresholds(skies, config.tail.rates),
                "tail_fixed_alpha": tail_at_alpha(skies, logit(config.calibration.alpha)),
                "tail_reach": tail_reach(skies, model, stream(config.seed, scenario.content)),
            }
        )
    tables = {name: pd.concat([p[name] for p in parts], ignore_index=True) for name in parts[0]}
    plain = fits.loc[fits["kind"] == "background", "bayes_statistic"].to_numpy()
    tables["tail_plain"] = plain_check(plain, parts[0]["tail_thresholds"])
    return Calibration(trials), tables


def weighted_tail(skies: pd.DataFrame) -> WeightedTail:
    return WeightedTail.of(skies["bayes_statistic"].to_numpy(), skies["log_weight"].to_numpy())


def tail_thresholds(skies: pd.DataFrame, rates: Sequence[float]) -> pd.DataFrame:
    """α for each rate, from one scenario. A rate that the weights don't resolve gets none."""
    tail, rows = weighted_tail(skies), []
    for target in rates:
        log_odds = tail.threshold(target)
        rate = tail.rate(log_odds)
        resolved = 1.0 if rate.effective_trials >= LEAST_EFFECTIVE_TRIALS else np.nan
        low, high = tail.threshold_interval(target)
        found = {"threshold": expit(log_odds), "log_odds": log_odds, "log_odds_lo": low}
        found |= {"log_odds_hi": high, "rate": rate.value, "rate_lo": rate.lo, "rate_hi": rate.hi}
        rows.append(
            scenario_labels(skies)
            | {"target_rate": target, "sigma": significance(target)}
            | {name: resolved * value for name, value in found.items()}
            | {"n_trials": len(skies), "effective_trials": rate.effective_trials}
            | {"n_flagged": int((~skies["bayes_converged"]).sum())}
        )
    return pd.DataFrame(rows)


def tail_at_alpha(skies: pd.DataFrame, log_odds: float) -> pd.DataFrame:
    """The false-detection rate of a fixed threshold."""
    rate = weighted_tail(skies).rate(log_odds)
    found = {
        "rate": rate.value,
        "rate_lo": rate.lo,
        "rate_hi": rate.hi,
        "sigma": significance(rate.value),
    }
    row = {"alpha": expit(log_odds), **found, "effective_trials": rate.effective_trials}
    return pd.DataFrame([scenario_labels(skies) | row])


def tail_reach(skies: pd.DataFrame, model: Model, rng: np.random.Generator) -> pd.DataFrame:
    """Sensitivity and discovery potentials of an E⁻² source, with errors from resampled skies."""
    statistic, null = skies["bayes_statistic"].to_numpy(), skies["log_weight"].to_numpy()
    weights = np.exp(skies[[f"log_weight_{k}" for k in range(REACH_EVENTS.size)]].to_numpy())

    def reach(kept: IntArray, rate: float, power: float) -> float:
        threshold = WeightedTail.of(statistic[kept], null[kept]).threshold(rate)
        curve = (statistic[kept] > threshold) @ weights[kept] / weights[kept].sum(axis=0)
        rising = np.maximum.accumulate(curve)
        return float(np.exp(np.interp(power, rising, np.log(REACH_EVENTS), np.nan, np.nan)))

    theta = np.zeros((1, len(model.priors)))
    theta[0, model.components[0].shape] = model.components[0].shape_at(REACH_INDEX)
    unit = source_quantities(model, theta)
    resamples = rng.integers(len(skies), size=(_RESAMPLES, len(skies)))
    rows = []
    for quantity, (rate, power) in REACHES.items():
        events = reach(np.arange(len(skies)), rate, power)
        error = np.std([reach(resample, rate, power) for resample in resamples], ddof=1)
        flux = events * unit["flux_1tev"].item() / unit["n"].item()
        found = {"events": events, "flux_1tev": flux, "relative_error": error / events}
        rows.append(scenario_labels(skies) | {"gamma": REACH_INDEX, "quantity": quantity} | found)
    return pd.DataFrame(rows)


def plain_check(plain: FloatArray, thresholds: pd.DataFrame) -> pd.DataFrame:
    """The statistic of plain background skies, against the thresholds that weighted skies gave."""
    own = thresholds[thresholds["target_rate"] * plain.size >= 1].dropna(subset="log_odds")
    rates = [binomial_rate((plain > log_odds).sum(), plain.size) for log_odds in own["log_odds"]]
    table = own[
        ["dec_deg", "redshift", "target_rate", "log_odds", "rate", "rate_lo", "rate_hi"]
    ].assign(
        n_plain=len(plain),
        n_false=[rate.count for rate in rates],
        plain_rate=[rate.value for rate in rates],
        plain_lo=[rate.lo for rate in rates],
        plain_hi=[rate.hi for rate in rates],
    )
    overlap = (table["plain_lo"] <= table["rate_hi"]) & (table["rate_lo"] <= table["plain_hi"])
    return table.assign(agree=overlap)
