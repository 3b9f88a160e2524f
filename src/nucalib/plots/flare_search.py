"""Figures of a flare search, from its tables. Numbers are those of Abbasi et al. (2021)."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from nucalib.analysis.methods.flares.population import HEMISPHERE_EDGE_DEG
from nucalib.analysis.methods.flares.query import by_source
from nucalib.analysis.queries.query import best_first
from nucalib.frequentist.flares.live_time import CUT_IN_SIGMA
from nucalib.plots.answers.sentences import title_of
from nucalib.plots.panels import legend_above, panels, with_legend
from nucalib.plots.posterior.density import plain
from nucalib.plots.style import COLOURS, GREY, new_figure

_LABELLED_SIGMAS, _MOST_LABELS, _MOST_PANELS = 2.0, 8, 4


def catalogue_figure(summary: pd.DataFrame) -> Figure:
    """Return a sky map of the sources, coloured by pre-trial significance (Figure 1)."""
    sources = by_source(summary).sort_values("significance")  # the best on top
    figure = new_figure(height=4.2)
    axes = figure.add_subplot(projection="hammer")
    x, y = np.radians(180 - sources["ra_deg"]), np.radians(sources["dec_deg"])
    sigmas = sources["significance"]
    points = axes.scatter(x, y, 25, sigmas, cmap="Blues", vmin=0, edgecolors=GREY, zorder=3)
    for number in _labelled(sources).index:
        name = plain(sources["name"][number])
        axes.annotate(name, (x[number], y[number]), (5, 2), textcoords="offset points", size=7)
    around = np.linspace(-np.pi, np.pi, 200)
    axes.plot(around, np.full(200, np.radians(HEMISPHERE_EDGE_DEG)), color=COLOURS[1], lw=1)
    ticks = np.arange(60, 360, 60)
    axes.set_xticks(np.radians(180 - ticks), [f"{tick}°" for tick in ticks], color=GREY, size=7)
    axes.grid(color=GREY, linewidth=0.3)
    axes.set(xlabel="right ascension", ylabel="declination")
    figure.colorbar(points, label=r"pre-trial significance ($\sigma$)", shrink=0.7)
    return figure


def significance_figure(summary: pd.DataFrame, seasons: pd.DataFrame) -> Figure:
    """Return each flare's pre-trial significance against its time, with ±σ_T (Figure 2)."""
    figure = new_figure()
    axes = figure.add_subplot(xlabel="time (MJD)", ylabel=r"pre-trial significance ($\sigma$)")
    _shade_seasons(axes, seasons)
    flares = summary[summary["n_flares"] > 0]
    for colour, (hemisphere, own) in zip(COLOURS, flares.groupby("hemisphere"), strict=False):
        where = own["t0_mjd"], own["flare_significance"]
        style = {"fmt": "o", "ms": 3, "lw": 0.8, "color": colour, "label": str(hemisphere)}
        axes.errorbar(*where, xerr=own["sigma_t_days"], **style)  # type: ignore[arg-type]
    named = flares[flares["name"].isin(_labelled(by_source(summary))["name"])]
    # Neighbouring sources share their flares, so the names stand in a row of their own.
    line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4}
    for number, row in enumerate(named.sort_values("t0_mjd").to_dict("records")):
        point = row["t0_mjd"], row["flare_significance"]
        place = (number + 0.5) / len(named), 0.95 - 0.06 * (number % 2)
        name = plain(row["name"])
        axes.annotate(name, point, place, "data", "axes fraction", line, ha="center", size=7)
    axes.set_ylim(-0.1, 1.3 * max(axes.get_ylim()[1], 1))
    if len(flares):
        legend_above(figure)
    sns.despine(figure)
    return figure


def cumulative_figure(binomial: pd.DataFrame) -> Figure:
    """Return the number of sources at or below each p-value, in data and scrambles (Figure 3)."""
    groups = dict(list(binomial.groupby("hemisphere")))
    figure, axes = panels(list(map(str, groups)), extra_height=0.5)
    for panel, own in zip(axes, groups.values(), strict=True):
        band = own["k"], own["background_lo"], own["background_hi"]
        panel.fill_betweenx(*band, color=COLOURS[0], alpha=0.25, lw=0, label="90% of scrambles")
        panel.plot(own["background_median"], own["k"], color=COLOURS[0], label="their median")
        panel.step(own["p_value"], own["k"], ".-", where="post", color=COLOURS[1], label="data")
        panel.set(xscale="log", yscale="log", xlabel="pre-trial $p$", ylabel="sources reaching $p$")
        panel.tick_params(axis="x", which="minor", labelbottom=False)
        panel.xaxis.set_major_locator(LogLocator(numticks=5))
    return with_legend(figure)


