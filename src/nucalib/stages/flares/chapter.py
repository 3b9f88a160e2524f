"""The report's chapter on the multi-flare search, with the paper's figures and tables."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nucalib.calibration import binomial_rate
from nucalib.config import Config
from nucalib.config.fields import BUILTIN
from nucalib.plots.flare_folder import search_figures
from nucalib.plots.report import Chapter, Item, Table, Text, saved_picture
from nucalib.plots.style import inputs_note
from nucalib.plots.wording import counted, listed
from nucalib.stages.flares import figures as performance

_CAPTIONS = {
    "catalogue": "Figure 1. The catalogue. The line at δ = −5° parts the hemispheres.",
    "significances": "Figure 2. Each flare's significance; bars span ±σ_T, shades seasons.",
    "cumulative": "Figure 3. The sources' pre-trial p-values, against those of scrambles.",
    "binomial": "Figure 4. The binomial p-value of the k most significant sources.",
    "weights": "The most significant sources. An event's weight is the days of background that "
    "hold one as signal-like; the flares' heights are arbitrary.",
    "reach": "Figure 5. The fluence that the search needs, against declination. A missing point "
    "is beyond the scrambles' reach.",
    "fake_flares": "Figure 6. How many flares scrambles give, with 95% intervals.",
    "durations": "Figure 7. What allowing several flares costs, when there is only one.",
    "recovery": "Figure 8. With two flares injected: how often both are found (efficiency), and "
    "how often nothing else is (purity).",
    "distributions": "Figure 9. TS at the best steady source, when a flare is added (standard) or "
    "made of the source's own events (variability).",
    "variability_reach": "Figure 10. The fluence that those two tests need. The variability test "
    "has no point where the source has too few events to reach it.",
    "binomial_trials": "Figure 11. The least binomial p-value in standard scrambles, and in those "
    "that change only the times.",
}


def flare_chapter(config: Config, tables: Mapping[str, pd.DataFrame], folder: Path) -> Chapter:
    """Return the chapter from the search and performance tables; save its figures in `folder`."""
    figures = search_figures(tables) | {
        name: partial(draw, tables[name])
        for name, draw in {
            "reach": performance.reach_figure,
            "fake_flares": performance.fake_flares_figure,
            "durations": performance.durations_figure,
            "recovery": performance.recovery_figure,
            "distributions": performance.distributions_figure,
            "variability_reach": performance.variability_figure,
        }.items()
    }
    seasons = ", ".join(tables["seasons"]["season"])
    note = f"Data: {Path(config.detector).name}; {seasons}."
    if config.detector == BUILTIN:
        note = f"Simulated sky. {inputs_note(config)}"
    body: list[Item] = [Text(text=_introduction(config, tables))]
    body += [
        saved_picture(figures[name](), folder / name, config, caption, note)
        for name, caption in _CAPTIONS.items()
    ]
    tests = tables["hemispheres"]
    tests = tests.assign(
        names=tests["names"].str.replace(r"^((?:[^;]+; ){4}).+", r"\1…", regex=True)
    )
    body += [
        Table.of(tests, "Table 1. Each hemisphere's best source, and its binomial test."),
        Table.of(_source_table(tables), "Table 2. Every source; F90 is for E⁻², in TeV/cm²."),
        Table.of(tables["variability"], "Table 3. The time-variability test."),
    ]
    return Chapter(title="The multi-flare search", findings=_findings(tables), body=body)


def _introduction(config: Config, tables: Mapping[str, pd.DataFrame]) -> str:
    seasons, names = tables["seasons"], set(tables["summary"]["name"])
    text = (
        f"{len(names)} sources were searched in {seasons['events'].sum():,} events of "
        f"{seasons['live_days'].sum():,.0f} days, each with {config.flares.trials:,} scrambles. "
        "Figures and tables have the numbers of Abbasi et al. (2021)."
    )
    if config.detector != BUILTIN:
        return text
    held = [
        f"{one.events} steady events of {one.name}"
        if one.at is None
        else f"a flare of {one.events} events of {one.name}"
        for one in config.flares.simulated
        if one.name in names
    ]
    return f"{text} The sky is simulated: {listed(['northern background', *held])}."


def _findings(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    findings = []
    for row in tables["hemispheres"].to_dict("records"):
        odds = f"p = {row['p_pre_trial']:.2g} before trials and {row['p_post_trial']:.2g} after"
        if row["test"] == "best source":
            findings.append(f"In the {row['hemisphere']}, {row['names']} is best, with {odds}.")
        elif row["test"] == "binomial":
            findings.append(
                f"The binomial test there picks {row['k']} of {row['n_sources']} sources, with "
                f"{odds}."
            )
    fakes = tables["fake_flares"].query("flares != 'one'")
    rate = binomial_rate(int(fakes["count"].sum()), int(fakes["n_trials"].sum()))
    return [*findings, f"Scrambles gave more than one flare in {counted(rate)}."]


def _source_table(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the paper's Table 2. A source without a flare has dashes, as there."""
    summary = tables["summary"]
    flares = summary[["ns", "gamma", "t0_mjd", "sigma_t_days"]].where(summary["n_flares"] > 0)
    flares["t0_mjd"] = flares["t0_mjd"].map("{:.2f}".format, na_action="ignore")
    limits = tables["limits"].set_index("name")["fluence_1tev"]
    table = summary[["name", "ra_deg", "dec_deg"]].round(2).astype(str).join(flares)
    table["−log10 p"] = abs(np.log10(summary["p_value"]))
    return table.assign(F90=summary["name"].map(limits))
