"""The report's chapter on how the methods compare."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from nucalib.calibration import binomial_rate
from nucalib.config import Config
from nucalib.plots.report import Chapter, Item, Table, Text, saved_picture
from nucalib.plots.style import method_name
from nucalib.plots.wording import counted, listed
from nucalib.stages.calibration import comparison_figures as figures
from nucalib.stages.calibration.figures import featured, position_labels
from nucalib.study.tables.comparison import compared_methods

_INTRODUCTION = (
    "Every replicate is also fitted by the unbinned likelihood ratio, on the very same events. It "
    "is given the true shape of the background, which the Bayesian fit must infer. Both know the "
    "same of the source's spectrum: only the range of its index. So the Bayesian fit here has the "
    "priors of `nucalib fit`, and not the study's."
)
_ON_EVENTS = (
    "Every sky is also fitted by the unbinned likelihood ratio, on the very same events and with "
    "the same background. Both methods know the same range of the index. `nucalib llh` takes the "
    "events of the whole sky instead, so its TS differs a little."
)


def comparison_chapter(
    config: Config, fits: pd.DataFrame, tables: dict[str, pd.DataFrame], folder: Path
) -> Chapter:
    """Save the figures in `folder`. One whose inputs were not made is left out."""
    body: list[Item] = [Text(text=_ON_EVENTS if config.analysis else _INTRODUCTION)]
    names = {method: method_name(prefix) for method, prefix in compared_methods(fits).items()}
    findings = []

    def show(name: str, figure: Figure, caption: str) -> None:
        body.append(saved_picture(figure, folder / name, config, caption))

    for _, power in tables["power_difference"].groupby(["method", "against"], sort=False):
        first, second = power[["method", "against"]].iloc[0]
        show(
            "power_difference" if first == "bayes" else f"methods/{first}_against_{second}",
            figures.power_difference_figure(featured(power), f"{names[first]} − {names[second]}"),
            "The difference in power at equal false-detection rate. The 95% intervals resample "
            "whole replicates, so they are paired, and hold the errors of both thresholds.",
        )
        rates = power["target_rate"]
        power = power[rates == (0.01 if (rates == 0.01).any() else rates.min())]
        body.append(_power_table(featured(power), first, second, names))
        findings.append(_power_finding(power, names[first], names[second]))
    bias, coverage = featured(tables["method_bias"]), featured(tables["method_coverage"])
    if len(bias):
        show(
            "roc",
            figures.roc_figure(fits, names),
            "Power against false-detection rate. Any bands are 95% intervals on the power.",
        )
        show(
            "method_bias",
            figures.method_bias_figure(bias, names),
            "The mean of the posterior median or of the best fit, less the truth. Fits with no "
            "signal events have no index, and are left out of its bias.",
        )
        show(
            "method_coverage",
            figures.method_coverage_figure(coverage, names),
            "Coverage at a fixed truth of highest-density intervals, and of profile intervals by "
            "Wilks's theorem. Neither is bound to cover a weak source.",
        )
    findings += [*_bias_findings(bias, names), *_coverage_findings(coverage, names)]
    title = (
        "Comparison of the methods" if config.methods else "Comparison with the likelihood ratio"
    )
    return Chapter(title=title, findings=findings, body=body)


def _power_table(rows: pd.DataFrame, first: str, second: str, names: dict[str, str]) -> Table:
    ends = zip(rows["difference_lo"], rows["difference_hi"], strict=True)
    shown = {
        "position": position_labels(rows),
        "injected events": rows["n_injected"],
        "replicates": rows["n_trials"],
        **{f"power: {names[method]}": rows[f"power_{method}"] for method in (first, second)},
        **{f"only {names[method]}": rows[f"only_{method}"] for method in (first, second)},
        "95% interval of the difference": [f"{lo:+.2f} to {hi:+.2f}" for lo, hi in ends],
    }
    caption = (
        f"Power at a false-detection rate of {rows['target_rate'].min():g}. Here all background "
        "replicates set the thresholds, so these powers differ a little from those in power.csv."
    )
    return Table.of(pd.DataFrame(shown), caption)


def _power_finding(rows: pd.DataFrame, first: str, second: str) -> str:
    widest = rows.iloc[[int(rows["difference"].abs().argmax())]]
    row = widest.iloc[0]
    start = f"{first} against {second}, at a false-detection rate of {row['target_rate']:g}: "
    if not row["difference"]:
        return f"{start}the power is the same in every scenario."
    return (
        f"{start}it has clearly more power in {(rows['difference_lo'] > 0).sum()} of {len(rows)} "
        f"scenarios, and clearly less in {(rows['difference_hi'] < 0).sum()}. The widest gap is "
        f"{row['difference']:+.2f} (95% interval {row['difference_lo']:+.2f} to "
        f"{row['difference_hi']:+.2f}), for {row['n_injected']:g} events at "
        f"{position_labels(widest)[0]}."
    )


def _bias_findings(bias: pd.DataFrame, names: dict[str, str]) -> list[str]:
    rows = bias[bias["parameter"] == "n"]
    if rows.empty:
        return []
    nearest = rows.iloc[int((rows["n_injected"] - 10).abs().argmin())]
    own = rows[rows["scenario"] == nearest["scenario"]]
    found = [
        f"{nearest['n_injected'] + value:.1f} ± {error:.1f} ({names[method]})"
        for method, value, error in zip(own["method"], own["bias"], own["bias_error"], strict=True)
    ]
    return [
        f"Of {nearest['n_injected']:g} injected events at {position_labels(own)[0]}, the methods "
        f"recover on average {listed(found)}."
    ]


def _coverage_findings(coverage: pd.DataFrame, names: dict[str, str]) -> list[str]:
    rows = coverage.query("truth == 'fixed' and parameter == 'n' and level == 0.9")
    found = [
        f"{names[str(method)]}: "
        f"{counted(binomial_rate(own['n_covered'].sum(), own['n_trials'].sum()))}"
        for method, own in rows.groupby("method", sort=False)
    ]
    start = "Coverage of the 90% intervals on the number of events, over all fixed sources."
    return [f"{start} {'; '.join(found)}."] if found else []
