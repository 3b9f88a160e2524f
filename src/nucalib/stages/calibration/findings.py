"""What the calibration study found, in plain sentences."""

import pandas as pd
from scipy.stats import binomtest

from nucalib.calibration import Rate, binomial_rate
from nucalib.plots.wording import counted, listed, percent, probability
from nucalib.stages.calibration.figures import by_position
from nucalib.study.methods.estimate_columns import LIMIT

_NAMES = {"n": "n̄", "log10_luminosity": "L", "gamma": "γ", "gamma_above": "γ above the break"}
QUOTED_LEVEL = 0.9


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


def parameter_name(parameter: str) -> str:
    return _NAMES.get(parameter, "the " + parameter.removeprefix("log10_").replace("_", " "))


def coverage_findings(coverage: pd.DataFrame) -> list[str]:
    findings = []
    prior, fixed = (coverage[coverage["truth"] == truth] for truth in ("prior", "fixed"))
    if len(prior):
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
    fixed = fixed[fixed["level"] == QUOTED_LEVEL]
    for is_limit, rows in fixed.groupby(fixed["parameter"] == LIMIT):
        worst = rows.sort_values("coverage").iloc[:1]
        ((place, _),), row = by_position(worst), worst.iloc[0]
        kind = "upper limit" if is_limit else "interval"
        subject = "the flux" if is_limit else parameter_name(row["parameter"])
        findings.append(
            f"At a fixed truth, the lowest coverage of a {QUOTED_LEVEL:.0%} {kind} is "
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
    if "bayes_stan_checked" in fits:
        return [
            f"Of {len(fits):,} fits by quadrature, {(~fits['bayes_converged']).sum():,} are "
            f"flagged. Stan fitted {fits['bayes_stan_checked'].sum():,} of them too, and agreed."
        ]
    flagged, retried = (~fits["bayes_converged"]).sum(), (fits["bayes_attempts"] > 1).sum()
    return [
        f"Of {len(fits):,} Stan fits, {retried:,} needed another try and {flagged:,} still missed "
        "the criteria (ESS > 1000, R̂ < 1.01, no divergence, and agreement with the exact "
        "likelihood). None was dropped."
    ]


def _power_sentence(curve: pd.DataFrame) -> str:
    enough = curve[curve["power"] >= 0.5]
    row = enough.iloc[0] if len(enough) else curve.iloc[-1]
    rate = binomial_rate(row["n_detected"], row["n_trials"])
    source = f"{row['n_injected']:g} events of index {row['gamma_injected']:g}"
    return f"A source of {source} passed it in {counted(rate)}."
