"""Figures of the calibration study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import logit

from nucalib.calibration import binomial_rate
from nucalib.plots.style import COLOURS, GREY, METHOD_COLOURS, METHOD_NAMES, PAGE_WIDTH, new_figure

PARAMETER_LABELS = {
    "n": r"$\bar n$",
    "log10_luminosity": r"$\log_{10} L$",
    "gamma": r"$\gamma$",
    "gamma_above": r"$\gamma_2$",
    "log10_cutoff_energy": r"$\log_{10} E_\mathrm{cut}$",
    "log10_break_energy": r"$\log_{10} E_\mathrm{break}$",
    "curvature": r"$\beta$",
    "parameter": "parameter",
    "upper_limit": "upper limit",
}
_BAYES = METHOD_COLOURS["bayes"]
_MARKERS = "os^Dv<>"
_PANELS_IN_A_ROW = 3


def position_label(dec_deg: float, redshift: float, gamma: float = np.nan) -> str:
    index = "" if np.isnan(gamma) else f", γ = {gamma:g}"
    return f"δ = {dec_deg:g}°, z = {redshift:g}{index}".replace("-", "−")


def position_labels(rows: pd.DataFrame) -> list[str]:
    """Each row's position, and the index of any source that was injected there."""
    gamma = rows["gamma_injected"] if "gamma_injected" in rows else [np.nan] * len(rows)
    return list(map(position_label, rows["dec_deg"], rows["redshift"], gamma))


def by_position(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each position, apart for each injected index, with their label."""
    keys = table.columns.intersection(["dec_deg", "redshift", "gamma_injected"]).tolist()
    for _, rows in table.groupby(keys, sort=False, dropna=False):
        yield position_labels(rows[:1])[0], rows


def position_panels(table: pd.DataFrame) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A titled panel for each of `by_position`, with its rows."""
    groups = list(by_position(table))
    columns = 2 if len(groups) == 4 else min(len(groups), _PANELS_IN_A_ROW)
    rows = -(-len(groups) // columns)
    figure = new_figure(min(PAGE_WIDTH, 1.4 + 3 * columns), 0.5 + 2.7 * rows)
    panels: list[tuple[Axes, pd.DataFrame]] = []
    for number, (label, group) in enumerate(groups):
        first = panels[0][0] if panels else None
        axes = figure.add_subplot(rows, columns, number + 1, title=label, sharey=first)
        axes.tick_params(labelleft=number % columns == 0)
        panels.append((axes, group))
    sns.despine(figure)
    return figure, panels


def false_detections(fits: pd.DataFrame, thresholds: pd.DataFrame, alpha: float) -> Figure:
    """How often background alone exceeds each value of the statistic, and the chosen thresholds."""
    figure, panels = position_panels(fits[fits["kind"] == "background"])
    for axes, skies in panels:
        own = thresholds[thresholds["scenario"] == skies["scenario"].iloc[0]]
        for method in (name for name in ("bayes", "paper") if f"{name}_statistic" in skies):
            statistic, colour = np.sort(skies[f"{method}_statistic"]), METHOD_COLOURS[method]
            # More steps than this could not be seen.
            above = np.unique(np.geomspace(1, statistic.size, 400).round().astype(int))
            rates = [binomial_rate(count, statistic.size) for count in above]
            x, band = statistic[-above], ([rate.lo for rate in rates], [rate.hi for rate in rates])
            axes.step(x, above / len(skies), where="post", color=colour, label=METHOD_NAMES[method])
            axes.fill_between(x, *band, step="post", color=colour, alpha=0.2, lw=0)
            chosen = own[own["method"] == method]
            label = "calibrated α" if method == "bayes" else None
            axes.plot(
                chosen["statistic_threshold"],
                chosen["target_rate"],
                "o",
                color=colour,
                mec="k",
                ms=4,
                label=label,
            )
        axes.axvline(logit(alpha), color=GREY, ls="--", lw=1, label=f"α = {alpha:g}")
        axes.set(yscale="log", ylim=(0.3 / len(skies), 1.2))
    figure.supxlabel(r"threshold on the log odds of $\bar n \geq 1$", size="medium")
    figure.supylabel("false-detection rate", size="medium")
    _legend_above(figure, panels[0][0])
    return figure


def power_curves(power: pd.DataFrame) -> Figure:
    """Power against injected events at each target rate."""
    figure, panels = position_panels(power[power["method"] == "bayes"])
    targets = sorted(power["target_rate"].unique(), reverse=True)
    shades = sns.color_palette(f"blend:#7fbde3,{_BAYES},#00263d", len(targets))
    for axes, rows in panels:
        for number, target in enumerate(targets):
            curve = rows[rows["target_rate"] == target].sort_values("n_injected")
            x, colour = curve["n_injected"], shades[number]
            label = f"false-detection rate {target:g}"
            axes.plot(
                x, curve["power"], marker=_MARKERS[number % 7], ms=4, color=colour, label=label
            )
            ends = curve["power_lo"], curve["power_hi"]
            axes.fill_between(x, *ends, color=colour, alpha=0.15, lw=0)
            axes.vlines(x, *ends, color=colour, alpha=0.4, lw=1)
        axes.set(ylim=(0, 1.03), xlim=(0, 1.05 * rows["n_injected"].max()))
    figure.supxlabel("injected events", size="medium")
    figure.supylabel("power", size="medium")
    _legend_above(figure, panels[0][0])
    return figure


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
    rows = coverage[(coverage["truth"] == "fixed") & (coverage["level"] == level)]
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
    return _parameter_panels(rows, "injected events", "posterior median − truth", 0, shared=False)


def _parameter_panels(
    points: pd.DataFrame, xlabel: str, ylabel: str, reference: float, shared: bool
) -> Figure:
    """A panel for each parameter, with error bars in a colour for each position."""
    figure = new_figure()
    shown = {
        name: label for name, label in PARAMETER_LABELS.items() if name in set(points["parameter"])
    }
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
                fmt=_MARKERS[number % len(_MARKERS)],
                ms=4,
                color=colours[number % len(colours)],
                label=label,
            )
        axes.set(title=title, xlabel=xlabel, xscale="log" if is_log else "linear")
    panels[0].set_ylabel(ylabel)
    sns.despine(figure)
    _legend_above(figure, panels[0])
    return figure


def _legend_above(figure: Figure, axes: Axes) -> None:
    columns = 4 if figure.get_figwidth() > 6 else 2
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=columns)
