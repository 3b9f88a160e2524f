"""Figures 5 to 10 of Abbasi et al. (2021), from the tables of `FlarePerformance`."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nucalib.plots.panels import panels, with_legend
from nucalib.plots.style import COLOURS, COLUMN_WIDTH, GREY, new_figure

_FLUENCE = r"$F_0$ of each flare (TeV cm$^{-2}$)"
_DURATION, _DECLINATION = r"duration $\sigma_T$ (days)", "declination (deg)"
_QUANTITIES = {"sensitivity": ("sensitivity", "--"), "discovery_5sigma": ("5σ discovery", "-")}


def reach_figure(reach: pd.DataFrame) -> Figure:
    """Return the fluence for sensitivity and 5σ discovery against declination (Figure 5)."""
    figure, axes = panels(["one flare", "two flares"], extra_height=1.2)
    for panel, (_, own) in zip(axes, reach.groupby("flares"), strict=True):
        cases = own.groupby(["gamma", "sigma_t_days"])
        for colour, ((gamma, sigma), rows) in zip(COLOURS, cases, strict=False):
            _curves(panel, rows, "dec_deg", colour, rf"$\gamma$ = {gamma:g}, {sigma:g} d")
        panel.set(xlabel=_DECLINATION, ylabel=_FLUENCE, yscale="log")
    axes[1].sharey(axes[0])
    return _with_curve_legend(figure)


def fake_flares_figure(fakes: pd.DataFrame) -> Figure:
    """Return how often scrambles give one flare, or more, against declination (Figure 6)."""
    figure = new_figure(1.2 * COLUMN_WIDTH, 3.2)
    axes = figure.add_subplot(xlabel=_DECLINATION, ylabel="fraction of scrambles", yscale="log")
    for colour, (flares, own) in zip(COLOURS, fakes.groupby("flares", sort=False), strict=False):
        axes.fill_between(own["dec_deg"], own["rate_lo"], own["rate_hi"], color=colour, alpha=0.2)
        rates = own["rate"].where(own["rate"] > 0)
        axes.plot(own["dec_deg"], rates, "o-", ms=3, color=colour, label=f"{flares} flare")
    axes.set_ylim(max(axes.get_ylim()[0], 1e-5), 1)
    return with_legend(figure)


def durations_figure(durations: pd.DataFrame) -> Figure:
    """Return the fluence that the single- and multi-flare searches need against σ_T (Figure 7)."""
    figure = new_figure(height=4.4)
    grid = figure.subplots(2, 2, sharex=True, sharey="row", height_ratios=[2.5, 1])
    for (quantity, (title, _)), upper, lower in zip(_QUANTITIES.items(), *grid, strict=True):
        own = durations[durations["quantity"] == quantity]
        for style, (gamma, rows) in zip(("o-", "s--"), own.groupby("gamma"), strict=False):
            wide = rows.pivot_table("fluence_1tev", "sigma_t_days", "search", dropna=False)
            for colour, search in zip(COLOURS, wide, strict=False):
                label = rf"{search!s}, $\gamma$ = {gamma:g}"
                width = 3 if search == "multi-flare" else 1  # the two nearly coincide
                upper.plot(wide[search], style, ms=2 + width, lw=width, color=colour, label=label)
            lower.plot(wide["multi-flare"] / wide["single-flare"], style, ms=3, color=GREY)
        upper.set(title=title, xscale="log", yscale="log")
        lower.set(xlabel=_DURATION)
    grid[0, 0].set_ylabel(_FLUENCE)
    grid[1, 0].set_ylabel("multi / single")
    return with_legend(figure)


def recovery_figure(recovery: pd.DataFrame) -> Figure:
    """Return the efficiency and purity for two injected flares against fluence (Figure 8)."""
    figure = new_figure(height=5)
    grid = figure.subplots(2, 2, sharey=True)
    cases = recovery.groupby(["gamma", "quantity"])
    for axes, ((gamma, quantity), own) in zip(grid.flat, cases, strict=True):
        for colour, (sigma, rows) in zip(cycle(COLOURS), own.groupby("sigma_t_days")):
            fluence, label = rows["fluence_1tev"], rf"$\sigma_T$ = {sigma:g} d"
            axes.fill_between(fluence, rows["lo"], rows["hi"], color=colour, alpha=0.15, lw=0)
            rate = rows["count"] / rows["trials"]
            axes.plot(fluence, rate, "o-", ms=3, color=colour, label=label)
        axes.set(title=rf"$\gamma$ = {gamma:g}", xlabel=_FLUENCE, ylabel=quantity, xscale="log")
    return with_legend(figure)


def distributions_figure(trials: pd.DataFrame) -> Figure:
    """Return histograms of TS with a flare, in the standard and variability tests (Figure 9)."""
    figure = new_figure(height=6)
    grid = figure.subplots(3, 2, sharex=True, sharey=True)
    bins = np.linspace(0, max(float(trials["ts"].quantile(0.98)), 10.0), 40).tolist()
    cases = trials.groupby(["test", "sigma_t_days"])
    for axes, ((test, sigma), own) in zip(grid.flat, cases, strict=True):
        for colour, (events, rows) in zip(COLOURS, own.groupby("events"), strict=False):
            values, label = rows["ts"].clip(upper=bins[-1]), f"{events} events"
            axes.hist(values, bins, histtype="step", color=colour, label=label)
        axes.set(title=rf"{test}, $\sigma_T$ = {sigma:g} d", yscale="log")
    figure.supxlabel("TS (the last bin holds all beyond it)", size="medium")
    figure.supylabel("skies", size="medium")
    return with_legend(figure)


def variability_figure(reach: pd.DataFrame) -> Figure:
    """Return the fluence that the standard and variability tests need against σ_T (Figure 10)."""
    figure = new_figure(1.4 * COLUMN_WIDTH, 3.8)
    axes = figure.add_subplot(xlabel=_DURATION, ylabel=_FLUENCE, xscale="log", yscale="log")
    for colour, (test, own) in zip(COLOURS, reach.groupby("test"), strict=False):
        _curves(axes, own, "sigma_t_days", colour, str(test))
    return _with_curve_legend(figure)


def _curves(axes: Axes, table: pd.DataFrame, x: str, colour: str, label: str) -> None:
    for quantity, (_, style) in _QUANTITIES.items():
        rows = table[table["quantity"] == quantity]
        name = label if style == "-" else None
        axes.plot(rows[x], rows["fluence_1tev"], style, marker=".", color=colour, label=name)


def _with_curve_legend(figure: Figure) -> Figure:
    kinds = [Line2D([], [], color=GREY, ls=ls, label=name) for name, ls in _QUANTITIES.values()]
    return with_legend(figure, [*figure.axes[0].get_legend_handles_labels()[0], *kinds])
