"""The report's chapter on the likelihood ratio, and on how the two methods compare."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from nucalib.calibration import binomial_rate
from nucalib.config import Config
from nucalib.plots.report import Chapter, Picture, Table, Text
from nucalib.plots.style import save_figure
from nucalib.plots.wording import counted
from nucalib.stages.calibration import comparison_figures as figures
from nucalib.stages.calibration.figures import position_labels

_INTRODUCTION = (
    "Every replicate is also fitted by the unbinned likelihood ratio, on the very same events. It "
    "is given the true shape of the background, which the Bayesian fit must infer. Both know the "
    "same of the source's spectrum: only the range of its index. So the Bayesian fit here has the "
    "priors of `nucalib fit`, and not the study's."
)


def llh_chapter(
    config: Config, fits: pd.DataFrame, tables: dict[str, pd.DataFrame], folder: Path
) -> Chapter:
    """Save the figures in `folder`. One whose inputs were not made is left out."""
    body: list[Text | Picture | Table] = [Text(text=_INTRODUCTION)]

    def show(name: str, figure: Figure, caption: str) -> None:
        save_figure(figure, folder / name, config)
        body.append(Picture(path=folder / f"{name}.png", caption=caption))

    power, bias, coverage = (
        tables[n] for n in ("power_difference", "method_bias", "method_coverage")
    )
    if len(power):
        show(
            "power_difference",
            figures.power_difference_figure(power),
            "The difference in power at equal false-detection rate. The 95% intervals resample "
            "whole replicates, so they are paired, and hold the errors of both thresholds.",
        )
        body.append(_power_table(power))
    if len(bias):
        show(
            "roc",
            figures.roc_figure(fits),
            "Power against false-detection rate, with 95% bands on the power at each threshold.",
        )
        show(
            "method_bias",
            figures.method_bias_figure(bias),
            "The mean of the posterior median or of the best fit, less the truth. Fits with no "
            "signal events have no index, and are left out of its bias.",
        )
        show(
            "method_coverage",
            figures.method_coverage_figure(coverage),
            "Coverage at a fixed truth of highest-density intervals, and of profile intervals by "
            "Wilks's theorem. Neither is bound to cover a weak source.",
        )
    findings = [*_power_findings(power), *_bias_findings(bias), *_coverage_findings(coverage)]
    return Chapter(title="Comparison with the likelihood ratio", findings=findings, body=body)


def _power_table(power: pd.DataFrame) -> Table:
    rows = power[power["target_rate"] == power["target_rate"].min()]
    ends = zip(rows["difference_lo"], rows["difference_hi"], strict=True)
    shown = {
        "position": position_labels(rows),
        "injected events": rows["n_injected"],
        "replicates": rows["n_trials"],
        "Bayesian power, flat priors": rows["power_bayes"],
        "likelihood-ratio power": rows["power_llh"],
        "only Bayesian": rows["only_bayes"],
        "only likelihood ratio": rows["only_llh"],
        "95% interval of the difference": [f"{lo:+.2f} to {hi:+.2f}" for lo, hi in ends],
    }
    caption = (
        f"Power at a false-detection rate of {rows['target_rate'].min():g}. Here all background "
        "replicates set the thresholds, so these powers differ a little from those in power.csv."
    )
    return Table.of(pd.DataFrame(shown), caption)


def _power_findings(power: pd.DataFrame) -> list[str]:
    if power.empty:
        return []
    rows = power[power["target_rate"] == power["target_rate"].min()]
    widest = rows.iloc[[int(rows["difference"].abs().argmax())]]
    row = widest.iloc[0]
    return [
        f"At a false-detection rate of {row['target_rate']:g}, the Bayesian fit with flat priors "
        "has clearly more power than the likelihood ratio "
        f"in {(rows['difference_lo'] > 0).sum()} of {len(rows)} "
        f"scenarios, and clearly less in {(rows['difference_hi'] < 0).sum()}. The widest gap is "
        f"{row['difference']:+.2f} (95% interval {row['difference_lo']:+.2f} to "
        f"{row['difference_hi']:+.2f}), for {row['n_injected']:g} events at "
        f"{position_labels(widest)[0]}."
    ]


def _bias_findings(bias: pd.DataFrame) -> list[str]:
    rows = bias[bias["parameter"] == "n"]
    if rows.empty:
        return []
    nearest = rows.iloc[int((rows["n_injected"] - 10).abs().argmin())]
    own = rows[rows["scenario"] == nearest["scenario"]]
    found = {
        method: f"{nearest['n_injected'] + value:.1f} ± {error:.1f}"
        for method, value, error in zip(own["method"], own["bias"], own["bias_error"], strict=True)
    }
    return [
        f"Of {nearest['n_injected']:g} injected events at {position_labels(own)[0]}, the "
        f"likelihood ratio recovers {found['llh']} on average, and the Bayesian fit with flat "
        f"priors {found['bayes']}."
    ]


def _coverage_findings(coverage: pd.DataFrame) -> list[str]:
    rows = coverage.query("truth == 'fixed' and parameter == 'n' and level == 0.9")
    if rows.empty:
        return []
    found = {
        method: counted(binomial_rate(own["n_covered"].sum(), own["n_trials"].sum()))
        for method, own in rows.groupby("method")
    }
    return [
        f"Over all fixed sources, Wilks's 90% intervals hold the true number of events in "
        f"{found['llh']} skies, and credible ones from flat priors in {found['bayes']}."
    ]
