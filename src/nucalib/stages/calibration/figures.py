"""Figures of the calibration study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import logit

from nucalib.analysis.methods.bayes.fits import WHOLE_LIST
from nucalib.calibration import binomial_rate
from nucalib.calibration.importance import WeightedTail
from nucalib.plots.panels import MARKERS, legend_above
from nucalib.plots.posterior.density import plain
from nucalib.plots.style import COLOURS, GREY, PAGE_WIDTH, method_colours, method_name, new_figure
from nucalib.plots.wording import rate_name
from nucalib.sky.spectra import SPECTRAL_PARAMETERS
from nucalib.stages.calibration.tables import ALL_SOURCES, Tails
from nucalib.study.tables.detection import method_names, position_of, scenario_labels

PARAMETER_LABELS = {
    "n": r"$\bar n$",
    "log10_luminosity": r"$\log_{10} L$",
    **{parameter.column: parameter.symbol for parameter in SPECTRAL_PARAMETERS},
    "flux_1tev": "flux at 1 TeV",
    "upper_limit": "upper limit",
}
_PANELS_IN_A_ROW = 3
_LIST_NAMES = {WHOLE_LIST: "the list's positions", ALL_SOURCES: "each source in turn"}
_STATISTIC_LABELS = {
    "bayes": r"the log odds of $\bar n \geq 1$",
    "bayes_factor": "ln B",
    "llh": "TS",
}


def position_label(dec_deg: float, redshift: float, gamma: float = np.nan) -> str:
    index = "" if np.isnan(gamma) else f", γ = {gamma:g}"
    return f"δ = {dec_deg:g}°, z = {redshift:g}{index}".replace("-", "−")


def position_labels(rows: pd.DataFrame) -> list[str]:
    """Return each row's source or position, and the index of any source that was injected there."""
    gamma = rows["gamma_injected"] if "gamma_injected" in rows else [np.nan] * len(rows)
    if "name" not in rows:
        return list(map(position_label, rows["dec_deg"], rows["redshift"], gamma))
    # A position with no catalogue has no name of its own.
    names = (
        f"δ = {dec:g}°".replace("-", "−") if name == "source" else _LIST_NAMES.get(name, name)
        for name, dec in zip(rows["name"], rows["dec_deg"], strict=True)
    )
    return [n + f", γ = {g:g}" * (not np.isnan(g)) for n, g in zip(names, gamma, strict=True)]


