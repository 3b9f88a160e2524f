"""Figures of the ensembles of joint fits, from their tables."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import logit

from nucalib.calibration import binomial_rate
from nucalib.plots.panels import with_legend
from nucalib.plots.style import GREY, new_figure
from nucalib.stages.paper.ensemble_tables import ANY_SOURCE, TOTAL
from nucalib.stages.paper.figures import CASE_COLOURS, CASE_NAMES, MOST_SOURCES
from nucalib.study.joint.skies import LIST_ROW

TRUTHS = {"fixed": "fixed truth", "prior": "truths from the prior"}
_MARKERS = dict(zip(CASE_NAMES, "os^D", strict=True))
_SUBJECTS = {"#1": "source #1", ANY_SOURCE: "any source of the list", TOTAL: "the list's total"}


def stated_figure(stated: pd.DataFrame) -> Figure:
    """Return the spread over skies of each Pr(n̄ ≥ 1) and of the total's lower bound.

    The skies all have the source counts that the catalogue states. Stars are the paper's values.
    """
    figure, cases = new_figure(height=3.6), list(stated["case"].unique())
    left, right = figure.subplots(1, 2, width_ratios=[5, 1.15])
    stated = stated[stated["source"] <= MOST_SOURCES]
    for number, case in enumerate(cases):
        rows = stated[stated["case"] == case]
        whole, shift = rows["source"] == LIST_ROW, 0.19 * (number - (len(cases) - 1) / 2)
        for axes, part in ((left, rows[~whole]), (right, rows[whole])):
            x, colour = part["source"] + shift, CASE_COLOURS[case]
            axes.vlines(x, part["q05"], part["q95"], colour, lw=1.2)
            axes.vlines(x, part["q25"], part["q75"], colour, lw=6)
            axes.plot(x, part["median"], _MARKERS[case], color="white", mec=colour, ms=5)
            axes.plot(x, part["paper"].astype(float), "k*", ms=7, mew=0, zorder=5)
    numbers = sorted(set(stated["source"]) - {LIST_ROW})
    left.set_xticks(numbers, [f"#{number}" for number in numbers])
    left.set(xlabel="source", ylabel=r"$\Pr(\bar n_j \geq 1)$", ylim=(-0.03, 1.03))
    right.set(xticks=[], xlim=(-0.5, 0.5), ylim=(0, None), xlabel="all sources")
    right.set_ylabel(r"95% lower bound on $\bar n_\nu$")
    handles = [
        *map(_case_handle, cases),
        Line2D([], [], color=GREY, lw=6, label="50% of skies"),
        Line2D([], [], color=GREY, lw=1.2, label="90% of skies"),
    ]
    if stated["paper"].notna().any():
        handles.append(Line2D([], [], color="k", ls="", marker="*", label="the paper's sky"))
    figure.legend(handles=handles, loc="outside upper center", ncols=4)
    sns.despine(figure)
    return figure


def false_detections_figure(subjects: pd.DataFrame, alpha: float) -> Figure:
    """Return the false-detection rate against the threshold, from `background_subjects`."""
    figure = new_figure(height=3.3)
    panels = figure.subplots(1, len(_SUBJECTS), sharex=True, sharey=True)
    cases = list(subjects["case"].unique())
    for axes, (subject, title) in zip(panels, _SUBJECTS.items(), strict=True):
        for case in cases:
            own = subjects[(subjects["subject"] == subject) & (subjects["case"] == case)]
            _survival(axes, own["bayes_statistic"], case)
        axes.axvline(logit(alpha), color=GREY, ls="--", lw=1)
        axes.set(title=title, yscale="log", xlim=(-4, max(logit(alpha) + 2, 0)))
    most = subjects["replicate"].max() + 1
    panels[0].set(ylabel="false-detection rate", ylim=(0.3 / most, 1.2))
    figure.supxlabel(r"threshold on the log odds of $\bar n \geq 1$", size="medium")
    handles = [Line2D([], [], color=CASE_COLOURS[case], label=CASE_NAMES[case]) for case in cases]
    handles.append(Line2D([], [], color=GREY, ls="--", lw=1, label=f"α = {alpha:g}"))
    return with_legend(figure, handles)


def _survival(axes: Axes, statistic: pd.Series, case: str) -> None:
    thresholds = np.linspace(-4, 12, 801)
    counts = len(statistic) - np.searchsorted(np.sort(statistic), thresholds, side="right")
    rates = [binomial_rate(count, len(statistic)) for count in counts]
    colour, band = CASE_COLOURS[case], ([r.lo for r in rates], [r.hi for r in rates])
    axes.plot(thresholds, [rate.value for rate in rates], color=colour)
    axes.fill_between(thresholds, *band, where=counts > 0, color=colour, alpha=0.13, lw=0)


def total_figure(coverage: pd.DataFrame, bias: pd.DataFrame) -> Figure:
    """Return the total n̄'s coverage for each kind of truth, and its bias at the fixed one."""
    truths = [truth for truth in TRUTHS if truth in set(coverage["truth"])]
    figure, cases = new_figure(height=3.2), list(coverage["case"].unique())
    fixed = bias[bias["truth"] == "fixed"]
    widths = [3] * len(truths) + [1.3] * bool(len(fixed))
    panels = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)[0]
    for axes, truth in zip(panels, truths, strict=False):
        axes.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1)
        for number, case in enumerate(cases):
            rows = coverage[(coverage["truth"] == truth) & (coverage["case"] == case)]
            x = rows["level"] + 0.011 * (number - (len(cases) - 1) / 2)
            axes.vlines(x, rows["coverage_lo"], rows["coverage_hi"], CASE_COLOURS[case], lw=1.2)
            axes.plot(x, rows["coverage"], _MARKERS[case], color=CASE_COLOURS[case], ms=4)
        axes.set(title=TRUTHS[truth], xlim=(0.44, 1), ylim=(-0.02, 1.02))
        axes.set(xlabel="credible level", ylabel=r"coverage of $\bar n_\nu$")
    if len(fixed):
        axes = panels[-1]
        axes.axhline(0, color=GREY, ls="--", lw=1)
        for x, row in enumerate(fixed.to_dict("records")):
            marker, colour = _MARKERS[row["case"]], CASE_COLOURS[row["case"]]
            axes.errorbar(x, row["bias"], 1.96 * row["bias_error"], fmt=marker, ms=4, color=colour)
        axes.set(title=TRUTHS["fixed"], xticks=[], xlim=(-0.7, len(fixed) - 0.3))
        axes.set_ylabel("posterior median − truth (events)")
    return with_legend(figure, list(map(_case_handle, cases)))


def _case_handle(case: str) -> Line2D:
    colour = CASE_COLOURS[case]
    return Line2D([], [], color=colour, marker=_MARKERS[case], ms=4, label=CASE_NAMES[case])