def binomial_figure(binomial: pd.DataFrame) -> Figure:
    """Return the binomial p-value of the k most significant sources against k (Figure 4)."""
    groups = dict(list(binomial.groupby("hemisphere")))
    figure, axes = panels(list(map(str, groups)), extra_height=0.3)
    for panel, own in zip(axes, groups.values(), strict=True):
        panel.plot(own["k"], own["p_binomial"], ".-", color=COLOURS[0])
        panel.set(yscale="log", xlabel="source index $k$", ylabel=r"$P_\mathrm{bin}(k)$")
        panel.locator_params("x", integer=True)
    return figure


def posterior_binomial_figure(trials: pd.DataFrame, hemispheres: pd.DataFrame) -> Figure:
    """Return histograms of the smallest binomial p-value in each kind of scramble (Figure 11)."""
    observed = hemispheres[hemispheres["test"] == "binomial"]
    figure, axes = panels(list(observed["hemisphere"]), extra_height=0.5)
    for panel, row in zip(axes, observed.to_dict("records"), strict=True):
        own = trials[trials["hemisphere"] == row["hemisphere"]]
        bins = np.histogram_bin_edges(-np.log10(own["p_binomial"]), 25).tolist()
        for colour, (kind, skies) in zip(COLOURS, own.groupby("scramble"), strict=False):
            values, label = -np.log10(skies["p_binomial"]), f"{kind} scrambles"
            panel.hist(values, bins, density=True, histtype="step", color=colour, label=label)
        panel.axvline(-np.log10(row["p_pre_trial"]), color=GREY, label="data")
        panel.set(yscale="log", xlabel=r"$-\log_{10} P_\mathrm{bin}$", ylabel="density")
    return with_legend(figure)


def weights_figure(summary: pd.DataFrame, events: pd.DataFrame, seasons: pd.DataFrame) -> Figure:
    """Return the best sources' event weights against time, with the fitted flares.

    A weight is the number of days of background that hold one event as signal-like.
    """
    names = best_first(summary, "source_ts")["name"].unique()[:_MOST_PANELS]
    figure = new_figure(height=0.9 + 1.9 * len(names))
    rows = figure.subplots(len(names), 2, squeeze=False, width_ratios=[2.6, 1], sharey="row")
    for name, (whole, close) in zip(names, rows, strict=True):
        own, flares = events[events["name"] == name], summary[summary["name"] == name]
        title, flares = title_of(flares.iloc[0].to_dict()), flares[flares["n_flares"] > 0]
        heights = np.log10(1 + own["weight_days"])
        _shade_seasons(whole, seasons)
        whole.vlines(own["mjd"], 0, heights, color=GREY, lw=0.6, label="events")
        whole.set(title=plain(title), ylabel=r"$\log_{10}$(1 + weight / day)", ylim=(0, None))
        top = whole.get_ylim()[1]
        z = np.linspace(-CUT_IN_SIGMA, CUT_IN_SIGMA, 101)
        profile = 0.95 * top * np.exp(-(z**2) / 2)
        for t0, sigma in zip(flares["t0_mjd"], flares["sigma_t_days"], strict=True):
            whole.plot(t0 + sigma * z, profile, color=COLOURS[1], lw=1, label="fitted flare")
        whole.set_xlim(seasons["start_mjd"].min(), seasons["stop_mjd"].max())
        if flares.empty:
            close.set_axis_off()
            continue
        t0, sigma = flares["t0_mjd"].iloc[0], flares["sigma_t_days"].iloc[0]
        close.vlines(own["mjd"] - t0, 0, heights, color=GREY, lw=0.8)
        close.plot(sigma * z, profile, color=COLOURS[1], lw=1)
        close.set(xlim=(sigma * z[0], sigma * z[-1]), title=f"$t_0$ = MJD {t0:.3f}")
    rows[-1, 0].set_xlabel("time (MJD)")
    rows[-1, 1].set_xlabel("days from $t_0$")
    return with_legend(figure)


def _labelled(sources: pd.DataFrame) -> pd.DataFrame:
    best = sources.nlargest(_MOST_LABELS, "significance")
    return best[best["significance"] >= _LABELLED_SIGMAS]


def _shade_seasons(axes: Axes, seasons: pd.DataFrame) -> None:
    for start, stop in zip(seasons["start_mjd"], seasons["stop_mjd"], strict=True):
        axes.axvspan(start, stop, color=COLOURS[5], alpha=0.1, lw=0)
