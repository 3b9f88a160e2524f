"""What the calibration study found, in plain sentences."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from scipy.stats import binomtest

from nucalib.calibration import Rate, binomial_rate
from nucalib.calibration.population import significance
from nucalib.plots.style import method_name
from nucalib.plots.wording import counted, listed, percent, probability, rate_name
from nucalib.sky.spectra import SPECTRAL_PARAMETERS
from nucalib.stages.calibration.figures import by_position
from nucalib.study.methods.estimate_columns import LEVELS, LIMIT
from nucalib.study.tables.detection import BAYESIAN, own_methods

_NAMES = {parameter.column: f"the {parameter.words}" for parameter in SPECTRAL_PARAMETERS}
_NAMES |= {"n": "n̄", "log10_luminosity": "L", "gamma": "γ"}
QUOTED_LEVEL = 0.9
_STATISTICS = {"llh": "TS = ", "bayes_factor": "ln B = "}
# Beyond this, a probability rounds to 0 or 1.
_LARGEST_LOG_ODDS = 25


def fixed_alpha_findings(fixed_alpha: pd.DataFrame) -> list[str]:
    background, findings = fixed_alpha[fixed_alpha["n_injected"] == 0], []
    for method, model in (("bayes", "this study's"), ("paper", "the paper's")):
        rates = [
            f"{counted(binomial_rate(*rows[['n_detected', 'n_trials']].iloc[0]))} at {place}"
            for place, rows in by_position(background[background["method"] == method])
        ]
        alpha = background["alpha"].iloc[0]
        if rates:
            findings.append(
                f"With {model} model, background alone gives Pr(n̄ ≥ 1) > {alpha:g} in "
                f"{listed(rates)}."
            )
    return findings


def weighted_alpha_findings(fixed_alpha: pd.DataFrame) -> list[str]:
    """Return the false-detection rate of the fixed α, wherever only weighted skies resolve it."""
    return [
        f"So α = {row['alpha']:g} is a test of {significance(row['weighted_rate']):.1f}σ at "
        f"{place}: weighted skies pass it at a rate of {row['weighted_rate']:.2g} (95% interval "
        f"{row['weighted_lo']:.2g} to {row['weighted_hi']:.2g})."
        for place, rows in by_position(fixed_alpha.dropna(subset="weighted_rate"))
        for row in rows.to_dict("records")
    ]


def threshold_findings(thresholds: pd.DataFrame, power: pd.DataFrame) -> list[str]:
    """For each position, the strictest target that was resolved, and the power at it."""
    findings, power = [], power[power["method"] == "bayes"]
    for place, rows in by_position(thresholds.dropna(subset="threshold")):
        rows = rows[rows["target_rate"] == rows["target_rate"].min()].set_index("method")
        row = rows.loc[["bayes"]].iloc[0]
        rate = Rate(row["n_false"], row["n_trials"], row["rate_lo"], row["rate_hi"])
        paper = [
            f" ({probability(a)} with the paper's model)"
            for a in rows["threshold"].filter(["paper"])
        ]
        sentences = [
            f"At {place}, a false-detection rate of {percent(row['target_rate'])} needs "
            f"α = {probability(row['threshold'])}{''.join(paper)}. Of other background skies, "
            f"{counted(rate)} passed it."
        ]
        keys = ["dec_deg", "redshift", "target_rate"]
        curves = power[(power[keys] == row[keys]).all(axis=1)].sort_values("n_injected")
        sentences += [_power_sentence(curve) for _, curve in by_position(curves)]
        findings.append(" ".join(sentences))
    unresolved = thresholds[thresholds["threshold"].isna()].drop_duplicates("target_rate")
    return findings + [
        f"A rate of {percent(row['target_rate'])} is out of reach: these replicates resolve rates "
        f"down to {percent(row['lowest_resolved_rate'])}, and it needs at least "
        f"{row['replicates_needed']:,} background replicates."
        for _, row in unresolved.iterrows()
    ]


def threshold_text(row: Mapping[Any, Any]) -> str:
    """Return a row of thresholds.csv as `α = 0.97`, or with the name of its statistic."""
    if row["method"] in BAYESIAN:
        is_plain = abs(row["statistic_threshold"]) < _LARGEST_LOG_ODDS
        return (
            f"α = {probability(row['threshold'])}"
            if is_plain
            else f"log odds = {row['statistic_threshold']:.3g}"
        )
    return f"{_STATISTICS.get(row['method'], '')}{row['threshold']:.4g}"


def method_findings(thresholds: pd.DataFrame, power: pd.DataFrame, method: str) -> list[str]:
    """Return a method's thresholds for 1% and beyond, and its power at the first of them."""
    findings, power = [], power[power["method"] == method]
    for place, rows in by_position(thresholds[thresholds["method"] == method]):
        resolved = rows.dropna(subset="threshold").sort_values("target_rate", ascending=False)
        quoted = resolved[resolved["target_rate"] <= max(0.01, resolved["target_rate"].min())]
        needs = [
            f"{threshold_text(r)} for {rate_name(r['target_rate'])}"
            for r in quoted.to_dict("records")
        ]
        text = f"{method_name(method)}, {place}: "
        if needs:
            first = quoted.iloc[0]
            rate = Rate(
                int(first["n_false"]), int(first["n_trials"]), *first[["rate_lo", "rate_hi"]]
            )
            text += f"the threshold is {listed(needs)}. "
            text += f"Of other empty skies, {counted(rate)} passed the first. "
        if len(unresolved := rows.loc[rows["threshold"].isna(), "target_rate"]):
            text += (
                f"Too few skies reach {listed(list(map(rate_name, unresolved)))} for a threshold."
            )
        findings.append(text.strip())
    if len(power):
        target = power["target_rate"][
            power["target_rate"] >= min(0.01, power["target_rate"].max())
        ].min()
        for place, curve in by_position(
            power[power["target_rate"] == target].sort_values("n_injected")
        ):
            sentence = _power_sentence(curve).replace(
                "passed it", f"passed that for {rate_name(target)}"
            )
            findings.append(
                f"{method_name(method)}, {place.partition(', γ = ')[0]}: a{sentence[1:]}"
            )
    return findings


