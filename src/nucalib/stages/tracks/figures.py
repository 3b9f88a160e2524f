"""The figures of the track study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nucalib.plots.panels import legend_above
from nucalib.plots.style import COLOURS, COLUMN_WIDTH, GREY, PAGE_WIDTH, new_figure

METHODS = {
    "cuts": ("likelihood fit and quality cuts", COLOURS[1]),
    "bayes": ("Bayesian fit", COLOURS[0]),
    "odds": ("cut on $P_s$", COLOURS[2]),
}


def rejection_figure(curves: pd.DataFrame, selections: pd.DataFrame) -> Figure:
    """Return the fake rate against signal efficiency; a point is a method with no further cut."""
    figure = new_figure(COLUMN_WIDTH * 1.3, 3.6)
    axes = figure.add_subplot()
    unresolved = curves["fake_rate_hi"].min()
    floor = unresolved / 20
    for method, (label, colour) in METHODS.items():
        curve = curves[curves["method"] == method]
        efficiency = curve["efficiency"]
        axes.plot(efficiency, curve["fake_rate"].clip(lower=floor / 10), color=colour, label=label)
        lo = curve["fake_rate_lo"].clip(lower=floor / 10)
        seen = (curve["n_fakes"] > 0).tolist()
        axes.fill_between(
            efficiency, lo, curve["fake_rate_hi"], seen, color=colour, alpha=0.2, lw=0
        )
        point = selections[selections["method"] == method].iloc[0]
        rate, marker = (point["fake_rate"], "o") if point["n_fakes"] else (unresolved, "v")
        axes.plot(point["efficiency"], rate, marker, color=colour, markeredgecolor="white", ms=7)
    axes.axhline(unresolved, color=GREY, linestyle=":", label="95% bound when no fake is left")
    least = curves.loc[curves["n_fakes"] > 0, "efficiency"].min()
    axes.set(yscale="log", ylim=(floor, None), xlim=(np.nan_to_num(least - 0.03).clip(0), 1))
    axes.set(xlabel="Signal efficiency", ylabel="Fake rate (share of triggered background)")
    axes.legend(loc="upper left")
    return figure


def tail_figure(tail: pd.DataFrame, purity: pd.DataFrame) -> Figure:
    """Return the signal and background kept against the threshold on ln(P_s / P_b)."""
    figure = new_figure(COLUMN_WIDTH * 1.3, 3.6)
    axes = figure.add_subplot()
    tail = tail[tail["threshold"] <= np.nan_to_num(purity["log_odds_threshold"].max(), nan=25) + 4]
    seen, colour = tail[tail["n_fakes"] > 0], METHODS["odds"][1]
    x, band = tail["threshold"], (seen["counted_lo"], seen["counted_hi"])
    axes.plot(x, tail["efficiency"], color="black", label="signal")
    axes.plot(seen["threshold"], seen["counted"], color=colour, label="background, counted")
    axes.fill_between(seen["threshold"], *band, color=colour, alpha=0.2, lw=0)
    axes.plot(x, tail["extrapolated"], "--", color=colour, label="its upper end, extrapolated")
    axes.plot(x, tail["reweighted"], ":", color=GREY, label="if the odds were exact")
    for _, row in purity.dropna(subset="log_odds_threshold").iterrows():
        axes.axvline(row["log_odds_threshold"], color=GREY, linewidth=0.5)
        label = f"purity {row['target_purity']:g}"
        place = row["log_odds_threshold"], 0.02
        axes.text(
            *place, label, transform=axes.get_xaxis_transform(), rotation=90, ha="right", size=7
        )
    axes.set(yscale="log", xlabel="Threshold on ln($P_s$ / $P_b$)")
    axes.set(ylabel="Events kept for each triggered signal event")
    axes.legend(loc="lower left")
    return figure


def resolution_figure(resolution: pd.DataFrame) -> Figure:
    """Return both fits' median angular error against the number of modules."""
    figure = new_figure(COLUMN_WIDTH * 1.3, 3.4)
    axes = figure.add_subplot()
    for method, label in (("cuts", "likelihood fit"), ("bayes", "Bayesian fit")):
        rows, colour = resolution[resolution["method"] == method], METHODS[method][1]
        modules, band = rows["n_modules"], (rows["median_error_lo"], rows["median_error_hi"])
        axes.plot(modules, rows["median_error_deg"], "o-", color=colour, label=label)
        axes.fill_between(modules, *band, color=colour, alpha=0.2, lw=0)
        axes.plot(modules, rows["expected_median_deg"], ":", color=colour, label="from its own σ")
    axes.set(xscale="log", yscale="log", xlabel="Modules", ylabel="Median angular error (°)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "235" else "")
    axes.legend()
    return figure


def regimes_figure(odds: pd.DataFrame, prior_log_odds: float) -> Figure:
    """Return histograms of ln(odds / prior odds) for up- and downgoing tracks at each spacing."""
    figure = new_figure(PAGE_WIDTH, 2.9)
    spacings = odds.dropna().groupby("spacing")
    panels = figure.subplots(1, max(spacings.ngroups, 1), sharey=True, squeeze=False)[0]
    edges = 10 * np.sinh(np.linspace(-5.5, 5.5, 34))
    for axes, (spacing, rows) in zip(panels, spacings, strict=False):
        for kind, label, colour in (
            ("neutrino", "upgoing", COLOURS[0]),
            ("single", "downgoing", COLOURS[4]),
        ):
            sample = rows[rows["kind"] == kind]
            evidence = (sample["log_odds"] - prior_log_odds).clip(edges[0], edges[-1])
            shares = np.histogram(
                evidence, edges, weights=sample["weight"] / sample["weight"].sum()
            )[0]
            axes.stairs(shares, edges, color=colour, fill=True, alpha=0.55, label=label)
        axes.axvline(0, color=GREY, linestyle=":", label="prior alone")
        axes.axvline(-prior_log_odds, color="black", linewidth=0.7, label="$P_s$ = 0.5")
        axes.set_xscale("asinh", linear_width=10)
        ticks = [-1000, -100, -10, 10, 100, 1000]
        axes.set_xticks(ticks, [f"{tick}".replace("-", "−") for tick in ticks])
        axes.set(title=f"Module spacing × {spacing:g}", xlabel="ln(odds / prior odds)")
    panels[0].set(ylabel="Share of events")
    legend_above(figure)
    return figure


def reliability_figure(reliability: pd.DataFrame) -> Figure:
    """Return the fraction of events that are signal against their mean P_s."""
    figure = new_figure(COLUMN_WIDTH, 3.6)
    axes = figure.add_subplot()
    share = reliability["share"]
    errors = [share - reliability["share_lo"], reliability["share_hi"] - share]
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.errorbar(reliability["p_signal"], share, errors, fmt="o", color=METHODS["odds"][1])
    axes.set(xlabel="Mean $P_s$", ylabel="Share of events that are signal")
    return figure
