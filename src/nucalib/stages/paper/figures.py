"""Figures 5, 8 and 9 of Capel et al. (2024), from the stored posteriors of one sky."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nucalib.arrays import FloatArray
from nucalib.plots.posterior.density import LABELS, Span, density, draws_of, plain, span
from nucalib.plots.style import COLOURS, COLUMN_WIDTH, GREY, new_figure
from nucalib.plots.wording import probability

CASE_NAMES = {
    "shared": "case 1 (shared)",
    "independent": "case 2 (independent)",
    "informed": "case 3 (informed priors)",
    "partial": "partial pooling",
}
# The first two colours stand for the methods.
CASE_COLOURS = dict(zip(CASE_NAMES, COLOURS[2:], strict=False))
MOST_SOURCES = 6
_CASE_LINES = dict(zip(CASE_NAMES, ("-", "--", "-.", ":"), strict=True))
_PRIOR = "#d9d9d9"
# Weak sources' n̄ would all hide against zero on a linear axis.
_AXES = {name: LABELS[name] for name in ("log10_luminosity", "gamma")}
_AXES["n"] = r"expected events $\log_{10} \bar n$"
_LEAST_LOG_COUNT = -3.5


def true_values(sources: pd.DataFrame) -> pd.DataFrame:
    """Return each source's true log10 L, γ and, as `n`, log10 of its simulated events."""
    positive = sources[["luminosity", "n_signal_joint"]].astype(float).replace(0, np.nan)
    logs = positive.set_axis(["log10_luminosity", "n"], axis=1).transform(np.log10)
    return logs.assign(gamma=sources["index"])


def kept_events_figure(tree: xr.DataTree) -> Figure:
    """Return the posterior of n̄ as source events are added to the same background (Figure 5)."""
    fits = {int(count): fit for count, fit in tree["kept_events"].children.items()}
    figure = new_figure(1.15 * COLUMN_WIDTH, 3.3)
    axes = figure.add_subplot(xlabel=LABELS["n"], ylabel="posterior density, scaled to its peak")
    limits = span(*(fit["n"].to_numpy() for fit in fits.values()), from_zero=True)
    shades = sns.color_palette("blend:#E69F00,#009E73,#0072B2,#00263d", len(fits))
    for shade, (count, fit) in zip(shades, sorted(fits.items()), strict=True):
        label = f"{count} ({probability(float(fit['p_detect']))})"
        axes.plot(*_scaled(fit["n"].to_numpy(), limits), color=shade, label=label)
        axes.axvline(count, color=shade, lw=0.8, ls=":")
    axes.set(xlim=(-0.01 * limits[1], limits[1]), ylim=(0, 1.05))
    axes.legend(title=r"source events ($\Pr(\bar n \geq 1)$)", loc="upper right")
    sns.despine(figure)
    return figure


def marginals_figure(trees: Mapping[str, xr.DataTree], sources: pd.DataFrame) -> Figure:
    """Return the posteriors of L, γ and n̄ of the first six sources, a row a case (Figure 8)."""
    truths = true_values(sources)[:MOST_SOURCES]
    shown, labels = range(len(truths)), source_labels(sources)
    figure = new_figure(height=1.0 + 1.65 * len(trees))
    panels = figure.subplots(len(trees), 3, sharex="col", sharey=True, squeeze=False)
    for column, name in zip(panels.T, _AXES, strict=True):
        samples = [_on_axis(tree, name, k) for tree in trees.values() for k in shown]
        known = truths[name].dropna().to_numpy(float)
        limits = span(*samples, *known[:, None], tail=0.005)
        if name == "n":
            limits = max(limits[0], min(_LEAST_LOG_COUNT, limits[1] - 3)), limits[1]
        for axes, (case, tree) in zip(column, trees.items(), strict=True):
            _marginals(axes, case, tree, truths[name])
        column[-1].set(xlabel=_AXES[name], xlim=limits, ylim=(0, 1.3), yticks=[0, 0.5, 1])
    for axes, case in zip(panels[:, 0], trees, strict=True):
        axes.set_title(CASE_NAMES[case], loc="left")
    figure.supylabel("density, scaled to its peak", size="medium")
    handles = [
        *(Line2D([], [], color=COLOURS[k], label=plain(labels[k])) for k in shown),
        *([Line2D([], [], color="k", label="shared by all")] if "shared" in trees else []),
        Line2D([], [], color=GREY, ls="", marker="v", ms=4, label="truth"),
        Patch(color=_PRIOR, label="prior"),
    ]
    columns = 5 if max(map(len, labels[:MOST_SOURCES])) < 12 else 3
    figure.legend(handles=handles, loc="outside upper center", ncols=columns)
    sns.despine(figure)
    return figure


