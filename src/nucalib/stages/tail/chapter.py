"""The chapter on thresholds far into the tail."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from nucalib.calibration.population import p_value_of
from nucalib.config import Config
from nucalib.plots.report import Chapter, Item, Table, Text, saved_picture
from nucalib.plots.style import (
    COLOURS,
    GREY,
    METHOD_COLOURS,
    METHOD_NAMES,
    PAGE_WIDTH,
    inputs_note,
    new_figure,
)
from nucalib.plots.wording import listed, probability
from nucalib.stages.calibration.figures import by_position, position_label

_QUANTITIES = {"sensitivity": "sensitivity", "discovery_5sigma": "5σ discovery potential"}
_COLUMNS = ["target_rate", "sigma", "alpha", "log_odds", "rate_lo", "rate_hi", "effective_trials"]


def tail_figure(thresholds: pd.DataFrame) -> Figure:
    """Return the threshold against the false-detection rate, in a panel for each declination."""
    declinations = thresholds["dec_deg"].unique()
    columns = min(len(declinations), 3)
    rows = -(-len(declinations) // columns)
    figure = new_figure(min(PAGE_WIDTH, 1.6 + 3 * columns), 0.6 + 2.8 * rows)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, dec in zip(panels, declinations, strict=False):
        own = thresholds[thresholds["dec_deg"] == dec].sort_values("target_rate")
        for number, (redshift, curve) in enumerate(own.groupby("redshift")):
            colour, x = COLOURS[2 + number % 5], curve["target_rate"]
            marker, label = "os^Dv"[number % 5], f"z = {redshift:g}"
            axes.plot(x, curve["log_odds"], marker=marker, ms=3, color=colour, label=label)
            axes.fill_between(
                x, curve["log_odds_lo"], curve["log_odds_hi"], color=colour, alpha=0.25, lw=0
            )
        for sigma in (3, 5):
            rate, at_foot = p_value_of(sigma), axes.get_xaxis_transform()
            axes.axvline(rate, color=GREY, ls=":", lw=1)
            axes.text(rate, 0.02, f"{sigma}σ ", color=GREY, ha="right", transform=at_foot)
        axes.set(title=f"δ = {dec:g}°", xscale="log")
    for unused in panels[len(declinations) :]:
        unused.remove()
    panels[0].invert_xaxis()
    panels[0].legend(loc="upper left")
    figure.supxlabel("false-detection rate", size="medium")
    figure.supylabel(r"threshold on the log odds of $\bar n \geq 1$", size="medium")
    sns.despine(figure)
    return figure


def reach_figure(reach: pd.DataFrame, llh: pd.DataFrame | None) -> Figure:
    """Return the sensitivity and 5σ discovery potential against sin δ, as flux at 1 TeV.

    The Bayesian fit's are at the middle redshift. `llh` is drawn only if it has the same index.
    """
    redshifts = np.sort(reach["redshift"].unique())
    redshift = redshifts[len(redshifts) // 2]
    curves = {"bayes": reach[reach["redshift"] == redshift]}
    if llh is not None and (llh["gamma"] == reach["gamma"].iloc[0]).all():
        curves["llh"] = llh
    figure = new_figure(PAGE_WIDTH * 0.62, 4.0)
    axes = figure.subplots()
    for method, table in curves.items():
        for line, (quantity, label) in zip(("-", "--"), _QUANTITIES.items(), strict=True):
            rows = table[table["quantity"] == quantity].sort_values("dec_deg")
            flux = rows["flux_1tev"]
            name = METHOD_NAMES[method] + (f" (z = {redshift:g})" if method == "bayes" else "")
            axes.errorbar(
                np.sin(np.radians(rows["dec_deg"])),
                flux,
                flux * rows["relative_error"],
                fmt=f"o{line}",
                ms=3,
                color=METHOD_COLOURS[method],
                label=f"{label}, {name}",
            )
    axes.set(xlabel="sin δ", ylabel=r"$E^{-2}$ flux at 1 TeV (GeV$^{-1}$ cm$^{-2}$ s$^{-1}$)")
    axes.set_yscale("log")
    figure.legend(loc="outside upper center")
    sns.despine(figure)
    return figure


def tail_chapter(config: Config, tables: dict[str, pd.DataFrame], folder: Path) -> Chapter:
    """Return the chapter from the `tail_*` tables, and save its figures in `folder`."""
    thresholds = tables["tail_thresholds"]
    note = inputs_note(config.model_copy(update={"simulator": "matched", "likelihood": "rayleigh"}))
    picture = partial(saved_picture, config=config, note=note)
    resolved = thresholds.dropna(subset="log_odds")
    shown = resolved.assign(
        position=list(map(position_label, resolved["dec_deg"], resolved["redshift"])),
        alpha=resolved["threshold"].map(probability),
    )[["position", *_COLUMNS]]
    body: list[Item] = [
        Text(
            text="Skies are drawn with sources of several strengths and indices, and weighted back "
            "to background alone. They follow the Rayleigh likelihood exactly; real skies don't, "
            "and their tail is heavier or lighter as the wrong-model study shows."
        ),
        picture(
            tail_figure(thresholds), folder / "tail", caption="Thresholds, with 95% intervals."
        ),
        Table.of(
            shown, "Thresholds, the intervals of their rates, and the weights' effective size."
        ),
        picture(
            reach_figure(tables["tail_reach"], tables.get("sensitivity")),
            folder / "tail_reach",
            caption="Sensitivity and discovery potential, with standard errors.",
        ),
    ]
    findings = _findings(thresholds, tables["tail_fixed_alpha"])
    if (plain := tables.get("tail_plain")) is not None and len(plain):
        body.append(Table.of(plain, "The weighted rates, and those of plain background skies."))
        findings.append(
            f"{plain['n_plain'].iloc[0]:,} plain background skies agree with the weighted rates, "
            f"within both intervals, at {plain['agree'].sum()} of {len(plain)} thresholds."
        )
    return Chapter(title="Thresholds out to 5σ", findings=findings, body=body)


def _findings(thresholds: pd.DataFrame, fixed: pd.DataFrame) -> list[str]:
    low, high = (fixed.sort_values("rate").iloc[end] for end in (0, -1))
    findings = [
        f"α = {low['alpha']:g} amounts to a false-detection rate from {low['rate']:.2g} "
        f"({low['sigma']:.1f}σ) at {position_label(low['dec_deg'], low['redshift'])} to "
        f"{high['rate']:.2g} ({high['sigma']:.1f}σ) at "
        f"{position_label(high['dec_deg'], high['redshift'])}."
    ]
    strictest = thresholds[thresholds["target_rate"] == thresholds["target_rate"].min()]
    needs = [
        f"{rows['log_odds'].iloc[0]:.1f} at {place}"
        for place, rows in by_position(strictest.dropna(subset="log_odds"))
    ]
    target, sigma = strictest[["target_rate", "sigma"]].iloc[0]
    if needs:
        findings.append(f"A rate of {target:.3g} ({sigma:.1f}σ) needs log odds of {listed(needs)}.")
    if unresolved := int(thresholds["log_odds"].isna().sum()):
        findings.append(
            f"{unresolved} thresholds are out of reach; they need more tail.replicates."
        )
    return findings