def parameter_name(parameter: str) -> str:
    return _NAMES.get(parameter, "the " + parameter.removeprefix("log10_").replace("_", " "))


def coverage_findings(coverage: pd.DataFrame) -> list[str]:
    findings = []
    prior, fixed = (coverage[coverage["truth"] == truth] for truth in ("prior", "fixed"))
    if (prior["level"] == QUOTED_LEVEL).any():
        pooled = prior.groupby(["parameter", "level"], sort=False)[["n_covered", "n_trials"]].sum()
        pooled = pooled.reset_index()
        quoted = [
            f"{parameter_name(row['parameter'])} in "
            f"{counted(binomial_rate(row['n_covered'], row['n_trials']))}"
            for _, row in pooled[pooled["level"] == QUOTED_LEVEL].iterrows()
        ]
        p_value = len(pooled) * min(
            binomtest(row["n_covered"], row["n_trials"], row["level"]).pvalue
            for _, row in pooled.iterrows()
        )
        verdict = "agrees with" if p_value > 0.01 else "does NOT agree with"
        findings.append(
            f"With truths drawn from the prior, {QUOTED_LEVEL:.0%} intervals hold the true "
            f"{listed(quoted)}. Over all levels, coverage {verdict} the nominal "
            f"(p = {min(p_value, 1):.2g}, corrected for {len(pooled)} comparisons)."
        )
    fixed = fixed[
        (fixed["level"] == QUOTED_LEVEL)
        | ~fixed["level"].isin(LEVELS)
        | (fixed["parameter"] == LIMIT)
    ]
    for is_limit, rows in fixed.groupby(fixed["parameter"] == LIMIT):
        worst = rows.sort_values("coverage").iloc[:1]
        ((place, _),), row = by_position(worst), worst.iloc[0]
        kind = "upper limit" if is_limit else "interval"
        subject = "the flux" if is_limit else parameter_name(row["parameter"])
        findings.append(
            f"At a fixed truth, the lowest coverage of a {100 * row['level']:g}% {kind} is "
            f"{counted(binomial_rate(row['n_covered'], row['n_trials']))}, for {subject} with "
            f"{row['n_injected']:g} events at {place}."
        )
    return findings


def event_threshold_findings(thresholds: pd.DataFrame | None) -> list[str]:
    """The strictest resolved threshold of equation 7, at the first position."""
    if thresholds is None or (rows := thresholds.dropna(subset="threshold")).empty:
        return []
    row = rows[rows["scenario"] == rows["scenario"].iloc[0]].sort_values("target_rate").iloc[0]
    rate = Rate(row["n_false"], row["n_trials"], row["rate_lo"], row["rate_hi"])
    return [
        f"At the first position, an event needs an association probability above "
        f"{probability(row['threshold'])} if only {percent(row['target_rate'])} of background "
        f"skies are to hold one; of other background skies, {counted(rate)} did."
    ]


def convergence_findings(fits: pd.DataFrame) -> list[str]:
    """Return how many Bayesian fits, and how many of each of a user's methods, are flagged."""
    fits = fits[fits["n_events"].notna()]  # the best of a list is no fit of its own
    is_sampled = (
        fits["bayes_attempts"].notna() if "bayes_attempts" in fits else fits["n_events"] < 0
    )
    findings, sampled, integrated = [], fits[is_sampled], fits[~is_sampled]
    if len(integrated):
        flagged = (~integrated["bayes_converged"]).sum()
        findings.append(f"Of {len(integrated):,} fits by quadrature, {flagged:,} are flagged.")
        if "bayes_stan_checked" in fits:
            checked = fits["bayes_stan_checked"].sum()
            findings[-1] += f" Stan fitted {checked:,} of them too, and agreed."
    if len(sampled):
        flagged, retried = (
            (~sampled["bayes_converged"]).sum(),
            (sampled["bayes_attempts"] > 1).sum(),
        )
        findings.append(
            f"Of {len(sampled):,} Stan fits, {retried:,} needed another try and {flagged:,} still "
            "missed the criteria (ESS > 1000, R̂ < 1.01, no divergence, and agreement with the "
            "exact likelihood). None was dropped."
        )
    for method in own_methods(fits):
        if flagged := (~fits[f"{method}_converged"]).sum():
            findings.append(
                f"{method}: {flagged:,} of {len(fits):,} fits did not converge, and stay, flagged."
            )
    return findings


def _power_sentence(curve: pd.DataFrame) -> str:
    enough = curve[curve["power"] >= 0.5]
    row = enough.iloc[0] if len(enough) else curve.iloc[-1]
    rate = binomial_rate(row["n_detected"], row["n_trials"])
    index = f" of index {row['gamma_injected']:g}" * bool(pd.notna(row["gamma_injected"]))
    source = f"{row['n_injected']:g} events{index}"
    return f"A source of {source} passed it in {counted(rate)}."