def source_labels(sources: pd.DataFrame) -> list[str]:
    """Return each source's number, and its name unless that only repeats the number.

    >>> source_labels(pd.DataFrame({"source": [1, 2], "name": ["source 1", "M87"]}))
    ['#1', '#2 M87']
    """
    return [
        f"#{number}" if name == f"source {number}" else f"#{number} {name}"
        for number, name in zip(sources["source"], sources["name"], strict=True)
    ]


def _marginals(axes: Axes, case: str, tree: xr.DataTree, truths: pd.Series) -> None:
    name = str(truths.name)
    for k, truth in enumerate(truths):
        if name != "n" and (k == 0 or case == "informed"):
            prior = draws_of(tree, name, k, "prior")
            x, y = _scaled(prior, span(prior))
            axes.fill_between(x, y, color=_PRIOR, alpha=0.5 if case == "informed" else 1, lw=0)
        pooled = case == "shared" and name != "n"
        if k == 0 or not pooled:
            draws = _on_axis(tree, name, k)
            curve = _scaled(draws, span(draws))
            axes.plot(*curve, color="k" if pooled else COLOURS[k], lw=1.2)
        height = 1.27 - 0.035 * k  # equal truths stay apart
        axes.plot([truth, truth], [0, height], color=COLOURS[k], lw=0.5, alpha=0.6)
        axes.plot(truth, height, "v", color=COLOURS[k], ms=4, clip_on=False)


def totals_figure(trees: Mapping[str, xr.DataTree], simulated: int) -> Figure:
    """Return the posterior of the total n̄ in each case, with its 95% lower bound (Figure 9)."""
    figure = new_figure(1.3 * COLUMN_WIDTH, 3.5)
    axes = figure.add_subplot(
        xlabel=r"expected events from all sources $\bar n_\nu$", ylabel="posterior density"
    )
    totals = {case: tree["posterior"]["n_total"].to_numpy().ravel() for case, tree in trees.items()}
    limits = span(*totals.values(), np.array([simulated]), from_zero=True)
    for case, draws in totals.items():
        (x, y), colour = density(draws, limits), CASE_COLOURS[case]
        axes.plot(x, y, color=colour, ls=_CASE_LINES[case], label=CASE_NAMES[case])
        bound = float(trees[case]["summary"]["total_n_lower_bound"])
        axes.plot(bound, np.interp(bound, x, y), "o", color=colour, ms=5)
    axes.plot([], [], "o", color=GREY, ms=5, label="95% lower bound")
    axes.axvline(simulated, color="k", lw=0.8, label="simulated events")
    axes.set(xlim=limits, ylim=(0, None))
    axes.legend(loc="upper right")
    sns.despine(figure)
    return figure


def _on_axis(tree: xr.DataTree, name: str, source: int) -> FloatArray:
    draws = draws_of(tree, name, source)
    return np.log10(draws) if name == "n" else draws


def _scaled(draws: FloatArray, limits: Span) -> tuple[FloatArray, FloatArray]:
    x, y = density(draws, limits)
    return x, y / y.max()
