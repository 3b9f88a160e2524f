"""Figures that set the two methods side by side."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nucalib.calibration import binomial_rate
from nucalib.calibration.comparison import roc_curve
from nucalib.plots.llh_search import legend_above
from nucalib.plots.style import COLOURS, GREY, METHOD_COLOURS, METHOD_NAMES, PAGE_WIDTH, new_figure
from nucalib.stages.calibration.figures import PARAMETER_LABELS, by_position, position_panels
from nucalib.study.tables.comparison import STATISTICS, with_background

_MARKERS = "os^Dv<>"
_LINES = ("-", "--", ":")
_NAMES = METHOD_NAMES | {"bayes": METHOD_NAMES["flat"]}


def power_difference_figure(differences: pd.DataFrame) -> Figure:
    """Bayesian less likelihood-ratio power against injected events, at each target rate."""
    figure, panels = position_panels(differences)
    for axes, rows in panels:
        _reference_line(axes, rows, 0)
        for number, (rate, curve, x) in enumerate(_side_by_side(rows, "target_rate")):
            y = curve["difference"]
            axes.errorbar(
                x,
                y,
                [y - curve["difference_lo"], curve["difference_hi"] - y],
                fmt=_MARKERS[number % len(_MARKERS)],
                ms=4,
                color=COLOURS[2 + number % 5],
                label=f"false-detection rate {rate:g}",
            )
    figure.supxlabel("injected events", size="medium")
    figure.supylabel("power: Bayesian − likelihood ratio", size="medium")
    legend_above(figure)
    return figure


def roc_figure(fits: pd.DataFrame) -> Figure:
    """Power against false-detection rate, for up to three of the weaker sources in each panel."""
    figure, panels = position_panels(fits[fits["kind"] == "injected"])
    backgrounds = {own["scenario"].iloc[0]: skies for own, skies in with_background(fits)}
    for axes, skies in panels:
        lines = []
        for (strength, injected), style in zip(skies.groupby("n_injected"), _LINES, strict=False):
            background = backgrounds[injected["scenario"].iloc[0]]
            for method, column in STATISTICS.items():
                x, power = roc_curve(background[column].to_numpy(), injected[column].to_numpy())
                counts, index = np.unique(np.rint(power * len(injected)), return_inverse=True)
                rates = [binomial_rate(int(count), len(injected)) for count in counts]
                lo, hi = np.array([(rate.lo, rate.hi) for rate in rates])[index].T
                colour = METHOD_COLOURS[method]
                axes.fill_between(x, lo, hi, step="post", color=colour, alpha=0.1, lw=0)
                axes.step(x, power, where="post", color=colour, ls=style)
            lines.append(Line2D([], [], color="k", ls=style, label=f"{strength:g} events"))
            axes.set(xscale="log", xlim=(1 / len(background), 1), ylim=(0, 1.03))
        axes.legend(handles=lines, loc="lower right")
    figure.supxlabel("false-detection rate", size="medium")
    figure.supylabel("power", size="medium")
    legend_above(
        figure, [Line2D([], [], color=METHOD_COLOURS[m], label=_NAMES[m]) for m in STATISTICS]
    )
    return figure


def method_bias_figure(bias: pd.DataFrame) -> Figure:
    """Each method's bias against injected events, with 95% intervals."""
    error = 1.96 * bias["bias_error"]
    return _method_panels(bias.assign(y=bias["bias"], below=error, above=error), "bias in", 0)


def method_coverage_figure(coverage: pd.DataFrame, level: float = 0.9) -> Figure:
    """Coverage of both kinds of interval at a fixed truth."""
    rows = coverage[(coverage["truth"] == "fixed") & (coverage["level"] == level)]
    y = rows["coverage"]
    points = rows.assign(y=y, below=y - rows["coverage_lo"], above=rows["coverage_hi"] - y)
    return _method_panels(points, f"{level:.0%} coverage of", level)


def _method_panels(points: pd.DataFrame, quantity: str, reference: float) -> Figure:
    """A row of panels for each position, and a column for each parameter."""
    positions = list(by_position(points))
    figure = new_figure(PAGE_WIDTH * 0.85, 0.8 + 1.9 * len(positions))
    grid = figure.subplots(len(positions), 2, sharex="row", squeeze=False)
    for row, (label, own) in zip(grid, positions, strict=True):
        for axes, parameter in zip(row, ("n", "gamma"), strict=True):
            _method_points(axes, own[own["parameter"] == parameter], reference)
            axes.set(title=label, ylabel=f"{quantity} {PARAMETER_LABELS[parameter]}")
    figure.supxlabel("injected events", size="medium")
    sns.despine(figure)
    legend_above(figure)
    return figure


def _method_points(axes: Axes, points: pd.DataFrame, reference: float) -> None:
    _reference_line(axes, points, reference)
    for number, (method, rows, x) in enumerate(_side_by_side(points, "method")):
        axes.errorbar(
            x,
            rows["y"],
            [rows["below"], rows["above"]],
            fmt=_MARKERS[number],
            ms=4,
            color=METHOD_COLOURS[str(method)],
            label=_NAMES[str(method)],
        )


def _reference_line(axes: Axes, rows: pd.DataFrame, value: float) -> None:
    """It starts at no events, so that a single strength still gets a plain axis."""
    axes.plot([0, 1.08 * rows["n_injected"].max()], [value, value], color=GREY, ls="--", lw=1)


def _side_by_side(rows: pd.DataFrame, key: str) -> Iterator[tuple[object, pd.DataFrame, pd.Series]]:
    """Each group, and its injected events shifted so that error bars don't hide each other."""
    groups = rows.groupby(key, sort=False)
    step = 0.022 * rows["n_injected"].max()
    for number, (value, group) in enumerate(groups):
        yield value, group, group["n_injected"] + step * (number - (len(groups) - 1) / 2)