def by_position(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the rows of each position, apart for each injected index, with their label."""
    keys = table.columns.intersection(["name", "dec_deg", "redshift", "gamma_injected"]).tolist()
    for _, rows in table.groupby(keys, sort=False, dropna=False):
        yield position_labels(rows[:1])[0], rows


def featured(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that a page has room for: a list's own, and those of its first sources."""
    if "name" not in table:
        return table
    if (table["name"] == ALL_SOURCES).any():
        return table[table["name"] == ALL_SOURCES]
    return table[table["name"].isin(table["name"].unique()[:_PANELS_IN_A_ROW])]


def position_panels(table: pd.DataFrame) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A titled panel for each of `by_position`, with its rows."""
    groups = list(by_position(table))
    columns = 2 if len(groups) == 4 else min(len(groups), _PANELS_IN_A_ROW)
    rows = -(-len(groups) // columns)
    figure = new_figure(min(PAGE_WIDTH, 1.4 + 3 * columns), 0.5 + 2.7 * rows)
    panels: list[tuple[Axes, pd.DataFrame]] = []
    for number, (label, group) in enumerate(groups):
        first = panels[0][0] if panels else None
        axes = figure.add_subplot(rows, columns, number + 1, title=plain(label), sharey=first)
        axes.tick_params(labelleft=number % columns == 0)
        panels.append((axes, group))
    sns.despine(figure)
    return figure, panels


def false_detections(
    fits: pd.DataFrame, thresholds: pd.DataFrame, alpha: float, method: str, tails: Tails
) -> Figure:
    """Draw how often background alone exceeds each value of a statistic, and the thresholds."""
    figure, panels = position_panels(fits[fits["kind"] == "background"])
    colours = method_colours(method_names(fits))
    shown = [method, *["paper"] * (method == "bayes" and "paper" in colours)]
    for axes, skies in panels:
        own = thresholds[thresholds["scenario"] == skies["scenario"].iloc[0]]
        lowest = 0.3 / len(skies)
        for name in shown:
            statistic, colour = np.sort(skies[f"{name}_statistic"]), colours[name]
            # More steps than this could not be seen.
            above = np.unique(np.geomspace(1, statistic.size, 400).round().astype(int))
            rates = [binomial_rate(count, statistic.size) for count in above]
            x, band = statistic[-above], ([rate.lo for rate in rates], [rate.hi for rate in rates])
            axes.step(x, above / len(skies), where="post", color=colour, label=method_name(name))
            axes.fill_between(x, *band, step="post", color=colour, alpha=0.2, lw=0)
            chosen = own[own["method"] == name].dropna(subset="statistic_threshold")
            x, y = chosen["statistic_threshold"], chosen["target_rate"]
            axes.plot(x, y, "o", color=colour, mec="k", ms=4, label="threshold" * (name == method))
            if (tail := tails.get((position_of(scenario_labels(skies)), name))) and len(chosen):
                lowest = min(lowest, 0.3 * y.min())
                _draw_tail(axes, tail, lowest, colour)
        if method == "bayes":
            axes.axvline(logit(alpha), color=GREY, ls="--", lw=1, label=f"α = {alpha:g}")
        axes.set(yscale="log", ylim=(lowest, 1.2))
    figure.supxlabel(
        f"threshold on {_STATISTIC_LABELS.get(method, 'the statistic')}", size="medium"
    )
    figure.supylabel("false-detection rate", size="medium")
    legend_above(figure)
    return figure


def _draw_tail(axes: Axes, tail: WeightedTail, lowest: float, colour: str) -> None:
    values = np.unique([tail.threshold(rate) for rate in np.geomspace(lowest, 0.05, 60)])
    found = [(x, tail.rate(x)) for x in values if tail.resolves(x)]
    x, rate, low, high = np.reshape([(x, r.value, r.lo, r.hi) for x, r in found], (-1, 4)).T
    axes.plot(x, rate, color=colour, ls=":", label="weighted skies")
    axes.fill_between(x, low, high, color=colour, alpha=0.1, lw=0)


def list_thresholds(thresholds: pd.DataFrame, method: str) -> Figure:
    """Draw each source's thresholds against its declination."""
    figure = new_figure(0.75 * PAGE_WIDTH)
    axes, rows = figure.subplots(), thresholds[thresholds["method"] == method]
    rows = rows.dropna(subset=["dec_deg", "statistic_threshold"])
    for (target, own), style in zip(
        rows.groupby("target_rate", sort=False), _rate_styles(thresholds, method), strict=False
    ):
        label = rate_name(float(str(target)))
        axes.plot(own["dec_deg"], own["statistic_threshold"], ls="", label=label, **style)
    axes.set(
        xlabel="declination (°)", ylabel=f"threshold on {_STATISTIC_LABELS.get(method, method)}"
    )
    sns.despine(figure)
    legend_above(figure, title="false-detection rate")
    return figure


def power_curves(power: pd.DataFrame, method: str = "bayes") -> Figure:
    """Draw a method's power against injected events at each target rate."""
    figure, panels = position_panels(power[power["method"] == method])
    targets = sorted(power["target_rate"].unique(), reverse=True)
    for axes, rows in panels:
        for target, style in zip(targets, _rate_styles(power, method), strict=True):
            if (curve := rows[rows["target_rate"] == target].sort_values("n_injected")).empty:
                continue
            x, ends = curve["n_injected"], (curve["power_lo"], curve["power_hi"])
            axes.plot(x, curve["power"], label=rate_name(target), **style)
            axes.vlines(x, *ends, color=style["color"], alpha=0.4, lw=1)
        axes.set(ylim=(0, 1.03), xlim=(0, 1.05 * rows["n_injected"].max()))
    figure.supxlabel("injected events", size="medium")
    figure.supylabel("power", size="medium")
    legend_above(figure, title=f"{method_name(method)}, at a false-detection rate of")
    return figure


def _rate_styles(table: pd.DataFrame, method: str) -> list[dict[str, Any]]:
    """A marker, and a shade of the method's colour, for each target rate."""
    colour, size = method_colours(table["method"].unique())[method], table["target_rate"].nunique()
    shades = sns.blend_palette([sns.light_palette(colour)[2], colour, "#101010"], max(size, 2))
    return [{"color": shades[k], "marker": MARKERS[k % len(MARKERS)], "ms": 4} for k in range(size)]


def prior_coverage(coverage: pd.DataFrame) -> Figure:
    """Coverage less its level, with truths drawn from the prior."""
    rows = coverage[coverage["truth"] == "prior"]
    rows = rows.assign(
        x=rows["level"],
        y=rows["coverage"] - rows["level"],
        below=rows["coverage"] - rows["coverage_lo"],
        above=rows["coverage_hi"] - rows["coverage"],
    )
    return _parameter_panels(rows, "credible level", "coverage − level", 0, shared=True)


def fixed_coverage(coverage: pd.DataFrame, level: float = 0.9) -> Figure:
    """Coverage at one level against the strength of a fixed source."""
    rows = coverage[coverage["truth"] == "fixed"]
    level = level if (rows["level"] == level).any() else rows["level"].iloc[0]
    rows = rows[rows["level"] == level]
    rows = rows.assign(
        x=rows["n_injected"],
        y=rows["coverage"],
        below=rows["coverage"] - rows["coverage_lo"],
        above=rows["coverage_hi"] - rows["coverage"],
    )
    label = f"coverage at {level:.0%}"
    return _parameter_panels(rows, "injected events", label, level, shared=True)


def fixed_bias(bias: pd.DataFrame) -> Figure:
    """Bias against the strength of a fixed source, with 95% intervals."""
    rows = bias[bias["truth"] == "fixed"]
    error = 1.96 * rows["bias_error"]
    rows = rows.assign(x=rows["n_injected"], y=rows["bias"], below=error, above=error)
    return _parameter_panels(rows, "injected events", "estimate − truth", 0, shared=False)


def _parameter_panels(
    points: pd.DataFrame, xlabel: str, ylabel: str, reference: float, shared: bool
) -> Figure:
    """A panel for each parameter, with error bars in a colour for each position."""
    figure = new_figure()
    shown = {name: PARAMETER_LABELS.get(name, name) for name in points["parameter"].unique()}
    (panels,) = figure.subplots(1, len(shown), sharey=shared, squeeze=False)
    positions = list(by_position(points))
    # Hard and soft sources differ tenfold in their events.
    is_log = points["gamma_injected"].nunique() > 1
    x = np.log(points["x"].astype(float)) if is_log else points["x"]
    step = 0.018 * (np.ptp(np.asarray(x, float)) or 1)
    colours = COLOURS[2:]  # the first two stand for the methods
    for axes, (parameter, title) in zip(panels, shown.items(), strict=True):
        axes.axhline(reference, color=GREY, ls="--", lw=1)
        for number, (label, group) in enumerate(positions):
            rows = group[group["parameter"] == parameter]
            shift = step * (number - (len(positions) - 1) / 2)
            axes.errorbar(
                rows["x"] * np.exp(shift) if is_log else rows["x"] + shift,
                rows["y"],
                rows[["below", "above"]].to_numpy().T,
                fmt=MARKERS[number % len(MARKERS)],
                ms=4,
                color=colours[number % len(colours)],
                label=plain(label),
            )
        axes.set(title=title, xlabel=xlabel, xscale="log" if is_log else "linear")
    panels[0].set_ylabel(ylabel)
    sns.despine(figure)
    legend_above(figure)
    return figure
