"""How much signal and background each way of selecting upgoing tracks keeps.

A fake rate is the share of the triggered background that is kept.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from nucalib.arrays import BoolArray
from nucalib.calibration import Rate, binomial_rate
from nucalib.calibration.weighted import (
    efficiency_threshold,
    purity_threshold,
    reweighted_background,
    weighted_rate,
)
from nucalib.config.tracks import TracksConfig
from nucalib.tracks.prior import configured_prior

WELL_POINTED_DEG = 5.0
_METHODS = ("cuts", "bayes", "odds")
_EFFICIENCIES = (0.5, 0.8, 0.9, 0.94, 0.96, 0.97)


@dataclass(frozen=True)
class Samples:
    """Signal and background events, with a score for each method that is higher for signal.

    `cuts` is the likelihood fit's worst quality variable, `bayes` is ln of the best upgoing over
    the best downgoing maximum, and `odds` is ln(P_s / P_b). A NaN passes no threshold. The
    background's weights add up to 1.
    """

    signal: pd.DataFrame
    background: pd.DataFrame
    settings: TracksConfig

    @classmethod
    def of(cls, rows: pd.DataFrame, settings: TracksConfig) -> Self:
        """Return the scored events of `fit_sample`, with the configured mix of backgrounds."""
        study = settings.study
        shares = {"bundle": study.bundle_share, "coincident": study.coincident_share}
        shares["single"] = 1 - sum(shares.values())
        signal = rows[rows["sample"] == "neutrino"]
        background = rows[rows["sample"].isin(shares)].copy()
        totals = background.groupby("kind")["weight"].transform("sum")
        background["weight"] *= background["kind"].map(shares) / totals
        typical = _qualities(signal).median()
        lowest = settings.survivor_log_ratio
        return cls(_scored(signal, typical, lowest), _scored(background, typical, lowest), settings)

    def kept(self, method: str, threshold: float) -> dict[str, Any]:
        """Return the `rates` of the events whose score by `method` is at least `threshold`."""
        signal, background = (
            (frame[method] >= threshold).to_numpy() for frame in (self.signal, self.background)
        )
        return {"method": method, "threshold": threshold} | self.rates(signal, background)

    def rates(self, signal: BoolArray, background: BoolArray) -> dict[str, Any]:
        """Return the efficiency and fake rate, with 95% intervals, for masks of kept events."""
        efficiency = binomial_rate(int(signal.sum()), signal.size)
        pointed = signal[self.signal["ml_error_deg"] < WELL_POINTED_DEG]
        fakes = weighted_rate(self.background["weight"].to_numpy(), background)
        return {
            **with_interval("efficiency", efficiency),
            "well_pointed_kept": binomial_rate(int(pointed.sum()), pointed.size).value,
            "n_fakes": fakes.count,
            "fake_rate": fakes.value,
            "fake_rate_lo": fakes.lo,
            "fake_rate_hi": min(fakes.hi, 1.0),
        }


def with_interval(name: str, rate: Rate) -> dict[str, float]:
    """Return a rate and its 95% interval as the columns `name`, `name_lo` and `name_hi`.

    >>> with_interval("share", Rate(count=1, trials=4, lo=0.01, hi=0.81))
    {'share': 0.25, 'share_lo': 0.01, 'share_hi': 0.81}
    """
    return {name: rate.value, f"{name}_lo": rate.lo, f"{name}_hi": rate.hi}


def _qualities(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the variables that a likelihood fit is usually cut on; more is better."""
    per_module = rows["ml_log_likelihood"] / rows["n_modules"]
    direct = rows[["ml_direct_modules", "ml_direct_length_m"]]
    return direct.assign(sharpness=1 / rows["ml_sigma_deg"], per_module=per_module)


def _scored(rows: pd.DataFrame, typical: "pd.Series[float]", lowest: float) -> pd.DataFrame:
    """The cuts tighten together: the score is the worst quality, as a share of signal's median.

    The other scores count only for the survivors of the two-step plan.
    """
    worst = (_qualities(rows) / typical).fillna(0).min(axis=1).clip(lower=0)
    return rows.assign(
        cuts=worst.where(rows["ml_zenith_deg"] > 90),
        bayes=rows["log_peak_ratio"].where(rows["log_peak_ratio"] > lowest),
        odds=rows["log_odds"].where(rows["log_odds"] > lowest),
    )


