"""Figures that set the methods side by side."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nucalib.calibration import binomial_rate
from nucalib.calibration.comparison import roc_curve
from nucalib.plots.panels import MARKERS, legend_above
from nucalib.plots.posterior.density import plain
from nucalib.plots.style import COLOURS, GREY, PAGE_WIDTH, method_colours, new_figure
from nucalib.stages.calibration.figures import (
    PARAMETER_LABELS,
    by_position,
    featured,
    position_panels,
)
from nucalib.study.tables.comparison import compared_methods, with_background

_LINES = ("-", "--", ":")


def power_difference_figure(differences: pd.DataFrame, pair: str) -> Figure:
    """Draw the difference in power of a `pair` of methods against injected events."""
    figure, panels = position_panels(differences)
    for axes, rows in panels:
        _reference_line(axes, rows, 0)
        for number, (rate, curve, x) in enumerate(_side_by_side(rows, "target_rate")):
            y = curve["difference"]
            axes.errorbar(
                x,
                y,
                [y - curve["difference_lo"], curve["difference_hi"] - y],
                fmt=MARKERS[number % len(MARKERS)],
                ms=4,
                color=COLOURS[2 + number % 5],
                label=f"false-detection rate {rate:g}",
            )
    figure.supxlabel("injected events", size="medium")
    figure.supylabel(
        f"power: {pair}".replace(" − ", "\n− "), size="medium", ha="center", ma="center"
    )
    legend_above(figure)
    return figure


def roc_figure(fits: pd.DataFrame, names: dict[str, str]) -> Figure:
    """Power against false-detection rate, for up to three of the weaker sources in each panel."""
    figure, panels = position_panels(featured(fits[fits["kind"] == "injected"]))
    colours = method_colours(names)
    backgrounds = {own["scenario"].iloc[0]: skies for own, skies in with_background(fits)}
    for axes, skies in panels:
        lines = []
        for (strength, injected), style in zip(skies.groupby("n_injected"), _LINES, strict=False):
            background = backgrounds[injected["scenario"].iloc[0]]
            for method, prefix in compared_methods(fits).items():
                column = f"{prefix}_statistic"
                x, power = roc_curve(background[column].to_numpy(), injected[column].to_numpy())
                counts, index = np.unique(np.rint(power * len(injected)), return_inverse=True)
                rates = [binomial_rate(int(count), len(injected)) for count in counts]
                lo, hi = np.array([(rate.lo, rate.hi) for rate in rates])[index].T
                colour = colours[method]
                if len(names) == 2:  # more bands would hide each other
                    axes.fill_between(x, lo, hi, step="post", color=colour, alpha=0.1, lw=0)
                axes.step(x, power, where="post", color=colour, ls=style)
            lines.append(Line2D([], [], color="k", ls=style, label=f"{strength:g} events"))
            axes.set(xscale="log", xlim=(1 / len(background), 1), ylim=(0, 1.03))
        axes.legend(handles=lines, loc="lower right")
    figure.supxlabel("false-detection rate", size="medium")
    figure.supylabel("power", size="medium")
    legend_above(figure, [Line2D([], [], color=colours[m], label=names[m]) for m in names])
    return figure


def method_bias_figure(bias: pd.DataFrame, names: dict[str, str]) -> Figure:
    """Each method's bias against injected events, with 95% intervals."""
    error = 1.96 * bias["bias_error"]
    return _method_panels(
        bias.assign(y=bias["bias"], below=error, above=error), names, "bias in", 0
    )


def method_coverage_figure(
    coverage: pd.DataFrame, names: dict[str, str], level: float = 0.9
) -> Figure:
    """Coverage of both kinds of interval at a fixed truth."""
    rows = coverage[(coverage["truth"] == "fixed") & (coverage["level"] == level)]
    y = rows["coverage"]
    points = rows.assign(y=y, below=y - rows["coverage_lo"], above=rows["coverage_hi"] - y)
    return _method_panels(points, names, f"{level:.0%} coverage of", level)


def _method_panels(
    points: pd.DataFrame, names: dict[str, str], quantity: str, reference: float
) -> Figure:
    """A row of panels for each position, and a column for each parameter."""
    positions = list(by_position(points))
    parameters = points["parameter"].unique()
    figure = new_figure(PAGE_WIDTH * 0.85, 0.8 + 1.9 * len(positions))
    grid = figure.subplots(len(positions), len(parameters), sharex="row", squeeze=False)
    for row, (label, own) in zip(grid, positions, strict=True):
        for axes, parameter in zip(row, parameters, strict=True):
            _method_points(axes, own[own["parameter"] == parameter], names, reference)
            axes.set(title=plain(label), ylabel=f"{quantity} {PARAMETER_LABELS[parameter]}")
    figure.supxlabel("injected events", size="medium")
    sns.despine(figure)
    legend_above(figure)
    return figure


def _method_points(
    axes: Axes, points: pd.DataFrame, names: dict[str, str], reference: float
) -> None:
    _reference_line(axes, points, reference)
    for number, (method, rows, x) in enumerate(_side_by_side(points, "method")):
        axes.errorbar(
            x,
            rows["y"],
            [rows["below"], rows["above"]],
            fmt=MARKERS[number % len(MARKERS)],
            ms=4,
            color=method_colours(names)[str(method)],
            label=names[str(method)],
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
