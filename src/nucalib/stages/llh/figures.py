"""Figures 2 and 10 of Capel et al. (2024), with this package's own likelihood-ratio results."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nucalib.frequentist.profile import CONTOUR_LEVELS
from nucalib.frequentist.spectra import INDEX_RANGE
from nucalib.plots.panels import panels, with_legend
from nucalib.plots.posterior.density import draws_of, shade_regions
from nucalib.plots.style import COLUMN_WIDTH, METHOD_COLOURS, METHOD_NAMES, new_figure

_CURVES = {
    "sensitivity": ("sensitivity", "-"),
    "discovery_3sigma": (r"3$\sigma$ discovery", "--"),
    "discovery_5sigma": (r"5$\sigma$ discovery", ":"),
}
_LLH, _BAYES = METHOD_COLOURS["llh"], METHOD_COLOURS["bayes"]
_MOST_LABELS, _MOST_PANELS = 20, 12


def sensitivity_figure(curves: pd.DataFrame, sources: pd.DataFrame) -> Figure:
    """Return the sources beside the sensitivity and discovery potentials (Figure 2).

    The panels give the flux at 1 TeV and the expected events, against sin δ.
    """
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
            # Neighbours in declination get their labels on opposite sides.
            sides = np.where(x.argsort().argsort() % 2, -10, 5)
            for number, side, *place in zip(
                sources["number"], sides, x, sources[column], strict=True
            ):
                where = {"xytext": (0, side), "textcoords": "offset points", "ha": "center"}
                axes.annotate(f"#{number}", tuple(place), size=8, **where)
    upper.margins(y=0.1)
    upper.set(yscale="log", ylabel="flux at 1 TeV (GeV$^{-1}$ cm$^{-2}$ s$^{-1}$)")
    lower.set(xlabel=r"$\sin\delta$", ylabel=r"expected events $\bar n$", ylim=(0, None))
    return with_legend(figure)


def regions_figure(fits: pd.DataFrame, contours: pd.DataFrame, posterior: xr.DataTree) -> Figure:
    """Return confidence and credible regions of each source's events and index (Figure 10).

    `fits` has each source's best fit and truth, in the posterior's order. The first 12 are shown.
    """
    fits = fits[:_MOST_PANELS]
    figure, axes = panels(list(fits["name"]), extra_height=0.3)
    for number, (panel, fit) in enumerate(zip(axes, fits.to_dict("records"), strict=True)):
        regions = contours[contours["name"] == fit["name"]]
        index, n = (draws_of(posterior, name, number) for name in ("gamma", "n"))
        top = 1.1 * max(regions["ns_hi"].max(), np.quantile(n, 0.999), fit["true_n"])
        shade_regions(panel, index, n, (INDEX_RANGE, (0, top)), CONTOUR_LEVELS, _BAYES, 0.25)
        for (_, region), style in zip(regions.groupby("level"), ("-", "--", ":"), strict=True):
            gamma = np.append(region["gamma"], region["gamma"][::-1])
            ns = np.append(region["ns_hi"], region["ns_lo"][::-1])
            panel.plot(np.append(gamma, gamma[0]), np.append(ns, ns[0]), color=_LLH, ls=style, lw=1)
        if fit["ns"] > 0:
            panel.plot(fit["gamma"], fit["ns"], "+", color=_LLH, ms=8, clip_on=False)
        panel.plot(fit["true_gamma"], fit["true_n"], "k*", ms=8)
        panel.set(xlim=INDEX_RANGE, ylim=(0, top))
    figure.supxlabel(r"spectral index $\gamma$", size="medium")
    figure.supylabel(r"events: $\bar n$ or $n_s$", size="medium")
    handles = [
        Patch(color=_BAYES, alpha=0.5, lw=0, label=METHOD_NAMES["bayes"]),
        Line2D([], [], color=_LLH, marker="+", label=METHOD_NAMES["llh"]),
        Line2D([], [], color="k", ls="", marker="*", label="truth"),
    ]
    return with_legend(figure, handles)