def selection_table(samples: Samples) -> pd.DataFrame:
    """Return each method's rates with no further cut, and its fake rate by kind of background."""
    rows, background = [], samples.background
    for name, method in zip(("likelihood fit", "Bayesian fit", "P_s > 0.5"), _METHODS, strict=True):
        fakes = background[background[method] >= 0].groupby("kind")["weight"].sum()
        kinds = {f"from_{kind}": fakes.get(kind, 0.0) for kind in background["kind"].unique()}
        rows.append({"selection": name} | samples.kept(method, 0.0) | kinds)
    return pd.DataFrame(rows)


def curve_table(samples: Samples) -> pd.DataFrame:
    """Return each method's efficiency and fake rate over the whole range of its threshold."""
    rows = []
    for method in _METHODS:
        signal, background = samples.signal[method].dropna(), samples.background[method].dropna()
        # Each of the most signal-like fakes makes a step of its own.
        spread = signal.quantile(np.linspace(0, 1, 41)), background.quantile(np.linspace(0, 1, 41))
        thresholds = pd.concat([*spread, background.nlargest(20)]).dropna()
        rows += [samples.kept(method, threshold) for threshold in np.unique(thresholds)]
    return pd.DataFrame(rows)


def comparison_table(samples: Samples) -> pd.DataFrame:
    """Return the fake rates at equal efficiency, with no row where a method can't attain it."""
    rows = []
    for efficiency in _EFFICIENCIES:
        for method in _METHODS:
            threshold = efficiency_threshold(samples.signal[method].to_numpy(), efficiency)
            if math.isfinite(threshold):
                rows.append({"target_efficiency": efficiency} | samples.kept(method, threshold))
    return pd.DataFrame(rows, columns=["target_efficiency", *samples.kept("odds", 0.0)])


def background_tail(samples: Samples) -> pd.DataFrame:
    """Return the events above each threshold on the log odds, per triggered signal event.

    `efficiency` is the signal, and `counted` the simulated background. `reweighted` is the signal
    weighted by 1 / odds. `extrapolated` is the upper end of `counted` up to the highest threshold
    that any fake passes, and falls as `reweighted` does beyond it.
    """
    ratio = configured_prior(samples.settings.prior).muons_per_neutrino
    thresholds = np.arange(math.ceil(samples.settings.survivor_log_ratio), 30.1, 0.25)
    kept = pd.DataFrame([samples.kept("odds", threshold) for threshold in thresholds])
    reweighted = reweighted_background(samples.signal["odds"].to_numpy(), thresholds)
    anchor = max(int((kept["n_fakes"] > 0).sum()) - 1, 0)
    counted_hi = ratio * kept["fake_rate_hi"].to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        beyond = counted_hi[anchor] * reweighted / reweighted[anchor]
    return kept[["threshold", "efficiency", "n_fakes"]].assign(
        counted=ratio * kept["fake_rate"],
        counted_lo=ratio * kept["fake_rate_lo"],
        counted_hi=counted_hi,
        reweighted=reweighted,
        extrapolated=np.where(np.arange(thresholds.size) > anchor, beyond, counted_hi),
    )


def purity_table(samples: Samples, tail: pd.DataFrame) -> pd.DataFrame:
    """Return the cut on P_s for each target purity, from the `background_tail`.

    `basis` says whether the background at that cut is counted or extrapolated.
    """
    thresholds, signal = tail["threshold"].to_numpy(), tail["efficiency"].to_numpy()
    rows = []
    for purity in samples.settings.study.purities:
        basis = "not reached"
        for name, column in (("counted", "counted_hi"), ("extrapolated", "extrapolated")):
            threshold = purity_threshold(thresholds, signal, tail[column].to_numpy(), purity)
            if not math.isnan(threshold):
                basis = name
                break
        at = tail[tail["threshold"] == threshold].min()
        allowed = at["efficiency"] * (1 - purity) / purity
        rows.append(
            {
                "target_purity": purity,
                "log_odds_threshold": threshold,
                "p_signal_threshold": float(expit(threshold)),
                "basis": basis,
                "efficiency": at["efficiency"],
                "n_fakes": at["n_fakes"],
                "counted_purity_lo": at["efficiency"] / (at["efficiency"] + at["counted_hi"]),
                "background_events_needed": np.ceil(
                    len(samples.background) * at["counted_hi"] / allowed
                ),
            }
        )
    return pd.DataFrame(rows)
