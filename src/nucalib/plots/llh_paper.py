"""Figures 2 and 10 of Capel et al. (2024), with this package's own likelihood-ratio results."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

from nucalib.arrays import midpoints
from nucalib.frequentist.profile import CONTOUR_LEVELS
from nucalib.plots.llh_search import legend_above, panels
from nucalib.plots.style import COLUMN_WIDTH, METHOD_COLOURS, METHOD_NAMES, new_figure

_CURVES = {
    "sensitivity": ("sensitivity", "-"),
    "discovery_3sigma": (r"3$\sigma$ discovery", "--"),
    "discovery_5sigma": (r"5$\sigma$ discovery", ":"),
}
_LLH, _BAYES = METHOD_COLOURS["llh"], METHOD_COLOURS["bayes"]
_MOST_LABELS = 20


def sensitivity_figure(curves: pd.DataFrame, sources: pd.DataFrame) -> Figure:
    """Figure 2: flux at 1 TeV and expected events, needed and present, against sin δ."""
    figure = new_figure(1.35 * COLUMN_WIDTH, 5.6)
    upper, lower = figure.subplots(2, sharex=True)
    for axes, column in ((upper, "flux_1tev"), (lower, "events")):
        for quantity, (label, style) in _CURVES.items():
            rows = curves[curves["quantity"] == quantity].sort_values("dec_deg")
            x, y = np.sin(np.radians(rows["dec_deg"])), rows[column]
            error = y * rows["relative_error"].clip(upper=0.9)
            axes.fill_between(x, y - error, y + error, color=_LLH, alpha=0.2, lw=0)
            axes.plot(x, y, ls=style, marker=".", color=_LLH, label=label)
        x = np.sin(np.radians(sources["dec_deg"].to_numpy(float)))
        if len(sources):
            axes.plot(x, sources[column], "k*", ms=7, label="sources")
        if len(sources) <= _MOST_LABELS:
            for number, *place in zip(sources["number"], x, sources[column], strict=True):
                side = 5 if number % 2 == 0 else -5
                where = {"xytext": (side, 0), "ha": "left" if side > 0 else "right", "va": "center"}
                axes.annotate(f"#{number}", tuple(place), textcoords="offset points", **where)
    upper.set(yscale="log", ylabel="flux at 1 TeV (GeV$^{-1}$ cm$^{-2}$ s$^{-1}$)")
    lower.set(xlabel=r"$\sin\delta$", ylabel=r"expected events $\bar n$", ylim=(0, None))
    sns.despine(figure)
    legend_above(figure)
    return figure


def regions_figure(fits: pd.DataFrame, contours: pd.DataFrame, draws: pd.DataFrame) -> Figure:
    """Figure 10: confidence and credible regions of each source's events and index.

    `fits` has each source's best fit and truth, and `draws` its posterior's `n` and `gamma`.
    """
    figure, axes = panels(list(fits["name"]), extra_height=0.3)
    for panel, fit in zip(axes, fits.to_dict("records"), strict=True):
        own, regions = (table[table["name"] == fit["name"]] for table in (draws, contours))
        top = 1.1 * max(regions["ns_hi"].max(), own["n"].quantile(0.999), fit["true_n"])
        _credible_regions(panel, own, top)
        for (_, region), style in zip(regions.groupby("level"), ("-", "--", ":"), strict=True):
            gamma = np.append(region["gamma"], region["gamma"][::-1])
            ns = np.append(region["ns_hi"], region["ns_lo"][::-1])
            panel.plot(np.append(gamma, gamma[0]), np.append(ns, ns[0]), color=_LLH, ls=style, lw=1)
        if fit["ns"] > 0:
            panel.plot(fit["gamma"], fit["ns"], "+", color=_LLH, ms=8, clip_on=False)
        panel.plot(fit["true_gamma"], fit["true_n"], "k*", ms=8)
        panel.set(xlim=(1, 4), ylim=(0, top))
    figure.supxlabel(r"spectral index $\gamma$", size="medium")
    figure.supylabel(r"events: $\bar n$ or $n_s$", size="medium")
    sns.despine(figure)
    handles = [
        Patch(color=_BAYES, alpha=0.5, lw=0, label=METHOD_NAMES["bayes"]),
        Line2D([], [], color=_LLH, marker="+", label=METHOD_NAMES["llh"]),
        Line2D([], [], color="k", ls="", marker="*", label="truth"),
    ]
    legend_above(figure, handles)
    return figure


def _credible_regions(axes: Axes, draws: pd.DataFrame, top: float) -> None:
    """Regions of highest density, from a histogram smoothed by Scott's rule."""
    sample = draws[["gamma", "n"]].to_numpy()
    counts, gamma, n = np.histogram2d(sample[:, 0], sample[:, 1], 150, [(1, 4), (0, top)])
    width = sample.std(axis=0) * len(sample) ** (-1 / 6) / [gamma[1] - gamma[0], n[1] - n[0]]
    density = gaussian_filter(counts, width)
    ranked = np.sort(density, axis=None)[::-1]
    for height in ranked[np.searchsorted(np.cumsum(ranked) / ranked.sum(), CONTOUR_LEVELS)]:
        grid = midpoints(gamma), midpoints(n), density.T
        axes.contourf(*grid, [height, np.inf], colors=_BAYES, alpha=0.25)
